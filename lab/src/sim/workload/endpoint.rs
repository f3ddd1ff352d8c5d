//! A cluster as the network sees it: its API's name, VIPs and certificate, and the port of its machine config server.

use std::sync::Arc;

use anyhow::Result;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::LazyConfigAcceptor;

use super::Workload;
use crate::{
    json::Json,
    sim::{State, hosts::Ignition, knobs::Reachability},
    tls::Authority,
};

#[derive(Clone, Default, serde::Deserialize, serde::Serialize)]
pub struct Endpoint {
    name: String,
    vips: Vec<String>,
    /// The user's own, set up from OpenShift's list of ports.
    has_load_balancer: bool,
    machine_config_ca: String,
    /// The user has given the API a certificate of a company's CA. The internal name keeps OpenShift's own.
    #[serde(skip)]
    pub has_named_certificate: bool,
    #[serde(skip)]
    signer: Option<Arc<Authority>>,
}

impl Endpoint {
    pub(super) fn ca(&self) -> &str {
        self.signer.as_ref().map_or("", |signer| &signer.pem)
    }

    /// As kube-apiserver does, it shows the API's certificate only to who asks for that name.
    pub async fn shake_hands(&self, stream: impl AsyncRead + AsyncWrite + Unpin) -> Result<()> {
        let hello = LazyConfigAcceptor::new(Default::default(), stream).await?;
        let asked = hello.client_hello().server_name().unwrap_or_default().to_owned();
        let is_named = asked.replacen("api-int.", "api.", 1) == self.name;
        let config = match self.signer.as_ref().filter(|_| is_named) {
            Some(_) if self.has_named_certificate && asked == self.name => {
                Authority::new("Example Corp")?.server_config(&[&asked])?
            }
            Some(signer) => signer.server_config(&[&asked])?,
            None => Authority::new("kube-apiserver-service-network-signer")?.server_config(&["kubernetes.default"])?,
        };
        Ok(hello.into_stream(config).await.map(drop)?)
    }

    /// The installer's check that a day-2 host can fetch its Ignition. With a CA in the host's override it uses
    /// port 22623, and otherwise 22624, which no load balancer has.
    pub(in crate::sim) fn ignition_failure(&self, host_override: &str) -> Option<String> {
        let failed = |url: String| Some(format!("failed to download the ignition file from {url}/config/worker"));
        match Ignition::parse(host_override).unwrap_or_default().authorities.first() {
            Some(first) if first.trim() == self.machine_config_ca.trim() => None,
            Some(_) => failed(format!("https://{}:22623", self.name.replacen("api.", "api-int.", 1))),
            None if self.has_load_balancer => failed(format!("http://{}:22624", self.name)),
            None => None,
        }
    }
}

impl Workload {
    pub(in crate::sim) fn set_up_endpoint(&mut self, deployment: &Value, install: &Value) -> Result<()> {
        let vips: Vec<_> = install.texts("spec.apiVIPs").into_iter().map(str::to_owned).collect();
        let (root, own) = (Authority::new("root-ca")?.pem, Authority::new("machine-config-server-ca")?.pem);
        let map = |namespace: &str, name: &str, data: Value| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": namespace}, "data": data});
        self.create(map("kube-system", "root-ca", json!({"ca.crt": root})));
        let has_own_ca = self.cluster_version.text("status.desired.version") >= "4.19";
        if has_own_ca {
            self.create(map(
                "openshift-machine-config-operator",
                "machine-config-server-ca",
                json!({"ca-bundle.crt": own}),
            ));
        }
        self.describe_itself(deployment, install);
        self.endpoint = Endpoint {
            name: format!("api.{}.{}", deployment.text("spec.clusterName"), deployment.text("spec.baseDomain")),
            has_load_balancer: vips.is_empty() && install.number("spec.provisionRequirements.controlPlaneAgents") > 1,
            vips,
            has_named_certificate: false,
            machine_config_ca: if has_own_ca { own } else { root },
            signer: Some(Arc::new(Authority::new("kube-apiserver-lb-signer")?)),
        };
        Ok(())
    }
}

impl State {
    /// The running cluster that has this name or VIP, and how its API behaves.
    pub fn endpoint_at(&self, host: &str) -> Option<(Endpoint, Reachability)> {
        let is_there = |it: &&Workload| it.endpoint.name == host || it.endpoint.vips.iter().any(|vip| vip == host);
        let workload = self.workloads.iter().filter(is_there).find(|workload| workload.is_up())?;
        Some((workload.endpoint.clone(), self.knobs_of(&workload.cluster).api))
    }
}
