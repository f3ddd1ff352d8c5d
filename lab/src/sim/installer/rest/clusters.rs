//! The calls about clusters.

use std::time::Instant;

use base64::{Engine, engine::general_purpose::STANDARD};
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::login::USER;
use super::{Answer, Refusal, Registered, bad_request, hosts, not_found, refuse_unless, server::Call};
use crate::{
    json::{Json, merged, random_uuid},
    kinds::CONTROL_PLANE,
    sim::{
        CLUSTER_LABEL, State,
        installer::{ClusterRow, Database, checks, cluster_status, lifecycle, validations},
    },
};

pub fn key_of(database: &Database, id: &str) -> Result<String, Refusal> {
    database.rest.clusters.keys().find(|key| database.clusters[*key].id == id).cloned().ok_or_else(not_found)
}

fn describe(database: &Database, key: &str, with_hosts: bool) -> Value {
    let (row, registered) = (&database.clusters[key], &database.rest.clusters[key]);
    let preparation = match &row.preparation_failure {
        Some(reason) if row.before_install() => json!({"status": "failed", "reason": reason}),
        _ => json!({}),
    };
    let has_id = !row.before_install() && row.state != "preparing-for-installation";
    let own = |host: &crate::sim::installer::HostRow| with_hosts && host.cluster.as_deref() == Some(key);
    let facts = json!({
        "id": row.id,
        "kind": if row.state == "adding-hosts" { "AddHostsCluster" } else { "Cluster" },
        "status": row.state,
        "status_info": row.info,
        "created_at": registered.created,
        "imported": row.imported.then_some(true),
        "openshift_cluster_id": has_id.then_some(&row.openshift_id),
        "progress": {"total_percentage": cluster_status::percentage(database, row, key)},
        "last-installation-preparation": preparation,
        "validations_info": validations::to_json(&row.validations).to_string(),
        "hosts": hosts::describe_all(database, own),
        "pull_secret": null,
    });
    merged(registered.fields.clone(), &facts)
}

pub fn list(state: &State, call: &Call) -> Answer {
    let all = state.installer.rest.clusters.keys().map(|key| describe(&state.installer, key, false));
    let wanted = call.query("openshift_cluster_id");
    let owner = call.query("owner");
    let own =
        all.filter(|it| wanted.is_none_or(|id| it["openshift_cluster_id"] == id) && owner.is_none_or(|it| it == USER));
    let others = if wanted.or(owner).is_some() { 0 } else { state.installer.rest.logins.clusters_of_colleagues };
    Ok((200, own.chain(std::iter::repeat_n(json!({"validations_info": "x".repeat(8 << 10)}), others)).collect()))
}

/// The cluster's registration and its present state stand for its history.
pub fn events(state: &State, call: &Call) -> Answer {
    let key = key_of(&state.installer, call.query("cluster_id").unwrap_or_default())?;
    let (row, created) = (&state.installer.clusters[&key], &state.installer.rest.clusters[&key].created);
    let event = |time: &str, message: String| json!({"severity": "info", "event_time": time, "message": message});
    let mut events = vec![
        event(created, "Successfully registered cluster".into()),
        event(&Timestamp::now().to_string(), format!("Updated status of the cluster to {}", row.state)),
    ];
    if call.query("order") == Some("descending") {
        events.reverse();
    }
    events.truncate(call.query("limit").and_then(|limit| limit.parse().ok()).unwrap_or(5000));
    Ok((200, events.into()))
}

fn check(state: &State, row: &ClusterRow, registered: &Registered) -> Result<(), Refusal> {
    let fields = &registered.fields;
    let is_tag = |tag: &str| tag.chars().all(|it| it.is_ascii_alphanumeric() || "_ ".contains(it));
    refuse_unless(fields.text("tags").split(',').all(is_tag), 400, "Invalid format for Tags")?;
    let registries = state.knobs.required_registry.as_deref();
    let invalid = |cause| bad_request(format!("pull secret for new cluster is invalid: {cause}"));
    checks::pull_secret(fields.text("pull_secret"), registries.as_slice()).map_err(invalid)?;
    if row.before_install() {
        let (deployment, install) = registered.as_objects("");
        checks::cluster(&deployment, &install, row.release.version, row.single_node).map_err(bad_request)?;
    }
    Ok(())
}

