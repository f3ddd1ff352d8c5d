use std::{path::PathBuf, process::Stdio};

pub use anyhow::{Context, Result};
pub use openshift_agent_lab::{
    ClusterManifests, Infrastructure, Json, Options, Site,
    json::{base64, parse_yaml},
    kinds::{CONFIG_TEMPLATE, CONTROL_PLANE},
};
pub use serde_json::{Value, json};
use tokio::{
    io::AsyncWriteExt,
    process::{Child, Command},
};

pub const WAIT: &str = "--wait --timeout 4m";

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

pub fn program() -> Result<PathBuf> {
    Ok(std::env::current_exe()?.ancestors().nth(2).context("no target directory")?.join("clusterctl-openshift"))
}

/// It gets none of the caller's variables. Its kubeconfig and its proxy lead to the lab, and nowhere else.
pub fn command(site: &Site, arguments: &str) -> Result<Command> {
    let scratch = &site.lab.scratch;
    let kubeconfig = site
        .api
        .kubeconfig()
        .replace("    user: admin", &format!("    user: admin\n    namespace: {}", site.namespace));
    let (unique, proxy) =
        (openshift_agent_lab::json::random_text(8), format!("http://{}", site.lab.forward_proxy.address));
    let mut command = Command::new(program()?);
    command.args(arguments.split_whitespace()).current_dir(&scratch.path).kill_on_drop(true).env_clear();
    command.env("KUBECONFIG", scratch.write(&format!("{unique}.kubeconfig"), &kubeconfig)?);
    command.env("SSL_CERT_FILE", scratch.write(&format!("{unique}.crt"), &site.lab.ca.pem)?);
    command.env("HTTPS_PROXY", &proxy).env("HTTP_PROXY", &proxy).env("NO_PROXY", "127.0.0.1");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    Ok(command)
}

pub async fn answering(site: &Site, arguments: &str, input: &str) -> Result<Ran> {
    let mut child = command(site, arguments)?.spawn().context("clusterctl-openshift is not built: run cargo build")?;
    child.stdin.take().context("no input")?.write_all(input.as_bytes()).await?;
    ended(child).await
}

pub async fn ended(child: Child) -> Result<Ran> {
    let output = child.wait_with_output().await?;
    let ran = Ran {
        code: output.status.code(),
        out: String::from_utf8(output.stdout)?,
        err: String::from_utf8(output.stderr)?,
    };
    assert!(!format!("{}{}", ran.out, ran.err).contains(['\x1b', '\u{9b}']), "{ran:?}");
    Ok(ran)
}

pub async fn run(site: &Site, arguments: &str) -> Result<Ran> {
    answering(site, arguments, "").await
}

/// Its standard output, once it has ended with that status and has said all the `parts`.
pub async fn expect(site: &Site, arguments: &str, code: i32, parts: &[&str]) -> Result<String> {
    let Ran { code: ended, out, err } = run(site, arguments).await?;
    anyhow::ensure!(ended == Some(code), "{arguments} ended with {ended:?}\n{out}{err}\n{}", site.describe());
    assert_mentions(&format!("{out}{err}"), parts);
    Ok(out)
}

pub async fn data(site: &Site, arguments: &str) -> Result<Value> {
    let ran = run(site, &format!("{arguments} -o json")).await?;
    serde_json::from_str(&ran.out).context(ran.err)
}

#[track_caller]
pub fn assert_mentions(text: &str, parts: &[&str]) {
    let squeezed = text.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    for part in parts {
        assert!(squeezed.contains(part), "{part:?} is not in\n{text}");
    }
}

pub async fn add_hosts(site: &Site, pool: &str, count: usize) -> Result<()> {
    for index in 0..count {
        site.add_host(&format!("{pool}-{index}"), json!({"metadata": {"labels": {"pool": pool}}})).await?;
    }
    Ok(())
}

pub async fn installed(name: &str, cluster: &ClusterManifests, machines: usize) -> Result<Site> {
    let site = Site::new(name).await?;
    // The command line looks there for what a GitOps tool owns.
    site.keep_field_managers();
    site.apply_cluster(cluster).await?;
    wait_ready(&site, machines).await?;
    Ok(site)
}

pub async fn wait_ready(site: &Site, machines: usize) -> Result<Value> {
    site.wait_installed("c", machines).await?;
    site.wait_until("the owner's mark", |_| owner_mark(site).is_some()).await?;
    site.wait_for(CONTROL_PLANE, "c", |it| it.is("Ready") && it.is("AcceptingHosts")).await
}

pub const OWNER_MARK: &str = "openshift-agent.cluster.x-k8s.io/owner";

pub fn owner_mark(site: &Site) -> Option<String> {
    site.workload("c", |it| it.cluster_version.annotation(OWNER_MARK).map(str::to_owned))?
}

/// Returns the start of an `adopt` command that has it.
pub async fn save_kubeconfig(site: &Site) -> Result<String> {
    let kubeconfig = site.get("Secret", "c-kubeconfig").await?.secret("value").context("no kubeconfig")?;
    Ok(format!("adopt c --workload-kubeconfig {}", write(site, "kubeconfig", &kubeconfig)?))
}

/// Returns the file's path.
pub fn write(site: &Site, name: &str, text: &str) -> Result<String> {
    site.lab.scratch.write(&format!("{}-{name}", site.namespace), text)
}

/// What a reboot, a wipe, a drain or a replacement would change.
pub fn vital_signs(site: &Site) -> Value {
    let hosts = site.simulators(|state| {
        Vec::from_iter(
            state
                .hosts
                .values()
                .filter(|it| it.image().is_some())
                .map(|it| json!([it.hardware.disks, it.record.boots.len()])),
        )
    });
    let node = |node: &Value| json!([node.uid(), node.is("Ready"), node.at("spec.unschedulable")]);
    json!([hosts, site.workload("c", |it| Vec::from_iter(it.nodes.values().map(node)))])
}

/// Runs the command again and again, each time killed after its first write, until it ends by itself. Returns the number of runs.
pub async fn cut_off_after_each_write(site: &Site, arguments: &str) -> Result<usize> {
    let proxy = std::sync::Arc::new(openshift_agent_lab::providers::ApiProxy::default());
    let (url, server) = proxy.serve(site.lab).await?;
    let kubeconfig = write(site, "proxied", &site.api.through(&url)?.kubeconfig())?;
    let words = Vec::from_iter(
        format!("{arguments} -n {} --kubeconfig {kubeconfig}", site.namespace).split(' ').map(str::to_owned),
    );
    let log = format!("{}-killed.log", site.namespace);
    for runs in 1..100 {
        proxy.kill_after_write(1);
        let process = std::sync::Arc::new(site.lab.scratch.spawn(&log, &program()?, &words, &[])?);
        proxy.attach(process.clone());
        let status = process.exited().await?;
        if !proxy.has_killed() {
            server.abort();
            anyhow::ensure!(status.success(), "{}", std::fs::read_to_string(site.lab.scratch.path.join(log))?);
            return Ok(runs);
        }
    }
    anyhow::bail!("{arguments} never ends")
}
