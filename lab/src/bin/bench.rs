use clap::Parser;
use openshift_agent_lab::bench;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    bench::run(&bench::Settings::parse()).await
}
