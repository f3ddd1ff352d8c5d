//! The installer's HTTP server. Its Kubernetes mode needs only the discovery Ignition.

use std::sync::Arc;

use serde_json::json;

use super::{InfraEnvRow, rest};
use crate::{
    serve::{Handler, Reply, Request, query, reply},
    sim::World,
};

#[derive(Clone)]
pub struct Service(pub Arc<World>);

impl Handler for Service {
    async fn handle(self, request: Request) -> Reply {
        if rest::is_for_rest(request.uri().path()) {
            return rest::handle(&self.0, request).await;
        }
        let refuse = |code: u16, message: &str| reply(code, &json!({"code": code, "message": message}));
        let route = request.uri().path().strip_prefix("/api/assisted-install/v2/infra-envs/");
        let Some(id) = route.and_then(|path| path.strip_suffix("/downloads/files")) else {
            return refuse(404, "path was not found");
        };
        let token = query(&request, "api_key").unwrap_or_default();
        let Some(namespace) = InfraEnvRow::namespace_of(&token).and_then(|name| self.0.existing_namespace(&name))
        else {
            return refuse(401, "unauthenticated for invalid credentials");
        };
        let http_fault = namespace.state.lock().knobs.installer_fault;
        if let Some(http_fault) = http_fault {
            return http_fault.reply().await;
        }
        let mut state = namespace.state.lock();
        if state.knobs.installer_down {
            return None;
        }
        match state.installer.infra_env_of(&token) {
            None => refuse(401, "the infra-env of this token does not exist"),
            Some((_, row)) if row.id != id => refuse(404, "Object Not Found"),
            Some(_) if query(&request, "file_name").as_deref() != Some("discovery.ign") => {
                refuse(422, "file_name in query should be discovery.ign")
            }
            Some((_, row)) => {
                let response = http::Response::new(row.ignition.clone().into());
                state.installer.ignition_fetches += 1;
                Some(response)
            }
        }
    }
}
