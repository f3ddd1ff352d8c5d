//! The values of single cells. An error completes a sentence about the cell.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::LazyLock;

use ipnet::IpNet;
use openshift_agent_api::check::{cluster, labels, text};
use openshift_agent_api::foreign::metal3::RootDeviceHints;
use openshift_agent_api::formats::bmc::Bmc;
use regex_lite::Regex;

use crate::site::Role;

type Parsed<T> = Result<T, String>;

/// Several values in one cell.
pub fn list<T>(cell: &str, one: impl Fn(&str) -> Parsed<T>) -> Parsed<Vec<T>> {
    cell.split(|c: char| c.is_whitespace() || c == ',' || c == ';').filter(|word| !word.is_empty()).map(one).collect()
}

pub fn label(cell: &str) -> Parsed<String> {
    let name = cell.to_lowercase();
    text::is_dns_label(&name)
        .then_some(name)
        .ok_or_else(|| format!("{cell:?} is no name of at most 63 letters, digits and inner hyphens"))
}

pub fn hostname(cell: &str) -> Parsed<String> {
    let name = cell.to_lowercase();
    text::is_hostname(&name)
        .then_some(name)
        .ok_or_else(|| format!("{cell:?} is no host name. One has {}", text::HOSTNAME_RULE))
}

pub fn domain(cell: &str) -> Parsed<String> {
    let name = cell.trim_end_matches('.').to_lowercase();
    text::is_dns_name(&name).then_some(name).ok_or_else(|| format!("{cell:?} is no domain such as example.com"))
}

pub fn role(cell: &str) -> Parsed<Role> {
    let name = Vec::from_iter(cell.split([' ', '_'])).join("-").to_lowercase();
    // As a node group, a misspelt one would cost the control plane a node.
    let meant = ["control-plane", "master", "worker", "arbiter"]
        .into_iter()
        .find(|known| strsim::osa_distance(known, &name) == 1);
    match (name.as_str(), meant) {
        ("control-plane" | "controlplane" | "master", _) => Ok(Role::ControlPlane),
        ("arbiter", _) => Ok(Role::Arbiter),
        ("worker" | Role::WORKERS, _) => Ok(Role::Worker(Role::WORKERS.to_owned())),
        (_, Some(meant)) if !name.ends_with(|c: char| c.is_ascii_digit()) => {
            Err(format!("{cell:?} would name a node group. Did you mean {meant}?"))
        }
        _ => label(&name).map(Role::Worker),
    }
}

pub fn bmc(cell: &str) -> Parsed<String> {
    Bmc::parse(cell).map(|_| cell.to_owned())
}

pub fn mac(word: &str) -> Parsed<String> {
    let groups = Vec::from_iter(word.split([':', '-', '.']));
    let is_regular = [(6, 2), (3, 4), (1, 12)]
        .iter()
        .any(|(count, length)| groups.len() == *count && groups.iter().all(|it| it.len() == *length));
    let digits = Vec::from_iter(groups.concat().to_lowercase().chars());
    let mac = Vec::from_iter(digits.chunks(2).map(String::from_iter)).join(":");
    (is_regular && text::is_mac(&mac))
        .then_some(mac)
        .ok_or_else(|| format!("{word:?} is no MAC address such as 52:54:00:12:ab:cd"))
}

pub fn ip(word: &str) -> Parsed<IpAddr> {
    word.parse().map_err(|_| format!("{word:?} is no IP address"))
}

pub fn address(word: &str) -> Parsed<IpNet> {
    // `ipnet` takes leading zeros, which some programs read as octal.
    let is_plain = word.split_once('/').is_some_and(|(address, _)| ip(address).is_ok());
    word.parse()
        .ok()
        .filter(|_| is_plain)
        .ok_or_else(|| format!("{word:?} is no address with its prefix, such as 192.0.2.20/24"))
}

pub fn vlan(cell: &str) -> Parsed<u16> {
    cell.parse()
        .ok()
        .filter(|id| (1..=4094).contains(id))
        .ok_or_else(|| format!("{cell:?} is no VLAN ID from 1 to 4094"))
}

pub fn disk(cell: &str) -> Parsed<RootDeviceHints> {
    let is_wwn = |digits: usize| {
        cell.strip_prefix("0x").is_some_and(|it| it.len() == digits && it.chars().all(|c| c.is_ascii_hexdigit()))
    };
    static KERNEL_NAME: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"^((sd|vd|xvd)[a-z]{1,2}|nvme\d+n\d+|mmcblk\d+)$").ok());
    let is_kernel_name = KERNEL_NAME.as_ref().is_some_and(|form| form.is_match(&cell.to_lowercase()));
    // A partition, an NVMe controller, a size or a position would pass for a serial number that no disk has.
    static NO_DISK: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let device = r"(/dev/)?((sd|vd|xvd)[a-z]{1,2}\d{1,2}|nvme\d+|(nvme\d+n|mmcblk)\d+p\d+)|.*-part\d+";
        Regex::new(&format!(r"^({device}|[\d.,]{{1,4}} ?[gt]i?b|disk ?\d{{1,2}})$")).ok()
    });
    if NO_DISK.as_ref().is_some_and(|form| form.is_match(&cell.to_lowercase())) {
        return Err(format!(
            "{cell:?} names no whole disk. Give one such as sda or nvme0n1, a by-path link, a WWN or a serial number"
        ));
    }
    let mut hints = RootDeviceHints::default();
    match cell.strip_prefix("/dev/") {
        Some(rest) if rest.trim_start_matches("disk/by-path/").contains('/') => {
            return Err(
                "is a link that Metal3 does not take. Use a by-path link, the WWN or the serial number".to_owned()
            );
        }
        Some(_) => hints.device_name = cell.to_owned(),
        None if is_kernel_name => hints.device_name = format!("/dev/{}", cell.to_lowercase()),
        None if cell.starts_with("pci-") => hints.device_name = format!("/dev/disk/by-path/{cell}"),
        None if is_wwn(32) => hints.wwn_with_extension = cell.to_lowercase(),
        None if is_wwn(16) || cell.starts_with("eui.") => hints.wwn = cell.to_lowercase(),
        None if cell.contains("E+") || cell.contains('/') => {
            return Err(format!("{cell:?} is no device name, by-path link, WWN or serial number"));
        }
        None => hints.serial_number = cell.to_owned(),
    }
    Ok(hints)
}

pub const CONVERTED: &str = "has been turned into a number or a date. Format the column as text, and type it again";

pub fn version(cell: &str) -> Parsed<String> {
    // 4.20.1 can come back as 4.20.2001 or 20.04.01.
    let numbers = Vec::from_iter(cell.split(['.', '/', '-', ',']).map(str::parse::<u32>));
    let is_date =
        matches!(numbers.as_slice(), [Ok(first), Ok(_), Ok(last)] if *first > 9 || *last > 1900) || cell.contains('/');
    if is_date || cell.parse::<f64>().is_ok() {
        return Err(format!("{cell} is no version such as 4.20.0, and looks as if it {CONVERTED}"));
    }
    Ok(cluster::version(cell.trim_start_matches('v'))?.to_string())
}

pub fn labels(cell: &str) -> Parsed<BTreeMap<String, String>> {
    let pair = |word: &str| {
        let pair = word.split_once('=').filter(|(key, value)| labels::is_key(key) && labels::is_value(value));
        pair.map(|(key, value)| (key.to_owned(), value.to_owned()))
            .ok_or_else(|| format!("{word:?} is no label such as ring=canary"))
    };
    Ok(list(cell, pair)?.into_iter().collect())
}
