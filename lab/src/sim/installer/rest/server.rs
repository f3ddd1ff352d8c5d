//! Routing, and the ways in which a reply can go missing.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{
    Answer, Fate, clusters, hosts,
    login::{self, Form},
    swagger,
};
use crate::{
    serve::{Reply, Request, header, reply},
    sim::{State, View, World},
};

pub fn is_for_rest(path: &str) -> bool {
    path.starts_with("/sites/") || path.ends_with("/token")
}

pub struct Call<'a> {
    pub view: &'a View,
    pub method: &'a str,
    pub query: Vec<(String, String)>,
    pub body: Value,
}

impl Call<'_> {
    pub fn query(&self, name: &str) -> Option<&str> {
        self.query.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }
}

pub async fn handle(world: &Arc<World>, request: Request) -> Reply {
    let (method, uri) = (request.method().to_string(), request.uri().clone());
    let authorization = header(&request, "authorization").to_owned();
    let body = axum::body::to_bytes(request.into_body(), usize::MAX).await.ok()?;
    if uri.path().ends_with("/token") {
        let form = Form::parse(&body);
        let Some(namespace) = world.existing_namespace(form.namespace()) else { return login::rejection() };
        return namespace.change(|state| state.installer.rest.logins.issue(&form, &mut state.secrets));
    }
    let found = uri.path().strip_prefix("/sites/").and_then(|rest| rest.split_once("/api/assisted-install/v2/"));
    let Some((name, path, namespace)) =
        found.and_then(|(name, path)| Some((name, path, world.existing_namespace(name)?)))
    else {
        return reply(404, &json!({"code": 404, "message": format!("path {} was not found", uri.path())}));
    };
    let knobs = namespace.state.lock().knobs.clone();
    let of_download = knobs.installer_fault.filter(|_| path.ends_with("/downloads/files"));
    if let Some(http_fault) = knobs.rest_fault.or(of_download) {
        return http_fault.reply().await;
    }
    let call = Call {
        view: &world.view(name),
        method: &method,
        query: url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).into_owned().collect(),
        body: serde_json::from_slice(&body).unwrap_or_default(),
    };
    let (answer, fate) = match method.as_str() {
        "GET" => serve(&mut namespace.state.lock(), &call, path, &authorization),
        _ => namespace.change(|state| serve(state, &call, path, &authorization)),
    };
    match fate {
        Fate::Sent => answer,
        Fate::Lost => None,
        Fate::Held => std::future::pending().await,
    }
}

fn serve(state: &mut State, call: &Call, path: &str, authorization: &str) -> (Reply, Fate) {
    let (records, parts) = (&mut state.installer.rest, path.split('/').collect::<Vec<_>>());
    let shape: Vec<_> = parts.iter().map(|part| if part.len() == 36 { "{id}" } else { part }).collect();
    let line = format!("{} /{}", call.method, shape.join("/"));
    records.requests.push(line.clone());
    if state.knobs.installer_down {
        return (None, Fate::Sent);
    }
    if !records.logins.admits(authorization) {
        return (reply(401, &json!({"code": 401, "message": "unauthenticated for invalid credentials"})), Fate::Sent);
    }
    if let Err(fault) = swagger::check(call.method, path, &call.query, &call.body) {
        records.invalid.push(format!("{line}: {fault}"));
        return (reply(400, &json!({"code": 400, "message": fault})), Fate::Sent);
    }
    let (status, body) = match route(state, call, &parts) {
        Ok(answer) => answer,
        // Where there are logins, the authorizer gets there first.
        Err((404, _)) if state.installer.rest.logins.lifetime.is_some() => {
            return (reply(404, &json!({"code": 404, "message": "Object Not Found"})), Fate::Sent);
        }
        Err((status, reason)) => {
            let error =
                json!({"kind": "Error", "id": status, "code": status.to_string(), "href": "", "reason": reason});
            return (reply(status, &error), Fate::Sent);
        }
    };
    let (records, mut fate) = (&mut state.installer.rest, Fate::Sent);
    if call.method != "GET" {
        records.changes.push(line);
        if records.first_replies != Fate::Sent
            && records.withheld.insert(format!("{} {path} {}", call.method, call.body))
        {
            fate = records.first_replies;
        }
    }
    let text = match body {
        Value::Null => String::new(),
        Value::String(text) => text,
        other => other.to_string(),
    };
    (http::Response::builder().status(status).body(text.into()).ok(), fate)
}

fn route(state: &mut State, call: &Call, parts: &[&str]) -> Answer {
    match (call.method, parts) {
        ("GET", ["events"]) => clusters::events(state, call),
        ("GET", ["clusters"]) => clusters::list(state, call),
        ("POST", ["clusters"]) => clusters::register(state, call),
        ("POST", ["clusters", "import"]) => clusters::import(state, call),
        (_, ["clusters", id, rest @ ..]) => clusters::one(state, call, id, rest),
        ("GET", ["infra-envs"]) => hosts::list_infra_envs(state, call),
        ("POST", ["infra-envs"]) => hosts::register_infra_env(state, call),
        (_, ["infra-envs", infra_env, "hosts", id, rest @ ..]) => hosts::host(state, call, (infra_env, id), rest),
        (_, ["infra-envs", id, rest @ ..]) => hosts::infra_env(state, call, id, rest),
        _ => Err((501, "the lab does not simulate this call".into())),
    }
}
