//! Checks of single values that several kinds use.

use std::collections::HashSet;
use std::error::Error;

use base64::Engine;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use crate::common::{Proxy, filled};

/// The text without a byte-order mark or surrounding space.
pub fn clean(text: &str) -> &str {
    text.trim_start_matches('\u{feff}').trim()
}

/// The value of a Secret's key, which is a file as someone has saved it. An error completes a sentence about that key.
pub fn decode(bytes: &[u8]) -> Result<String, String> {
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(bytes);
    if is_damaged { Err("is not UTF-8 text".to_owned()) } else { Ok(text.trim().to_owned()) }
}

/// An error and its causes on one line, without the Kubernetes client's wrappers.
pub fn causes(error: &(dyn Error + 'static)) -> String {
    let chain = |error| std::iter::successors(Some(error), |cause| Error::source(*cause));
    let mut parts = Vec::<String>::new();
    for cause in chain(error) {
        let said = match cause.downcast_ref() {
            Some(kube::Error::Api(status)) => status.message.clone(),
            Some(_) => chain(cause).last().unwrap_or(cause).to_string(),
            None => cause.to_string(),
        };
        // A library's manual tells an operator nothing.
        let said = said.split(": https://docs.rs/").next().unwrap_or_default().to_owned();
        if !parts.iter().any(|part| part.contains(&said)) {
            parts.push(said);
        }
        if cause.is::<kube::Error>() {
            break;
        }
    }
    parts.join(": ")
}

/// A parser's message without the values that it quotes.
pub fn without_quotes(message: &str) -> String {
    match (message.split_once('"'), message.rsplit_once('"')) {
        (Some((before, _)), Some((_, after))) => format!("{}{after}", before.trim_end()),
        _ => message.to_owned(),
    }
}

fn has_form_of_label(label: &str) -> bool {
    let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    !label.is_empty() && label.chars().all(allowed) && !label.starts_with('-') && !label.ends_with('-')
}

pub fn is_dns_label(label: &str) -> bool {
    label.len() <= 63 && has_form_of_label(label)
}

/// Kubernetes limits only the length of the whole.
pub fn is_object_name(name: &str) -> bool {
    name.len() <= 253 && name.split('.').all(has_form_of_label)
}

pub fn is_dns_name(name: &str) -> bool {
    name.len() <= 253 && name.split('.').all(is_dns_label)
}

pub fn is_mac(text: &str) -> bool {
    let is_pair = |pair: &str| pair.len() == 2 && pair.chars().all(|c| c.is_ascii_hexdigit());
    text.len() == 17 && text.split(':').all(is_pair)
}

pub const HOSTNAME_RULE: &str = "at most 63 lower-case letters, digits, hyphens and dots, and is not localhost";

/// True if the installer accepts the name for a host.
pub fn is_hostname(name: &str) -> bool {
    let reserved = matches!(name.split('.').next(), Some("localhost" | "localhost4" | "localhost6"));
    name.len() <= 63 && is_dns_name(name) && !reserved
}

/// Public keys as in `authorized_keys`, without blank lines and comments.
pub fn ssh_keys(field: &Option<String>) -> Result<Option<String>, String> {
    let lines = field.as_deref().map(clean).unwrap_or_default().lines().map(str::trim).enumerate();
    let mut keys = Vec::new();
    for (index, line) in lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')) {
        let key = with_plain_gaps(line);
        if !is_public_key(&key) {
            let unseen = key.split(' ').take(2).flat_map(str::chars).find(|c| !c.is_ascii());
            let cause = unseen.map(|c| format!(": it has the character U+{:04X}", u32::from(c))).unwrap_or_default();
            return Err(format!("line {} is no SSH public key{cause}. Use the content of a .pub file", index + 1));
        }
        keys.push(key);
    }
    Ok((!keys.is_empty()).then(|| keys.join("\n")))
}

