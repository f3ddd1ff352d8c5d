//! Listeners, and the route of the metrics.

use std::net::{Ipv6Addr, SocketAddr, TcpListener};
use std::sync::Arc;

use anyhow::Context;
use axum::Router;
use axum::http::{StatusCode, header};
use axum::routing::get;
use axum_server::tls_rustls::RustlsConfig;
use prometheus_client::registry::Registry;

/// Binds an address as Go writes it: `host:port`, or `:port` for every interface. `0` means no server.
pub(crate) fn bind(address: &str) -> anyhow::Result<Option<TcpListener>> {
    let listener = match address.strip_prefix(':') {
        _ if matches!(address, "" | "0") => return Ok(None),
        Some(port) => {
            // The first that can be bound is used, and a host may lack IPv6.
            let port = port.parse().with_context(|| format!("{address} has no port number"))?;
            TcpListener::bind([(Ipv6Addr::UNSPECIFIED, port).into(), SocketAddr::from(([0; 4], port))].as_slice())
        }
        None => TcpListener::bind(address),
    };
    let listener = listener.with_context(|| format!("cannot listen on {address}"))?;
    listener.set_nonblocking(true)?;
    Ok(Some(listener))
}

pub(crate) fn metrics(registry: Arc<Registry>) -> Router {
    let scrape = async move || {
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &registry)
            .map(|()| ([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text))
            .map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
    };
    Router::new().route("/metrics", get(scrape))
}

/// Serves until the listener fails. Without a listener it never returns.
pub(crate) async fn serve(
    listener: Option<TcpListener>,
    tls: Option<RustlsConfig>,
    routes: Router,
) -> anyhow::Result<()> {
    let service = routes.into_make_service();
    match (listener, tls) {
        (Some(listener), Some(tls)) => axum_server::from_tcp_rustls(listener, tls)?.serve(service).await?,
        (Some(listener), None) => axum_server::from_tcp(listener)?.serve(service).await?,
        (None, _) => std::future::pending().await,
    }
    Ok(())
}
