//! The running cluster's kubeconfig, in the form in which the providers can use it.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use base64::Engine;
use kube::config::Kubeconfig;
use serde_json::json;

use crate::field::text_at;
use crate::output::screen::{Format, serialized};

fn inline(file: &mut Option<String>) -> Result<Option<String>> {
    let read = |path: String| std::fs::read(&path).with_context(|| format!("cannot read {path}"));
    Ok(file.take().map(read).transpose()?.map(|bytes| base64::prelude::BASE64_STANDARD.encode(bytes)))
}

/// Only its current context, so that no other cluster's credentials go to the management cluster, and with its files inline.
pub fn read(path: &Path) -> Result<String> {
    let mut config = Kubeconfig::read_from(path)?;
    config.contexts.retain(|named| Some(&named.name) == config.current_context.as_ref());
    let context =
        config.contexts.first().and_then(|named| named.context.clone()).context("it has no current-context")?;
    config.clusters.retain(|named| named.name == context.cluster);
    config.auth_infos.retain(|named| Some(&named.name) == context.user.as_ref());
    for cluster in config.clusters.iter_mut().filter_map(|named| named.cluster.as_mut()) {
        ensure!(
            cluster.insecure_skip_tls_verify != Some(true),
            "it has insecure-skip-tls-verify, so any server could pass for the cluster"
        );
        cluster.certificate_authority_data =
            inline(&mut cluster.certificate_authority)?.or(cluster.certificate_authority_data.take());
    }
    for user in config.auth_infos.iter_mut().filter_map(|named| named.auth_info.as_mut()) {
        let is_from_oc_login = text_at(&json!(user), "token").starts_with("sha256~");
        if is_from_oc_login || user.exec.is_some() || user.auth_provider.is_some() || user.token_file.is_some() {
            bail!(
                "its login expires, or needs a program. Use the installer's auth/kubeconfig, or another with a client certificate"
            );
        }
        user.client_certificate_data = inline(&mut user.client_certificate)?.or(user.client_certificate_data.take());
        user.client_key_data = inline(&mut user.client_key)?.map(Into::into).or(user.client_key_data.take());
    }
    serialized(Format::Yaml, &config)
}

pub fn only_inline(text: String) -> Result<String> {
    let is_inline =
        Kubeconfig::from_yaml(&text).is_ok_and(|config| !openshift_agent_connect::kubernetes::reaches_out(&config));
    ensure!(
        is_inline,
        "the Cluster's kubeconfig is damaged, or names a program or a file. Give one with --workload-kubeconfig"
    );
    Ok(text)
}
