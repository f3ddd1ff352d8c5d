//! Every unit that we put on a host, in `systemd-analyze verify`, beside stand-ins with OpenShift's own ordering.

use std::{collections::BTreeMap, fs, os::unix::fs::PermissionsExt, path::Path, process::Command};

use openshift_agent_lab::{
    programs::{all_or_skip, run},
    sim::hosts::Ignition,
};

use crate::support::{hosts::*, *};

const SERVICE: &str = "[Service]\nExecStart=/usr/bin/touch a\n";
const TARGETS: &str = "sysinit basic local-fs network-online shutdown";

/// The orderings are those of the machine-config-operator's templates.
fn openshifts_units() -> BTreeMap<String, String> {
    let units = [
        ("kubelet.service", format!("[Unit]\nAfter=kubelet-dependencies.target\n{SERVICE}")),
        ("kubelet-dependencies.target", "[Unit]\nWants=network-online.target\nAfter=network-online.target\n".into()),
        ("machine-config-daemon-firstboot.service", format!("[Unit]\nBefore=kubelet-dependencies.target\n{SERVICE}")),
        ("agent.service", format!("[Unit]\nAfter=network-online.target\n{SERVICE}")),
    ];
    let targets = TARGETS.split(' ').map(|name| (format!("{name}.target"), "[Unit]\n".to_owned()));
    units.map(|(name, unit)| (name.to_owned(), unit)).into_iter().chain(targets).collect()
}

/// What it has to say about a boot that starts all the units.
fn verify(program: &Path, ignition: &Ignition) -> Result<String> {
    let (root, mut units) = (tempfile::tempdir()?, openshifts_units());
    units.extend(ignition.units.clone());
    let wanted = Vec::from_iter(units.keys().filter(|name| *name != "shutdown.target").cloned()).join(" ");
    units.insert("multi-user.target".into(), format!("[Unit]\nWants={wanted}\n"));
    let programs = ["/usr/bin/mkdir", "/usr/bin/touch"].map(|path| (path.to_owned(), String::new()));
    let unit_files = units.iter().map(|(name, unit)| (format!("/etc/systemd/system/{name}"), unit.clone()));
    for (path, content) in ignition.files.clone().into_iter().chain(programs).chain(unit_files) {
        let (mode, path) = (if path.starts_with("/usr/") { 0o755 } else { 0o644 }, root.path().join(&path[1..]));
        fs::create_dir_all(path.parent().context("no directory")?)?;
        fs::write(&path, content)?;
        fs::set_permissions(path, PermissionsExt::from_mode(mode))?;
    }
    let mut command = Command::new(program);
    command
        .args(["verify", "--man=no", "--root"])
        .arg(root.path())
        .args(units.keys().filter(|it| *it != "shutdown.target"));
    Ok(run(&mut command, "").unwrap_or_else(|error| format!("it fails: {error}")))
}

#[tokio::test]
async fn systemd_finds_no_fault_in_our_units() -> Result<()> {
    let Some([program, _]) = all_or_skip(["systemd-analyze", "ignition-validate"])? else { return Ok(()) };
    let site = Site::new("units").await?;
    let registration =
        json!({"name": "$METADATA_NAME", "kubeletExtraLabels": ["a=b"], "providerID": "lab://$METADATA_NAME"});
    let everything =
        json!({"nodeRegistration": registration, "preBootstrapCommands": ["true"], "postBootstrapCommands": ["true"]});
    let taints =
        json!({"template": {"spec": {"nodeRegistration": {"taints": [{"key": "a", "effect": "NoSchedule"}]}}}});
    site.apply_cluster(
        &cluster(1, 1).on(Infrastructure::Generic).config(everything).patch(CONFIG_TEMPLATE, spec(taints)),
    )
    .await?;
    let installs = || Vec::from_iter(site.hosts().into_values().flat_map(|host| host.installs));
    site.wait_until("both hosts to be written", |_| installs().len() == 2).await?;
    let infra_env = site.list("InfraEnv").await?.pop().context("no InfraEnv")?;
    let mut configs = vec![Ignition::parse(infra_env.text("spec.ignitionConfigOverride"))?];
    configs.extend(installs().into_iter().map(|install| install.ignition));
    assert_eq!(configs.iter().flat_map(|it| it.units.keys()).collect::<std::collections::BTreeSet<_>>().len(), 7);
    for config in &configs {
        assert_eq!(verify(&program, config)?, "");
    }

    let mut config = configs.pop().context("no config")?;
    let unit = config.units.get_mut("capoa-pre-bootstrap.service").context("no such unit")?;
    assert_mentions(unit, &["After=network-online.target machine-config-daemon-firstboot.service"]);
    *unit = unit.replace("After=", "After=kubelet.service ");
    assert_mentions(&verify(&program, &config)?, &["ordering cycle"]);
    site.finish().await
}
