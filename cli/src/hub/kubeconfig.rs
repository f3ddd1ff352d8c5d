//! Finds the kubeconfig as kubectl does.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};
use kube::Config;
use kube::config::Kubeconfig;
use openshift_agent_connect::kubernetes;

use crate::arguments::Global;

fn listed() -> Vec<PathBuf> {
    match env::var_os("KUBECONFIG").filter(|list| !list.is_empty()) {
        Some(list) => Vec::from_iter(env::split_paths(&list)),
        None => Vec::from_iter(env::home_dir().map(|home| home.join(".kube/config"))),
    }
}

pub fn config(global: &Global) -> Result<Config> {
    let (listed, mut merged) = (listed(), Kubeconfig::default());
    let files = match &global.kubeconfig {
        Some(path) => vec![path],
        None => listed.iter().filter(|path| path.exists()).collect(),
    };
    if files.is_empty() {
        return Config::incluster().ok().with_context(|| format!("none of {listed:?} exists"));
    }
    for file in files {
        let mut next = Kubeconfig::read_from(file)?;
        // `kubectl config set-credentials` writes an empty one into a new file.
        next.current_context.take_if(|name| name.is_empty());
        merged = merged.merge(next)?;
    }
    kubernetes::config(&merged, global.context.as_deref()).map_err(anyhow::Error::from_boxed)
}
