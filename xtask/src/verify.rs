use anyhow::ensure;
use xshell::{Shell, cmd};

const CRDS: &str = "deploy/helm/foresail/crds/foresail.yaml";
const DECISION_CRATES: [&str; 7] = [
    "foresail-series",
    "foresail-learn",
    "foresail-forecast",
    "foresail-replicas",
    "foresail-memory",
    "foresail-placement",
    "foresail-workflows",
];
const IO_CRATES: [&str; 3] = ["kube", "tokio", "reqwest"];

fn crds(shell: &Shell) -> anyhow::Result<String> {
    let foresail = crate::build(shell)?.join("foresail");
    Ok(format!("# Made by `cargo xtask generate`.\n{}\n", cmd!(shell, "{foresail} crds").read()?))
}

pub fn generate(shell: &Shell) -> anyhow::Result<()> {
    Ok(shell.write_file(CRDS, crds(shell)?)?)
}

pub fn run(shell: &Shell) -> anyhow::Result<()> {
    ensure!(shell.read_file(CRDS)? == crds(shell)?, "{CRDS} is out of date; run `cargo xtask generate`");
    for package in DECISION_CRATES {
        let tree =
            cmd!(shell, "cargo tree --locked --package {package} --edges normal --prefix none").read()?;
        let forbidden =
            tree.lines().filter_map(|line| line.split(' ').next()).find(|name| IO_CRATES.contains(name));
        ensure!(forbidden.is_none(), "{package} depends on {}", forbidden.unwrap_or_default());
    }
    Ok(())
}
