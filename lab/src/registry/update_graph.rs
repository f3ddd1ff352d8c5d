//! The OpenShift Update Service. Every channel has the same releases, and counts its requests as a repository does.

use serde_json::json;

use super::Registry;
use crate::serve::{Reply, Request, header, query, reply};

const VERSIONS: [&str; 5] = ["4.19.5", "4.20.0", "4.20.1", "4.21.0", "4.22.0"];

pub fn answer(registry: &Registry, request: &Request) -> Reply {
    if header(request, "accept") != "application/json" {
        return reply(406, &json!({"kind": "invalid_content_type", "value": "invalid Content-Type requested"}));
    }
    let Some(channel) = query(request, "channel") else {
        return reply(400, &json!({"kind": "missing_params", "value": "mandatory client parameters missing: channel"}));
    };
    let architecture = match query(request, "arch").as_deref() {
        None | Some("amd64") => "x86_64",
        Some("arm64") => "aarch64",
        Some("multi") => "multi",
        Some(_) => return reply(200, &json!({"version": 1, "nodes": [], "edges": [], "conditionalEdges": []})),
    };
    let nodes = VERSIONS.map(|version| {
        let digest = &registry.catalogue.tags[&format!("{version}-{architecture}")].digest;
        let metadata = json!({"io.openshift.upgrades.graph.release.channels": channel});
        json!({"version": version, "payload": format!("quay.io/openshift-release-dev/ocp-release@{digest}"), "metadata": metadata})
    });
    let risk = json!({
        "name": "LostTimeSync",
        "message": "Nodes with an older PTP operator may lose their time.",
        "url": "https://issues.example.com/browse/LAB-1",
        "matchingRules": [{"type": "PromQL", "promql": {"promql": "group(csv_succeeded)"}}],
    });
    let conditional = json!([{"edges": [{"from": "4.20.0", "to": "4.21.0"}], "risks": [risk]}]);
    reply(
        200,
        &json!({"version": 1, "nodes": nodes, "edges": [[0, 1], [1, 2], [2, 3], [3, 4]], "conditionalEdges": conditional}),
    )
}
