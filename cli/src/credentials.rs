//! `credentials`: how to log in to a cluster.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::core::v1::Secret;
use kube::config::Kubeconfig;
use openshift_agent_api::check::text;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::names::admin_password_name;
use openshift_agent_api::names::kubeconfig_secret_name;
use openshift_agent_api::names::password_copy_name;
use openshift_agent_connect::kubernetes;
use serde::Serialize;

use crate::Hub;
use crate::Outcome;
use crate::arguments::{self, Global};
use crate::output::private_file;
use crate::output::screen::Screen;
use crate::output::text::{Line, Tone};
use crate::status::Snapshot;

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_parser = arguments::name)]
    cluster: String,
    /// Write the admin kubeconfig to this new file, which only you can read, or with - to standard output
    #[arg(long, value_name = "FILE|-", value_hint = clap::ValueHint::FilePath)]
    write_kubeconfig: Option<PathBuf>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Credentials {
    #[serde(rename = "apiURL")]
    api_url: Option<String>,
    #[serde(rename = "consoleURL")]
    console_url: Option<String>,
    kubeadmin_password: Option<String>,
    kubeconfig: String,
}

async fn secret_text(hub: &Hub, name: &str, key: &str) -> Result<Option<String>> {
    let data = hub.get::<Secret>(&hub.namespace, name).await?.and_then(|secret| secret.data?.remove(key));
    data.map(|data| text::decode(&data.0).map_err(|cause| anyhow::anyhow!("key {key} of Secret {name} {cause}")))
        .transpose()
}

async fn read(hub: &Hub, name: &str) -> Result<Credentials> {
    let seen = Snapshot::read(hub, name).await?;
    let control_plane =
        seen.control_plane.as_ref().with_context(|| format!("Cluster {name} has no control plane yet"))?;
    let kubeconfig = secret_text(hub, &kubeconfig_secret_name(name), "value").await?;
    let kubeconfig = kubeconfig.with_context(|| format!("Cluster {name} has no kubeconfig yet. Run status"))?;
    let mut kubeadmin_password = secret_text(hub, &admin_password_name(control_plane.name()), "password").await?;
    if kubeadmin_password.is_none() {
        kubeadmin_password = secret_text(hub, &password_copy_name(control_plane.name()), "password").await?;
    }
    let config = Kubeconfig::from_yaml(&kubeconfig)
        .ok()
        .filter(|it| !kubernetes::reaches_out(it))
        .and_then(|it| kubernetes::config(&it, None).ok());
    Ok(Credentials {
        api_url: config.map(|config| config.cluster_url.to_string().trim_end_matches('/').to_owned()),
        console_url: seen.status().and_then(|status| status.console_url.clone()),
        kubeadmin_password,
        kubeconfig: kubeconfig + "\n",
    })
}

pub async fn run(hub: &Hub, arguments: &Arguments, global: &Global) -> Result<Outcome> {
    let credentials = read(hub, &arguments.cluster).await?;
    let kubeconfig = match &arguments.write_kubeconfig {
        Some(path) if path == "-" => {
            std::io::stdout().write_all(credentials.kubeconfig.as_bytes())?;
            return Ok(Outcome::Fine);
        }
        Some(path) => {
            // It may be the only way into another cluster.
            let is_free =
                !path.exists() || std::fs::read(path).is_ok_and(|old| old == credentials.kubeconfig.as_bytes());
            ensure!(is_free, "{} exists, and holds something else. Name another file", path.display());
            private_file::write(path, credentials.kubeconfig.as_bytes())?;
            path.display().to_string()
        }
        None => {
            format!("in Secret {}. To get it, add --write-kubeconfig FILE", kubeconfig_secret_name(&arguments.cluster))
        }
    };
    let rows = [
        ("API", credentials.api_url.as_deref().unwrap_or("unknown")),
        ("Console", credentials.console_url.as_deref().unwrap_or("none")),
        ("Password", credentials.kubeadmin_password.as_deref().unwrap_or("unknown to this management cluster")),
        ("Kubeconfig", &kubeconfig),
    ];
    let line = |(label, value): (&str, &str)| Line::new(Tone::Faint, format!("{label:12}")).with(Tone::Plain, value);
    Screen::stdout().either(global.output, &credentials, || rows.map(line).into())?;
    Ok(Outcome::Fine)
}
