//! The admission webhooks of the simulated projects, called by the real API server.

use std::sync::Arc;

use anyhow::Result;
use serde_json::{Value, json};

use super::{
    CLUSTER_LABEL, View, World,
    installer::admission::{self, Verdict, refuse_if},
};
use crate::{
    api::Api,
    json::{Json, base64, merged},
    kinds,
    process::poll,
    serve::{Listener, Reply, Request, json_body, reply},
    tls::Authority,
};

const DEFAULTED: &[&str] = &["AgentClusterInstall", "InfraEnv", "Machine", "MachineDeployment"];
const VALIDATED: &[&str] = &["AgentClusterInstall", "InfraEnv", "Agent", "Metal3Machine", "ClusterDeployment"];

pub async fn start(api: &Api, ca: &Authority, world: Arc<World>) -> Result<()> {
    let listener = Listener::bind().await?;
    let address = listener.address;
    listener.serve(Some(ca.acceptor(&["127.0.0.1"])?), move |request| review(world.clone(), request));
    for (kind, verb, subjects) in [("Mutating", "default", DEFAULTED), ("Validating", "validate", VALIDATED)] {
        let webhook = |subject: &&str| {
            let group = kinds::group(kinds::api_version(subject, api.metal3));
            json!({
                "name": format!("{verb}.{}.{group}", subject.to_lowercase()),
                "admissionReviewVersions": ["v1"],
                "sideEffects": "None",
                "timeoutSeconds": 30,
                "clientConfig": {"url": format!("https://{address}/{verb}"), "caBundle": base64(&ca.pem)},
                "rules": [{
                    "apiGroups": [group],
                    "apiVersions": ["*"],
                    "operations": if *subject == "ClusterDeployment" { &["DELETE"][..] } else { &["CREATE", "UPDATE"] },
                    "resources": [kinds::plural(subject)],
                }],
            })
        };
        api.create(&json!({
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": format!("{kind}WebhookConfiguration"),
            "metadata": {"name": "lab"},
            "webhooks": subjects.iter().map(webhook).collect::<Value>(),
        }))
        .await?;
    }

    // The API server takes a moment to notice. This object is refused only once both webhooks have seen it.
    let probe = json!({
        "apiVersion": kinds::api_version("AgentClusterInstall", api.metal3),
        "kind": "AgentClusterInstall",
        "metadata": {"name": "probe"},
        "spec": {
            "clusterDeploymentRef": {"name": "probe"},
            "networking": {},
            "provisionRequirements": {"controlPlaneAgents": 1, "workerAgents": 1},
        },
    });
    let path = api.path("AgentClusterInstall", "default", "") + "?dryRun=All";
    poll("the webhooks", || async { Ok(api.post(&path, &probe).await.err().filter(|error| error.code == 409)) })
        .await?;
    Ok(())
}

async fn review(world: Arc<World>, request: Request) -> Reply {
    let defaulting = request.uri().path() == "/default";
    let review = json_body(request).await;
    let (old, new) = (review.at("request.oldObject"), review.at("request.object"));
    let mut response = json!({"uid": review.at("request.uid"), "allowed": true});
    if defaulting {
        let patch = json_patch::diff(new, &merged(new.clone(), &defaults(new)));
        response["patchType"] = json!("JSONPatch");
        response["patch"] = json!(base64(serde_json::to_vec(&patch).ok()?));
    } else if let Err((code, message)) = validate(&world.view(new.namespace()), old, new) {
        let reason = if code == 409 { "Conflict" } else { "BadRequest" };
        response["allowed"] = json!(false);
        response["status"] = json!({"code": code, "reason": reason, "message": message});
    }
    reply(200, &json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}))
}

fn defaults(object: &Value) -> Value {
    let or = |path: &str, default: Value| if object.has(path) { object.at(path).clone() } else { default };
    let labelled = json!({"labels": {CLUSTER_LABEL: object.text("spec.clusterName")}});
    match object.kind() {
        "AgentClusterInstall" => admission::default_install(object),
        "InfraEnv" => json!({"spec": {"cpuArchitecture": or("spec.cpuArchitecture", json!("x86_64"))}}),
        "MachineDeployment" => json!({"metadata": labelled, "spec": {"replicas": or("spec.replicas", json!(1))}}),
        _ => {
            let timeout = or("spec.deletion.nodeDeletionTimeoutSeconds", json!(10));
            json!({"metadata": labelled, "spec": {"deletion": {"nodeDeletionTimeoutSeconds": timeout}}})
        }
    }
}

fn validate(view: &View, old: &Value, new: &Value) -> Verdict {
    match new.kind() {
        _ if old.kind() == "ClusterDeployment" => {
            let is_protected = old.annotation(admission::PROTECTED_DELETE) == Some("true");
            refuse_if(is_protected, 400, "cannot delete while annotation is present")
        }
        "AgentClusterInstall" => admission::install(old, new),
        "InfraEnv" => admission::infra_env(view, old, new),
        "Agent" => admission::agent(old, new),
        _ => {
            let image = new.at("spec.image");
            refuse_if(url::Url::parse(image.text("url")).is_err(), 422, "spec.image.url: not a valid URL")?;
            let live = image[view.environment.metal3.format_key()] == "live-iso";
            refuse_if(!live && image.text("checksum").is_empty(), 422, "spec.image.checksum: cannot be empty")
        }
    }
}
