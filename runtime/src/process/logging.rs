//! Log lines on standard error.

use tracing_subscriber::EnvFilter;

use crate::process::flags::{Flags, LogFormat};

pub(crate) fn start(flags: &Flags) {
    let level = match flags.verbosity {
        0 | 1 => "warn",
        2 | 3 => "info",
        _ => "debug",
    };
    // Libraries log whole URLs and replies, which can hold tokens, so only our own crates speak.
    let filter =
        EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new(format!("openshift_agent={level}")));
    let lines = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).with_target(false);
    match flags.logging_format {
        LogFormat::Text => lines.with_ansi(false).init(),
        LogFormat::Json => lines.json().flatten_event(true).with_span_list(false).init(),
    }
}
