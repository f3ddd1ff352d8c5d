//! Ignition's rules for what it fetches: files, other configs, CAs and keys. No error quotes a source.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use regex_lite::Regex;
use serde_json::Value;

use super::{entries, field, is_set, unique};

const GO_BASE64: GeneralPurpose =
    GeneralPurpose::new(&base64::alphabet::STANDARD, GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true));

pub fn check(config: &Value) -> Result<(), String> {
    let named = |what: String| move |cause: &str| format!("has {what}, whose {cause}");
    for list in ["/ignition/config/merge", "/ignition/security/tls/certificateAuthorities"] {
        let about = named(format!("an entry in {list}"));
        unique(entries(config, list).iter().map(|it| field(it, "source")), "")
            .map_err(|_| about("source is repeated"))?;
        for entry in entries(config, list) {
            if field(entry, "source").is_empty() {
                return Err(about("source is missing"));
            }
            resource(entry).map_err(&about)?;
        }
    }
    config.pointer("/ignition/config/replace").map_or(Ok(()), resource).map_err(named("a config.replace".into()))?;
    for file in entries(config, "/storage/files") {
        let mut parts = file.get("contents").into_iter().chain(entries(file, "/append"));
        parts.try_for_each(resource).map_err(named(format!("the file {}", field(file, "path"))))?;
    }
    for volume in entries(config, "/storage/luks") {
        volume
            .get("keyFile")
            .map_or(Ok(()), resource)
            .map_err(named(format!("the key of {}", field(volume, "name"))))?;
    }
    let proxies = ["/ignition/proxy/httpProxy", "/ignition/proxy/httpsProxy"];
    match proxies.into_iter().find(|at| config.pointer(at).and_then(Value::as_str).is_some_and(|url| !is_web(url))) {
        Some(proxy) => Err(format!("has a {proxy} that starts with neither http:// nor https://")),
        None => Ok(()),
    }
}

fn scheme(url: &str) -> String {
    url.split_once(':').unwrap_or_default().0.to_lowercase()
}

pub fn is_web(url: &str) -> bool {
    matches!(scheme(url).as_str(), "http" | "https")
}

fn resource(entry: &Value) -> Result<(), &'static str> {
    let (source, headers) = (field(entry, "source"), entries(entry, "/httpHeaders"));
    if !matches!(field(entry, "compression"), "" | "gzip") {
        return Err("compression is not gzip");
    }
    if let Some(hash) = entry.pointer("/verification/hash").and_then(Value::as_str) {
        let shape = hash.split_once('-').map(|(function, sum)| (function, sum.len()));
        if !is_set(entry, "/source") || !matches!(shape, Some(("sha256", 64) | ("sha512", 128))) {
            return Err("verification needs a source, and sha256- or sha512- before the whole sum");
        }
    }
    let is_blank = |header: &Value| field(header, "name").is_empty() || header.get("value").is_some_and(|it| it == "");
    let is_repeated = unique(headers.iter().map(|header| field(header, "name")), "").is_err();
    if !headers.is_empty() && (!is_web(source) || is_repeated || headers.iter().any(is_blank)) {
        return Err("httpHeaders need an http:// or https:// source, and each a name of its own and a value");
    }
    match scheme(source).as_str() {
        _ if source.is_empty() => Ok(()),
        _ if source.contains(|c: char| c.is_ascii_control()) => Err("source has a line break. Encode with base64 -w0"),
        "data" => data_url(source),
        "http" | "https" | "tftp" | "gs" | "s3" => {
            let host = source.split_once("://").unwrap_or_default().1.split(['/', '?', '#']).next().unwrap_or_default();
            if host.contains([' ', '{', '}', '\\', '^', '`', '|']) { Err("source has no valid host") } else { Ok(()) }
        }
        _ => Err("source is no data:, http:, https:, tftp:, s3: or gs: URL"),
    }
}

fn data_url(source: &str) -> Result<(), &'static str> {
    static HEAD: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let token = r"[!#-'*+.0-9A-Z^-~-]";
        let media_type = format!("(text|image|audio|video|application|message|multipart|[xX]-){token}*/{token}+");
        Regex::new(&format!(r#"^data:({media_type})?(;{token}+=({token}+|"[^"]*"))*(;base64)?,"#)).ok()
    });
    let head = HEAD.as_ref().and_then(|head| head.find(source));
    let head = head.ok_or("source does not start like data:text/plain;base64, or data:,")?;
    let data = source.get(head.end()..).unwrap_or_default();
    if head.as_str().ends_with(";base64,") {
        return GO_BASE64
            .decode(data)
            .map(drop)
            .map_err(|_| "source is not valid base64. Is a placeholder left in it?");
    }
    let is_escape = |after: &str| after.get(..2).is_some_and(|digits| digits.chars().all(|c| c.is_ascii_hexdigit()));
    let is_plain = |c: char| c.is_ascii_graphic() && !"<>#\"{}|\\^[]`".contains(c);
    match data.chars().all(is_plain) && data.split('%').skip(1).all(is_escape) {
        true => Ok(()),
        false => Err("source has a character that a URL must escape. Percent-encode it, or use base64"),
    }
}
