//! Starting the whole lab.

mod crds;
mod install;
mod kubernetes;
mod shared;

use std::{
    net::SocketAddr,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use serde_json::{Value, json};

pub use install::Account;
pub use shared::SharedLab;

use crate::{
    api::Api,
    forward_proxy::ForwardProxy,
    json::{Json, base64},
    kinds::{self, Metal3Version},
    link,
    process::{Process, Scratch, free_address},
    registry::{self, Registry},
    serve::Listener,
    sim::{self, Environment, World},
    tls::Authority,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    pub metal3: Metal3Version,
    /// Leaves out `dist/install.yaml`, for driving the simulators by hand.
    pub without_providers: bool,
    /// Tests that give a name here share a lab only with each other, so they may change what all its sites see.
    pub apart: &'static str,
    /// Of another provider's release, in place of `dist/install.yaml`.
    pub components: &'static [PathBuf],
    /// Puts the workload clusters behind a link of this quality, which also counts their traffic.
    pub site_link: Option<link::Quality>,
}

pub struct Lab {
    pub options: Options,
    /// For use on the lab's own runtime; see [`Api::with_own_connections`].
    pub api: Api,
    pub world: Arc<World>,
    pub registry: Arc<Registry>,
    pub forward_proxy: Arc<ForwardProxy>,
    pub site_traffic: Arc<link::Counter>,
    /// Signs the API server, the registry and the workload clusters. The providers trust it as a system CA.
    pub ca: Authority,
    /// Signs the installer's in-cluster name, in PEM. The providers do not trust it unless told to.
    pub service_ca: String,
    pub(crate) accounts: Vec<Account>,
    pub scratch: Scratch,
    etcd: SocketAddr,
    api_server: kubernetes::ApiServer,
    programs: Mutex<Vec<Process>>,
}

impl Lab {
    /// The simulators run on the caller's runtime until that ends.
    pub async fn start(options: Options) -> Result<Self> {
        rustls::crypto::aws_lc_rs::default_provider().install_default().ok();
        let scratch = Scratch::new()?;
        let ca = Authority::new("lab")?;
        let etcd = free_address()?;
        let (api, api_server, store) = kubernetes::start_api_server(&scratch, &ca, etcd, options).await?;
        crds::install(&api, crds::foreign(options.metal3)?).await?;
        let accounts =
            if options.without_providers { Vec::new() } else { install::providers(&api, options.components).await? };
        let programs = Mutex::new(vec![store, kubernetes::start_controller_manager(&scratch, &api)?]);

        let registry = Registry::start(ca.acceptor(registry::HOSTS)?).await?;
        let (installer, workloads) = (Listener::bind().await?, Listener::bind().await?);
        let site_traffic = Arc::new(link::Counter::default());
        let workloads_address = match options.site_link {
            Some(quality) => link::start(workloads.address, quality, site_traffic.clone()).await?,
            None => workloads.address,
        };
        let environment = Environment {
            metal3: options.metal3,
            registry: registry.clone(),
            installer_url: format!("http://{}", installer.address),
            workloads_url: format!("https://{workloads_address}"),
            ca: ca.pem.clone(),
            ingress_ca: Authority::new("ingress")?.pem,
        };
        let world = World::start(api.clone(), environment).await?;
        installer.serve(None, sim::installer::Service(world.clone()));
        workloads.serve(Some(ca.acceptor(&["127.0.0.1"])?), sim::workload::Server(world.clone()));
        sim::webhooks::start(&api, &ca, world.clone()).await?;

        let service_ca = Authority::new("service")?;
        let service_ca_pem = service_ca.pem.clone();
        let forward_proxy = ForwardProxy::start(registry.address, world.clone(), service_ca).await?;
        Ok(Self {
            options,
            api,
            world,
            registry,
            forward_proxy,
            site_traffic,
            ca,
            service_ca: service_ca_pem,
            accounts,
            scratch,
            etcd,
            api_server,
            programs,
        })
    }

    /// Ends etcd, the API server and the controller manager.
    fn stop(&self) {
        self.api_server.stop();
        self.programs.lock().clear();
    }

    /// What etcd holds under a key, which shows the API version that an object is stored in.
    pub async fn stored(&self, key: &str) -> Result<String> {
        let mut etcdctl = tokio::process::Command::new(tool("etcdctl")?);
        etcdctl.env_clear().args([&format!("--endpoints=http://{}", self.etcd), "get", "--print-value-only", key]);
        Ok(String::from_utf8(etcdctl.output().await?.stdout)?)
    }

    /// Puts an object into etcd behind the API server's back, which is the only way to give it a UID of one's choice.
    pub async fn store(&self, object: &Value) -> Result<()> {
        let (group, plural) = (kinds::group(object.text("apiVersion")), kinds::plural(object.kind()));
        let parts = ["/registry", group, &plural, object.namespace(), object.name()];
        let key = Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("/");
        let entry = json!({"key": base64(key), "value": base64(object.to_string())});
        let request = self.api.http.post(format!("http://{}/v3/kv/put", self.etcd));
        Ok(request.json(&entry).send().await?.error_for_status().map(drop)?)
    }

    /// Kills kube-apiserver, and waits for a new one on the same etcd.
    pub async fn restart_api_server(&self) -> Result<()> {
        self.api_server.start(&self.scratch, &self.api).await
    }

    pub fn api_server_process_id(&self) -> Result<u32> {
        self.api_server.process_id()
    }

    /// False once etcd, the API server or the controller manager has ended.
    pub fn is_running(&self) -> bool {
        self.api_server.is_running() && self.programs.lock().iter().all(|program| program.exit_status().is_none())
    }
}

pub fn repository() -> &'static Path {
    let manifest = Path::new(env!("CARGO_MANIFEST_DIR"));
    manifest.parent().unwrap_or(manifest)
}

/// A program from `hack/fetch-tools.sh`.
pub fn tool(name: &str) -> Result<PathBuf> {
    let tools = std::env::var_os("TOOLS_DIR").map_or_else(|| repository().join(".tools"), PathBuf::from);
    let path = std::path::absolute(tools.join("bin").join(name)).context("TOOLS_DIR is not a path")?;
    ensure!(path.exists(), "{} is missing: run make tools", path.display());
    Ok(path)
}
