//! Runs the lab for a person: as a demonstration, or to try things with kubectl.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use clap::Parser;
use openshift_agent_lab::{ClusterManifests, Site, kinds::CONTROL_PLANE};
use openshift_agent_lab::{
    Json, Lab, Launch, Metal3Version, Options, Provider,
    api::path_of,
    lab::{repository, tool},
    process::tail,
    providers::Instance,
};
use serde_json::json;

const WHAT_IS_REAL: &str = "\
Real:       both providers, under their own RBAC; clusterctl-openshift; etcd,
            kube-apiserver, kube-controller-manager and kubectl.
Simulated:  Cluster API's core, Metal3, the Assisted Installer, the release
            registry, the hosts and the installed cluster. No OpenShift is
            installed, and nothing leaves this machine.
";

/// The namespace and the Cluster in `config/samples`.
const SAMPLE: &str = "demo";
const PLUGIN: &str = "clusterctl-openshift";

/// The providers against a real Kubernetes API server and simulated bare metal.
#[derive(Parser)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// The version of Metal3's API to serve
    #[arg(long, global = true, value_enum, default_value_t)]
    metal3: Metal3Version,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Install the sample cluster, list its Nodes and stop
    Demo,
    /// Install a dozen sites, and upgrade them through a policy until a canary fails
    DemoFleet,
    /// Run until Ctrl-C, for your own kubectl
    Up,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    tracing_subscriber::fmt().with_writer(std::io::stderr).with_max_level(tracing::Level::WARN).init();
    println!("{WHAT_IS_REAL}\nStarting the lab...");
    let lab = Lab::shared(Options { metal3: arguments.metal3, ..Options::default() })?;
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let mut providers = Vec::new();
        for provider in Provider::BOTH {
            let instance = Instance::new(lab, provider, Launch::default()).await?;
            instance.serve_older_versions().await?;
            providers.push(instance);
        }
        // Slow enough to follow.
        lab.world
            .namespace(SAMPLE)
            .change(|state| (state.knobs.pace, state.knobs.shows_every_stage) = (Duration::from_millis(700), true));
        let command = async {
            match arguments.command {
                Command::Demo => demo(lab).await,
                Command::DemoFleet => demo_fleet(lab).await,
                Command::Up => up(lab).await,
            }
        };
        let outcome = tokio::select! {
            outcome = command => outcome,
            failure = supervise(lab, &providers) => failure,
        };
        for instance in providers.iter().filter(|_| outcome.is_err()) {
            eprintln!("--- {}\n{}", instance.provider.binary(), tail(&instance.log(), 20));
        }
        outcome
    })
}

