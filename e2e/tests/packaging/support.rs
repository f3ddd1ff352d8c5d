//! Running the programs that a user would run, and reading `dist/`.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use openshift_agent_lab::{
    Json, Lab,
    json::{parse_yaml, random_text},
    lab::{repository, tool},
};
use serde_json::Value;
use tokio::process::Command;

/// In the repository, and with none of the caller's variables, so that it cannot reach the caller's cluster.
pub fn command(program: impl AsRef<std::ffi::OsStr>, arguments: &str) -> Result<Command> {
    let mut command = Command::new(program);
    command.args(arguments.split_whitespace()).current_dir(repository()).kill_on_drop(true).env_clear();
    command.env("PATH", std::env::var("PATH")?).env("KUBECTL", tool("kubectl")?);
    Ok(command)
}

pub fn in_lab(lab: &Lab, program: impl AsRef<std::ffi::OsStr>, arguments: &str) -> Result<Command> {
    let kubeconfig = lab.scratch.write(&format!("{}.kubeconfig", random_text(8)), &lab.api.kubeconfig())?;
    let mut command = command(program, arguments)?;
    command.env("HOME", &lab.scratch.path).env("KUBECONFIG", kubeconfig);
    Ok(command)
}

pub async fn kubectl(lab: &Lab, arguments: &str) -> Result<String> {
    succeeds(&mut in_lab(lab, tool("kubectl")?, arguments)?).await
}

/// Returns its standard output.
pub async fn succeeds(command: &mut Command) -> Result<String> {
    let output = command.output().await?;
    ensure!(output.status.success(), "{:?}: {}", command.as_std().get_args(), String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

/// Returns its standard error.
pub async fn fails(command: &mut Command) -> Result<String> {
    let output = command.output().await?;
    ensure!(!output.status.success(), "{:?} succeeded", command.as_std().get_args());
    Ok(String::from_utf8(output.stderr)?)
}

pub fn read(path: &str) -> Result<String> {
    std::fs::read_to_string(repository().join(path)).context(path.to_owned())
}

pub fn of_kind<'a>(objects: &'a [Value], kind: &str) -> Vec<&'a Value> {
    objects.iter().filter(|object| object.kind() == kind).collect()
}

/// Each `${NAME}` or `${NAME:=default}`, as its whole text, its name and its default.
pub fn variables(text: &str) -> impl Iterator<Item = (String, &str, Option<&str>)> {
    text.split("${").skip(1).map(|rest| {
        let inside = rest.split('}').next().unwrap_or_default();
        let (name, default) = inside.split_once(":=").map_or((inside, None), |(name, default)| (name, Some(default)));
        (format!("${{{inside}}}"), name, default.filter(|default| !default.is_empty()))
    })
}

/// Fills in variables as clusterctl does: in the text, before it is parsed.
pub fn substitute(text: &str, values: &[(&str, &str)]) -> Result<Vec<Value>> {
    ensure!(!text.contains("$$"), "clusterctl would turn $$ into $");
    let values = BTreeMap::from_iter(values.iter().copied());
    let mut filled = text.to_owned();
    for (whole, name, default) in variables(text) {
        let value = values.get(name).copied().or(default).with_context(|| format!("{name} has no value"))?;
        filled = filled.replace(&whole, value);
    }
    parse_yaml(&filled)
}
