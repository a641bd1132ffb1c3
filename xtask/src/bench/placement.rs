use std::path::{Path, PathBuf};
use std::time::Instant;

use super::{Foresail, number};

fn stem(file: &Path) -> std::borrow::Cow<'_, str> {
    file.file_stem().unwrap_or_default().to_string_lossy()
}

pub fn place(foresail: &Foresail, files: &[PathBuf]) -> anyhow::Result<()> {
    println!(
        "| Snapshot | Placed | RTT | Above bound | kube-scheduler placed | RTT | Node score placed | RTT | Seconds |"
    );
    println!("| --- |{}", " ---: |".repeat(8));
    for file in files {
        let began = Instant::now();
        let result = foresail.json("place", Some(file))?;
        let seconds = began.elapsed().as_secs_f64();
        let cells =
            |of: &serde_json::Value| number(&of["meanRtt"]).map(|rtt| format!("{} | {rtt:.1}", of["placed"]));
        let [scheduler, scored] =
            ["kube-scheduler", "node-score"].map(|name| cells(&result["baselines"][name]));
        let gap = 100.0 * number(&result["gap"])?;
        println!(
            "| {} | {} | {gap:.1}% | {} | {} | {seconds:.1} |",
            stem(file),
            cells(&result)?,
            scheduler?,
            scored?
        );
    }
    Ok(())
}

pub fn edge(foresail: &Foresail, files: &[PathBuf]) -> anyhow::Result<()> {
    println!("| RTTs | Policy | Response (ms) | Weighted RTT | Requests/s | Cores |");
    println!("| --- | --- |{}", " ---: |".repeat(4));
    for file in [None].into_iter().chain(files.iter().map(|file| Some(&**file))) {
        let result = foresail.backtest("placement", file)?;
        for policy in result["policies"].as_array().into_iter().flatten() {
            let [response, rtt, throughput, cores] =
                ["response", "weightedRtt", "throughput", "cores"].map(|name| number(&policy[name]));
            let (input, name) =
                (file.map_or("sample".into(), stem), policy["policy"].as_str().unwrap_or_default());
            println!(
                "| {input} | `{name}` | {:.0} | {:.1} | {:.0} | {:.1} |",
                response?, rtt?, throughput?, cores?
            );
        }
    }
    Ok(())
}
