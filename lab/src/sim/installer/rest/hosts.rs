//! The calls about infra-envs and their hosts.

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::{Answer, bad_request, clusters, not_found, refuse_unless, server::Call};
use crate::{
    json::{Json, merged, random_uuid},
    sim::{
        State,
        installer::{Database, HostRow, InfraEnvRow, checks, infra_env, normalize_architecture, validations},
    },
};

/// The Kubernetes mode's inventory, with the keys that this mode has.
fn snake_case(value: &Value) -> Value {
    let key = |key: &str| {
        let letters = key.replace("ipV", "ipv").replace("ID", "Id");
        let letter = |it: char| if it.is_uppercase() { format!("_{}", it.to_lowercase()) } else { it.into() };
        letters.chars().map(letter).collect::<String>()
    };
    match value {
        Value::Object(fields) => fields.iter().map(|(name, value)| (key(name), snake_case(value))).collect(),
        Value::Array(items) => items.iter().map(snake_case).collect(),
        other => other.clone(),
    }
}

pub fn describe_all(database: &Database, is_wanted: impl Fn(&HostRow) -> bool) -> Value {
    let describe = |(place, row): (usize, &HostRow)| {
        let embedded = |value: Value| (!value.is_null()).then(|| value.to_string());
        let described = json!({
            "id": row.id,
            "kind": if row.day2 { "AddToExistingClusterHost" } else { "Host" },
            "infra_env_id": row.infra_env,
            "status": row.state,
            "status_info": row.info,
            // Rows are in the order of their registration.
            "created_at": Timestamp::from_second(1_700_000_000 + place as i64).ok(),
            "role": row.role,
            "requested_hostname": if row.hostname().is_empty() { &row.id } else { row.hostname() },
            "installation_disk_id": row.disk,
            "skip_formatting_disks": Vec::from_iter(row.skipped_disks.iter().cloned()).join(","),
            "machine_config_pool_name": row.pool,
            "ignition_config_overrides": row.ignition,
            "installer_args": json!(row.installer_args).to_string(),
            "node_labels": embedded(row.node_labels.clone()),
            "inventory": embedded(snake_case(&row.inventory)),
            "validations_info": embedded(validations::to_json(&row.validations)),
            "progress": {"current_stage": row.current_stage()},
        });
        merged(json!({}), &described)
    };
    database.hosts.iter().enumerate().filter(|(_, row)| is_wanted(row)).map(describe).collect()
}

fn describe_infra_env(database: &Database, id: &str) -> Value {
    let facts = json!({"id": id, "created_at": database.infra_envs[id].created, "pull_secret": null});
    merged(database.rest.infra_envs[id].clone(), &facts)
}

pub fn list_infra_envs(state: &State, call: &Call) -> Answer {
    let all = state.installer.rest.infra_envs.keys().map(|id| describe_infra_env(&state.installer, id));
    Ok((200, all.filter(|it| call.query("cluster_id").is_none_or(|id| it["cluster_id"] == id)).collect()))
}

pub fn register_infra_env(state: &mut State, call: &Call) -> Answer {
    let (body, database) = (&call.body, &mut state.installer);
    let key = clusters::key_of(database, body.text("cluster_id"))?;
    let cluster = &database.clusters[&key];
    let object = json!({"spec": {
        "ignitionConfigOverride": body["ignition_config_override"],
        "sshAuthorizedKey": body["ssh_authorized_key"],
        "proxy": {"httpProxy": body.at("proxy.http_proxy")},
        "additionalTrustBundle": body["additional_trust_bundle"],
        "osImageVersion": body["openshift_version"],
    }});
    let (architecture, secret) = (normalize_architecture(body.text("cpu_architecture")), body.text("pull_secret"));
    checks::pull_secret(secret, state.knobs.required_registry.as_deref().as_slice()).map_err(bad_request)?;
    // An imported cluster has no architecture.
    infra_env::check(&object, architecture, Some(cluster).filter(|it| !it.imported)).map_err(bad_request)?;
    let id = random_uuid();
    let mut row = InfraEnvRow {
        token_stem: InfraEnvRow::new_token_stem(&call.view.namespace, &id),
        id: id.clone(),
        cluster: Some((key, cluster.id.clone())),
        architecture: architecture.into(),
        ignition: String::new(),
        revision: String::new(),
        created: Timestamp::now().to_string(),
    };
    state.secrets.extend(row.token_stem.rsplit('.').next().map(str::to_owned));
    row.ignition =
        infra_env::discovery_ignition(&call.view.environment.installer_url, &row, &object, secret).to_string();
    database.infra_envs.insert(id.clone(), row);
    database.rest.infra_envs.insert(id.clone(), body.clone());
    Ok((201, describe_infra_env(database, &id)))
}

