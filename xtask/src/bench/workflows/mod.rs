//! Task graphs.

mod scenario;

use std::path::{Path, PathBuf};

use anyhow::Context;
use serde_json::Value;
use xshell::cmd;

use self::scenario::{Half, Scenario};
use super::{Foresail, number};

const WEIGHTS: &str = "crates/workflows/weights";
/// The paper's starting point.
const EQUAL: &str = "--objective=makespan=1,cost=1,energy=1,deadlines=1";
const ABLATIONS: [(&str, &str); 8] = [
    ("`samc`", ""),
    ("PPO with no forecast", "--without=forecast,gating,adaptive-weights,shaping"),
    ("No forecast", "--without=forecast"),
    ("No gating", "--without=gating"),
    ("Fixed weights", "--without=adaptive-weights"),
    ("No shaping", "--without=shaping"),
    ("No cost model", "--without=cost-model"),
    ("First come, first served", "--without=rank-order"),
];
const ABLATION_STEPS: &str = "--steps=614400";

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Table {
    /// heft and min-min beside SAGA
    Reference,
    /// Every policy on the held-out half
    Policies,
    /// The paper's ablations, each trained on three seeds
    Ablations,
    /// The paper's stress regimes; it uses what `ablations` trained
    Stress,
    /// Not a table: trains the built-in weights on the training half
    Train,
    /// Not a table: prints the arguments of the training half, and of the held-out half
    Arguments,
}

struct Bench<'a> {
    foresail: &'a Foresail<'a>,
    scenario: Scenario<'a>,
    folder: PathBuf,
}

pub fn run(foresail: &Foresail, table: Table, data: &Path) -> anyhow::Result<()> {
    let (data, folder) = (std::path::absolute(data)?, foresail.1.with_file_name("workflows"));
    let bench = Bench { foresail, scenario: Scenario::new(foresail, &data, &folder)?, folder };
    match table {
        Table::Reference => reference(foresail, &data.join("dags")),
        Table::Policies => bench.policies(),
        Table::Ablations => bench.ablations(),
        Table::Stress => bench.stress(),
        Table::Train => bench.train(
            ["samc", "dqn"]
                .map(|name| format!("--policy={name} --output={WEIGHTS}/{name}.safetensors"))
                .into(),
        ),
        Table::Arguments => [Half::Training, Half::HeldOut].into_iter().try_for_each(|half| {
            bench.scenario.arguments(half).map(|arguments| println!("{}", arguments.join(" ")))
        }),
    }
}

fn reference(foresail: &Foresail, dags: &Path) -> anyhow::Result<()> {
    let saga: Value = serde_json::from_str(&foresail.0.read_file(dags.join("saga-reference.json"))?)?;
    println!("| Workflow | Tasks | Policy | Makespan (s) | SAGA's | Planning (ms) | SAGA's | Ratio |");
    println!("| --- | ---: | --- |{}", " ---: |".repeat(5));
    for case in saga["results"].as_array().into_iter().flatten() {
        let file = case["file"].as_str().unwrap_or_default();
        for (policy, theirs) in [("heft", &case["heft"]), ("min-min", &case["minmin"])] {
            let words =
                format!("workflows --targets examples/targets/reference-12.yaml --timing --policy {policy}");
            let runs =
                (0..5).map(|_| Ok(foresail.backtest(&words, Some(&dags.join(file)))?["results"][0].take()));
            let runs = runs.collect::<anyhow::Result<Vec<Value>>>()?;
            let mut times = runs
                .iter()
                .map(|run| number(&run["planning_seconds"]))
                .collect::<anyhow::Result<Vec<_>>>()?;
            times.sort_by(f64::total_cmp);
            let (own, other) = (1e3 * times[2], 1e3 * number(&theirs["cpu_s_median"])?);
            let family = file.split(['/', '-']).nth(1).unwrap_or(file);
            let (makespan, expected) =
                (number(&runs[0]["makespan_seconds"])?, number(&theirs["makespan_s"])?);
            println!(
                "| {family} | {} | `{policy}` | {makespan:.6} | {expected:.6} | {own:.2} | {other:.0} | {:.0} |",
                case["tasks"],
                other / own
            );
        }
    }
    Ok(())
}

const FIGURES: [&str; 6] =
    ["cost", "egress_cost", "missed_share", "makespan_seconds", "lateness_p95_seconds", "energy_kwh"];

fn header(first: &str) {
    println!("| {first} | Cost | Of it, egress | Missed | Mean makespan (s) | Late, p95 (s) | kWh |");
    println!("|{}{}", " --- |".repeat(first.split('|').count()), " ---: |".repeat(FIGURES.len()));
}

