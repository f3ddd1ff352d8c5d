//! All clusters at once: three lists, however many there are, and configs only for those that are waiting.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::{Context, Result};
use k8s_openapi::jiff::Timestamp;
use kube::api::ListParams;
use kube::runtime::reflector::{ObjectRef, Store};
use kube::runtime::watcher::Config;
use openshift_agent_api::config::OpenshiftAssistedConfig;
use openshift_agent_api::control_plane::OpenshiftAssistedControlPlane;
use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;

use super::{Report, Snapshot};
use crate::hub::Hub;
use crate::hub::kinds::{Cluster, MachineDeployment};
use crate::hub::watches::Watches;

/// The API server goes through all configs for each request, and a URL has only so much room.
const NAMES_PER_REQUEST: usize = 250;

pub struct Fleet<'a> {
    hub: &'a Hub,
    scope: Option<&'a str>,
    clusters: Store<Cluster>,
    control_planes: Store<OpenshiftAssistedControlPlane>,
    groups: Store<MachineDeployment>,
}

impl<'a> Fleet<'a> {
    pub async fn open(hub: &'a Hub, scope: Option<&'a str>, watches: &mut Watches) -> Result<Self> {
        // From the API server's cache, which has no pages. A list from etcd costs it several times as much.
        let config = || Config { page_size: None, ..Config::default().any_semantic() };
        let clusters = watches.add(hub.api(scope), (), config());
        let control_planes = watches.add(hub.api(scope), (), config());
        let groups = watches.add(hub.api(scope), (), config());
        watches.list().await?;
        Ok(Self { hub, scope, clusters, control_planes, groups })
    }

    /// Problems first, then the clusters that are waiting.
    pub async fn reports(&self) -> Result<Vec<Report>> {
        let (mut snapshots, now) = (HashMap::new(), Timestamp::now());
        let key = |object: &dyn Meta, cluster: &str| (object.namespace().to_owned(), cluster.to_owned());
        // A Cluster without a control plane so far may yet turn out to be ours.
        let may_be_ours = |it: &Arc<Cluster>| {
            it.control_plane().is_some() || (it.spec.control_plane_ref.is_none() && it.spec.topology.is_some())
        };
        for cluster in self.clusters.state().into_iter().filter(may_be_ours) {
            let own = cluster.control_plane().map(|name| ObjectRef::new(name).within(cluster.namespace()));
            let control_plane = own.and_then(|own| self.control_planes.get(&own));
            snapshots
                .insert(key(&*cluster, cluster.name()), Snapshot { control_plane, ..Snapshot::of(cluster.clone()) });
        }
        for group in self.groups.state() {
            snapshots.entry(key(&*group, &group.spec.cluster_name)).and_modify(|seen| seen.groups.push(group.clone()));
        }
        let waiting = snapshots.values().filter(|seen| super::verdict::verdict(seen, now).1.is_some());
        let waiting = Vec::from_iter(waiting.map(|seen| seen.cluster.name().to_owned()).collect::<BTreeSet<_>>());
        for names in waiting.chunks(NAMES_PER_REQUEST) {
            let selector = format!("{} in ({})", keys::CLUSTER_NAME, names.join(","));
            let (api, parameters) = (self.hub.api::<OpenshiftAssistedConfig>(self.scope), ListParams::default());
            let listed = api.list(&parameters.match_any().labels(&selector)).await;
            for config in listed.context("cannot list the configs")? {
                let cluster = key(&config, config.label(keys::CLUSTER_NAME).unwrap_or_default());
                snapshots.entry(cluster).and_modify(|seen| seen.configs.push(Arc::new(config)));
            }
        }
        let mut reports: Vec<_> = snapshots.values().map(|seen| Report::new(seen, now)).collect();
        reports.sort_by_cached_key(|it| {
            (!it.has_problem(), it.waiting_for.is_none(), it.namespace.clone(), it.name.clone())
        });
        Ok(reports)
    }
}
