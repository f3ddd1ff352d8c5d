//! Which proxy to use, by the rules of Go's `httpproxy`, so that one environment serves kubectl and us.

use std::net::IpAddr;

use ipnet::IpNet;
use url::{Host, Url};

fn variable(name: &str) -> Option<String> {
    [name.to_owned(), name.to_lowercase()].iter().find_map(|name| std::env::var(name).ok().filter(|it| !it.is_empty()))
}

/// The proxy's URL.
pub fn from_environment(target: &Url) -> Option<String> {
    let proxy = variable(if target.scheme() == "http" { "HTTP_PROXY" } else { "HTTPS_PROXY" })?;
    let proxy = if proxy.contains("://") { proxy } else { format!("http://{proxy}") };
    (!is_exempt(target, &variable("NO_PROXY").unwrap_or_default())).then_some(proxy)
}

fn is_exempt(target: &Url, no_proxy: &str) -> bool {
    let (name, address) = match target.host() {
        Some(Host::Ipv4(address)) => ("", Some(IpAddr::from(address))),
        Some(Host::Ipv6(address)) => ("", Some(address.into())),
        _ => (target.host_str().unwrap_or_default(), None),
    };
    let is_host = |host: &str| match (host.trim_matches(['[', ']']).parse::<IpAddr>(), host.strip_prefix('*')) {
        (Ok(other), _) => address == Some(other),
        (_, Some(suffix)) => suffix.starts_with('.') && name.ends_with(suffix),
        _ if host.starts_with('.') => name.ends_with(host),
        _ => !host.is_empty() && (name == host || name.ends_with(&format!(".{host}"))),
    };
    let covers = |entry: &str| match (entry.parse::<IpNet>(), entry.rsplit_once(':')) {
        (Ok(network), _) => address.is_some_and(|address| network.contains(&address)),
        (_, Some((host, port))) if entry.parse::<IpAddr>().is_err() => {
            port.parse().ok() == target.port_or_known_default() && is_host(host)
        }
        _ => entry == "*" || is_host(entry),
    };
    name == "localhost"
        || address.is_some_and(|address| address.is_loopback())
        || no_proxy.to_lowercase().split(',').map(str::trim).any(covers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_means_what_it_means_to_go() {
        for (target, covering, others) in [
            ("api.site.example:6443", "* site.example .example *.SITE.example example:6443", "ite.example example:443"),
            ("site.example", "site.example site.example:443", ".site.example *.site.example"),
            ("192.0.2.1:6443", "* 192.0.2.1 192.0.2.0/24 192.0.2.1:6443", "192.0.2.1:443 192.0.3.0/24 2.1"),
            ("[2001:db8::1]:6443", "2001:db8::1 [2001:db8::1]:6443 2001:db8::/32", "2001:db8::2"),
        ] {
            let is_covered = |entry| is_exempt(&format!("https://{target}").parse().unwrap(), &format!("a, {entry},"));
            covering.split(' ').for_each(|entry| assert!(is_covered(entry), "{entry} covers {target}"));
            others.split(' ').for_each(|entry| assert!(!is_covered(entry), "{entry} does not cover {target}"));
        }
        assert!(is_exempt(&"https://127.0.0.2".parse().unwrap(), ""));
    }
}
