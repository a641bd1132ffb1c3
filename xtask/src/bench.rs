//! The tables of `docs/benchmarks.md`, from the release binary as users run it.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Context;
use serde_json::Value;
use xshell::{Shell, cmd};

/// Ratios are held within this factor of one in the means, so that no single series decides them.
const CLIP: f64 = 10.0;

pub fn run(shell: &Shell, files: &[PathBuf]) -> anyhow::Result<()> {
    cmd!(shell, "cargo build --quiet --locked --release").run()?;
    let foresail = crate::binaries()?.with_file_name("release").join("foresail");
    let backtest = |what: &str, file: &Path| -> anyhow::Result<Value> {
        Ok(serde_json::from_str(
            &cmd!(shell, "{foresail} backtest {what} {file} --format json").quiet().read()?,
        )?)
    };

    println!(
        "| Series | Unserved | HPA idle | Tuned HPA idle | KPA idle | Pod starts | Forecast error | s per 20k rows |"
    );
    println!("| --- | ---: | ---: | ---: | ---: | ---: | ---: | ---: |");
    let mut logs = [0.0; 5];
    for file in files {
        let (file, began) = (&std::path::absolute(file)?, Instant::now());
        let replay = backtest("replicas", file)?;
        let seconds = began.elapsed().as_secs_f64() * 20_000.0 / number(&replay["steps"])?;
        let scores = &backtest("forecast", file)?["scores"];
        let of = |policy: usize, field: &str| number(&replay["policies"][policy][field]);
        let idle = |peer: usize| anyhow::Ok(of(peer, "idleHours")? / of(0, "idleHours")?);
        let starts = (of(0, "podsStarted")? + 1.0) / (of(1, "podsStarted")? + 1.0);
        let ratios = [
            idle(1)?,
            idle(2)?,
            idle(3)?,
            starts,
            number(&scores["mae"])? / number(&scores["lastValueMae"])?,
        ];
        logs.iter_mut().zip(ratios).for_each(|(sum, ratio)| *sum += ratio.clamp(CLIP.recip(), CLIP).ln());

        let name = file.file_prefix().unwrap_or_default().display();
        let short = if replay["verdict"]["savingOverHpa"].is_null() { " †" } else { "" };
        println!("| {name}{short} | {:.3}% | {} | {seconds:.1} |", 100.0 * of(0, "unserved")?, cells(ratios));
    }
    println!("| **Geometric mean** | | {} | |", cells(logs.map(|sum| (sum / files.len() as f64).exp())));
    Ok(())
}

fn number(value: &Value) -> anyhow::Result<f64> {
    value.as_f64().context("the result lacks a figure")
}

fn cells(ratios: [f64; 5]) -> String {
    ratios.map(|ratio| format!("{ratio:.2}")).join(" | ")
}
