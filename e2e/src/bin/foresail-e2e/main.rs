//! The programs that the cluster tests run in pods.

mod external_metrics;
mod hog;
mod load;
mod service;

use clap::Parser;

#[derive(Parser)]
enum Program {
    Service(service::Service),
    Hog(hog::Hog),
    Load(load::Load),
    ExternalMetrics(external_metrics::Scripts),
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    match Program::parse() {
        Program::Service(service) => service.run().await,
        Program::Hog(hog) => hog.run().await,
        Program::Load(load) => load.run().await,
        Program::ExternalMetrics(scripts) => scripts.run().await,
    }
}
