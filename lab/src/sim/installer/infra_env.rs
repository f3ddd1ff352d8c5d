//! The InfraEnv controller.

use serde_json::{Value, json};

use super::{
    ClusterRow, InfraEnvRow,
    agent::INFRA_ENV_LABEL,
    checks::{self, Checked, require},
    normalize_architecture, pull_secret,
};
use crate::{
    forward_proxy::INSTALLER_ROUTE,
    json::{Json, base64, random_uuid, sha256, timestamp},
    registry::VERSIONS,
    sim::{
        State, View,
        plan::{Conditions, Plan},
    },
};

const FINALIZER: &str = "infraenv.agent-install.openshift.io/ai-deprovision";

pub fn step(view: &View, state: &mut State, plan: &mut Plan) {
    let database = &mut state.installer;
    let has_object = |name: &str| view.get("InfraEnv", name).is_some_and(|object| !object.deleting());
    database.infra_envs.retain(|name, _| has_object(name) || database.rest.infra_envs.contains_key(name));
    let hosts = database.hosts.len();
    database.hosts.retain(|host| database.infra_envs.contains_key(&host.infra_env));
    if database.hosts.len() != hosts {
        plan.again();
    }
    for object in view.all("InfraEnv") {
        if object.deleting() {
            plan.remove_finalizer(object, FINALIZER);
        } else {
            plan.add_finalizer(object, FINALIZER);
            reconcile(view, state, object, plan);
        }
    }
}

fn reconcile(view: &View, state: &mut State, object: &Value, plan: &mut Plan) {
    let mut conditions = Conditions::of(object);
    let bound_to = object.at("spec.clusterRef.name").as_str();
    let cluster = bound_to.and_then(|name| state.installer.clusters.get(name)).cloned();
    let mut status = if let (Some(name), None) = (bound_to, &cluster) {
        let message = format!("ClusterDeployment is missing: failed to get clusterDeployment with name {name}");
        conditions.set("ImageCreated", None, "MissingClusterDeployment", &message);
        json!({})
    } else {
        match store(view, state, object, cluster.as_ref(), plan) {
            Ok(status) => {
                conditions.set("ImageCreated", true, "InfraEnvAvailable", "InfraEnv is available");
                status
            }
            Err(_) if !state.knobs.image_service => return,
            Err(cause) => {
                conditions.set(
                    "ImageCreated",
                    false,
                    "ImageCreationError",
                    &format!("Failed to create image: {cause}"),
                );
                json!({"isoDownloadURL": null, "createdTime": null})
            }
        }
    };
    status["conditions"] = conditions.into_json();
    plan.status(object, status);
}

/// Returns the status, without its conditions.
fn store(
    view: &View,
    state: &mut State,
    object: &Value,
    cluster: Option<&ClusterRow>,
    plan: &mut Plan,
) -> Checked<Value> {
    let secret = pull_secret(view, object, plan)?;
    checks::pull_secret(&secret, state.knobs.required_registry.as_deref().as_slice())?;
    let architecture = normalize_architecture(object.text("spec.cpuArchitecture"));
    let version = check(object, architecture, cluster)?;

    let row = state.installer.infra_envs.entry(object.name().into()).or_insert_with(|| {
        let id = random_uuid();
        let token_stem = InfraEnvRow::new_token_stem(&view.namespace, &id);
        state.secrets.extend(token_stem.rsplit('.').next().map(str::to_owned));
        InfraEnvRow {
            id,
            token_stem,
            cluster: cluster.map(|cluster| (object.text("spec.clusterRef.name").into(), cluster.id.clone())),
            architecture: architecture.into(),
            ignition: String::new(),
            revision: String::new(),
            created: String::new(),
        }
    });
    let route = format!("https://{INSTALLER_ROUTE}");
    let base = if state.knobs.has_routes { &route } else { &view.environment.installer_url };
    let revision = sha256(format!("{}{secret}", object["spec"]))[..8].to_owned();
    if row.revision != revision {
        (row.revision, row.created) = (revision, timestamp());
        row.ignition = discovery_ignition(base, row, object, &secret).to_string();
    }

    let (id, token) = (&row.id, format!("{}{}", row.token_stem, row.revision));
    let api = format!("{base}/api/assisted-install/v2");
    let mut status = json!({"agentLabelSelector": {"matchLabels": {INFRA_ENV_LABEL: object.name()}}});
    if object.text("status.debugInfo.eventsURL").is_empty() {
        status["debugInfo"] = json!({"eventsURL": format!("{api}/events?api_key={token}&infra_env_id={id}")});
    }
    if state.knobs.image_service {
        let file = if object.text("spec.imageType") == "full-iso" { "full.iso" } else { "minimal.iso" };
        let ignition = format!("{api}/infra-envs/{id}/downloads/files?api_key={token}&file_name=discovery.ign");
        status["isoDownloadURL"] = json!(format!("{base}/byapikey/{token}/{version}/{architecture}/{file}"));
        status["createdTime"] = json!(row.created);
        status["bootArtifacts"] = json!({"discoveryIgnitionURL": ignition});
    }
    Ok(status)
}

