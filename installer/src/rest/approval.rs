//! A host's approval, which the API has no field for.
//!
//! It is kept as the first key of the host's Ignition override. There both providers see it together with the host's
//! state, and it goes when the host does. Ignition passes over a key that it does not know.

use openshift_agent_api::role::NodeRole;
use openshift_agent_api::stored::fingerprint::Fingerprints;
use serde::{Deserialize, Serialize};

use super::replies;
use crate::host::Assignment;

const OPENING: &str = r#"{"openshiftAgentApproval":"#;
const BLANK_CONFIG: &str = r#"{"ignition":{"version":"3.1.0"}}"#;

/// The installer fills in what an assignment leaves open, so this also says which fields were given.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct Approval {
    made_from: Option<Fingerprints>,
    has_name: bool,
    disk: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    kept_disks: Vec<String>,
    has_ignition: bool,
}

/// The Ignition override that approves a host.
pub fn ignition(assignment: &Assignment) -> String {
    let approval = Approval {
        made_from: assignment.made_from.clone(),
        has_name: assignment.name.is_some(),
        disk: assignment.disk.clone(),
        kept_disks: assignment.kept_disks.clone(),
        has_ignition: assignment.ignition.is_some(),
    };
    let config = assignment.ignition.as_deref().unwrap_or(BLANK_CONFIG);
    format!("{OPENING}{},{}", serde_json::json!(approval), config.strip_prefix('{').unwrap_or(config))
}

/// The approval, and the Ignition config without its opening brace.
fn read(host: &replies::Host) -> Option<(Approval, &str)> {
    let rest = host.ignition_config_overrides.strip_prefix(OPENING)?;
    let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Approval>();
    let approval = values.next()?.ok()?;
    Some((approval, rest.get(values.byte_offset()..)?.strip_prefix(',')?))
}

/// When a host stops reporting the chosen disk, the installer picks another by itself, and keeps the approval.
pub fn has_its_disks(host: &replies::Host) -> bool {
    read(host).is_some_and(|(approval, _)| {
        approval.disk.is_none_or(|disk| disk == host.installation_disk_id)
            && approval.kept_disks.iter().all(|disk| is_kept(host, disk))
    })
}

fn is_kept(host: &replies::Host, disk: &str) -> bool {
    host.skip_formatting_disks.split(',').any(|skipped| skipped == disk)
}

/// What an approved host would be installed as, by the installer's own record.
pub fn assignment(host: &replies::Host) -> Option<Assignment> {
    let (approval, config) = read(host)?;
    Some(Assignment {
        role: NodeRole::of_installer(&host.role),
        name: approval.has_name.then(|| host.requested_hostname.clone()),
        disk: approval.disk.map(|_| host.installation_disk_id.clone()),
        kept_disks: approval.kept_disks.into_iter().filter(|disk| is_kept(host, disk)).collect(),
        installer_arguments: host.installer_args.clone(),
        ignition: approval.has_ignition.then(|| format!("{{{config}")),
        node_labels: host.node_labels.clone(),
        // A day-2 host is given its role as its pool.
        pool: Some(host.machine_config_pool_name.clone()).filter(|pool| !pool.is_empty() && *pool != host.role),
        made_from: approval.made_from,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    fn host(ignition: &str) -> replies::Host {
        let host =
            json!({"id": "h", "status": "known", "installation_disk_id": "sda", "ignition_config_overrides": ignition});
        serde_json::from_value(host).unwrap()
    }

    #[test]
    fn an_assignment_reads_back_as_it_was_given() {
        let own = json!({"ignition": {"version": "3.2.0"}, "storage": {"files": [{"path": "/a,}"}]}}).to_string();
        for given in [None, Some(own)] {
            let made_from = Some(Fingerprints::default().with("a", &1));
            let assignment = Assignment { ignition: given, made_from, ..Default::default() };
            let stored = ignition(&assignment);
            assert!(serde_json::from_str::<Value>(&stored).unwrap()["ignition"]["version"].is_string());
            assert_eq!(super::assignment(&host(&stored)), Some(assignment));
        }
    }

    #[test]
    fn an_approval_as_e8c47f7_wrote_it_is_read_whole() {
        let approval = r#"{"madeFrom":{"proxy":"0a1b"},"hasName":true,"disk":"sda","hasIgnition":true}"#;
        let stored = format!(r#"{{"openshiftAgentApproval":{approval},"ignition":{{}}}}"#);
        let read = assignment(&host(&stored)).unwrap();
        assert_eq!(json!(read.made_from), json!({"proxy": "0a1b"}));
        assert_eq!((read.name.is_some(), read.disk.as_deref()), (true, Some("sda")));
        assert_eq!(read.ignition.as_deref(), Some(r#"{"ignition":{}}"#));
    }

    #[test]
    fn an_override_that_someone_else_set_approves_nothing() {
        for ignition in ["", BLANK_CONFIG, OPENING] {
            assert_eq!(assignment(&host(ignition)), None);
        }
    }
}