/// The installer takes only a plain space after the type and after the key. A web page gives a no-break space.
fn with_plain_gaps(line: &str) -> String {
    let (kind, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    match rest.trim_start().split_once(char::is_whitespace) {
        Some((key, comment)) => format!("{kind} {key} {comment}"),
        None => format!("{kind} {}", rest.trim_start()),
    }
}

/// A key is its type, then base64 of length-prefixed fields, the first of which repeats the type.
fn is_public_key(line: &str) -> bool {
    let mut words = line.split_whitespace();
    let (Some(kind), Some(encoded)) = (words.next(), words.next()) else { return false };
    let Ok(blob) = base64::prelude::BASE64_STANDARD.decode(encoded) else { return false };
    let (mut rest, mut fields) = (blob.as_slice(), Vec::new());
    while let Some((length, tail)) = rest.split_first_chunk::<4>() {
        let Some((field, tail)) = tail.split_at_checked(u32::from_be_bytes(*length) as usize) else { return false };
        fields.push(field);
        rest = tail;
    }
    rest.is_empty() && fields.len() >= 2 && fields.first() == Some(&kind.as_bytes())
}

/// CA certificates as PEM, with Unix line ends.
pub fn certificates(pem: &str) -> Result<String, String> {
    let pem = clean(pem).lines().map(|line| format!("{}\n", line.trim())).collect::<String>();
    let found = CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<Vec<_>, _>>();
    let found = found.map_err(|_| "is not valid PEM".to_owned())?;
    if found.is_empty() {
        return Err(other_than_certificates(&pem).unwrap_or_else(|| "holds no PEM certificate".to_owned()));
    }
    for (index, certificate) in found.into_iter().enumerate() {
        let parsed = rustls::RootCertStore::empty().add(certificate);
        parsed.map_err(|_| format!("has a damaged certificate, number {}", index + 1))?;
    }
    Ok(pem)
}

/// What is wrong with the first PEM block that is no certificate.
pub fn other_than_certificates(pem: &str) -> Option<String> {
    let mut labels = pem.lines().filter_map(|line| line.strip_prefix("-----BEGIN ")?.strip_suffix("-----"));
    Some(match labels.find(|label| *label != "CERTIFICATE")? {
        "TRUSTED CERTIFICATE" => "has a TRUSTED CERTIFICATE, which only OpenSSL reads. Convert it with \
                                  openssl x509 -in FILE, or use ca-bundle.crt in place of ca-bundle.trust.crt"
            .to_owned(),
        label => format!("has a {label}, and may hold only certificates. Take that part out"),
    })
}

/// Without the text around the certificates, as `openssl s_client` prints it. The installer refuses that at the end.
pub fn only_certificates(pem: &str) -> String {
    let blocks = pem.split_inclusive("-----END CERTIFICATE-----");
    let blocks = blocks.filter_map(|block| block.get(block.rfind("-----BEGIN CERTIFICATE-----")?..));
    blocks.map(|block| format!("{block}\n")).collect()
}

/// A proxy in the installer's spelling: no blank field, and no space or repeat in `noProxy`.
pub fn proxy(proxy: &Option<Proxy>) -> Result<Option<Proxy>, String> {
    let Some(proxy) = proxy else { return Ok(None) };
    let address = |name: &str, field: &Option<String>, schemes: &[&str]| match filled(field) {
        Some(text) if text.contains("://") && text.contains('@') && url::Url::parse(text).is_err() => {
            Err(format!("{name} is no URL. In a password, write # as %23, / as %2F and ? as %3F"))
        }
        Some(text) if !url::Url::parse(text).is_ok_and(|url| schemes.contains(&url.scheme())) => {
            Err(format!("{name} must be a URL that starts with {}://", schemes.join(":// or ")))
        }
        other => Ok(other.map(str::to_owned)),
    };
    let (mut exceptions, mut known) = (Vec::new(), HashSet::new());
    for entry in filled(&proxy.no_proxy).unwrap_or_default().split(|c: char| c == ',' || c.is_whitespace()) {
        if !entry.is_empty() && known.insert(entry) {
            exceptions.push(entry);
        }
    }
    let checked = Proxy {
        http_proxy: address("httpProxy", &proxy.http_proxy, &["http"])?,
        https_proxy: address("httpsProxy", &proxy.https_proxy, &["http", "https"])?,
        no_proxy: (!exceptions.is_empty()).then(|| exceptions.join(",")),
    };
    Ok((checked != Proxy::default()).then_some(checked))
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: &str = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f me";

    #[test]
    fn keys_as_people_paste_them_become_clean_lines() {
        let pasted = format!("\u{feff}# team\r\n {KEY}\r\n\r\n{KEY} \r\n");
        assert_eq!(ssh_keys(&Some(pasted)), Ok(Some(format!("{KEY}\n{KEY}"))));
        assert_eq!(ssh_keys(&Some(" \n".to_owned())), Ok(None));
        for gap in ["\u{a0}", "\t"] {
            assert_eq!(ssh_keys(&Some(KEY.replace(' ', gap))), Ok(Some(KEY.to_owned())));
        }
        assert!(ssh_keys(&Some(KEY.replace(" me", "\u{200b} me"))).unwrap_err().contains("U+200B"));
    }

    #[test]
    fn a_placeholder_cut_or_private_key_is_refused_without_being_quoted() {
        let wrong_type = KEY.replace("ssh-ed25519", "ssh-rsa");
        let cut = KEY.replace("HR4f", "");
        for key in ["ssh-ed25519 PLACEHOLDER me", &wrong_type, &cut, "-----BEGIN OPENSSH PRIVATE KEY-----"] {
            let error = ssh_keys(&Some(key.to_owned())).unwrap_err();
            assert_eq!(error, "line 1 is no SSH public key. Use the content of a .pub file");
        }
    }

    #[test]
    fn a_proxy_is_tidied_or_refused() {
        let with = |http: &str| {
            let no_proxy = Some(" a.example\r\n10.0.0.0/8,\na.example, ".to_owned());
            proxy(&Some(Proxy { http_proxy: Some(http.to_owned()), https_proxy: Some(String::new()), no_proxy }))
        };
        let tidy = with("http://proxy:3128").unwrap().unwrap();
        assert_eq!((tidy.https_proxy, tidy.no_proxy.as_deref()), (None, Some("a.example,10.0.0.0/8")));
        assert_eq!(with("proxy:3128").unwrap_err(), "httpProxy must be a URL that starts with http://");
    }

    #[test]
    fn a_secrets_value_reads_the_same_however_it_was_saved() {
        let utf16 = Vec::from_iter("\u{feff}tökén\r\n".encode_utf16().flat_map(u16::to_le_bytes));
        for saved in ["tökén".as_bytes(), "\u{feff}tökén\n".as_bytes(), &utf16] {
            assert_eq!(decode(saved).as_deref(), Ok("tökén"));
        }
        assert_eq!(decode(b"t\xf6k\xe9n").unwrap_err(), "is not UTF-8 text");
    }

    #[test]
    fn the_clients_wrappers_are_left_out_of_a_cause() {
        let refused = kube::Error::Service(Box::new(std::io::Error::other("connection refused")));
        assert_eq!(causes(&refused), "connection refused");
    }

    #[test]
    fn a_bundle_needs_real_certificates() {
        assert_eq!(certificates("x").unwrap_err(), "holds no PEM certificate");
        let damaged = "-----BEGIN CERTIFICATE-----\nYWJj\n-----END CERTIFICATE-----";
        assert_eq!(certificates(damaged).unwrap_err(), "has a damaged certificate, number 1");
        let trusted = damaged.replace("CERTIFICATE", "TRUSTED CERTIFICATE");
        assert!(certificates(&trusted).unwrap_err().contains("TRUSTED CERTIFICATE, which only OpenSSL reads"));
    }

    #[test]
    fn text_around_certificates_is_left_out() {
        let block = "-----BEGIN CERTIFICATE-----\nYWJj\n-----END CERTIFICATE-----\n";
        assert_eq!(only_certificates(&format!("# a\n{block}# b\n{block}---\nsubject=a\n")), block.repeat(2));
    }

    #[test]
    fn a_cause_has_no_link_to_a_librarys_manual() {
        assert_eq!(causes(&std::io::Error::other("peer closed: https://docs.rs/rustls/latest")), "peer closed");
    }
}
