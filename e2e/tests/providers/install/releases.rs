//! Which release is installed, and how often the registry is asked.

use crate::support::*;

async fn release_image(site: &Site, cluster: &str) -> Result<String> {
    let install = site.wait_for(INSTALL, cluster, |_| true).await?;
    Ok(site.get("ClusterImageSet", install.text("spec.imageSetRef.name")).await?.text("spec.releaseImage").into())
}

fn arm() -> Value {
    json!({"cpuArchitecture": "aarch64"})
}

#[tokio::test]
async fn arm_hosts_get_the_arm_release() -> Result<()> {
    let site = Site::new("arm").await?;
    site.hardware("c-cp-0", |host| host.architecture = "aarch64".into());
    site.apply_cluster(&single().config(arm())).await?;
    site.wait_ready("c", 1).await?;
    assert_eq!(release_image(&site, "c").await?, site.by_digest(OCP, "4.20.0-aarch64"));
    site.finish().await
}

#[tokio::test]
async fn workers_of_another_architecture_get_the_multi_release() -> Result<()> {
    let site = Site::new("multi").await?;
    site.hardware("c-worker-0", |host| host.architecture = "aarch64".into());
    let workers = spec(json!({"template": {"spec": arm()}}));
    site.apply_cluster(&ClusterManifests::new("c", 3, 1).patch(CONFIG_TEMPLATE, workers)).await?;
    assert_eq!(site.wait_ready("c", 4).await?.text("status.version"), "v1.33.5");
    assert_eq!(release_image(&site, "c").await?, site.by_digest(OCP, "4.20.0-multi"));
    site.assert_installed_once(4);
    site.finish().await
}

#[tokio::test]
async fn the_release_is_chosen_by_the_spec_and_pinned_by_digest() -> Result<()> {
    let site = Site::new("chosen").await?;
    let own = "quay.io/shop/release";
    for (name, patch, repository, tag) in [
        ("default", json!({}), OCP, "4.20.0-x86_64"),
        ("asked", spec(json!({"releaseArchitecture": "multi"})), OCP, "4.20.0-multi"),
        ("own", annotation(REPOSITORY, own), own, "4.20.0-x86_64"),
    ] {
        let cluster = ClusterManifests::new(name, 1, 0).patch("BareMetalHost", Value::Null);
        site.apply_cluster(&cluster.patch(CONTROL_PLANE, patch)).await?;
        assert_eq!(release_image(&site, name).await?, site.by_digest(repository, tag), "{name}");
    }
    site.finish().await
}

#[tokio::test]
async fn a_release_is_read_once_for_several_clusters_and_only_its_last_layer() -> Result<()> {
    let site = Site::new("once").await?;
    for name in ["a", "b", "c"] {
        site.apply_cluster(&ClusterManifests::new(name, 1, 0).patch("BareMetalHost", Value::Null)).await?;
    }
    site.wait_for_count(INSTALL, 3, |_| true).await?;
    let requests = site.lab.registry.requests(&site.namespace);
    let count = |part: &str| requests.iter().filter(|request| request.path.contains(part)).count();
    assert_eq!((count("/manifests/"), count("/blobs/")), (1, 1), "{requests:?}");
    site.finish().await
}