/// Returns the x.y of the OS image.
pub fn check(object: &Value, architecture: &str, cluster: Option<&ClusterRow>) -> Checked<String> {
    require(["x86_64", "arm64"].contains(&architecture), format!("No OS image for architecture {architecture}"))?;
    checks::site_settings(object)?;
    let of_cluster = cluster.map_or("multi", |cluster| normalize_architecture(cluster.release.architecture));
    let mismatch = format!("Specified CPU architecture ({architecture}) doesn't match the cluster ({of_cluster})");
    require([architecture, "multi"].contains(&of_cluster), mismatch)?;
    checks::ignition(object.text("spec.ignitionConfigOverride"))?;
    checks::ssh_keys(object.text("spec.sshAuthorizedKey")).map_err(|_| "SSH key is not valid")?;
    checks::proxy(object)?;
    let bundle = object.text("spec.additionalTrustBundle");
    require(bundle.is_empty() || bundle.contains("-----BEGIN CERTIFICATE-----"), "invalid block")?;
    for operation in object.items("spec.kernelArguments").iter().map(|argument| argument.text("operation")) {
        require(
            operation == "append",
            format!("Only kernel argument operation append is supported.  Got {operation}"),
        )?;
    }

    let minor = |version: &str| version.split('.').take(2).collect::<Vec<_>>().join(".");
    let mut available = VERSIONS.iter().map(|(version, _)| minor(version));
    match object.at("spec.osImageVersion").as_str().or(cluster.map(|cluster| cluster.release.version)) {
        Some(wanted) => available.find(|version| *version == minor(wanted)),
        None => available.max(),
    }
    .ok_or_else(|| {
        format!("The requested OS image for version ({}) isn't specified", object.text("spec.osImageVersion"))
    })
}

pub fn discovery_ignition(base: &str, row: &InfraEnvRow, object: &Value, pull_secret: &str) -> Value {
    let file = |path: &str, content: &str| {
        let source = format!("data:;base64,{}", base64(content));
        json!({"path": path, "mode": 420, "overwrite": true, "contents": {"source": source}})
    };
    let keys: Vec<_> = object.text("spec.sshAuthorizedKey").lines().collect();
    let unit = format!(
        "[Service]\nEnvironment=PULL_SECRET_TOKEN={}\nExecStart=/usr/local/bin/agent --url {base} --infra-env-id {}\n\n\
         [Install]\nWantedBy=multi-user.target\n",
        row.token_stem, row.id,
    );
    let mut config = json!({
        "ignition": {"version": "3.1.0"},
        "passwd": {"users": [{"name": "core", "sshAuthorizedKeys": keys}]},
        "storage": {"files": [file("/etc/motd", "discovery"), file("/root/.docker/config.json", pull_secret)]},
        "systemd": {"units": [{"name": "agent.service", "enabled": true, "contents": unit}]},
    });
    let Ok(extra) = serde_json::from_str::<Value>(object.text("spec.ignitionConfigOverride")) else { return config };
    json_patch::merge(&mut config["ignition"], &extra["ignition"]);
    for (section, list, key) in
        [("storage", "files", "path"), ("systemd", "units", "name"), ("passwd", "users", "name")]
    {
        let Some(entries) = config[section][list].as_array_mut() else { continue };
        for added in extra[section].items(list) {
            match entries.iter_mut().find(|entry| entry[key] == added[key]) {
                Some(entry) => json_patch::merge(entry, added),
                None => entries.push(added.clone()),
            }
        }
    }
    config
}
