//! Runs the lab for a person: as a demonstration, or to try things with kubectl.

use std::{
    io::Write,
    os::unix::fs::OpenOptionsExt,
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use clap::Parser;
use openshift_agent_e2e::{
    Json, Lab, Launch, Metal3Version, Options, Provider,
    kinds::CONTROL_PLANE,
    lab::{repository, tool},
    process::tail,
    providers::Instance,
    sim::View,
};

const WHAT_IS_REAL: &str = "\
Real:       both providers, under their own RBAC; etcd, kube-apiserver, kube-controller-manager and kubectl.
Simulated:  Cluster API's core, Metal3, the Assisted Installer, the release registry, the hosts and the
            installed cluster. No OpenShift is installed, and nothing leaves this machine.
";

/// The namespace and the Cluster in `config/samples`.
const SAMPLE: &str = "demo";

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
        lab.world.namespace(SAMPLE).change(|state| state.knobs.pace = Duration::from_millis(700));
        let outcome = match arguments.command {
            Command::Demo => demo(lab, &providers).await,
            Command::Up => up(lab, &providers).await,
        };
        for instance in providers.iter().filter(|_| outcome.is_err()) {
            eprintln!("--- {}\n{}", instance.provider.binary(), tail(&instance.log(), 20));
        }
        outcome
    })
}

fn ensure_running(lab: &Lab, providers: &[Instance]) -> Result<()> {
    ensure!(lab.is_running(), "one of the Kubernetes programs has ended");
    providers.iter().find_map(Instance::unexpected_exit).map_or(Ok(()), |exit| bail!(exit))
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

async fn demo(lab: &Lab, providers: &[Instance]) -> Result<()> {
    let hub = lab.scratch.write("demo.kubeconfig", &lab.api.kubeconfig())?;
    show(lab, &hub, "apply -k config/samples/").await?;

    let progress = format!("get openshiftassistedcontrolplane -n {SAMPLE}");
    println!("\n$ kubectl {progress}    (whenever it changes)");
    let deadline = Instant::now() + Duration::from_secs(300);
    let (mut seen, mut table) = (String::new(), Table::default());
    loop {
        let view = lab.world.view(SAMPLE);
        let version = view.all(CONTROL_PLANE).map(|object| object.text("metadata.resourceVersion")).collect();
        if seen != version {
            seen = version;
            table.print_changes(&kubectl(lab, &hub, &progress).await?);
        }
        if is_installed(&view) {
            break;
        }
        ensure_running(lab, providers)?;
        if Instant::now() > deadline {
            show(lab, &hub, &format!("describe openshiftassistedcontrolplane -n {SAMPLE}")).await?;
            bail!("the cluster was not installed in time");
        }
        tokio::time::sleep(Duration::from_millis(300)).await;
    }
    show(lab, &hub, &format!("get openshiftassistedconfigs -n {SAMPLE}")).await?;

    let name = format!("{SAMPLE}-kubeconfig");
    let published = lab.world.view(SAMPLE).get("Secret", &name).and_then(|secret| secret.secret("value"));
    let workload = lab.scratch.write("workload.kubeconfig", &published.context("no kubeconfig was published")?)?;
    println!("\nWith the kubeconfig from the Secret {name}:");
    show(lab, &workload, "get nodes").await
}

fn is_installed(view: &View) -> bool {
    let wanted = view.all(CONTROL_PLANE).chain(view.all("MachineDeployment")).map(|it| it.number("spec.replicas"));
    view.get("Cluster", SAMPLE).is_some_and(|cluster| cluster.is("Available"))
        && view.all("AgentClusterInstall").any(|install| install.text("status.debugInfo.state") == "adding-hosts")
        && view.all(CONTROL_PLANE).all(|it| it.number("status.availableReplicas") == it.number("spec.replicas"))
        && view.all("Machine").filter(|machine| machine.is("Available")).count() == wanted.sum::<usize>()
}

/// Prints kubectl's one-row tables as one table, leaving out rows in which only the age changed.
#[derive(Default)]
struct Table {
    header: String,
    cells: Vec<String>,
}

impl Table {
    fn print_changes(&mut self, output: &str) {
        let Some((header, row)) = output.trim_end().split_once('\n') else { return };
        let is_age = |word: &str| word.ends_with(['s', 'm']) && word.starts_with(|it: char| it.is_ascii_digit());
        let cells: Vec<_> = row.split_whitespace().filter(|word| !is_age(word)).map(str::to_owned).collect();
        if cells == self.cells {
            return;
        }
        // The columns move when a value outgrows them.
        if header != self.header {
            println!("{header}");
        }
        println!("{row}");
        (self.header, self.cells) = (header.into(), cells);
    }
}

async fn up(lab: &Lab, providers: &[Instance]) -> Result<()> {
    let directory = repository().join(".lab");
    let kubeconfig = directory.join("kubeconfig");
    write_private(&kubeconfig, &lab.api.kubeconfig())?;
    println!(
        "
The lab is running. In another terminal:

  export KUBECONFIG={} PATH={}:$PATH
  kubectl apply -k config/samples/
  kubectl get openshiftassistedcontrolplane -n {SAMPLE} --watch

Logs are in {} until you stop the lab with Ctrl-C.",
        kubeconfig.display(),
        tool("kubectl")?.parent().unwrap_or(&directory).display(),
        lab.scratch.path.display(),
    );
    let watch = async {
        loop {
            ensure_running(lab, providers)?;
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    };
    let mut terminate = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
    let outcome = tokio::select! {
        failure = watch => failure,
        _ = tokio::signal::ctrl_c() => Ok(()),
        _ = terminate.recv() => Ok(()),
    };
    std::fs::remove_file(kubeconfig).ok();
    outcome
}

fn write_private(path: &Path, content: &str) -> Result<()> {
    path.parent().map(std::fs::create_dir_all).transpose()?;
    let mut file = std::fs::File::options().write(true).create(true).truncate(true).mode(0o600).open(path)?;
    Ok(file.write_all(content.as_bytes())?)
}
