//! A proxy between one provider and the API server. It records every request, and can misbehave on cue.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use axum::body::Body;
use futures::StreamExt;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{sync::watch, task::JoinHandle};

use crate::{
    Lab,
    api::Api,
    json::Json,
    process::Process,
    serve::{Listener, Reply, Request, query, reply},
};

#[derive(Clone, Debug)]
pub struct ApiRequest {
    /// The HTTP method, `WATCH`, or `DRY-RUN` for a write that the API server only tries.
    pub verb: String,
    pub path: String,
    pub status: u16,
    /// The API server's message, if it refused.
    pub message: String,
}

impl ApiRequest {
    /// Leases, Events and access reviews do not count: they say nothing about a cluster's state.
    pub fn is_write(&self) -> bool {
        !["GET", "WATCH", "DRY-RUN"].contains(&self.verb.as_str())
            && !["/leases", "/events", "/subjectaccessreviews"].iter().any(|kind| self.path.contains(kind))
    }

    /// A refusal for lack of permission, and not because the namespace is being deleted.
    pub fn is_forbidden(&self) -> bool {
        self.status == 403 && !self.message.contains("being terminated")
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fault {
    Kill,
    DropReply,
}

#[derive(Default)]
pub struct ApiProxy {
    state: Mutex<State>,
    /// Ends every watch, with these last words.
    watches_end: watch::Sender<&'static str>,
    pub(super) process: Mutex<Option<Arc<Process>>>,
}

#[derive(Default)]
struct State {
    requests: Vec<ApiRequest>,
    /// How many more writes until the fault.
    fault: Option<(usize, Fault)>,
    /// From the fatal write on, nothing else from the provider may get through.
    cut_off: bool,
    watch_delays: Vec<(String, Duration)>,
    /// For the next requests: the status of a refusal, or `None` for a closed connection.
    refusals: Vec<Option<u16>>,
    /// A method, a part of a path, and the refusal that every such request gets.
    policies: Vec<(&'static str, String, &'static str)>,
    strikes: usize,
}

impl ApiProxy {
    /// Returns the proxy's URL and its task.
    pub async fn serve(self: &Arc<Self>, lab: &Lab) -> anyhow::Result<(String, JoinHandle<()>)> {
        let (api_proxy, api, listener) = (self.clone(), lab.api.with_own_connections()?, Listener::bind().await?);
        let (url, tls) = (format!("https://{}", listener.address), lab.ca.acceptor(&["127.0.0.1"])?);
        Ok((
            url,
            listener.serve(Some(tls), move |request| {
                // In a task of its own, a write goes through even if its sender is killed meanwhile.
                let forwarding = tokio::spawn(api_proxy.clone().forward(api.clone(), request));
                async move { forwarding.await.ok()? }
            }),
        ))
    }

    pub fn requests(&self) -> Vec<ApiRequest> {
        self.state.lock().requests.clone()
    }

    pub fn take_requests(&self) -> Vec<ApiRequest> {
        std::mem::take(&mut self.state.lock().requests)
    }

    /// How many of the requests were no watches.
    pub fn calls(&self) -> usize {
        self.state.lock().requests.iter().filter(|request| request.verb != "WATCH").count()
    }

    pub fn writes(&self) -> Vec<ApiRequest> {
        self.state.lock().requests.iter().filter(|request| request.is_write()).cloned().collect()
    }

    /// The `nth` write from now, counting from 1, takes effect, and the provider is killed before it hears so.
    pub fn kill_after_write(&self, nth: usize) {
        self.state.lock().fault = Some((nth, Fault::Kill));
    }

    /// The `nth` write from now takes effect, but its connection closes without a reply.
    pub fn drop_reply_to_write(&self, nth: usize) {
        self.state.lock().fault = Some((nth, Fault::DropReply));
    }

    /// The next requests are refused with this status, and have no effect.
    pub fn refuse(&self, requests: usize, status: u16) {
        self.state.lock().refusals = vec![Some(status); requests];
    }

    /// As an admission policy or a quota would, until [`Self::disarm`].
    pub fn refuse_all(&self, method: &'static str, part_of_path: &str, refusal: &'static str) {
        self.state.lock().policies.push((method, part_of_path.into(), refusal));
    }

    /// What a client sees of a restart: its watches end, and its next requests lose their connection.
    pub fn restart_server(&self, requests: usize) {
        self.state.lock().refusals = vec![None; requests];
        self.watches_end.send_replace("");
    }

    /// Every watch ends as too old, so that the provider must list again.
    pub fn expire_watches(&self) {
        self.watches_end.send_replace(concat!(
            r#"{"type":"ERROR","object":{"kind":"Status","status":"Failure","code":410,"reason":"Expired","message":"too old"}}"#,
            "\n"
        ));
    }

    /// Takes back all that has not struck yet.
    pub fn disarm(&self) {
        let mut state = self.state.lock();
        (state.fault, state.refusals, state.policies, state.watch_delays) = Default::default();
    }

    /// How many requests have been refused, have lost their reply or have killed the provider.
    pub fn strikes(&self) -> usize {
        self.state.lock().strikes
    }

    pub fn fault_is_pending(&self) -> bool {
        self.state.lock().fault.is_some()
    }

    /// Whether `kill_after_write` has struck since the provider was last started.
    pub fn has_killed(&self) -> bool {
        self.state.lock().cut_off
    }

    /// Holds back the events of watches whose path ends in `resource`, such as `machines`; `""` means all.
    pub fn delay_watches(&self, resource: &str, delay: Duration) {
        self.state.lock().watch_delays.push((resource.into(), delay));
    }

    pub fn attach(&self, process: Arc<Process>) {
        self.state.lock().cut_off = false;
        *self.process.lock() = Some(process);
    }

    fn watch_delay(&self, path: &str) -> Duration {
        let state = self.state.lock();
        let latest = state.watch_delays.iter().rfind(|(resource, _)| path.ends_with(resource));
        latest.map(|(_, delay)| *delay).unwrap_or_default()
    }

    fn policy_against(&self, request: &ApiRequest) -> Option<(Option<u16>, &'static str)> {
        let state = self.state.lock();
        let policy = state.policies.iter().find(|(verb, part, _)| request.verb == *verb && request.path.contains(part));
        policy.map(|(.., refusal)| (Some(403), *refusal))
    }

    /// `None` turns the request away.
    fn admit(&self, request: &ApiRequest) -> Option<Option<Fault>> {
        let mut state = self.state.lock();
        if state.cut_off {
            return None;
        }
        let due = state.fault.take_if(|(remaining, _)| {
            *remaining = remaining.saturating_sub(request.is_write().into());
            request.is_write() && *remaining == 0
        });
        let fault = due.map(|(_, fault)| fault);
        state.cut_off = fault == Some(Fault::Kill);
        state.strikes += usize::from(fault.is_some());
        Some(fault)
    }

    async fn forward(self: Arc<Self>, api: Api, request: Request) -> Reply {
        let watch = query(&request, "watch").is_some();
        let verb = match query(&request, "dryRun") {
            Some(_) => "DRY-RUN".into(),
            None if watch => "WATCH".into(),
            None => request.method().to_string(),
        };
        let mut record = ApiRequest { verb, path: request.uri().path().into(), status: 0, message: String::new() };
        let (mut head, body) = request.into_parts();
        let body = axum::body::to_bytes(body, usize::MAX).await.ok()?;
        let refusal = self.state.lock().refusals.pop();
        let refusal = refusal.map(|code| (code, "refused on purpose")).or_else(|| self.policy_against(&record));
        if let Some((code, message)) = refusal {
            self.state.lock().strikes += 1;
            return reply(code?, &json!({"kind": "Status", "status": "Failure", "code": code?, "message": message}));
        }
        let fault = self.admit(&record)?;
        let victim = self.process.lock().clone().filter(|_| fault == Some(Fault::Kill));

        head.headers.remove("host");
        let url = format!("{}{}", api.url, head.uri.path_and_query()?);
        let response = api.http.request(head.method, url).headers(head.headers).body(body).send().await.ok()?;
        record.status = response.status().as_u16();
        let mut reply = http::Response::new(Body::empty());
        (*reply.status_mut(), *reply.headers_mut()) = (response.status(), response.headers().clone());
        reply.headers_mut().remove("transfer-encoding");
        *reply.body_mut() = if watch && record.status == 200 {
            self.clone().delayed(record.path.clone(), response)
        } else {
            let bytes = response.bytes().await.ok()?;
            if record.status >= 400 {
                record.message = serde_json::from_slice::<Value>(&bytes).unwrap_or_default().text("message").into();
            }
            bytes.into()
        };
        self.state.lock().requests.push(record);
        victim.inspect(|process| process.signal("KILL"));
        fault.is_none().then_some(reply)
    }

    /// Events are read as they come, so that each is late by the delay and not by the sum of all before it.
    fn delayed(self: Arc<Self>, path: String, response: reqwest::Response) -> Body {
        let (mut end, words) = (self.watches_end.subscribe(), self.watches_end.subscribe());
        let ended = async move { end.changed().await };
        let last_words = async move { Ok((*words.borrow()).into()) };
        let held = response.bytes_stream().map(move |chunk| {
            let delay = self.watch_delay(&path);
            let due = Instant::now() + delay;
            async move {
                if !delay.is_zero() {
                    tokio::time::sleep_until(due.into()).await;
                }
                chunk
            }
        });
        Body::from_stream(held.buffered(1024).take_until(ended).chain(futures::stream::once(last_words)))
    }
}
