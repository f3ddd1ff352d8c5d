//! `make test-e2e` names what is missing before it changes anything. A local script stands in for ssh.

use std::os::unix::fs::PermissionsExt;

use anyhow::Result;
use openshift_agent_lab::{Lab, Options, json::base64, lab::tool};

use crate::support::{command, fails, in_lab, succeeds};

const VARIABLES: [(&str, &str); 6] = [
    ("REMOTE_HOSTNAME", "127.0.0.1"),
    ("REMOTE_USERNAME", "tester"),
    ("REMOTE_HOST_NETWORK_INTERFACE", "absent0"),
    ("SSH_AUTHORIZED_KEY", "ssh-ed25519 AAAAC3 tester"),
    ("IMG", "registry.example/agent:1"),
    ("OVERLAY", "config/openshift"),
];

/// Sets up `program` with all that it needs, and with this script as ssh.
fn prepared(program: &str, arguments: &str, ssh: &str) -> Result<(tempfile::TempDir, tokio::process::Command)> {
    let programs = tempfile::tempdir()?;
    for (name, script) in [("ssh", ssh), ("clusterctl", "exit 1"), ("virsh", "exit 1")] {
        let path = programs.path().join(name);
        std::fs::write(&path, format!("#!/bin/sh\n{script}\n"))?;
        std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755))?;
    }
    std::os::unix::fs::symlink(tool("jq")?, programs.path().join("jq"))?;
    let mut command = in_lab(Lab::shared(Options::default())?, program, arguments)?;
    command.envs(VARIABLES).env("PULLSECRET", base64(r#"{"auths": {"registry.example": {}}}"#));
    command.env("PATH", format!("{}:{}", programs.path().display(), std::env::var("PATH")?));
    Ok((programs, command))
}

#[tokio::test]
async fn every_missing_variable_is_named_at_once() -> Result<()> {
    let said = fails(&mut command("make", "test-e2e")?).await?;
    for name in VARIABLES[..5].iter().map(|(name, _)| *name).chain(["PULLSECRET", "KUBECONFIG"]) {
        assert!(said.contains(name), "{name}: {said}");
    }
    Ok(())
}

#[tokio::test]
async fn bad_values_and_a_refused_login_are_named() -> Result<()> {
    let (_programs, mut make) = prepared("make", "test-e2e", "exit 255")?;
    let said =
        fails(make.env("PULLSECRET", "hunter2").env("SSH_AUTHORIZED_KEY", "id.pub").env_remove("OVERLAY")).await?;
    for complaint in ["base64-encoded pull secret", "a public key", "cert-manager", "tester@127.0.0.1"] {
        assert!(said.contains(complaint), "{complaint}: {said}");
    }
    assert!(!said.contains("hunter2") && !said.contains("CAPM3"), "{said}");
    Ok(())
}

#[tokio::test]
async fn what_the_hypervisor_lacks_is_named() -> Result<()> {
    let (_programs, mut check) = prepared("hack/libvirt/prerequisites.sh", "", "exec bash -s")?;
    let said = fails(&mut check).await?;
    assert!(said.contains("interface absent0") && said.contains("storage pool"), "{said}");
    Ok(())
}

#[tokio::test]
async fn nothing_is_asked_for_when_all_is_there() -> Result<()> {
    let (_programs, mut check) = prepared("hack/libvirt/prerequisites.sh", "", "cat >/dev/null")?;
    succeeds(&mut check).await.map(drop)
}
