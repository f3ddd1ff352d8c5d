//! Writes the test data of `e2e/stored/`, from the providers in `LAB_PROVIDER_DIR` and the CRDs in `LAB_INSTALL_YAML`.

use std::path::PathBuf;

use clap::Parser;

/// Takes clusters to five points of their lives, on both installer back ends, and writes down all that is stored.
#[derive(Parser)]
struct Arguments {
    directory: PathBuf,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    openshift_agent_lab::stored::record(&Arguments::parse().directory).await
}
