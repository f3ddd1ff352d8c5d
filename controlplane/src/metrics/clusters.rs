//! The metrics that name clusters, versions and upgrade policies.

use std::fmt;
use std::sync::Arc;

use openshift_agent_api::control_plane::OpenshiftAssistedControlPlane as ControlPlane;
use openshift_agent_api::control_plane::condition::{AVAILABLE, READY, UPGRADE_COMPLETED};
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use openshift_agent_api::upgrade_policy::OpenshiftAssistedUpgradePolicy as UpgradePolicy;
use openshift_agent_runtime::cache::Cache;
use openshift_agent_runtime::conditions::{find, is_true};
use prometheus_client::collector::Collector;
use prometheus_client::encoding::DescriptorEncoder;
use prometheus_client::metrics::{MetricType, gauge::ConstGauge};

const FLAGS: [(&str, &str); 3] = [
    ("cluster_available", "1 if the installed cluster is Available"),
    ("cluster_upgrade_waiting", "1 if its upgrade waits for a policy, a maintenance window or the update graph"),
    ("cluster_upgrade_failed", "1 if its upgrade is refused, or fails"),
];
const INFO: &str = "cluster_info";

/// The values are kept in the cache's index, as `METRIC=VALUE`, so that a scrape decodes no control plane.
pub fn index(control_plane: &ControlPlane) -> Vec<String> {
    let status = control_plane.status.as_ref().filter(|_| !control_plane.is_deleting());
    let Some(version) = status.and_then(|status| status.distribution_version.as_ref()) else { return Vec::new() };
    let upgrade = control_plane.condition(UPGRADE_COMPLETED).and_then(|it| Reason::parse(&it.reason));
    let is_failing = status.and_then(|status| status.upgrade.as_ref()?.failing) == Some(true);
    let values = [
        control_plane.condition(AVAILABLE).is_some_and(is_true),
        upgrade.is_some_and(|reason| {
            reason.is_queued()
                || matches!(
                    reason,
                    Reason::NotInUpgradePolicy | Reason::UpdateNotRecommended | Reason::UpdateGraphUnavailable
                )
        }),
        is_failing || matches!(upgrade, Some(Reason::UpgradeFailed | Reason::UpgradeImageUnavailable)),
    ];
    let flags = FLAGS.iter().zip(values).map(|((name, _), value)| format!("{name}={value}"));
    flags.chain([format!("{INFO}={version}")]).collect()
}

pub struct ClusterMetrics {
    pub control_planes: Arc<Cache<ControlPlane>>,
    pub policies: Arc<Cache<UpgradePolicy>>,
}

type Series<const N: usize> = ([(&'static str, String); N], i64);

fn encode<const N: usize>(
    encoder: &mut DescriptorEncoder,
    name: &str,
    help: &str,
    mut all: impl Iterator<Item = Series<N>>,
) -> fmt::Result {
    let mut family = encoder.encode_descriptor(name, help, None, MetricType::Gauge)?;
    all.try_for_each(|(labels, value)| {
        use prometheus_client::encoding::EncodeMetric;
        ConstGauge::new(value).encode(family.encode_family(&labels)?)
    })
}

impl Collector for ClusterMetrics {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let values = |name| self.control_planes.memberships(&format!("{name}=")).into_iter();
        for (name, help) in FLAGS {
            let series = values(name).map(|(key, value)| {
                ([("namespace", key.namespace().into()), ("name", key.name().into())], (value == "true").into())
            });
            encode(&mut encoder, name, help, series)?;
        }
        // The version is the site's word, and the encoder escapes nothing.
        let plain = |version: String| version.replace(|c: char| !c.is_ascii_alphanumeric() && !".-+_".contains(c), "_");
        let series = values(INFO).map(|(key, version)| {
            ([("namespace", key.namespace().into()), ("name", key.name().into()), ("version", plain(version))], 1)
        });
        encode(&mut encoder, INFO, "The version that the cluster runs", series)?;

        let policies = self.policies.all();
        let statuses =
            || policies.iter().filter_map(|policy| Some((policy.name().to_owned(), policy.status.as_ref()?)));
        let halted = statuses().map(|(policy, status)| {
            (
                [("policy", policy)],
                find(&status.conditions, READY).is_some_and(|ready| ready.reason == Reason::Halted).into(),
            )
        });
        encode(
            &mut encoder,
            "upgrade_policy_halted",
            "1 if more clusters have failed than maxFailures allows",
            halted,
        )?;
        let waves = statuses().flat_map(|(policy, status)| status.waves.iter().map(move |wave| (policy.clone(), wave)));
        let counts = waves.flat_map(|(policy, wave)| {
            wave.counts().map(|(state, count)| {
                ([("policy", policy.clone()), ("wave", wave.name.clone()), ("state", state.to_owned())], count.into())
            })
        });
        encode(&mut encoder, "upgrade_policy_clusters", "The clusters of a wave in each state", counts)
    }
}

impl fmt::Debug for ClusterMetrics {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("ClusterMetrics")
    }
}
