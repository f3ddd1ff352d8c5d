//! The scripts and units that the provider puts on a host. They keep the Go provider's names, which users' own units
//! and overrides refer to. The scripts are fixed; users' text reaches them only as quoted data.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use openshift_agent_api::check::host::NodeSettings;
use openshift_agent_api::check::labels;
use openshift_agent_api::check::template::{Part, Template};
use openshift_agent_api::config::NodeTaint;
use openshift_agent_api::formats::ignition::Additions;

const METADATA_UNIT: &str = "configdrive-metadata.service";
const PROVIDER_ID_UNIT: &str = "capoa-inject-provider-id.service";
const LABELS_UNIT: &str = "kubelet-customlabels.service";

fn quoted(text: &str) -> String {
    // Only a NUL cannot be quoted, and no shell variable can hold one.
    shlex::try_quote(&text.replace('\0', "")).unwrap_or_default().into_owned()
}

/// A shell word that expands the template's variables, and nothing else.
pub fn shell_word(template: &Template) -> String {
    let part = |part: &Part| match part {
        Part::Text(text) => quoted(text),
        Part::Variable(name) => format!("\"${{{name}:-}}\""),
    };
    template.0.iter().map(part).collect()
}

/// A unit that runs once at boot. `service` holds its further `[Service]` lines.
fn oneshot(additions: &mut Additions, name: &str, description: &str, order: &str, service: &str) {
    additions.unit(name, oneshot_text(description, order, service));
}

fn oneshot_text(description: &str, order: &str, service: &str) -> String {
    format!(
        "[Unit]\nDescription={description}\n{order}\n\n[Service]\nType=oneshot\nRemainAfterExit=true\n{service}\n\n\
         [Install]\nWantedBy=multi-user.target\n"
    )
}

fn script(additions: &mut Additions, name: &str, mode: i64, contents: &str) -> String {
    let path = format!("/usr/local/bin/{name}");
    additions.file(&path, mode, contents);
    path
}

/// The metadata, and the values that the scripts compute from it.
fn metadata(additions: &mut Additions, assignments: &str) {
    let path = script(additions, "configdrive_metadata", 0o755, include_str!("configdrive_metadata.sh"));
    oneshot(
        additions,
        METADATA_UNIT,
        "Read the host's metadata",
        "After=local-fs.target",
        &format!("ExecStart={path}"),
    );
    let contents = format!("[ ! -e /etc/metadata_env ] || . /etc/metadata_env\n{assignments}");
    additions.file("/etc/openshift-agent/node.env", 0o644, &contents);
}

/// For the discovery boot: a host that must find its own name does so before the installer hears of it.
pub fn discovery(name: Option<&Template>) -> Additions {
    let mut additions = Additions::default();
    if let Some(name) = name {
        metadata(&mut additions, &format!("node_name={}\n", shell_word(name)));
        let path = script(&mut additions, "set_hostname", 0o755, include_str!("set_hostname.sh"));
        let order = format!("After={METADATA_UNIT}\nBefore=agent.service");
        oneshot(
            &mut additions,
            "set-hostname.service",
            "Name the host from its metadata",
            &order,
            &format!("ExecStart={path}"),
        );
    }
    additions
}

/// For the discovery boot. A drop-in adds to the mirrors that the installer may have for all of its clusters.
pub fn mirrors(additions: &mut Additions, conf: &str) {
    additions.file("/etc/containers/registries.conf.d/90-openshift-agent.conf", 0o644, conf);
}

/// The kubelet requires this unit, so the Node either registers with its taints or not at all.
fn taints(additions: &mut Additions, taints: &[NodeTaint]) {
    let flag =
        |taint: &NodeTaint| format!("{}={}:{}", taint.key, taint.value.as_deref().unwrap_or_default(), taint.effect);
    additions.file("/etc/openshift-agent/taints", 0o644, &Vec::from_iter(taints.iter().map(flag)).join(","));
    let path = script(additions, "register-taints", 0o755, include_str!("register_taints.sh"));
    let order = format!("After={PROVIDER_ID_UNIT}\nBefore=kubelet.service");
    let unit = oneshot_text("Pass taints to the kubelet", &order, &format!("ExecStart={path}"));
    additions.unit("openshift-agent-taints.service", format!("{unit}RequiredBy=kubelet.service\n"));
}

