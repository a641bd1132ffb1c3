//! `foresail place`

use std::path::PathBuf;

use anyhow::Context;
use foresail_placement::{Baseline, Cluster, Plan, Planner, SOLVER, sample};
use foresail_report::placement::Report;
use foresail_sources::file;
use serde_json::json;

use crate::output::{self, Output};

#[derive(clap::Args)]
pub struct Place {
    /// What `kubectl get nodes,pods -A -o json` or `-o yaml` prints, or - for standard input [default: the current
    /// cluster, or a generated sample if there is no kubeconfig]
    file: Option<PathBuf>,
    /// Plan the generated sample
    #[arg(long, conflicts_with = "file")]
    sample: bool,
    /// Plan every pod that could be moved as well, as a what-if
    #[arg(long)]
    all: bool,
    /// Keep off these nodes where possible, as if they were forecast to be overloaded
    #[arg(long, value_name = "NODE", value_delimiter = ',')]
    overloaded: Vec<String>,
    #[command(flatten)]
    output: Output,
}

impl Place {
    pub fn run(self) -> anyhow::Result<()> {
        output::distinct([&self.file, &self.output.report])?;
        let (name, mut cluster) = self.read()?;
        for name in &self.overloaded {
            let node = cluster.nodes.iter_mut().find(|node| node.name == *name);
            node.with_context(|| format!("there is no node {name:?}"))?.overloaded = true;
        }
        let cluster = &if self.all { cluster.lifted() } else { cluster };
        let planner = Planner::new(cluster)?;
        let standing =
            cluster.pods.iter().any(|pod| pod.former_node.is_some()).then_some(Baseline::AsItStands);
        let others = [Baseline::Scheduler, Baseline::NodeScore].into_iter().chain(standing);
        let (plan, baselines): (_, Vec<_>) = rayon::join(
            || planner.best(),
            || others.map(|baseline| (baseline, planner.baseline(baseline))).collect(),
        );
        let plan = &plan?;

        let report = Report { name: &name, cluster, plan, baselines: &baselines };
        let json = || {
            let (pods, mut result) = (&cluster.pods, json!(plan.figures));
            let placed = |&(pod, node): &(usize, usize)| {
                let mut entry = json!({"namespace": pods[pod].namespace, "pod": pods[pod].name, "node": cluster.nodes[node].name});
                pods[pod].former_node.as_ref().inspect(|from| entry["from"] = json!(from));
                entry
            };
            let left_out = plan.left_out.iter().map(|(pod, reason)| {
                json!({"namespace": pods[*pod].namespace, "pod": pods[*pod].name, "reason": reason.name(), "message": reason.to_string()})
            });
            let compared = |(baseline, Plan { figures, .. }): &(Baseline, Plan)| {
                (baseline.name().to_owned(), json!(figures))
            };
            result["placements"] = plan.placements.iter().map(placed).collect();
            result["unplaced"] = left_out.collect();
            result["baselines"] = baselines.iter().map(compared).collect();
            (result["input"], result["gap"], result["solver"]) =
                (json!(name), json!(plan.figures.gap()), json!(SOLVER));
            result["summary"] = json!(report.verdict());
            result
        };
        self.output.show(|| report.text(), json, || report.html())
    }

    fn read(&self) -> anyhow::Result<(String, Cluster)> {
        if let Some(path) = &self.file {
            return Ok((file::name(path), file::read_snapshot(path)?));
        }
        let live = if self.sample {
            None
        } else {
            tokio::runtime::Runtime::new()?.block_on(foresail_cluster::snapshot())?
        };
        Ok(live.unwrap_or_else(|| ("a generated sample of an edge cluster".to_owned(), sample::cluster())))
    }
}
