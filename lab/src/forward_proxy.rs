//! The providers' way out. Well-known names lead to the simulators, and nothing leaves loopback.

use std::{net::SocketAddr, sync::Arc};

use anyhow::Result;
use base64::{Engine, engine::general_purpose::STANDARD};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use serde_json::json;
use tokio::net::TcpStream;

use crate::{
    serve::{Handler, Listener, Reply, Request, header, reply, serve_connection},
    sim::{World, installer::Service, knobs::Reachability},
    tls::Authority,
};

/// The installer's name on a management cluster that is OpenShift.
pub const INSTALLER_ROUTE: &str = "assisted-service.apps.hub.lab.example";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Asked {
    /// `host:port`.
    pub authority: String,
    /// A CONNECT, which means HTTPS.
    pub tunnel: bool,
    pub allowed: bool,
}

pub struct ForwardProxy {
    pub address: SocketAddr,
    registry: SocketAddr,
    installer: Service,
    service_ca: Authority,
    /// Signs [`INSTALLER_ROUTE`]. The providers do not trust it as a system CA.
    pub ingress_ca: Authority,
    asked: Mutex<Vec<Asked>>,
}

impl ForwardProxy {
    pub async fn start(registry: SocketAddr, world: Arc<World>, service_ca: Authority) -> Result<Arc<Self>> {
        let listener = Listener::bind().await?;
        let (address, installer) = (listener.address, Service(world));
        let ingress_ca = Authority::new("ingress-operator")?;
        let proxy = Arc::new(Self { address, registry, installer, service_ca, ingress_ca, asked: Mutex::default() });
        let served = proxy.clone();
        listener.serve(None, move |request| served.clone().answer(request));
        Ok(proxy)
    }

    pub fn asked(&self) -> Vec<Asked> {
        self.asked.lock().clone()
    }

    /// Sites share names and VIPs, so the proxy's user names the namespace whose network is meant.
    async fn lead_to_cluster(&self, host: &str, request: Request) -> Reply {
        let login =
            header(&request, "proxy-authorization").strip_prefix("Basic ").and_then(|it| STANDARD.decode(it).ok());
        let login = String::from_utf8(login.unwrap_or_default()).ok()?;
        let site = login.split_once(':').and_then(|(namespace, _)| self.installer.0.existing_namespace(namespace));
        match site.and_then(|site| site.state.lock().endpoint_at(host.trim_matches(['[', ']']))) {
            Some((endpoint, Reachability::Reachable)) => {
                tokio::spawn(
                    async move { endpoint.shake_hands(TokioIo::new(hyper::upgrade::on(request).await?)).await },
                );
                Some(http::Response::default())
            }
            Some((_, Reachability::Hanging)) => std::future::pending().await,
            _ => reply(502, &json!({"message": "nothing answers at this address"})),
        }
    }

    async fn answer(self: Arc<Self>, request: Request) -> Reply {
        let tunnel = request.method() == http::Method::CONNECT;
        let host = request.uri().host().unwrap_or_default().to_owned();
        let authority = format!("{host}:{}", request.uri().port_u16().unwrap_or(80));
        if tunnel && authority.ends_with(":6443") {
            return self.lead_to_cluster(&host, request).await;
        }
        let to_registry =
            tunnel && ["quay.io:443", "api.openshift.com:443", "mirror.lab.example:5000"].contains(&authority.as_str());
        let allowed = to_registry
            || authority.ends_with(".svc.cluster.local:8090")
            || authority == "sso.redhat.com:443"
            || host == INSTALLER_ROUTE;
        self.asked.lock().push(Asked { authority, tunnel, allowed });
        if !allowed {
            return reply(403, &json!({"message": "the lab does not reach this address"}));
        }
        if !tunnel {
            return self.installer.clone().handle(request).await;
        }
        tokio::spawn(async move {
            let mut client = TokioIo::new(hyper::upgrade::on(request).await?);
            if to_registry {
                let mut registry = TcpStream::connect(self.registry).await?;
                registry.set_nodelay(true)?;
                tokio::io::copy_bidirectional(&mut client, &mut registry).await?;
            } else {
                let signer = if host == INSTALLER_ROUTE { &self.ingress_ca } else { &self.service_ca };
                serve_connection(client, Some(signer.acceptor(&[&host])?), self.installer.clone()).await;
            }
            anyhow::Ok(())
        });
        Some(http::Response::default())
    }
}
