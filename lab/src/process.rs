//! Child processes and a scratch directory that cannot outlive us, even if we are killed.
//!
//! Each is watched by a shell that reads a pipe from this process. However we end, the kernel closes that pipe.

use std::{
    io::{PipeWriter, Write},
    net::{SocketAddr, TcpListener},
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
    sync::atomic::{AtomicU32, Ordering},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use parking_lot::Mutex;

/// Passes on each signal named on standard input, and kills the program when that input ends.
const SUPERVISOR: &str = r#"
log=$1; shift
exec 3<&0
"$@" >>"$log" 2>&1 </dev/null 3<&- &
program=$!
{ while read -r signal <&3; do kill -s "$signal" "$program"; done; kill -s KILL "$program"; } &
watcher=$!
wait "$program"; status=$?
kill "$watcher"; wait "$watcher"
exit "$status"
"#;

pub struct Scratch {
    pub path: PathBuf,
    /// Every supervisor holds a copy, so the directory goes only after the last program that writes to it.
    in_use: PipeWriter,
}

impl Scratch {
    pub fn new() -> Result<Self> {
        // It holds the API server's admin token.
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let path = tempfile::Builder::new().prefix("openshift-agent-lab-").permissions(private).tempdir()?.keep();
        let (released, in_use) = std::io::pipe()?;
        let mut janitor = shell(r#"read -r _; rm -rf "$1""#).arg(&path).stdin(released).spawn()?;
        std::thread::spawn(move || janitor.wait());
        Ok(Self { path, in_use })
    }

    pub fn write(&self, name: &str, content: &str) -> Result<String> {
        let path = self.path.join(name);
        std::fs::write(&path, content)?;
        Ok(path.display().to_string())
    }

    /// Runs `program` with no environment but `env`, appending its output to the file `log`.
    pub fn spawn(&self, log: &str, program: &Path, args: &[String], env: &[(String, String)]) -> Result<Process> {
        let log = self.path.join(log);
        let (signals, lifeline) = std::io::pipe()?;
        let mut command = shell(SUPERVISOR);
        command.arg(&log).arg(program).args(args).env_clear().envs(env.iter().cloned()).current_dir(&self.path);
        let supervisor = command.stdin(signals).stdout(self.in_use.try_clone()?).spawn()?;
        Ok(Process { program: program.into(), log, lifeline, supervisor: Mutex::new(supervisor) })
    }
}

/// In a process group of its own, so that Ctrl-C cannot end the shell before it has cleaned up.
fn shell(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script, "lab"]).process_group(0).stdout(Stdio::null()).stderr(Stdio::null());
    command
}

pub struct Process {
    program: PathBuf,
    log: PathBuf,
    lifeline: PipeWriter,
    supervisor: Mutex<Child>,
}

impl Process {
    pub fn signal(&self, name: &str) {
        // The write fails only when the program has already ended.
        (&self.lifeline).write_all(format!("{name}\n").as_bytes()).ok();
    }

    /// The program's, which is the first child of its supervisor.
    pub fn id(&self) -> Result<u32> {
        let supervisor = self.supervisor.lock().id();
        let children = std::fs::read_to_string(format!("/proc/{supervisor}/task/{supervisor}/children"))?;
        Ok(children.split(' ').next().unwrap_or_default().parse()?)
    }

    pub fn exit_status(&self) -> Option<ExitStatus> {
        self.supervisor.lock().try_wait().ok().flatten()
    }

    pub async fn exited(&self) -> Result<ExitStatus> {
        poll(&format!("{} to exit", self.program.display()), || async { Ok(self.exit_status()) }).await
    }

    /// Waits until `ready` says so, and fails at once if the program ends.
    pub async fn until<Ready: Future<Output = bool>>(&self, ready: impl Fn() -> Ready) -> Result<()> {
        let what = format!("{} to be ready", self.program.display());
        let started = poll(&what, || async {
            match self.exit_status() {
                Some(status) => bail!("{} ended with {status}", self.program.display()),
                None => Ok(ready().await.then_some(())),
            }
        });
        started.await.with_context(|| tail(&std::fs::read_to_string(&self.log).unwrap_or_default(), 20))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.signal("KILL");
        self.supervisor.get_mut().wait().ok();
    }
}

/// Generous, because many tests share few cores. `LAB_TIMEOUT` gives another, in seconds.
pub fn timeout() -> Duration {
    Duration::from_secs(std::env::var("LAB_TIMEOUT").ok().and_then(|text| text.parse().ok()).unwrap_or(240))
}

pub async fn poll<T, Found: Future<Output = Result<Option<T>>>>(what: &str, check: impl Fn() -> Found) -> Result<T> {
    let deadline = Instant::now() + timeout();
    while Instant::now() < deadline {
        if let Some(found) = check().await? {
            return Ok(found);
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    bail!("timed out waiting for {what}")
}

pub fn tail(text: &str, count: usize) -> String {
    let lines: Vec<_> = text.lines().collect();
    lines[lines.len().saturating_sub(count)..].join("\n")
}

/// A port for a child to bind. It is below the ephemeral range, where any outgoing connection could take it first.
pub fn free_address() -> Result<SocketAddr> {
    const PORTS: u32 = 20_000;
    static HANDED_OUT: AtomicU32 = AtomicU32::new(0);
    let start = std::process::id().wrapping_mul(7919) % PORTS;
    let ports = (0..PORTS).map(|_| 10_000 + (start + HANDED_OUT.fetch_add(1, Ordering::Relaxed)) % PORTS);
    let mut free = ports.filter_map(|port| TcpListener::bind(("127.0.0.1", port as u16)).ok()?.local_addr().ok());
    free.next().context("no free port")
}