async fn kubectl(lab: &Lab, kubeconfig: &str, arguments: &str) -> Result<String> {
    let mut command = tokio::process::Command::new(tool("kubectl")?);
    command.env_clear().env("HOME", &lab.scratch.path).env("KUBECONFIG", kubeconfig).current_dir(repository());
    let output = command.args(arguments.split(' ')).output().await?;
    ensure!(output.status.success(), "kubectl {arguments}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

async fn show(lab: &Lab, kubeconfig: &str, arguments: &str) -> Result<()> {
    println!("\n$ kubectl {arguments}");
    print!("{}", kubectl(lab, kubeconfig, arguments).await?);
    Ok(())
}

/// It is built beside this program.
fn plugin() -> Result<PathBuf> {
    let path = std::env::current_exe()?.with_file_name(PLUGIN);
    ensure!(path.is_file(), "{PLUGIN} is not built: run cargo build --workspace");
    Ok(path)
}

/// Runs the plugin on this program's own terminal.
async fn run_plugin(lab: &Lab, kubeconfig: &str, arguments: &str) -> Result<std::process::ExitStatus> {
    println!("\n$ {PLUGIN} {arguments}");
    let mut command = tokio::process::Command::new(plugin()?);
    let display = std::env::vars_os().filter(|(name, _)| name == "TERM" || name == "NO_COLOR");
    command.env_clear().envs(display).env("KUBECONFIG", kubeconfig).current_dir(repository()).kill_on_drop(true);
    command.env("HTTPS_PROXY", format!("http://{}", lab.forward_proxy.address)).env("NO_PROXY", "127.0.0.1");
    command.env("SSL_CERT_FILE", lab.scratch.write("lab.crt", &lab.ca.pem)?);
    Ok(command.args(arguments.split(' ')).status().await?)
}

async fn show_plugin(lab: &Lab, kubeconfig: &str, arguments: &str) -> Result<()> {
    let status = run_plugin(lab, kubeconfig, arguments).await?;
    ensure!(status.success(), "{PLUGIN} ended with {status}");
    Ok(())
}

/// Ends only with the failure of one of the lab's programs.
async fn supervise(lab: &Lab, providers: &[Instance]) -> Result<()> {
    loop {
        ensure!(lab.is_running(), "one of the Kubernetes programs has ended");
        providers.iter().find_map(Instance::unexpected_exit).map_or(Ok(()), |exit| bail!(exit))?;
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

async fn demo(lab: &Lab) -> Result<()> {
    let hub = lab.scratch.write("demo.kubeconfig", &lab.api.kubeconfig())?;
    show_plugin(lab, &hub, "check -f config/samples/").await?;
    show(lab, &hub, "apply -k config/samples/").await?;
    // Its hosts are simulated, so nobody is asked.
    show_plugin(lab, &hub, &format!("allow-erase {SAMPLE} -n {SAMPLE} --yes")).await?;
    show_plugin(lab, &hub, &format!("status {SAMPLE} -n {SAMPLE} --watch --timeout 5m")).await?;

    let name = format!("{SAMPLE}-kubeconfig");
    let published = lab.world.view(SAMPLE).get("Secret", &name).and_then(|secret| secret.secret("value"));
    let workload = lab.scratch.write("workload.kubeconfig", &published.context("no kubeconfig was published")?)?;
    println!("\nWith the kubeconfig from the Secret {name}:");
    show(lab, &workload, "get nodes").await
}

async fn demo_fleet(lab: &'static Lab) -> Result<()> {
    let (hub, site) =
        (lab.scratch.write("demo.kubeconfig", &lab.api.kubeconfig())?, Site::in_fleet(lab, "edge").await?);
    let names = Vec::from_iter((1..=12).map(|number| format!("site-{number:02}")));
    println!(
        "\nInstalling {} single nodes. The first two are canaries, and the second cannot take the new release.",
        names.len()
    );
    show(lab, &hub, "apply -f config/samples/fleet/policy.yaml").await?;
    for (number, name) in names.iter().enumerate() {
        let ring = if number < 2 { "canary" } else { "rest" };
        site.apply_cluster(&ClusterManifests::new(name, 1, 0).without_group().under_policy("edge", ring)).await?;
    }
    site.wait_for_count(CONTROL_PLANE, names.len(), |it| it.is("Ready") && it.has("status.changes.healthySince"))
        .await?;
    site.knobs(|knobs| knobs.pace = Duration::from_millis(700));
    site.cluster_knobs(&names[1], |knobs| knobs.fail_upgrade = true);
    show_plugin(lab, &hub, "upgrade -A --to 4.20.1 --dry-run").await?;
    show_plugin(lab, &hub, "upgrade -A --to 4.20.1").await?;
    site.wait_until("the first canary", |_| site.is_upgrading(&names[0])).await?;
    run_plugin(lab, &hub, "status --policy edge --watch --timeout 5m").await?;
    show(lab, &hub, "get oaup").await?;
    let asked = names
        .iter()
        .filter(|name| site.workload(name, |it| it.cluster_version.has("spec.desiredUpdate")) == Some(true))
        .count();
    ensure!(asked == 2, "{asked} sites were asked to upgrade");
    println!("\nThe failed canary has stopped the rollout. The other ten sites were never asked to upgrade.");
    Ok(())
}

async fn up(lab: &Lab) -> Result<()> {
    // No kubelet reports on the providers, which run as processes.
    let api = lab.api.with_own_connections()?;
    for deployment in api.list("Deployment", "").await? {
        let status = json!({"status": {"replicas": 1, "readyReplicas": 1, "availableReplicas": 1}});
        api.patch(&format!("{}/status", path_of(&deployment)), &status).await?;
    }
    // Each lab has a directory of its own, so two can run in one checkout.
    let kubeconfig = lab.scratch.write("admin.kubeconfig", &lab.api.kubeconfig())?;
    println!(
        "
The lab is running. In another terminal:

  export KUBECONFIG={} PATH={}:{}:$PATH
  kubectl apply -k config/samples/
  {PLUGIN} allow-erase {SAMPLE} -n {SAMPLE}
  {PLUGIN} status {SAMPLE} -n {SAMPLE} --watch

For doctor to try the lab's registry in place of the real one:

  HTTPS_PROXY=http://{} NO_PROXY=127.0.0.1 SSL_CERT_FILE={} {PLUGIN} doctor

Logs are in {} until you stop the lab with Ctrl-C.",
        kubeconfig,
        tool("kubectl")?.parent().unwrap_or(repository()).display(),
        plugin()?.parent().unwrap_or(repository()).display(),
        lab.forward_proxy.address,
        lab.scratch.write("lab.crt", &lab.ca.pem)?,
        lab.scratch.path.display(),
    );
    let mut terminate = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
    tokio::select! {
        _ = tokio::signal::ctrl_c() => {}
        _ = terminate.recv() => {}
    }
    Ok(())
}