pub fn infra_env(state: &mut State, call: &Call, id: &str, rest: &[&str]) -> Answer {
    let database = &mut state.installer;
    let row = database.infra_envs.get(id).ok_or_else(not_found)?;
    let hosts = describe_all(database, |host| host.infra_env == id);
    match (call.method, rest) {
        ("GET", ["hosts"]) => Ok((200, hosts)),
        ("GET", ["downloads", "files"]) => Ok((200, row.ignition.clone().into())),
        ("GET", ["downloads", "image-url"]) => {
            refuse_unless(state.knobs.image_service, 400, "image service is disabled")?;
            let url = format!("{}/bytoken/{}/full.iso", call.view.environment.installer_url, row.token_stem);
            database.rest.infra_envs.entry(id.into()).and_modify(|fields| fields["download_url"] = json!(url));
            Ok(match database.rest.iso_lifetime.map(|lifetime| Timestamp::now() + lifetime) {
                Some(end) => (200, json!({"url": format!("{url}?{}", end.as_millisecond()), "expires_at": end})),
                None => (200, json!({"url": url, "expires_at": "0001-01-01T00:00:00.000Z"})),
            })
        }
        ("DELETE", []) => {
            refuse_unless(
                hosts == json!([]),
                400,
                format!("failed to deregister infraEnv {id}, hosts are still associated"),
            )?;
            database.infra_envs.remove(id);
            database.rest.infra_envs.remove(id);
            Ok((204, Value::Null))
        }
        _ => Err((501, "the lab does not simulate this call".into())),
    }
}

pub fn host(state: &mut State, call: &Call, (infra_env, id): (&str, &str), rest: &[&str]) -> Answer {
    let (database, body) = (&mut state.installer, &call.body);
    let is_meant = |host: &HostRow| host.id == id && host.infra_env == infra_env;
    let missing = || if call.method == "DELETE" { (500, "record not found".into()) } else { not_found() };
    let place = database.hosts.iter().position(is_meant).ok_or_else(missing)?;
    let mut row = database.hosts[place].clone();
    let status = match (call.method, rest) {
        ("GET", []) => 200,
        ("DELETE", []) => {
            database.hosts.remove(place);
            return Ok((204, Value::Null));
        }
        ("PATCH", []) => {
            refuse_unless(
                row.before_install(),
                500,
                format!("Host is in {} state, host role cannot be set", row.state),
            )?;
            row.role = body["host_role"].as_str().unwrap_or(&row.role).into();
            if let Some(name) = body["host_name"].as_str() {
                checks::hostname(name).map_err(bad_request)?;
                row.requested_hostname = name.into();
            }
            if let Some(wanted) = body["disks_selected_config"][0]["id"].as_str() {
                let is_valid = row.inventory.items("disks").iter().any(|disk| disk["id"] == wanted);
                refuse_unless(is_valid, 409, "Requested installation disk is not part of the host's valid disks")?;
                row.disk = Some(wanted.into());
            }
            for change in body.items("disks_skip_formatting") {
                let id = change.text("disk_id");
                if change.flag("skip_formatting") {
                    let is_known = row.inventory.items("disks").iter().any(|disk| disk["id"] == id);
                    refuse_unless(
                        is_known,
                        400,
                        format!("Disk identifier {id} doesn't match any disk in the inventory"),
                    )?;
                    row.skipped_disks.insert(id.into());
                } else {
                    row.skipped_disks.remove(id);
                }
            }
            if let Some(labels) = body["node_labels"].as_array() {
                row.node_labels = labels.iter().map(|label| (label.text("key"), label["value"].clone())).collect();
            }
            row.pool = body["machine_config_pool_name"].as_str().unwrap_or(&row.pool).into();
            201
        }
        ("PATCH", ["installer-args"]) => {
            row.installer_args = checks::installer_args(&body["args"].to_string()).map_err(bad_request)?;
            201
        }
        ("PATCH", ["ignition"]) => {
            checks::ignition(body.text("config")).map_err(bad_request)?;
            row.ignition = body.text("config").into();
            201
        }
        ("POST", ["actions", "install"]) => {
            refuse_unless(
                row.day2 && row.state == "known",
                409,
                format!("cannot install host in state {}", row.state),
            )?;
            row.enter("installing", "Installation is in progress");
            202
        }
        _ => return Err((501, "the lab does not simulate this call".into())),
    };
    database.hosts[place] = row;
    Ok((status, describe_all(database, is_meant)[0].take()))
}
