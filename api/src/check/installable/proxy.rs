//! The rules for a proxy. The installer's are laxer than those of `openshift-install`, which runs much later.

use std::net::IpAddr;

use ipnet::IpNet;
use url::{Host, Url};

use crate::check::network::Networks;
use crate::check::text::is_dns_name;
use crate::common::Proxy;

fn exceptions(proxy: &Proxy) -> impl Iterator<Item = &str> {
    proxy.no_proxy.iter().flat_map(|list| list.split(','))
}

fn is_valid(entry: &str) -> bool {
    let name = entry.strip_prefix('.').unwrap_or(entry);
    entry.parse::<IpAddr>().is_ok()
        || entry.parse::<IpNet>().is_ok()
        || is_dns_name(name.strip_suffix('.').unwrap_or(name))
}

fn refusal(entry: &str) -> String {
    let advice = match entry.strip_prefix('*') {
        Some("") => "It stands for everything, and only on its own".to_owned(),
        Some(domain) if is_valid(domain) => format!("Write {domain}, which covers all names beneath it"),
        _ => "Write an address, a CIDR or a lower-case domain, without a port or a scheme".to_owned(),
    };
    format!("OpenShift refuses {entry:?}. {advice}")
}

/// A list with a star anywhere in it is not looked at.
pub fn exceptions_of_installer(proxy: &Proxy) -> Result<(), String> {
    let invalid = exceptions(proxy).find(|entry| !is_valid(&entry.to_lowercase().replace('_', "a")));
    invalid.filter(|_| !exceptions(proxy).any(|entry| entry.contains('*'))).map_or(Ok(()), |entry| Err(refusal(entry)))
}

pub fn exceptions_of_cluster(proxy: &Proxy) -> Result<(), String> {
    let is_in_install_config = proxy.http_proxy.is_some() || proxy.https_proxy.is_some();
    match exceptions(proxy).find(|entry| !is_valid(entry)) {
        Some(entry) if is_in_install_config && proxy.no_proxy.as_deref() != Some("*") => Err(refusal(entry)),
        _ => exceptions_of_installer(proxy),
    }
}

pub fn outside_of_cluster(proxy: &Proxy, networks: &Networks) -> Result<(), String> {
    let urls = [&proxy.http_proxy, &proxy.https_proxy].into_iter().flatten();
    let addresses = urls.filter_map(|url| match Url::parse(url).ok()?.host()? {
        Host::Ipv4(address) => Some(IpAddr::from(address)),
        Host::Ipv6(address) => Some(address.into()),
        Host::Domain(_) => None,
    });
    let inner = [networks.pod_networks(), networks.services.clone()].concat();
    for address in addresses {
        if let Some(network) = inner.iter().find(|network| network.contains(&address)) {
            return Err(format!("{address} lies in {network}, which the cluster keeps for its pods or services"));
        }
    }
    Ok(())
}
