//! The default policy and model, on each of many series.

use std::path::{Path, PathBuf};
use std::time::Instant;

use super::{Foresail, number};

/// Ratios are held within this factor of one in the means, so that no single series decides them.
const CLIP: f64 = 10.0;

pub fn run(foresail: &Foresail, files: &[PathBuf]) -> anyhow::Result<()> {
    let backtest = |what: &str, file: &Path| foresail.backtest(what, Some(file));
    println!(
        "| Series | Unserved | HPA idle | Tuned HPA idle | KPA idle | Pod starts | Forecast error | s per 20k rows |"
    );
    println!("| --- | ---: | ---: | ---: | ---: | ---: | ---: | ---: |");
    let mut logs = [0.0; 5];
    for file in files {
        let began = Instant::now();
        let replay = backtest("replicas", file)?;
        let seconds = began.elapsed().as_secs_f64() * 20_000.0 / number(&replay["steps"])?;
        let models = &backtest("forecast", file)?["models"];
        let of = |policy: usize, field: &str| number(&replay["policies"][policy][field]);
        let idle = |peer: usize| anyhow::Ok(of(peer, "idleHours")? / of(0, "idleHours")?);
        let starts = (of(0, "podsStarted")? + 1.0) / (of(1, "podsStarted")? + 1.0);
        let ratios = [
            idle(1)?,
            idle(2)?,
            idle(3)?,
            starts,
            number(&models[0]["scores"]["mae"])? / number(&models[1]["scores"]["mae"])?,
        ];
        logs.iter_mut().zip(ratios).for_each(|(sum, ratio)| *sum += ratio.clamp(CLIP.recip(), CLIP).ln());

        let name = file.file_prefix().unwrap_or_default().display();
        let short = if replay["verdict"]["savingOverHpa"].is_null() { " †" } else { "" };
        println!("| {name}{short} | {:.3}% | {} | {seconds:.1} |", 100.0 * of(0, "unserved")?, cells(ratios));
    }
    println!("| **Geometric mean** | | {} | |", cells(logs.map(|sum| (sum / files.len() as f64).exp())));
    Ok(())
}

fn cells(ratios: [f64; 5]) -> String {
    ratios.map(|ratio| format!("{ratio:.2}")).join(" | ")
}
