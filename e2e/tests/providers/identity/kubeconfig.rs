//! The published kubeconfig.

use crate::support::*;

const PUBLISHED: &str = "c-kubeconfig";

async fn installers(site: &Site) -> Result<String> {
    site.get("Secret", "c-admin-kubeconfig").await?.secret("kubeconfig").context("no kubeconfig")
}

async fn wait_published(site: &Site, kubeconfig: &str) -> Result<Value> {
    site.wait_for("Secret", PUBLISHED, |secret| secret.secret("value").as_deref() == Some(kubeconfig)).await
}

#[tokio::test]
async fn the_kubeconfig_follows_the_installers_and_is_fixed() -> Result<()> {
    let site = installing("kubeconfig", &single()).await?;
    let early = installers(&site).await?;
    let secret = wait_published(&site, &early).await?;
    assert_eq!((secret.text("type"), secret.label(CLUSTER_LABEL)), ("cluster.x-k8s.io/secret", Some("c")));
    let owner = &secret.items("metadata.ownerReferences")[0];
    assert_eq!((owner.kind(), owner.text("name"), owner.flag("controller")), (CONTROL_PLANE, "c", true));

    site.proceed("c");
    site.wait_ready("c", 1).await?;
    let last = installers(&site).await?;
    assert_ne!(last, early, "the installer adds the ingress CA at the end");
    wait_published(&site, &last).await?;

    let spoiled = site.patch("Secret", PUBLISHED, json!({"data": {"value": base64("spoiled")}})).await?;
    site.wait_for("Secret", PUBLISHED, |it| revision(it) > revision(&spoiled)).await?;
    wait_published(&site, &last).await?;
    for name in [PUBLISHED, "c-admin-kubeconfig"] {
        let old = site.get("Secret", name).await?;
        site.delete("Secret", name).await?;
        site.wait_for("Secret", name, |it| it.uid() != old.uid()).await?;
    }
    assert_eq!(installers(&site).await?, last);
    assert_eq!(site.nodes("c").await?.len(), 1);
    site.finish().await
}

fn revision(object: &Value) -> u64 {
    object.text("metadata.resourceVersion").parse().unwrap_or_default()
}

#[tokio::test]
async fn the_operators_own_kubeconfig_is_published_in_place_of_the_installers() -> Result<()> {
    let site = installed("own-kubeconfig", &single(), 1).await?;
    let original = installers(&site).await?;
    site.edit("c", spec(json!({"kubeconfigSecretRef": {"name": "own"}}))).await?;
    site.wait_condition("c", "KubeconfigAvailable", "False", &["kubeconfigSecretRef", "own"]).await?;

    let own = format!("{original}\n# renewed\n");
    site.apply(json!({"kind": "Secret", "metadata": {"name": "own"}, "data": {"value": base64(&own)}})).await?;
    wait_published(&site, &own).await?;
    site.wait_ready("c", 1).await?;

    site.edit("c", spec(json!({"kubeconfigSecretRef": null}))).await?;
    wait_published(&site, &original).await?;
    site.delete("Cluster", "c").await?;
    site.wait_nothing_left().await?;
    assert!(site.find("Secret", "own").await?.is_some());
    site.finish().await
}