/// The means of `results`, with the range of their costs if there are several.
fn row(name: &str, results: &[Value]) -> anyhow::Result<()> {
    let each =
        |figure| results.iter().map(|result| number(&result[figure])).collect::<anyhow::Result<Vec<f64>>>();
    let [cost, egress, missed, makespan, late, energy] =
        FIGURES.map(|figure| each(figure).map(|all| all.iter().sum::<f64>() / all.len() as f64));
    let (costs, margin) = (each("cost")?, &results[0]["intervals"]["cost"]["margin"]);
    let spread = match results {
        [_] => format!("± {:.1}", number(margin)?),
        _ => format!(
            "({:.0} to {:.0})",
            costs.iter().copied().fold(f64::MAX, f64::min),
            costs.iter().copied().fold(0.0, f64::max)
        ),
    };
    println!(
        "| {name} | {:.1} {spread} | {:.1} | {:.1}% | {:.0} | {:.0} | {:.2} |",
        cost?,
        egress?,
        100.0 * missed?,
        makespan?,
        late?,
        energy?
    );
    Ok(())
}

impl Bench<'_> {
    /// `words` are split at spaces.
    fn replay(&self, words: &str) -> anyhow::Result<Vec<Value>> {
        let (Foresail(shell, binary), world, words) =
            (self.foresail, self.scenario.arguments(Half::HeldOut)?, words.split_whitespace());
        let output =
            cmd!(shell, "{binary} backtest workflows {world...} {words...} --seeds=10 --format=json")
                .quiet()
                .read()?;
        serde_json::from_value(serde_json::from_str::<Value>(&output)?["results"].take())
            .context("the result lacks its policies")
    }

    /// Two at a time.
    fn train(&self, jobs: Vec<String>) -> anyhow::Result<()> {
        let (Foresail(shell, binary), world) = (self.foresail, &self.scenario.arguments(Half::Training)?);
        for pair in jobs.chunks(2) {
            let start = |words: &String| {
                let words = words.split_whitespace();
                std::process::Command::from(cmd!(shell, "{binary} train scheduler {world...} {words...}"))
                    .stdout(std::io::stderr())
                    .spawn()
            };
            for child in pair.iter().map(start).collect::<Vec<_>>() {
                anyhow::ensure!(child?.wait()?.success(), "the training failed");
            }
        }
        Ok(())
    }

    fn policies(&self) -> anyhow::Result<()> {
        let results = self.replay("--policy=all")?;
        header("Policy");
        results
            .chunks(1)
            .try_for_each(|one| row(&format!("`{}`", one[0]["policy"].as_str().unwrap_or_default()), one))?;
        for result in &results {
            let [cost, missed] = ["cost", "deadlines"].map(|aim| &result["against_first"][aim]);
            eprintln!(
                "{}: bound {}; cost {cost}; deadlines {missed}",
                result["policy"], result["cost_bound"]
            );
        }
        Ok(())
    }

    /// The files of one ablation, a training seed each.
    fn files(&self, ablation: usize) -> [String; 3] {
        [1, 2, 3].map(|seed| {
            self.folder.join(format!("ablation-{ablation}-{seed}.safetensors")).display().to_string()
        })
    }

    fn ablations(&self) -> anyhow::Result<()> {
        let jobs = ABLATIONS.iter().enumerate().flat_map(|(ablation, (_, without))| {
            let job = move |(seed, file)| {
                format!("{EQUAL} {ABLATION_STEPS} {without} --seed={seed} --output={file}")
            };
            (1..).zip(self.files(ablation)).map(job)
        });
        self.train(jobs.collect())?;
        let files: Vec<String> = (0..ABLATIONS.len()).flat_map(|ablation| self.files(ablation)).collect();
        let results = self.replay(&format!("{EQUAL} --policy={}", files.join(",")))?;
        header("Variant");
        ABLATIONS.iter().zip(results.chunks(3)).try_for_each(|((name, _), results)| row(name, results))
    }

    fn stress(&self) -> anyhow::Result<()> {
        let (files, names) =
            ([self.files(0), self.files(1)].concat().join(","), ["`auto`", "`list`", "`heft`"]);
        header("Regime | Policy");
        for regime in ["flash-crowd", "hawkes", "troughs"] {
            let mut results = self.replay(&format!("--stress={regime} --policy=auto,list,heft"))?;
            names
                .iter()
                .zip(results.chunks(1))
                .try_for_each(|(name, one)| row(&format!("{regime} | {name}"), one))?;
            results = self.replay(&format!("--stress={regime} {EQUAL} --policy={files}"))?;
            ABLATIONS
                .iter()
                .zip(results.chunks(3))
                .try_for_each(|((name, _), some)| row(&format!("{regime} | {name}"), some))?;
        }
        Ok(())
    }
}
