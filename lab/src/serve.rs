//! Loopback HTTP servers that can also misbehave by closing the connection.

use std::{net::SocketAddr, sync::Arc};

use anyhow::Result;
use axum::body::Body;
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use serde_json::Value;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpListener,
    task::{JoinHandle, JoinSet},
};
use tokio_rustls::TlsAcceptor;

pub type Request = http::Request<Body>;

/// `None` closes the connection without an answer.
pub type Reply = Option<http::Response<Body>>;

/// In every request's extensions. It lives as long as the connection, so a weak reference tells if that is open.
pub type Connection = Arc<()>;

pub trait Handler: Clone + Send + Sync + 'static {
    fn handle(self, request: Request) -> impl Future<Output = Reply> + Send;
}

impl<F, Answer> Handler for F
where
    F: Fn(Request) -> Answer + Clone + Send + Sync + 'static,
    Answer: Future<Output = Reply> + Send,
{
    fn handle(self, request: Request) -> impl Future<Output = Reply> + Send {
        self(request)
    }
}

pub struct Listener {
    pub address: SocketAddr,
    socket: TcpListener,
}

impl Listener {
    pub async fn bind() -> Result<Self> {
        let socket = TcpListener::bind("127.0.0.1:0").await?;
        Ok(Self { address: socket.local_addr()?, socket })
    }

    /// Aborting the task closes every connection too.
    pub fn serve(self, tls: Option<TlsAcceptor>, handler: impl Handler) -> JoinHandle<()> {
        tokio::spawn(async move {
            let mut connections = JoinSet::new();
            loop {
                let Ok((stream, _)) = self.socket.accept().await else { continue };
                stream.set_nodelay(true).ok();
                connections.spawn(serve_connection(stream, tls.clone(), handler.clone()));
                while connections.try_join_next().is_some() {}
            }
        })
    }
}

pub async fn serve_connection(
    stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    tls: Option<TlsAcceptor>,
    handler: impl Handler,
) {
    let connection = Connection::default();
    let service = service_fn(move |request: http::Request<Incoming>| {
        let mut request = request.map(Body::new);
        request.extensions_mut().insert(connection.clone());
        let handler = handler.clone();
        async move { handler.handle(request).await.ok_or("closed on purpose") }
    });
    let server = http1::Builder::new();
    match tls {
        None => drop(server.serve_connection(TokioIo::new(stream), service).with_upgrades().await),
        Some(tls) => {
            if let Ok(stream) = tls.accept(stream).await {
                server.serve_connection(TokioIo::new(stream), service).with_upgrades().await.ok();
            }
        }
    }
}

pub fn reply(code: u16, body: &Value) -> Reply {
    let response = http::Response::builder().status(code).header("content-type", "application/json");
    response.body(body.to_string().into()).ok()
}

pub fn header<'a>(request: &'a Request, name: &str) -> &'a str {
    request.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

pub fn query(request: &Request, name: &str) -> Option<String> {
    let mut pairs = url::form_urlencoded::parse(request.uri().query()?.as_bytes());
    pairs.find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}

/// Null unless the body is JSON.
pub async fn json_body(request: Request) -> Value {
    let bytes = axum::body::to_bytes(request.into_body(), usize::MAX).await.unwrap_or_default();
    serde_json::from_slice(&bytes).unwrap_or_default()
}
