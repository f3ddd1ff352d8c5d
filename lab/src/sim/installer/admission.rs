//! The installer's admission webhooks. `old` is null on creation.

use serde_json::{Value, json};

use crate::{json::Json, sim::View};

pub const PROTECTED_DELETE: &str = "hive.openshift.io/protected-delete";

/// An HTTP status and a message.
pub type Verdict = Result<(), (u16, String)>;

pub fn refuse_if(broken: bool, code: u16, message: impl Into<String>) -> Verdict {
    if broken { Err((code, message.into())) } else { Ok(()) }
}

fn is_single_node(install: &Value) -> bool {
    let wanted = install.at("spec.provisionRequirements");
    wanted.number("controlPlaneAgents") == 1 && wanted.number("workerAgents") == 0
}

fn has_started(install: &Value) -> bool {
    ["InstallationInProgress", "InstallationCompleted", "InstallationFailed"].contains(&install.reason("Completed"))
}

/// A merge patch.
pub fn default_install(install: &Value) -> Value {
    let managed_by_user = match install.text("spec.platformType") {
        _ if install.has("spec.networking.userManagedNetworking") || has_started(install) => return json!({}),
        "None" | "External" => true,
        "BareMetal" => false,
        "" => is_single_node(install),
        _ => return json!({}),
    };
    json!({"spec": {"networking": {"userManagedNetworking": managed_by_user}}})
}

pub fn install(old: &Value, new: &Value) -> Verdict {
    let moved = !old.is_null() && old.at("spec.imageSetRef") != new.at("spec.imageSetRef");
    refuse_if(moved, 400, "Attempted to change AgentClusterInstall.ImageSetRef which is immutable")?;
    if has_started(old) {
        let mut free = vec!["clusterMetadata", "ignitionEndpoint"];
        free.extend((old.reason("Completed") != "InstallationInProgress").then_some("provisionRequirements"));
        let keys = old.entries("spec").chain(new.entries("spec")).map(|(key, _)| key.as_str());
        let mut changed = keys.filter(|key| !free.contains(key) && differs(&old["spec"][key], &new["spec"][key]));
        if let Some(key) = changed.next() {
            let rule = "Attempted to change AgentClusterInstall.Spec which is immutable after install started";
            return Err((400, format!("{rule}, except for {} fields. Unsupported change: {key}", free.join(","))));
        }
    }

    let platform = new.text("spec.platformType");
    let managed_by_user = new.at("spec.networking.userManagedNetworking").as_bool();
    let masters = new.number("spec.provisionRequirements.controlPlaneAgents");
    let conflict = |broken, message: &str| refuse_if(broken, 409, message);
    let with = |state| format!("Can't set {} platform with user-managed-networking {state}", platform.to_lowercase());
    conflict(masters == 1 && platform == "BareMetal", "Can't set baremetal platform on single node OpenShift")?;
    conflict(masters == 1 && managed_by_user == Some(false), "UserManagedNetworking must be set to true with SNO")?;
    conflict(["None", "External"].contains(&platform) && managed_by_user == Some(false), &with("disabled"))?;
    conflict(["BareMetal", "Nutanix"].contains(&platform) && managed_by_user == Some(true), &with("enabled"))?;
    let unnamed = platform == "External" && !new.has("spec.external");
    conflict(unnamed, "External setting must be set when using platform type external")?;
    conflict(masters == 0, "Got invalid platform and/or user-managed-networking")
}

/// The real webhook compares Go structs, in which a missing field equals its zero value.
fn differs(old: &Value, new: &Value) -> bool {
    let zero = |value: &Value| [json!(null), json!(false), json!(0), json!(""), json!([])].contains(value);
    match (old.as_object(), new.as_object()) {
        (None, None) => old != new && !(zero(old) && zero(new)),
        (before, after) => before.into_iter().chain(after).flatten().any(|(key, _)| differs(&old[key], &new[key])),
    }
}

pub fn infra_env(view: &View, old: &Value, new: &Value) -> Verdict {
    let both = new.has("spec.clusterRef") && !new.text("spec.osImageVersion").is_empty();
    if old.is_null() {
        return refuse_if(both, 400, "Either Spec.ClusterRef or Spec.OSImageVersion should be specified (not both).");
    }
    for (path, name) in [("spec.clusterRef", "ClusterRef"), ("spec.cpuArchitecture", "CpuArchitecture")] {
        let message = format!("Attempted to change Spec.{name} which is immutable after InfraEnv creation.");
        refuse_if(differs(old.at(path), new.at(path)), 400, message)?;
    }
    let deployment = view.get("ClusterDeployment", new.text("spec.clusterRef.name"));
    let installed = deployment.is_some_and(|deployment| deployment.flag("spec.installed"));
    refuse_if(
        both && !old.has("spec.osImageVersion") && !installed,
        400,
        "spec.OSImageVersion is not valid. It can't be added alongside with a clusterRef when the cluster is not \
         installed yet.",
    )
}

pub fn agent(old: &Value, new: &Value) -> Verdict {
    let both = ["spec.installation_disk_id", "spec.installation_disk_path"].iter().all(|it| !new.text(it).is_empty());
    refuse_if(both, 400, "Either InstallationDiskID or InstallationDiskPath can be set, not both.")?;
    let (state, binding) = (old.text("status.debugInfo.state"), "spec.clusterDeploymentName");
    let leaves_on_day_2 = !new.has(binding) && old.text("status.kind") == "AddToExistingClusterHost";
    let installing = state.starts_with("preparing") || state.starts_with("installing");
    refuse_if(
        installing && old.at(binding) != new.at(binding) && !leaves_on_day_2,
        400,
        "Attempted to change Spec.ClusterDeploymentName which is immutable during Agent installation.",
    )
}
