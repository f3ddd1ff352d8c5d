//! Reads the ConfigMaps that a control plane names or writes.

use std::collections::BTreeSet;

use openshift_agent_api::meta::Meta;
use openshift_agent_api::stored::fingerprint::Fingerprints;
use openshift_agent_api::stored::record::InstallRecord;
use openshift_agent_runtime::{Error, Result, Trigger, manifests};

use super::next;
use crate::ControlPlanes;
use crate::context::spec::{MANIFESTS, manifest_names};
use crate::observed::Observed;

/// Of all that one control plane names, since they are in memory together after each edit.
const LIMIT: usize = 32 << 20;

pub async fn read(
    provider: &ControlPlanes,
    seen: &mut Observed,
    record: Option<&InstallRecord>,
    trigger: &Trigger,
) -> Result<()> {
    let (namespace, mut total) = (seen.control_plane.namespace(), 0);
    let mut count = |name: &str, bytes: usize| {
        total += bytes;
        let limit = LIMIT >> 20;
        let excess = || format!("with {name}, the ConfigMaps hold more than {limit} MiB. Name fewer in {MANIFESTS}");
        if total > LIMIT { Err(Error::new(excess())) } else { Ok(()) }
    };
    for name in BTreeSet::from_iter(next::config_maps(seen, record)) {
        let Some(map) = provider.config_maps.get(namespace, &name, trigger).await? else { continue };
        count(&name, manifests::size(map.data.as_ref(), map.binary_data.as_ref()))?;
        seen.config_maps.insert(name, map);
    }
    for name in BTreeSet::from_iter(manifest_names(seen).filter(|name| !name.is_empty()).map(str::to_owned)) {
        let Some(map) = manifests::get(&provider.hub, namespace, &name, trigger).await? else { continue };
        count(&name, map.findings.bytes)?;
        seen.manifests.insert(name, map);
    }
    let all = Vec::from_iter(seen.manifests.values().cloned());
    seen.manifests_fingerprint = manifests::fingerprints(&provider.hub, MANIFESTS, &all, |files| {
        Fingerprints::default().with(MANIFESTS, &files)
    })
    .await?;
    Ok(())
}
