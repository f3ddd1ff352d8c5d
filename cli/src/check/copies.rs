//! What is left over when a site's manifests are copied and not all names are changed.

use std::collections::HashMap;

use super::findings::Findings;
use super::inventory::InputObjects;

pub fn check_references(inventory: &InputObjects, findings: &mut Findings) {
    let mut users = HashMap::new();
    for cluster in inventory.distinct("Cluster") {
        for reference in ["spec.controlPlaneRef", "spec.infrastructureRef"] {
            let [kind, name] = ["kind", "name"].map(|key| cluster.text(&format!("{reference}.{key}")));
            let Some(other) = users.insert((&cluster.namespace, kind, name), cluster).filter(|_| !name.is_empty())
            else {
                continue;
            };
            // The one that is named after another Cluster is the copy.
            let (copy, original) = if cluster.name == name { (other, cluster) } else { (cluster, other) };
            let problem = format!("Cluster {} has {kind} {name} too", original.name);
            findings.error(copy, format!("{reference}.name").as_str(), &problem, "Give each Cluster its own");
        }
    }
}
