//! The real provider binaries, as child processes.

mod api_proxy;
pub(crate) mod conversion;

use std::{
    net::SocketAddr,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use tokio::task::JoinHandle;

pub use api_proxy::{ApiProxy, ApiRequest};

use crate::{Lab, process::free_address, tls};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provider {
    Bootstrap,
    ControlPlane,
}

impl Provider {
    pub const BOTH: [Self; 2] = [Self::Bootstrap, Self::ControlPlane];

    pub fn binary(self) -> &'static str {
        match self {
            Self::Bootstrap => "openshift-agent-bootstrap",
            Self::ControlPlane => "openshift-agent-controlplane",
        }
    }

    pub fn short_name(self) -> &'static str {
        match self {
            Self::Bootstrap => "bootstrap",
            Self::ControlPlane => "controlplane",
        }
    }

    /// In `LAB_PROVIDER_DIR`, or else in the target directory that holds the running test or binary.
    fn path(self) -> Result<PathBuf> {
        let directories = match std::env::var_os("LAB_PROVIDER_DIR") {
            Some(directory) => vec![std::path::absolute(directory)?],
            None => std::env::current_exe()?.ancestors().skip(1).take(2).map(PathBuf::from).collect(),
        };
        let mut candidates = directories.iter().map(|directory| directory.join(self.binary()));
        candidates
            .find(|path| path.is_file())
            .with_context(|| format!("{} is not built: run cargo build", self.binary()))
    }
}

/// What a provider is started with, beyond what the lab must set.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    /// In place of the one that was built.
    pub program: Option<PathBuf>,
    /// It then lacks some of our flags.
    pub is_go_provider: bool,
    pub flags: Vec<String>,
    pub env: Vec<(String, String)>,
}

impl Launch {
    pub fn flag(mut self, flag: impl Into<String>) -> Self {
        self.flags.push(flag.into());
        self
    }

    pub fn env(mut self, name: &str, value: impl Into<String>) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }
}

/// One provider. Its log and its record of requests last across restarts.
pub struct Instance {
    pub provider: Provider,
    pub api_proxy: Arc<ApiProxy>,
    pub health: SocketAddr,
    pub metrics: SocketAddr,
    lab: &'static Lab,
    log: String,
    env: Vec<(String, String)>,
    launch: Mutex<Launch>,
    proxy: JoinHandle<()>,
}

impl Instance {
    /// Not yet started.
    pub async fn new(lab: &'static Lab, provider: Provider, launch: Launch) -> Result<Self> {
        static INSTANCES: AtomicUsize = AtomicUsize::new(0);
        let name = format!("{}-{}", provider.binary(), INSTANCES.fetch_add(1, Ordering::Relaxed));
        let account = lab.accounts.iter().find(|account| account.provider == provider);
        let account = account.context("this lab was started without providers")?;

        let api_proxy = Arc::new(ApiProxy::default());
        let (url, proxy) = api_proxy.serve(lab).await?;
        // In a Pod, the default namespace would be the Deployment's.
        let context = format!("    user: admin\n    namespace: {}", account.namespace);
        let kubeconfig = tls::kubeconfig("lab", &url, &lab.ca.pem, &account.token).replace("    user: admin", &context);

        let site = launch.flags.iter().find_map(|flag| flag.strip_prefix("--namespace="));
        let login = site.map(|namespace| format!("{namespace}:lab@")).unwrap_or_default();
        let way_out = format!("http://{login}{}", lab.forward_proxy.address);
        let env = Launch::default()
            .env("KUBECONFIG", lab.scratch.write(&format!("{name}.kubeconfig"), &kubeconfig)?)
            .env("SSL_CERT_FILE", lab.scratch.write(&format!("{name}.crt"), &lab.ca.pem)?)
            .env("HTTPS_PROXY", &way_out)
            .env("HTTP_PROXY", &way_out)
            .env("INSTALLER_POLL_INTERVAL", "300ms")
            // The lab has no baremetal-operator's Deployment, and its proxy lets no request leave.
            .env("LIVE_ISO_BOOTS_ONCE", "true")
            .env("ALLOWED_INSTALLER_URLS", "any")
            // With the empty entry that a template leaves.
            .env("NO_PROXY", "127.0.0.1,localhost,")
            .env;
        let (health, metrics, log) = (free_address()?, free_address()?, format!("{name}.log"));
        Ok(Self { provider, api_proxy, health, metrics, lab, log, env, launch: Mutex::new(launch), proxy })
    }