/// For the installed system. `variables` is the host's metadata, where the management cluster knows it.
pub fn installed(node: &NodeSettings, variables: Option<&BTreeMap<String, String>>) -> Additions {
    let mut additions = Additions::default();
    if node.templates().next().is_some() {
        if let Some(variables) = variables {
            let lines: String = variables.iter().map(|(name, value)| format!("{name}={}\n", quoted(value))).collect();
            additions.file("/etc/metadata_env", 0o644, &lines);
        }
        let kubelet_labels = node.labels.iter().filter(|(key, _)| labels::kubelet_may_set(key));
        let words: Vec<_> =
            kubelet_labels.map(|(key, value)| format!("{}={}", quoted(key), shell_word(value))).collect();
        let provider_id = node.provider_id.as_ref().map(shell_word).unwrap_or_default();
        metadata(&mut additions, &format!("node_labels=({})\nprovider_id={provider_id}\n", words.join(" ")));
    }
    if !node.labels.is_empty() || node.provider_id.is_some() {
        let path = script(&mut additions, "kubelet_custom_labels", 0o755, include_str!("kubelet_custom_labels.sh"));
        let order = format!("After={METADATA_UNIT}\nBefore=kubelet.service");
        oneshot(&mut additions, LABELS_UNIT, "Pass labels to the kubelet", &order, &format!("ExecStart={path}"));
    }
    if node.provider_id.is_some() {
        let path = script(&mut additions, "inject-provider-id", 0o755, include_str!("inject_provider_id.sh"));
        let (order, service) = (format!("After={LABELS_UNIT}\nBefore=kubelet.service"), format!("ExecStart={path}"));
        oneshot(&mut additions, PROVIDER_ID_UNIT, "Pass the provider ID to the kubelet", &order, &service);
    }
    if !node.taints.is_empty() {
        taints(&mut additions, &node.taints);
    }
    if !node.pre_commands.is_empty() {
        // The first boot ends in a reboot, which would cut the commands short.
        let ready = "network-online.target machine-config-daemon-firstboot.service kubelet-dependencies.target";
        let order =
            format!("Wants=network-online.target\nAfter={ready} {METADATA_UNIT} {LABELS_UNIT}\nBefore=kubelet.service");
        commands(&mut additions, node, "pre-bootstrap", &node.pre_commands, &order, "");
    }
    if !node.post_commands.is_empty() {
        let path = script(&mut additions, "capoa-wait-for-node", 0o755, include_str!("wait_for_node.sh"));
        let wait = format!("ExecStartPre={path} {}\n", node.post_kubeconfig);
        commands(
            &mut additions,
            node,
            "post-bootstrap",
            &node.post_commands,
            "Requires=kubelet.service\nAfter=kubelet.service",
            &wait,
        );
    }
    additions
}

/// The user's own commands, which are code. They run at each boot until they have succeeded once.
fn commands(additions: &mut Additions, node: &NodeSettings, name: &str, commands: &[String], order: &str, first: &str) {
    let contents = format!("#!/bin/bash\nset -euo pipefail\n{}\n", commands.join("\n"));
    let path = script(additions, &format!("capoa-{name}.sh"), 0o700, &contents);
    let directory = &node.sentinel_directory;
    let sentinel = format!("{}/{name}.done", directory.trim_end_matches('/'));
    let service = format!(
        "{first}ExecStart={path}\nExecStartPost=/usr/bin/mkdir -p {directory}\nExecStartPost=/usr/bin/touch {sentinel}"
    );
    let order = format!("{order}\nConditionPathExists=!{sentinel}");
    oneshot(additions, &format!("capoa-{name}.service"), &format!("Run the {name} commands"), &order, &service);
}
