//! The real etcd, kube-apiserver and kube-controller-manager.

use anyhow::{Context, Result};
use parking_lot::Mutex;

use super::{Options, tool};
use crate::{
    api::Api,
    json::sha256,
    process::{Process, Scratch, free_address},
    tls::{Authority, new_key},
};

/// After the administrator's token, this makes that of the controller manager, which admission knows by its name.
const CONTROLLER_MANAGER: &str = "-controller-manager";

fn run(scratch: &Scratch, program: &str, flags: &[&str]) -> Result<Process> {
    let flags: Vec<_> = flags.iter().map(|flag| format!("--{flag}")).collect();
    // Trades memory for processor time. The API server takes most of that time, so it gets most of the memory.
    let growth = if program == "kube-apiserver" { "800" } else { "200" };
    let limit = std::env::var("LAB_GOMEMLIMIT").unwrap_or_else(|_| "4GiB".into());
    let mut env = vec![("GOGC".into(), growth.into()), ("GOMEMLIMIT".into(), limit)];
    // Near its limit Go keeps handing pages back. This way the kernel need not clear each one again.
    env.push(("GODEBUG".into(), "madvdontneed=0".into()));
    if cfg!(target_arch = "aarch64") {
        env.push(("ETCD_UNSUPPORTED_ARCH".into(), "arm64".into()));
    }
    scratch.spawn(&format!("{program}.log"), &tool(program)?, &flags, &env)
}

pub struct ApiServer {
    flags: Vec<String>,
    process: Mutex<Option<Process>>,
}

impl ApiServer {
    pub fn stop(&self) {
        self.process.lock().take();
    }

    /// Kills the one that runs, if any.
    pub async fn start(&self, scratch: &Scratch, api: &Api) -> Result<()> {
        self.stop();
        let process = run(scratch, "kube-apiserver", &Vec::from_iter(self.flags.iter().map(String::as_str)))?;
        process.until(|| async { api.read("/readyz").await.is_ok() }).await?;
        *self.process.lock() = Some(process);
        Ok(())
    }

    pub fn process_id(&self) -> Result<u32> {
        self.process.lock().as_ref().context("the API server is stopped")?.id()
    }

    pub fn is_running(&self) -> bool {
        self.process.lock().as_ref().is_some_and(|process| process.exit_status().is_none())
    }
}

/// Also returns its etcd.
pub async fn start_api_server(
    scratch: &Scratch,
    ca: &Authority,
    clients: std::net::SocketAddr,
    options: Options,
) -> Result<(Api, ApiServer, Process)> {
    let (peers, address) = (free_address()?, free_address()?);
    let etcd = run(
        scratch,
        "etcd",
        &[
            "data-dir=etcd",
            "unsafe-no-fsync",
            "quota-backend-bytes=8589934592",
            "heartbeat-interval=20",
            "election-timeout=200",
            &format!("listen-client-urls=http://{clients}"),
            &format!("advertise-client-urls=http://{clients}"),
            &format!("listen-peer-urls=http://{peers}"),
            &format!("initial-advertise-peer-urls=http://{peers}"),
            &format!("initial-cluster=default=http://{peers}"),
        ],
    )?;
    etcd.until(|| async { tokio::net::TcpStream::connect(clients).await.is_ok() }).await?;

    let (certificate, key) = ca.issue(&["127.0.0.1"])?;
    let signer = new_key()?;
    let token = sha256(new_key()?.serialize_der());
    // CBOR saves a seventh of the processor time. A lab apart keeps Kubernetes' default, so that etcd can be read.
    let stores_cbor = options.apart.is_empty();
    let flags: &[&str] = &[
        &format!("etcd-servers=http://{clients}"),
        "bind-address=127.0.0.1",
        "advertise-address=127.0.0.1",
        "endpoint-reconciler-type=none",
        &format!("secure-port={}", address.port()),
        &format!("tls-cert-file={}", scratch.write("server.crt", &certificate)?),
        &format!("tls-private-key-file={}", scratch.write("server.key", &key)?),
        &format!("client-ca-file={}", scratch.write("clients.crt", &ca.pem)?),
        &format!("token-auth-file={}", scratch.write("tokens", &format!("{token},admin,admin,system:masters\n{token}{CONTROLLER_MANAGER},system:kube-controller-manager,kcm,system:masters\n"))?),
        "service-account-issuer=https://kubernetes.default.svc",
        &format!("service-account-key-file={}", scratch.write("signer.pub", &signer.public_key_pem())?),
        &format!("service-account-signing-key-file={}", scratch.write("signer.key", &signer.serialize_pem())?),
        "service-cluster-ip-range=10.96.0.0/16",
        "authorization-mode=RBAC",
        "enable-admission-plugins=OwnerReferencesPermissionEnforcement",
        "enable-priority-and-fairness=false",
        "profiling=false",
        &format!("feature-gates=SizeBasedListCostEstimate=false,CBORServingAndStorage={stores_cbor}"),
    ];
    let server = ApiServer { flags: flags.iter().map(ToString::to_string).collect(), process: Mutex::default() };
    let api = Api::new(&format!("https://{address}"), &ca.pem, &token, options.metal3)?;
    server.start(scratch, &api).await?;
    Ok((api, server, etcd))
}

/// The garbage collector looks for new kinds only every 30 s, so call this after the CRDs exist.
pub fn start_controller_manager(scratch: &Scratch, api: &Api) -> Result<Process> {
    run(
        scratch,
        "kube-controller-manager",
        &[
            &format!("kubeconfig={}", scratch.write("kubeconfig", &api.kubeconfig_with_suffix(CONTROLLER_MANAGER))?),
            "controllers=garbage-collector-controller,namespace-controller",
            "leader-elect=false",
            "secure-port=0",
            "kube-api-qps=500",
            "kube-api-burst=1000",
        ],
    )
}
