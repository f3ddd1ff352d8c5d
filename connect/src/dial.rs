//! A connection to a server, directly or through a proxy.

use http::Uri;
use hyper_rustls::{HttpsConnectorBuilder, MaybeHttpsStream};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tower::{BoxError, ServiceExt};

use crate::{proxy, trust};

/// It is TLS only as far as an HTTPS proxy.
pub type Stream = MaybeHttpsStream<TokioIo<TcpStream>>;

pub fn proxy_from_environment(target: &Uri) -> Option<Intercept> {
    let url = proxy::from_environment(&target.to_string().parse().ok()?)?;
    Matcher::builder().all(url).build().intercept(target)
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
