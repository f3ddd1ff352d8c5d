//! The client alone, against servers that misbehave. No API server is needed.

use std::sync::Arc;

use axum::body::Body;
use k8s_openapi::api::core::v1::Secret;
use openshift_agent_installer::rest::{Access, Allowed, Session};
use openshift_agent_lab::{
    json::random_uuid,
    serve::{Listener, Reply, Request, header, reply},
    tls::Authority,
};
use parking_lot::Mutex;

use super::support::*;

/// One HTTPS server that is both an installer and its token endpoint.
struct Server {
    url: String,
    ca: String,
    /// `token` for each login, and the Authorization header of each other request.
    seen: Arc<Mutex<Vec<String>>>,
}

impl Server {
    /// Its tokens are numbered from 1. `answer` is given the Authorization header.
    async fn start(seconds: u64, answer: impl Fn(&str) -> Reply + Clone + Send + Sync + 'static) -> Result<Self> {
        rustls::crypto::aws_lc_rs::default_provider().install_default().ok();
        let (ca, listener, seen) =
            (Authority::new("test")?, Listener::bind().await?, Arc::<Mutex<Vec<String>>>::default());
        let (url, log) = (format!("https://{}", listener.address), seen.clone());
        listener.serve(Some(ca.acceptor(&["127.0.0.1"])?), move |request: Request| {
            let (mut log, authorization) = (log.lock(), header(&request, "authorization"));
            std::future::ready(if request.uri().path() == "/token" {
                log.push("token".into());
                let number = log.iter().filter(|entry| *entry == "token").count();
                reply(200, &json!({"access_token": format!("access-{number}"), "expires_in": seconds}))
            } else {
                log.push(authorization.into());
                answer(authorization)
            })
        });
        Ok(Self { url, ca: ca.pem, seen })
    }

    fn session(&self) -> Result<Session> {
        let name = json!({"name": "login"});
        let spec = json!({"url": self.url, "credentialsSecretRef": name, "caBundleSecretRef": name});
        let data = json!({"offlineToken": base64("offline"), "tokenURL": base64(format!("{}/token", self.url)), "ca.crt": base64(&self.ca)});
        let secret: Secret = serde_json::from_value(json!({"metadata": name, "data": data}))?;
        Ok(Session::new(&Access::new(&serde_json::from_value(spec)?, [&secret], &Allowed::Any)?)?)
    }

    fn seen(&self) -> Vec<String> {
        self.seen.lock().clone()
    }
}

/// The error, or nothing.
async fn ask(session: &Session) -> String {
    session.events(&random_uuid(), 1).await.err().map(|error| error.to_string()).unwrap_or_default()
}

fn raw(status: u16, (name, value): (&str, &str), body: impl Into<Body>) -> Reply {
    http::Response::builder().status(status).header(name, value).body(body.into()).ok()
}

#[tokio::test]
async fn a_token_is_shared_and_renewed_with_a_third_of_its_life_left() -> Result<()> {
    let server = Server::start(900, |_| reply(200, &json!([]))).await?;
    let session = server.session()?;
    assert_eq!(futures::future::join_all([ask(&session), ask(&session)]).await, ["", ""]);
    for seconds in [500, 101] {
        tokio::time::pause();
        tokio::time::advance(std::time::Duration::from_secs(seconds)).await;
        tokio::time::resume();
        assert_eq!(ask(&session).await, "");
    }
    let (first, second) = ("Bearer access-1", "Bearer access-2");
    assert_eq!(server.seen(), ["token", first, first, first, "token", second]);
    Ok(())
}

#[tokio::test]
async fn a_rejected_token_is_renewed_once_and_never_quoted() -> Result<()> {
    let answer = |token: &str| match token {
        "Bearer access-4" => reply(200, &json!([])),
        _ => reply(401, &json!({"code": 401, "message": format!("{token} is revoked")})),
    };
    let server = Server::start(900, answer).await?;
    let session = server.session()?;
    assert_mentions(&ask(&session).await, &["401", "Bearer [token] is revoked", "rejects a fresh token too"]);
    assert_eq!(server.seen(), ["token", "Bearer access-1", "token", "Bearer access-2"]);
    assert_ne!(ask(&session).await, "");
    assert_eq!(ask(&session).await, "");
    Ok(())
}

#[tokio::test]
async fn no_redirect_is_followed() -> Result<()> {
    let other = Server::start(900, |_| reply(200, &json!([]))).await?;
    let target = format!("{}/elsewhere?signed=SECRET", other.url);
    let mut server = Server::start(900, move |_| raw(307, ("location", &target), "")).await?;
    server.ca.push_str(&other.ca);
    let error = ask(&server.session()?).await;
    assert_mentions(&error, &[&format!("redirects to {},", other.url)]);
    assert_eq!((other.seen().len(), error.contains("SECRET")), (0, false));
    Ok(())
}

#[tokio::test]
async fn nothing_is_sent_until_the_pause_that_a_429_asks_for_is_over() -> Result<()> {
    let server = Server::start(900, |_| raw(429, ("retry-after", "120"), "slow down")).await?;
    let session = server.session()?;
    for (seconds, requests) in [(0, 2), (0, 2), (60, 2), (61, 3)] {
        tokio::time::pause();
        tokio::time::advance(std::time::Duration::from_secs(seconds)).await;
        tokio::time::resume();
        assert_mentions(&ask(&session).await, &["429", "120 s"]);
        assert_eq!(server.seen().len(), requests);
    }
    Ok(())
}

#[tokio::test]
async fn a_reply_that_is_not_the_apis_is_named_for_what_it_is() -> Result<()> {
    const HTML: (&str, &str) = ("content-type", "text/html");
    fn endless() -> Body {
        Body::from_stream(futures::stream::repeat_with(|| Ok::<_, std::io::Error>(vec![b' '; 1 << 20])))
    }
    type Answer = fn(&str) -> Reply;
    let cases: [(Answer, &str); 7] = [
        (|_| raw(502, HTML, "<html>Bad gateway</html>"), "502 Bad Gateway with an HTML page"),
        (|_| raw(200, HTML, "\n<!doctype html>Log in"), "200 OK with an HTML page"),
        (|_| raw(200, HTML, "ok"), "something that is not the API's"),
        (|_| reply(200, &json!({"hello": 1})), "its reply is not the API's"),
        (|_| raw(200, HTML, endless()), "larger than 32 MiB"),
        (|_| raw(200, ("content-length", "99999999999"), endless()), "larger than 32 MiB"),
        (
            |_| reply(409, &json!({"kind": "Error", "code": "409", "reason": "wrong state"})),
            "409 Conflict: wrong state",
        ),
    ];
    for (answer, cause) in cases {
        let server = Server::start(900, answer).await?;
        assert_mentions(&ask(&server.session()?).await, &[&server.url, cause]);
    }
    Ok(())
}
