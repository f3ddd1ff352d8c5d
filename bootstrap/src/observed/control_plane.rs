//! What this provider keeps of a control plane's status. Most of it changes with every host, and concerns no config.

use openshift_agent_api::control_plane::condition::{ACCEPTING_HOSTS, NODES_HAVE_MACHINES};
use openshift_agent_api::control_plane::{ControlPlaneStatus, OpenshiftAssistedControlPlane as ControlPlane};
use openshift_agent_runtime::conditions::is_true;

/// Leaves what the functions below read.
pub fn trim(control_plane: &mut ControlPlane) {
    let mut conditions = control_plane.status.take().unwrap_or_default().conditions;
    conditions.retain(|it| [ACCEPTING_HOSTS, NODES_HAVE_MACHINES].contains(&it.type_.as_str()));
    conditions.iter_mut().for_each(|it| it.message.clear());
    control_plane.status = Some(ControlPlaneStatus { conditions, ..Default::default() });
}

pub fn accepts_hosts(control_plane: &ControlPlane) -> bool {
    control_plane.condition(ACCEPTING_HOSTS).is_some_and(is_true)
}

pub fn has_node_without_machine(control_plane: &ControlPlane) -> bool {
    control_plane.condition(NODES_HAVE_MACHINES).is_some_and(|it| it.status == "False")
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn trimmed(status: &str, replicas: i32) -> ControlPlane {
        let condition = |type_| {
            let (message, time) = (format!("{replicas} hosts"), "2026-01-01T00:00:00Z");
            json!({"type": type_, "status": status, "reason": "A", "message": message, "lastTransitionTime": time})
        };
        let conditions = [ACCEPTING_HOSTS, NODES_HAVE_MACHINES, "Ready"].map(condition);
        let spec = json!({"distributionVersion": "4.20.0", "machineTemplate": {}});
        let whole = json!({"metadata": {}, "spec": spec, "status": {"replicas": replicas, "conditions": conditions}});
        let mut control_plane = serde_json::from_value(whole).unwrap();
        trim(&mut control_plane);
        control_plane
    }

    #[test]
    fn the_answers_stay_and_a_further_host_changes_nothing() {
        let answers = |it: ControlPlane| (accepts_hosts(&it), has_node_without_machine(&it));
        assert_eq!(["True", "False"].map(|status| answers(trimmed(status, 1))), [(true, false), (false, true)]);
        assert_eq!(trimmed("True", 1), trimmed("True", 2));
    }
}
