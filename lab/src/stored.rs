//! Records what a release of the providers stores, at each point of a cluster's life, as test data for later ones.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::{
    ClusterManifests, Infrastructure, Json, Options, Site,
    kinds::{CONFIG, CONTROL_PLANE},
    tls::Authority,
};

const WRITING: &str = "Writing image to disk";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Point {
    Discovering,
    Installing,
    Installed,
    Upgrading,
    Replacing,
}

impl Point {
    pub const ALL: [Self; 5] = [Self::Discovering, Self::Installing, Self::Installed, Self::Upgrading, Self::Replacing];

    /// The name of the site's namespace, and of its file.
    pub fn name(self, is_over_rest: bool) -> String {
        format!("{self:?}-{}", if is_over_rest { "rest" } else { "kube" }).to_lowercase()
    }

    /// The numbers of control-plane nodes and of workers.
    pub fn size(self) -> (usize, usize) {
        match self {
            Self::Discovering => (3, 1),
            Self::Installing | Self::Upgrading => (1, 0),
            Self::Installed => (1, 1),
            Self::Replacing => (3, 0),
        }
    }
}

/// Uses every setting that is tidied before its hash is stored, in an untidy form.
async fn apply_cluster(site: &Site, point: Point, is_over_rest: bool) -> Result<()> {
    let authority = format!("\r\n{}\n", Authority::new("site")?.pem.replace('\n', "\r\n"));
    let conf = "[[registry]]\nlocation = 'quay.io/openshift-release-dev/ocp-release'\n\
                [[registry.mirror]]\nlocation = 'mirror.lab.example:5000/openshift/release-images'\n";
    let manifest = "apiVersion: v1\nkind: Namespace\nmetadata: {name: extra}\n";
    let labels = json!({"example.com/site": site.namespace});
    let interfaces = json!([{"name": "eth0", "macAddress": "52:54:00:00:01:00"}]);
    let addresses = json!({"interfaces": interfaces, "config": {"interfaces": [{"name": "eth0", "type": "ethernet"}]}});
    for object in [
        json!({"kind": "ConfigMap", "metadata": {"name": "mirrors"}, "data": {"registries.conf": conf, "ca-bundle.crt": authority}}),
        json!({"kind": "ConfigMap", "metadata": {"name": "extra"}, "data": {"extra.yaml": manifest}}),
        json!({"kind": "NMStateConfig", "metadata": {"name": "addresses", "labels": labels}, "spec": addresses}),
    ] {
        site.apply(object).await?;
    }
    let proxy = json!({"httpProxy": "http://proxy.lab.example:3128", "noProxy": ".lab.example, 192.0.2.0/24"});
    let of_hosts = json!({
        "proxy": proxy,
        "additionalNTPSources": ["ntp.lab.example", " 192.0.2.123"],
        "additionalTrustBundle": authority,
        "nmStateConfigLabelSelector": {"matchLabels": labels},
        "kernelArguments": [{"value": "quiet"}],
        "nodeRegistration": {"kubeletExtraLabels": ["example.com/rack=1"]},
    });
    let of_cluster =
        json!({"proxy": proxy, "imageRegistryRef": {"name": "mirrors"}, "manifestsConfigMapRefs": [{"name": "extra"}]});
    let (nodes, workers) = point.size();
    let boot = if point == Point::Installing { Infrastructure::LiveIso } else { Infrastructure::DiskImage };
    let cluster = ClusterManifests::new("c", nodes, workers).spare_workers(1).on(boot).rest(is_over_rest);
    site.apply_cluster(&cluster.config(of_hosts).patch(CONTROL_PLANE, json!({"spec": {"config": of_cluster}}))).await
}

async fn reach(site: &Site, point: Point, is_over_rest: bool) -> Result<()> {
    let (nodes, workers) = point.size();
    let is_writing = |config: &Value| config.text("status.host.stage") == WRITING;
    match point {
        Point::Discovering => site.hardware("c-cp-0", |it| it.failing_validation = Some(("ntp-synced", "No time"))),
        Point::Installing => site.cluster_knobs("c", |knobs| knobs.hold_at = Some(WRITING)),
        _ => {}
    }
    apply_cluster(site, point, is_over_rest).await?;
    match point {
        Point::Discovering => {
            return site.wait_for_count(CONFIG, nodes + workers, |it| it.is("HostApproved")).await.map(drop);
        }
        Point::Installing => {
            site.wait_for_count(CONFIG, nodes, is_writing).await?;
            return site.wait_for(CONTROL_PLANE, "c", |it| it.is("KubeconfigAvailable")).await.map(drop);
        }
        _ => site.wait_installed("c", nodes + workers).await?,
    }
    site.wait_for_count(CONFIG, nodes + workers, |it| it.text("status.host.stage") == "Done").await?;
    site.wait_for(CONTROL_PLANE, "c", |it| it.is("Ready") && it.is("AcceptingHosts")).await?;
    if point == Point::Upgrading {
        site.cluster_knobs("c", |knobs| knobs.hold_upgrade = true);
        site.patch(CONTROL_PLANE, "c", json!({"spec": {"distributionVersion": "4.20.1"}})).await?;
        site.wait_for(CONTROL_PLANE, "c", |it| it.text("status.upgrade.version") == "4.20.1").await?;
    }
    if point == Point::Replacing {
        site.cluster_knobs("c", |knobs| knobs.hold_at = Some(WRITING));
        let machine = site.list("Machine").await?.remove(0);
        let request = json!({"metadata": {"annotations": {"cluster.x-k8s.io/remediate-machine": ""}}});
        site.patch("Machine", machine.name(), request).await?;
        site.wait_for_count(CONFIG, 1, is_writing).await?;
    }
    Ok(())
}

/// Writes a file for each point and installer back end.
pub async fn record(directory: &Path) -> Result<()> {
    std::fs::create_dir_all(directory)?;
    let record_one = async |(point, is_over_rest): (Point, bool)| {
        let site = Site::in_namespace(point.name(is_over_rest), Options::default()).await?;
        site.start_providers().await?;
        reach(&site, point, is_over_rest).await.with_context(|| site.namespace.clone())?;
        anyhow::Ok(std::fs::write(directory.join(format!("{}.jsonl", site.namespace)), site.snapshot().await?)?)
    };
    let all = Point::ALL.into_iter().flat_map(|point| [(point, false), (point, true)]);
    futures::future::try_join_all(all.map(record_one)).await.map(drop)
}
