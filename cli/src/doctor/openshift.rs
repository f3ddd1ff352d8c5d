//! What a management cluster needs if it is an OpenShift cluster.

use anyhow::Result;
use serde_json::Value;

use super::{Check, Grade, Inspected};
use crate::field::{items_at, text_at};

const ENGINE: &str = "MCE";
const GO_COMPONENT: &str = "cluster-api-provider-openshift-assisted";
/// The only one whose BareMetalHosts OpenShift's own Metal3 looks at by default.
const OWN_NAMESPACE: &str = "openshift-machine-api";

pub async fn check(inspected: &Inspected<'_>) -> Result<Vec<Check>> {
    let engines = inspected.all("multicluster.openshift.io", "MultiClusterEngine", None).await?;
    let provisionings = inspected.all("metal3.io", "Provisioning", None).await?;
    let provisionings = provisionings.iter().filter(|_| inspected.scope != Some(OWN_NAMESPACE));
    Ok(engines.iter().map(|it| engine(&it.value)).chain(provisionings.map(|it| provisioning(&it.value))).collect())
}

/// While the component is enabled, the engine starts the Go provider again and puts its CRDs back over ours.
fn engine(engine: &Value) -> Check {
    let name = text_at(engine, "metadata.name");
    let is_enabled = |component: &Value| {
        text_at(component, "name").trim_end_matches("-preview") == GO_COMPONENT
            && component.get("enabled") == Some(&Value::Bool(true))
    };
    let version = text_at(engine, "status.currentVersion");
    let minor = version.strip_prefix("2.").and_then(|rest| rest.split('.').next()?.parse::<u32>().ok());
    if items_at(engine, "spec.overrides.components").iter().any(is_enabled) {
        let message = format!(
            "MultiClusterEngine {name} has {GO_COMPONENT} enabled, so it runs the Go provider and overwrites our CRDs"
        );
        Check::new(
            ENGINE,
            Grade::Failed,
            message,
            "Disable that component, as the manual's page on migration describes",
        )
    } else if minor.is_some_and(|minor| minor < 11) {
        Check::new(
            ENGINE,
            Grade::Failed,
            format!("version {version} has too old a Cluster API"),
            "Upgrade to 2.11 or later",
        )
    } else {
        Check::new(ENGINE, Grade::Ok, format!("MultiClusterEngine {name} does not run the Go provider"), "")
    }
}

fn provisioning(provisioning: &Value) -> Check {
    const NAME: &str = "Provisioning";
    if provisioning.pointer("/spec/watchAllNamespaces") == Some(&Value::Bool(true)) {
        return Check::new(NAME, Grade::Ok, "Metal3 watches all namespaces", "");
    }
    let message = format!("Metal3 sees only the BareMetalHosts in {OWN_NAMESPACE}");
    Check::new(NAME, Grade::Failed, message, "Set spec.watchAllNamespaces: true in the Provisioning")
}
