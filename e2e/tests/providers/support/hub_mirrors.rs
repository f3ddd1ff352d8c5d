//! The mirrors of a management cluster that is OpenShift. Every site sees them, so they need a lab apart.

use super::*;

const SETS: &str = "/apis/config.openshift.io/v1/imagedigestmirrorsets";

fn rules(path: &str) -> Value {
    spec(json!({"imageDigestMirrors": [{"source": OCP, "mirrors": [format!("mirror.lab.example:5000/{path}")]}]}))
}

pub async fn create(site: &Site, path: &str) -> Result<()> {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let definition = json!({
        "group": "config.openshift.io", "scope": "Cluster", "names": {"kind": "ImageDigestMirrorSet", "plural": "imagedigestmirrorsets"},
        "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
    });
    let name = "imagedigestmirrorsets.config.openshift.io";
    site.apply(json!({"kind": "CustomResourceDefinition", "metadata": {"name": name}, "spec": definition})).await?;
    let set =
        json!({"apiVersion": "config.openshift.io/v1", "kind": "ImageDigestMirrorSet", "metadata": {"name": "hub"}});
    let created = || async { Ok(site.api.post(SETS, &merged(set.clone(), &rules(path))).await.ok()) };
    openshift_agent_lab::process::poll("the kind to be served", created).await?;
    site.api
        .create(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "openshift-config"}}))
        .await?;
    let metadata = json!({"name": "user-ca-bundle", "namespace": "openshift-config"});
    site.api.create(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"ca-bundle.crt": site.lab.ca.pem}})).await?;
    Ok(())
}

pub async fn edit(site: &Site, path: &str) -> Result<()> {
    Ok(site.api.patch(&format!("{SETS}/hub"), &rules(path)).await.map(drop)?)
}
