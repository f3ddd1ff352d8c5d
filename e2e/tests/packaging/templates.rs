//! Each cluster template, filled in and installed.

use std::collections::BTreeSet;

use anyhow::Result;
use openshift_agent_lab::{Json, Options, Site, kinds, kinds::Metal3Version};
use serde_json::{Value, json};

use crate::support::{read, substitute, variables};

const VALUES: &[(&str, &str)] = &[
    ("CLUSTER_NAME", "c"),
    ("CONTROL_PLANE_MACHINE_COUNT", "3"),
    ("WORKER_MACHINE_COUNT", "2"),
    ("OPENSHIFT_VERSION", "4.20.0"),
    ("BASE_DOMAIN", "lab.example"),
    ("API_VIP", "192.168.222.40"),
    ("INGRESS_VIP", "192.168.222.41"),
    ("SSH_AUTHORIZED_KEY", "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA key: #1"),
    ("IMAGE_URL", "https://example.invalid/coreos.qcow2"),
    ("IMAGE_CHECKSUM", "https://example.invalid/sha256sum.txt"),
];

/// Applies a template, filled in, and a pull secret.
async fn apply(site: &Site, flavor: &str) -> Result<()> {
    let (text, manual) = (read(&format!("dist/cluster-template{flavor}.yaml"))?, read("docs/installation.md")?);
    for (_, name, _) in variables(&text) {
        assert!(manual.contains(&format!("`{name}`")), "{name} is not documented");
    }
    site.apply(json!({
        "kind": "Secret",
        "metadata": {"name": "pull-secret"},
        "type": "kubernetes.io/dockerconfigjson",
        "stringData": {".dockerconfigjson": site.pull_secret("template-password")},
    }))
    .await?;
    for object in substitute(&text, VALUES)? {
        // clusterctl puts a template in a namespace that exists.
        assert!(kinds::is_namespaced(object.kind()) && object.namespace().is_empty());
        site.apply(object).await?;
    }
    Ok(())
}

async fn install(flavor: &str, control_planes: usize, workers: usize) -> Result<()> {
    let metal3 = if flavor.ends_with("v1beta2") { Metal3Version::V1beta2 } else { Metal3Version::V1beta1 };
    let site = Site::with_options("template", Options { metal3, ..Options::default() }).await?;
    let mut hosts = BTreeSet::new();
    for (pool, count) in
        [("c-control-plane", control_planes), ("c-arbiter", usize::from(control_planes == 2)), ("c-workers", workers)]
    {
        for name in (0..count).map(|index| format!("{pool}-{index}")) {
            site.add_host(&name, json!({"metadata": {"labels": {"pool": pool}}})).await?;
            hosts.insert(name);
        }
    }
    apply(&site, flavor).await?;
    site.wait_installed("c", hosts.len()).await?;

    assert_eq!(site.nodes("c").await?.iter().map(|node| node.name().to_owned()).collect::<BTreeSet<_>>(), hosts);
    for host in site.list("BareMetalHost").await? {
        assert_eq!(host.text("spec.image.format") == "live-iso", flavor.contains("live-iso"));
    }
    // A move takes along only what the Cluster owns, so nothing that we make may lack an owner.
    for kind in
        [kinds::CONFIG, "Machine", "Metal3Machine", "ClusterDeployment", "AgentClusterInstall", "InfraEnv", "Secret"]
    {
        for object in site.list(kind).await?.iter().filter(|object| object.name() != "pull-secret") {
            let ours = kind != "Secret" || object.label("cluster.x-k8s.io/cluster-name").is_some();
            assert!(!ours || object.has("metadata.ownerReferences"), "{kind} {} has no owner", object.name());
        }
    }
    site.finish().await
}

#[tokio::test]
async fn single_node_by_disk_image() -> Result<()> {
    install("-single-node", 1, 0).await
}

#[tokio::test]
async fn single_node_by_live_iso() -> Result<()> {
    install("-single-node-live-iso", 1, 0).await
}

#[tokio::test]
async fn compact_by_disk_image() -> Result<()> {
    install("-compact", 3, 0).await
}

#[tokio::test]
async fn compact_by_live_iso() -> Result<()> {
    install("-compact-live-iso", 3, 0).await
}

#[tokio::test]
async fn with_workers_by_disk_image() -> Result<()> {
    install("", 3, 2).await
}

#[tokio::test]
async fn with_workers_by_live_iso() -> Result<()> {
    install("-live-iso", 3, 2).await
}

#[tokio::test]
async fn with_an_arbiter_by_live_iso_on_metal3s_newer_api() -> Result<()> {
    install("-arbiter-live-iso-v1beta2", 2, 2).await
}

#[test]
fn each_template_can_select_static_addresses_and_has_a_twin_without_v1beta1() -> Result<()> {
    let values = [VALUES, &[("NMSTATE_SELECTOR", "{matchLabels: {site: c}}")]].concat();
    for shape in ["", "-single-node", "-compact", "-arbiter"] {
        for boot in ["", "-live-iso"] {
            let text = read(&format!("dist/cluster-template{shape}{boot}-v1beta2.yaml"))?;
            assert!(!text.contains("v1beta1") && !text.contains(" format:") && !text.contains("noCloudProvider"));
            for object in substitute(&text, &values)? {
                let config = match object.kind() {
                    kinds::CONTROL_PLANE => object.at("spec.openshiftAssistedConfigSpec"),
                    kinds::CONFIG_TEMPLATE => object.at("spec.template.spec"),
                    _ => continue,
                };
                assert_eq!(config.text("nmStateConfigLabelSelector.matchLabels.site"), "c");
            }
        }
    }
    Ok(())
}

/// An install from the class is among the providers' tests.
#[tokio::test]
async fn the_topology_template_and_its_class_file_ask_for_their_hosts() -> Result<()> {
    let site = Site::new("topology").await?;
    apply(&site, "-topology").await?;
    let name = site.get("Cluster", "c").await?.text("spec.topology.classRef.name").to_owned();
    let class = read(&format!("dist/clusterclass-{name}.yaml"))?;
    assert_eq!(variables(&class).count(), 0, "one class serves many clusters");
    assert!(!class.contains("namespace:"));
    site.apply_yaml(&class).await?;

    let wants = |pool: &'static str| move |it: &Value| it.text("spec.hostSelector.matchLabels.pool") == pool;
    site.wait_for_count("Metal3Machine", 3, wants("c-control-plane")).await?;
    site.wait_for_count("Metal3Machine", 2, wants("c-workers")).await?;
    let install = site.wait_for("AgentClusterInstall", "c", |_| true).await?;
    assert_eq!(install.texts("spec.apiVIPs"), ["192.168.222.40"]);
    assert!(install.text("spec.sshPublicKey").ends_with("key: #1"));
    site.finish().await
}