fn draft(call: &Call, architecture: &str) -> Result<(ClusterRow, Registered), Refusal> {
    let (fields, asked) = (&call.body, call.body.text("openshift_version"));
    let tag = match asked.ends_with("-multi") {
        true => asked.to_owned(),
        false => format!("{asked}-{}", architecture.replace("arm64", "aarch64").replace("multi", "unlisted")),
    };
    let image = fields["ocp_release_image"].as_str().unwrap_or(&tag);
    let unknown =
        || bad_request(format!("Openshift version {asked} for CPU architecture {architecture} is not supported"));
    let release = call.view.environment.registry.release(image).ok_or_else(unknown)?;
    let listed =
        if asked.contains("okd") { "quay.io/okd/scos-release" } else { "quay.io/openshift-release-dev/ocp-release" };
    let repository = image.rsplit_once('@').or(image.rsplit_once(':')).map_or(listed, |(repository, _)| repository);
    let name = fields.text("name");
    let renamed = call.view.all(CONTROL_PLANE).find(|it| it.text("spec.config.clusterName") == name);
    let row = ClusterRow {
        id: random_uuid(),
        openshift_id: random_uuid(),
        capi_name: renamed.and_then(|it| it.label(CLUSTER_LABEL)).unwrap_or(name).into(),
        state: "insufficient",
        info: "Cluster is not ready for install".into(),
        since: Instant::now(),
        release: release.clone(),
        image: format!("{repository}@{}", release.digest),
        single_node: fields.number("control_plane_count") == 1,
        imported: false,
        pull_secret: String::new(),
        consumer: String::new(),
        validations: Vec::new(),
        preparations: 0,
        preparation_failure: None,
    };
    let registered = Registered {
        fields: fields.clone(),
        install_config: String::new(),
        manifests: Default::default(),
        created: Timestamp::now().to_string(),
        workers: 0,
        arbiters: 0,
    };
    Ok((row, registered))
}

fn store(database: &mut Database, row: ClusterRow, registered: Registered) -> Answer {
    let key = if database.clusters.contains_key(&row.capi_name) { row.id.clone() } else { row.capi_name.clone() };
    database.clusters.insert(key.clone(), row);
    database.rest.clusters.insert(key.clone(), registered);
    Ok((201, describe(database, &key, true)))
}

pub fn register(state: &mut State, call: &Call) -> Answer {
    let (row, registered) = draft(call, call.body["cpu_architecture"].as_str().unwrap_or("x86_64"))?;
    let is_bare_metal = call.body.text("platform.type") == "baremetal";
    refuse_unless(!(row.single_node && is_bare_metal), 400, "Can't set baremetal platform on single node OpenShift")?;
    check(state, &row, &registered)?;
    store(&mut state.installer, row, registered)
}

pub fn import(state: &mut State, call: &Call) -> Answer {
    let (mut row, registered) = draft(call, "x86_64")?;
    (row.imported, row.openshift_id) = (true, call.body.text("openshift_cluster_id").into());
    row.enter("adding-hosts", "cluster is adding hosts to existing OCP cluster");
    store(&mut state.installer, row, registered)
}

/// Keeps an edit only if the result passes the checks.
fn edit(state: &mut State, key: &str, row: &ClusterRow, edit: impl FnOnce(&mut Registered)) -> Answer {
    refuse_unless(
        row.accepts_hosts(),
        409,
        format!("Cluster {} is in {} state, cluster cannot be updated", row.id, row.state),
    )?;
    let mut registered = state.installer.rest.clusters[key].clone();
    edit(&mut registered);
    check(state, row, &registered)?;
    state.installer.rest.clusters.insert(key.into(), registered);
    Ok((201, Value::Null))
}

