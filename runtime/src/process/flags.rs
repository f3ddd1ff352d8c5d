//! The command line that both managers share. It takes every flag of the Go provider.

use crate::shard::Shard;
use std::ffi::OsString;
use std::path::PathBuf;

use clap::{ArgAction, Args, ValueEnum};

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

#[derive(Args, Debug)]
#[command(args_override_self = true)]
pub struct Flags {
    /// The management cluster's kubeconfig. Default: $KUBECONFIG, ~/.kube/config, or the pod's ServiceAccount.
    #[arg(long)]
    pub kubeconfig: Option<PathBuf>,

    /// Handle only this namespace. Default: all.
    #[arg(long, default_value = "", hide_default_value = true)]
    pub namespace: String,

    /// Handle a share of the namespaces: 2/4 is the second of four shards. Default: all.
    #[arg(long, conflicts_with = "namespace")]
    pub shard: Option<Shard>,

    /// Handle only objects whose label cluster.x-k8s.io/watch-filter has this value.
    #[arg(long, default_value = "", hide_default_value = true)]
    pub watch_filter: String,

    /// Act only while holding a Lease, so that several replicas can run.
    #[arg(long, action = ArgAction::Set, num_args = 0..=1, require_equals = true)]
    #[arg(default_value = "false", default_missing_value = "true")]
    pub leader_elect: bool,

    /// The namespace that the manager runs in, which holds its Lease. Default: that of the kubeconfig or the pod.
    #[arg(long, env = "NAMESPACE")]
    pub own_namespace: Option<String>,

    /// Where /healthz and /readyz are served. 0 for nowhere.
    #[arg(long, default_value = ":8081")]
    pub health_probe_bind_address: String,

    /// Where /metrics is served. 0 for nowhere.
    #[arg(long, default_value = ":8080")]
    pub metrics_bind_address: String,

    /// Serve /metrics over HTTPS.
    #[arg(long, action = ArgAction::Set, num_args = 0..=1, require_equals = true)]
    #[arg(default_value = "false", default_missing_value = "true")]
    pub metrics_secure: bool,

    /// Where the metrics that name clusters are served, over HTTPS, to whoever may get /metrics. 0 for nowhere.
    #[arg(long, default_value = "0")]
    pub diagnostics_address: String,

    /// Offer HTTP/2 on the HTTPS servers.
    #[arg(long, action = ArgAction::Set, num_args = 0..=1, require_equals = true)]
    #[arg(default_value = "false", default_missing_value = "true")]
    pub enable_http2: bool,

    /// The port of the webhook server. 0 for none.
    #[arg(long, default_value_t = 9443)]
    pub webhook_port: u16,

    /// The interface that it listens on. Default: all.
    #[arg(long, default_value = "", hide_default_value = true)]
    pub webhook_host: String,

    /// The directory with the webhook server's tls.crt and tls.key.
    #[arg(long, default_value = "/tmp/k8s-webhook-server/serving-certs")]
    pub webhook_cert_dir: PathBuf,

    /// How much to log: 0 and 1 for warnings, 2 and 3 for each change made, 4 and more for debugging. RUST_LOG wins.
    #[arg(short, long = "v", default_value_t = 3)]
    pub verbosity: u8,

    #[arg(long, value_enum, default_value = "text")]
    pub logging_format: LogFormat,

    /// Tuning of the Go provider's logger, which has no counterpart in ours.
    #[arg(long = "log-flush-frequency", hide = true)]
    #[arg(aliases = ["vmodule", "log-json-info-buffer-size", "log-text-info-buffer-size"])]
    go_logger_settings: Vec<String>,

    #[arg(long = "log-json-split-stream", alias = "log-text-split-stream", hide = true)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    go_logger_switches: Vec<bool>,
}

impl Flags {
    pub(crate) fn webhook_address(&self) -> String {
        if self.webhook_port == 0 { "0".to_owned() } else { format!("{}:{}", self.webhook_host, self.webhook_port) }
    }
}

/// The process's arguments. Go's flag parser reads `_` in a flag's name as `-`, so this does too.
pub fn arguments() -> impl Iterator<Item = OsString> {
    std::env::args_os().map(|argument| match argument.to_str().filter(|text| text.starts_with("--")) {
        Some(flag) => {
            let (name, value) = flag.split_at(flag.find('=').unwrap_or(flag.len()));
            format!("{}{value}", name.replace('_', "-")).into()
        }
        None => argument,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use clap::Parser;

    #[derive(Parser)]
    struct Command {
        #[command(flatten)]
        flags: Flags,
    }

    #[test]
    fn the_go_providers_command_lines_are_accepted() {
        let line = "manager --leader-elect --metrics-secure=false --enable-http2 --v=5 --logging-format json \
                    --metrics-bind-address=0 --vmodule=a=1 --log-flush-frequency 5s --log-json-split-stream";
        let flags = Command::try_parse_from(line.split_whitespace()).unwrap().flags;
        assert_eq!((flags.leader_elect, flags.metrics_secure, flags.enable_http2), (true, false, true));
        assert_eq!((flags.verbosity, flags.logging_format), (5, LogFormat::Json));
        assert_eq!(Command::try_parse_from(["manager", "-v", "1"]).unwrap().flags.verbosity, 1);
    }
}
