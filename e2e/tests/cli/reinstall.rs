//! `reinstall` and `credentials`.

use std::os::unix::fs::PermissionsExt;

use crate::support::*;

#[tokio::test]
async fn reinstall_asks_first_and_credentials_shows_the_new_clusters() -> Result<()> {
    const PROTECT: &str = "openshift-agent.cluster.x-k8s.io/protect";
    let site = installed("reinstall", &ClusterManifests::new("c", 1, 0), 1).await?;
    let password = || site.workload("c", |it| it.password.clone()).unwrap_or_default();
    let old = password();
    expect(&site, "credentials c", 0, &[&old, "https://console-openshift-console.apps.c.lab.example"]).await?;
    let file = format!("{}.kubeconfig", site.namespace);
    expect(&site, &format!("credentials c --write-kubeconfig {file}"), 0, &[&file]).await?;
    let path = site.lab.scratch.path.join(&file);
    assert_eq!(path.metadata()?.permissions().mode() & 0o777, 0o600);
    assert_eq!(expect(&site, "credentials c --write-kubeconfig -", 0, &[]).await?, std::fs::read_to_string(&path)?);

    site.patch("Cluster", "c", json!({"metadata": {"labels": {PROTECT: "true"}}})).await?;
    expect(&site, "reinstall c --yes", 1, &["is protected", "label cluster c"]).await?;
    site.patch("Cluster", "c", json!({"metadata": {"labels": {PROTECT: null}}})).await?;
    site.wait_for(CONTROL_PLANE, "c", |it| it.label(PROTECT).is_none()).await?;
    expect(&site, "reinstall c", 1, &["install disks of c-cp-0", "nothing was changed"]).await?;
    let mirrors = |reference: Value| json!({"spec": {"config": {"imageRegistryRef": reference}}});
    site.patch(CONTROL_PLANE, "c", mirrors(json!({"name": "missing"}))).await?;
    site.wait_for(CONTROL_PLANE, "c", |it| it.reason("SpecApplied") == "InvalidSpec").await?;
    expect(&site, "reinstall c --yes", 1, &["could not be installed", "missing"]).await?;
    site.patch(CONTROL_PLANE, "c", mirrors(Value::Null)).await?;
    site.wait_for(CONTROL_PLANE, "c", |it| it.is("SpecApplied") && it.is("Ready")).await?;
    assert!(!site.get(CONTROL_PLANE, "c").await?.has("spec.reinstall"));

    expect(&site, &format!("reinstall c --yes {WAIT}"), 0, &["The new cluster"]).await?;
    assert_ne!(password(), old);
    assert_eq!(data(&site, "credentials c").await?["kubeadminPassword"], password());
    expect(&site, &format!("credentials c --write-kubeconfig {file}"), 1, &["holds something else"]).await?;
    site.finish().await
}
