//! A connection to a server, directly or through a proxy.

use std::net::IpAddr;

use http::Uri;
use hyper_rustls::{HttpsConnectorBuilder, MaybeHttpsStream};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tower::{BoxError, ServiceExt};

use crate::trust;

/// It is TLS only as far as an HTTPS proxy.
pub type Stream = MaybeHttpsStream<TokioIo<TcpStream>>;

/// By `HTTPS_PROXY` and `NO_PROXY`, in which a domain covers the names beneath it.
pub fn proxy_from_environment(target: &Uri) -> Option<Intercept> {
    let host = target.host()?.trim_matches(['[', ']']);
    let is_local = host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback());
    Matcher::from_env().intercept(target).filter(|_| !is_local)
}

pub async fn dial(target: Uri, proxy: Option<Intercept>) -> Result<Stream, BoxError> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    let Some(proxy) = proxy else { return Ok(Stream::Http(tcp.oneshot(target).await?)) };
    let address = proxy.uri().clone();
    match address.scheme_str() {
        Some("http") => Ok(Stream::Http(tunnel(&proxy, tcp).oneshot(target).await?)),
        Some("https") => {
            let tls = HttpsConnectorBuilder::new().with_tls_config(trust::system_and(&[])?).https_only().enable_http1();
            Ok(tunnel(&proxy, tls.wrap_connector(tcp)).oneshot(target).await?)
        }
        _ => {
            let log_in =
                |socks: SocksV5<_>, (user, password): (&str, &str)| socks.with_auth(user.into(), password.into());
            Ok(Stream::Http(
                proxy.raw_auth().into_iter().fold(SocksV5::new(address, tcp), log_in).oneshot(target).await?,
            ))
        }
    }
}

fn tunnel<C>(proxy: &Intercept, connector: C) -> Tunnel<C> {
    proxy.basic_auth().into_iter().cloned().fold(Tunnel::new(proxy.uri().clone(), connector), Tunnel::with_auth)
}
