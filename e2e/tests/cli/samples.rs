//! `check` passes each sample as kustomize builds it. No lab is needed.

use std::process::{Command, Stdio};

use openshift_agent_lab::lab::{repository, tool};

use crate::support::*;

#[test]
fn every_kustomization_among_the_samples_passes() -> Result<()> {
    let (mut directories, mut checked) = (vec![repository().join("config/samples")], 0);
    while let Some(directory) = directories.pop() {
        directories.extend(directory.read_dir()?.flatten().map(|entry| entry.path()).filter(|path| path.is_dir()));
        if !directory.join("kustomization.yaml").exists() {
            continue;
        }
        let mut build = Command::new(tool("kubectl")?)
            .env_clear()
            .arg("kustomize")
            .arg(&directory)
            .stdout(Stdio::piped())
            .spawn()?;
        let built = build.stdout.take().context("no output")?;
        let output = Command::new(program()?).env_clear().args(["check", "-f", "-"]).stdin(built).output()?;
        assert!(build.wait()?.success() && output.status.success(), "{}: {output:?}", directory.display());
        checked += 1;
    }
    assert!(checked >= 6, "{checked}");
    Ok(())
}