    /// Starts the provider, killing it first if it runs, and waits until it is ready or its API proxy has killed it.
    pub async fn start(&self) -> Result<()> {
        self.kill().await?;
        let launch = self.launch.lock().clone();
        let mut flags = vec![
            format!("--health-probe-bind-address={}", self.health),
            format!("--metrics-bind-address={}", self.metrics),
        ];
        flags.extend((!launch.is_go_provider).then(|| "--webhook-port=0".into()));
        flags.extend(launch.flags);
        let env = [self.env.clone(), launch.env].concat();
        let program = launch.program.map_or_else(|| self.provider.path(), Ok)?;
        let process = Arc::new(self.lab.scratch.spawn(&self.log, &program, &flags, &env)?);
        self.api_proxy.attach(process.clone());

        let (client, url) = (tls::client(&self.lab.ca.pem)?, format!("http://{}/readyz", self.health));
        let ready = || async { client.get(&url).send().await.is_ok_and(|response| response.status() == 200) };
        process.until(ready).await.or_else(|error| if self.api_proxy.has_killed() { Ok(()) } else { Err(error) })
    }

    /// Restarts the provider with more flags or variables, which stay for later starts.
    pub async fn restart_with(&self, change: impl FnOnce(Launch) -> Launch) -> Result<()> {
        self.change_launch(change);
        self.start().await
    }

    pub(crate) fn change_launch(&self, change: impl FnOnce(Launch) -> Launch) {
        let mut launch = self.launch.lock();
        *launch = change(launch.clone());
    }

    /// SIGTERM, which must lead to a clean exit.
    pub async fn stop(&self) -> Result<()> {
        let Some(process) = self.api_proxy.process.lock().take() else { return Ok(()) };
        process.signal("TERM");
        let status = process.exited().await?;
        ensure!(status.success(), "{} ended with {status} on SIGTERM", self.provider.binary());
        Ok(())
    }

    pub async fn kill(&self) -> Result<()> {
        let Some(process) = self.api_proxy.process.lock().take() else { return Ok(()) };
        process.signal("KILL");
        process.exited().await.map(drop)
    }

    /// Such as `STOP` and `CONT`.
    pub fn signal(&self, name: &str) {
        self.api_proxy.process.lock().iter().for_each(|process| process.signal(name));
    }

    pub fn process_id(&self) -> Result<u32> {
        self.api_proxy.process.lock().as_ref().context("it is stopped")?.id()
    }

    /// Started and not stopped, though it may have died.
    pub fn is_started(&self) -> bool {
        self.api_proxy.process.lock().is_some()
    }

    /// False if it has been stopped or killed on purpose, or serves them only over HTTPS.
    pub fn serves_plain_metrics(&self) -> bool {
        let is_secure = self.launch.lock().flags.iter().any(|flag| flag.starts_with("--metrics-secure"));
        self.is_started() && !self.api_proxy.has_killed() && !is_secure
    }

    /// Says so if the provider has ended without being made to.
    pub fn unexpected_exit(&self) -> Option<String> {
        let status = self.api_proxy.process.lock().as_ref()?.exit_status()?;
        (!self.api_proxy.has_killed()).then(|| format!("{} ended with {status}", self.provider.binary()))
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.lab.scratch.path.join(&self.log)).unwrap_or_default()
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        self.proxy.abort();
        self.api_proxy.process.lock().take();
    }
}