pub fn one(state: &mut State, call: &Call, id: &str, rest: &[&str]) -> Answer {
    let key = key_of(&state.installer, id)?;
    let (mut row, body) = (state.installer.clusters[&key].clone(), &call.body);
    let database = &mut state.installer;
    let registered = database.rest.clusters.get_mut(&key).ok_or_else(not_found)?;
    let wrong_state = format!("cluster {id} is in {} state", row.state);
    match (call.method, rest) {
        ("GET", []) => return Ok((200, describe(database, &key, true))),
        ("PATCH", []) => {
            let names_no_network = body.items("machine_networks").is_empty();
            refuse_unless(names_no_network, 400, "Setting the Machine Network CIDR is forbidden")?;
            let has_reported = database.hosts_of_mut(&key).any(|host| !host.inventory.is_null());
            let finds_network = has_reported || body.items("api_vips").is_empty();
            refuse_unless(finds_network, 400, "Calculate machine network CIDR: No suitable matching CIDR found")?;
            // A single node has had its own address as both VIPs since its install began.
            let keeps_vips = row.single_node && !row.before_install() && !body.has("api_vips");
            refuse_unless(!keeps_vips, 400, "The IP address appears both in apiVIPs and ingressVIPs")?;
            return edit(state, &key, &row, |it| json_patch::merge(&mut it.fields, body));
        }
        ("PATCH", ["install-config"]) => {
            let overrides = body.as_str().ok_or_else(|| bad_request("the body must be a string".into()))?;
            return edit(state, &key, &row, |it| it.install_config = overrides.into());
        }
        ("DELETE", []) => {
            refuse_unless(
                row.state != "installing",
                409,
                format!("cluster {id} can not be removed while being installed"),
            )?;
            database.forget_cluster(&key);
            return Ok((204, Value::Null));
        }
        ("GET", ["manifests"]) => {
            let entry = |name| json!({"folder": "openshift", "file_name": name, "manifest_source": "user"});
            return Ok((200, registered.manifests.keys().map(entry).collect()));
        }
        ("POST", ["manifests"]) => {
            let content = STANDARD.decode(body.text("content")).ok().and_then(|bytes| String::from_utf8(bytes).ok());
            let content = content.ok_or_else(|| bad_request("the content is not base64".into()))?;
            checks::manifest(body.text("file_name"), &content).map_err(bad_request)?;
            registered.manifests.insert(body.text("file_name").into(), content);
            return Ok((201, Value::Null));
        }
        ("DELETE", ["manifests"]) => {
            refuse_unless(row.before_install(), 400, wrong_state)?;
            registered.manifests.remove(call.query("file_name").unwrap_or_default());
            return Ok((200, Value::Null));
        }
        ("GET", ["downloads", "credentials"]) => {
            let has_files = !row.before_install() && row.state != "preparing-for-installation" && !row.imported;
            let workload =
                state.workloads.get_mut(&row.openshift_id).filter(|_| has_files).ok_or((409, wrong_state))?;
            let file = match call.query("file_name") {
                Some("kubeadmin-password") => workload.password.clone(),
                _ => workload.kubeconfig(call.view, ["installed", "adding-hosts"].contains(&row.state)),
            };
            return Ok((200, file.into()));
        }
        ("POST", ["actions", "install"]) => {
            let hosts: Vec<_> = database.hosts.iter().filter(|host| host.cluster.as_ref() == Some(&key)).collect();
            let is_ready = row.state == "ready" && hosts.iter().all(|host| host.state == "known");
            refuse_unless(is_ready, 409, "Cluster is not ready for installation")?;
            row.pull_secret = registered.fields.text("pull_secret").into();
            let masters = registered.fields.number("control_plane_count");
            registered.arbiters = hosts.iter().filter(|host| host.role == "arbiter").count();
            registered.workers = hosts.len().saturating_sub(masters + registered.arbiters);
            lifecycle::begin(database, &mut row, &key, masters);
        }
        ("POST", ["actions", "cancel"]) => {
            refuse_unless(["installing", "finalizing", "error"].contains(&row.state), 409, wrong_state)?;
            database.hosts_of_mut(&key).for_each(|host| host.enter("cancelled", "Installation was cancelled"));
            row.enter("cancelled", "Installation was cancelled by user");
        }
        ("POST", ["actions", "allow-add-hosts"]) => {
            refuse_unless(row.state == "installed", 400, wrong_state)?;
            row.enter("adding-hosts", "Cluster is installed");
        }
        _ => return Err((501, "the lab does not simulate this call".into())),
    }
    state.installer.clusters.insert(key.clone(), row);
    Ok((202, describe(&state.installer, &key, true)))
}

impl Database {
    /// As a deletion does, or the collector of old records. The cluster's infra-envs stay.
    pub fn forget_cluster(&mut self, key: &str) {
        self.hosts.retain(|host| host.cluster.as_deref() != Some(key));
        self.clusters.remove(key);
        self.rest.clusters.remove(key);
    }
}
