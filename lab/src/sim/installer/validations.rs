//! Validations: what the installer accepts, but will not install.

use ipnet::IpNet;
use serde_json::{Value, json};

use super::{HostRow, checks};
use crate::{json::Json, sim::hosts::Hardware};

#[derive(Clone)]
pub struct Validation {
    category: &'static str,
    pub id: &'static str,
    pub failure: Option<String>,
}

fn check(category: &'static str, id: &'static str, passes: bool, message: impl Into<String>) -> Validation {
    Validation { category, id, failure: (!passes).then(|| message.into()) }
}

pub fn failures(results: &[Validation]) -> Option<String> {
    let messages: Vec<_> = results.iter().filter_map(|result| result.failure.as_deref()).collect();
    (!messages.is_empty()).then(|| messages.join(","))
}

/// For `status.validationsInfo`.
pub fn to_json(results: &[Validation]) -> Value {
    let entry = |result: &Validation| {
        let status = if result.failure.is_some() { "failure" } else { "success" };
        json!({"id": result.id, "status": status, "message": result.failure.as_deref().unwrap_or("The check passed")})
    };
    let category = |name| results.iter().filter(|result| result.category == name).map(entry).collect::<Value>();
    let categories = results.iter().map(|result| result.category).collect::<std::collections::BTreeSet<_>>();
    if results.is_empty() { Value::Null } else { categories.into_iter().map(|name| (name, category(name))).collect() }
}

pub fn of_host(
    row: &HostRow,
    all: &[HostRow],
    hardware: &Hardware,
    ignition_failure: Option<String>,
) -> Vec<Validation> {
    let name = row.hostname();
    let namesakes = all.iter().filter(|other| other.cluster == row.cluster && other.hostname() == name).count();
    let unique = row.cluster.is_none() || namesakes == 1;
    let invalid = checks::hostname(name).err();
    let mut results = vec![
        check("hardware", "hostname-valid", invalid.is_none(), invalid.unwrap_or_default()),
        check("hardware", "hostname-unique", unique, format!("Hostname {name} is not unique in cluster")),
        check("hardware", "has-min-valid-disks", row.disk.is_some(), "No eligible disks were found"),
    ];
    if row.disk.as_ref().is_some_and(|disk| row.skipped_disks.contains(disk)) {
        results.push(check("hardware", "no-skip-installation-disk", false, "The installation disk must be formatted"));
    }
    results.extend(ignition_failure.map(|message| check("network", "ignition-downloadable", false, message)));
    results.extend(hardware.failing_validation.map(|(id, message)| check("network", id, false, message)));
    results
}

pub fn of_cluster(install: &Value, hosts: &[&HostRow]) -> Vec<Validation> {
    let wanted = install.number("spec.provisionRequirements.controlPlaneAgents");
    let count = |role: &str| hosts.iter().filter(|host| host.role == role).count();
    let (masters, undecided) = (count("master"), count("auto-assign"));
    let (enough, requirement) = match wanted {
        1 => (
            masters == 1 && hosts.len() == 1,
            "Single-node clusters must have a single control plane node and no workers.".into(),
        ),
        2 => (
            masters == 2 && count("arbiter") > 0,
            "A cluster with 2 control plane nodes needs an arbiter or fencing credentials.".into(),
        ),
        _ => (
            (masters..=masters + undecided).contains(&wanted),
            format!("The cluster must have exactly {wanted} dedicated control plane nodes."),
        ),
    };
    let all_known = hosts.iter().all(|host| host.state == "known");
    let has_vips = install.flag("spec.networking.userManagedNetworking") || !checks::vips(install, "api").is_empty();
    let (prefix, overlap) = (prefix_problem(install, hosts.len()), overlap(install));
    vec![
        check("hosts-data", "sufficient-masters-count", enough, requirement),
        check(
            "hosts-data",
            "all-hosts-are-ready-to-install",
            all_known,
            "The cluster has hosts that are not ready to install.",
        ),
        check("network", "api-vips-defined", has_vips, "API virtual IPs are undefined and must be provided."),
        check("network", "ingress-vips-defined", has_vips, "Ingress virtual IPs are undefined and must be provided."),
        check("network", "network-prefix-valid", prefix.is_none(), prefix.unwrap_or_default()),
        check("network", "no-cidrs-overlapping", overlap.is_none(), overlap.unwrap_or_default()),
    ]
}

fn prefix_problem(install: &Value, hosts: usize) -> Option<String> {
    install.items("spec.networking.clusterNetwork").iter().find_map(|entry| {
        let network: IpNet = entry.text("cidr").parse().ok()?;
        let (length, prefix) = (usize::from(network.prefix_len()), entry.number("hostPrefix"));
        let longest = usize::from(network.max_prefix_len()) - 7;
        if prefix == 0 {
            Some("Invalid Cluster Network prefix: Host prefix, now 0, must be a positive integer.".into())
        } else if prefix > longest {
            Some(format!("Host prefix, now {prefix}, must be less than or equal to {longest}"))
        } else if prefix < length || 1_u128 << (prefix - length) < hosts as u128 {
            Some(format!(
                "Cluster network CIDR prefix {length} does not contain enough addresses for {hosts} hosts \
                 each one with {prefix} prefix"
            ))
        } else {
            None
        }
    })
}

fn overlap(install: &Value) -> Option<String> {
    let networks: Vec<IpNet> =
        checks::NETWORKS.iter().flat_map(|list| checks::cidrs(install, list)).flat_map(str::parse).collect();
    networks.iter().enumerate().find_map(|(index, first)| {
        let second = networks[..index].iter().find(|other| other.contains(first) || first.contains(*other))?;
        Some(format!("CIDRS Overlapping: CIDRS {first} and {second} overlap."))
    })
}
