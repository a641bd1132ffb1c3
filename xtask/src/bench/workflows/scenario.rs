//! The benchmark scenario of docs/benchmarks.md, built from public data.

use std::path::{Path, PathBuf};

use anyhow::Context;
use serde_json::{Value, json};
use xshell::cmd;

use crate::bench::{Foresail, number};

/// Each offer may have this many vCPUs.
const QUOTA: f64 = 32.0;

struct Provider {
    name: &'static str,
    region: &'static str,
    /// As the egress and throughput tables spell it.
    location: &'static str,
    /// With 2, 8 and 32 vCPUs.
    types: [&'static str; 3],
    speed: f64,
    processor: &'static str,
    /// For each type. Azure has none on record, and borrows those of AWS, from other starting points.
    traces: [&'static str; 3],
}

const AWS_TRACES: [&str; 3] = [
    "aws-04-19-2023/us-east-1b_intel_64",
    "aws-04-19-2023/us-east-1c_intel_64",
    "aws-04-19-2023/us-east-1d_intel_64",
];
const PROVIDERS: [Provider; 3] = [
    Provider {
        name: "aws",
        region: "us-east-1",
        location: "aws:us-east-1",
        types: ["m5.large", "m5.2xlarge", "m5.8xlarge"],
        speed: 0.8,
        processor: "Sky Lake",
        traces: AWS_TRACES,
    },
    Provider {
        name: "gcp",
        region: "us-central1",
        location: "gcp:us-central1-a",
        types: ["n2-standard-2", "n2-standard-8", "n2-standard-32"],
        speed: 1.0,
        processor: "Cascade Lake",
        traces: [
            "gcp-04-30-2023/us-central1-a_c3-88",
            "gcp-04-30-2023/us-east1-b_c3-88",
            "gcp-04-30-2023/us-central1-b_c3-88",
        ],
    },
    Provider {
        name: "azure",
        region: "eastus",
        location: "azure:eastus",
        types: ["Standard_D2as_v5", "Standard_D8as_v5", "Standard_D32as_v5"],
        speed: 1.3,
        processor: "EPYC 3rd Gen",
        traces: AWS_TRACES,
    },
];
/// The others are held out, but for the two toy workflows.
const TRAINING_FAMILIES: [&str; 5] = ["montage", "1000genome", "soykb", "cycles", "bwa"];

#[derive(Clone, Copy, PartialEq)]
pub enum Half {
    Training,
    HeldOut,
}

pub struct Scenario<'a> {
    data: &'a Path,
    /// The arguments that both halves share.
    shared: Vec<String>,
}

/// The figure in `column` of the first row that has all of `cells`, each in its place.
fn look_up(
    foresail: &Foresail,
    file: PathBuf,
    cells: &[(usize, &str)],
    column: usize,
) -> anyhow::Result<f64> {
    let table = cmd!(foresail.0, "gzip --decompress --stdout --force {file}").quiet().read()?;
    let mut rows = table.lines().map(|line| line.split(',').collect::<Vec<_>>());
    let row = rows.find(|row| cells.iter().all(|(place, cell)| row.get(*place) == Some(cell)));
    Ok(row.with_context(|| format!("{} has no row with {cells:?}", file.display()))?[column]
        .trim()
        .parse()?)
}

impl<'a> Scenario<'a> {
    /// Writes the targets into `folder`.
    pub fn new(foresail: &Foresail, data: &'a Path, folder: &Path) -> anyhow::Result<Self> {
        let (catalog, file, mut targets) = (data.join("catalog"), folder.join("targets.yaml"), Vec::new());
        let mut shared = vec![format!("--targets={}", file.display())];
        for provider in &PROVIDERS {
            let link = |other: &Provider| {
                let (from, to) = (provider.location, other.location);
                let price = look_up(foresail, catalog.join("egress-cost.csv.gz"), &[(0, from), (1, to)], 2)?;
                let bits = look_up(
                    foresail,
                    catalog.join("inter-region-throughput.csv.gz"),
                    &[(0, from), (3, to)],
                    9,
                )?;
                Ok(
                    json!({"to": other.region, "pricePerGB": price, "bandwidth": format!("{:.0}M", bits / 8e6)}),
                )
            };
            let links = PROVIDERS
                .iter()
                .filter(|other| other.name != provider.name)
                .map(link)
                .collect::<anyhow::Result<Vec<_>>>()?;
            let power = catalog.join(format!("power/coefficients-{}-use.csv", provider.name));
            let watts = |column| look_up(foresail, power.clone(), &[(1, provider.processor)], column);
            for (kind, trace) in provider.types.into_iter().zip(provider.traces) {
                let (Foresail(shell, binary), prices, region) =
                    (foresail, catalog.join(format!("{}-vms.csv", provider.name)), provider.region);
                let offers =
                    cmd!(shell, "{binary} targets {prices} --region {region} --instance-type {kind}")
                        .quiet()
                        .read()?;
                for mut target in serde_saphyr::from_multiple::<Value>(&offers)? {
                    let name = target["metadata"]["name"].as_str().unwrap_or_default().to_owned();
                    let spec = &mut target["spec"];
                    let cores = number(&spec["machine"]["cpu"].as_str().unwrap_or_default().parse()?)?;
                    (spec["maxMachines"], spec["links"]) = (json!((QUOTA / cores) as u32), json!(links));
                    let figures = [
                        ("speed", provider.speed),
                        ("idleWatts", cores * watts(2)?),
                        ("maxWatts", cores * watts(3)?),
                    ];
                    figures.into_iter().for_each(|(field, value)| spec["machine"][field] = json!(value));
                    if spec["spot"] == true {
                        let trace = catalog.join(format!("spot-traces/preemption/1-node/{trace}.json.gz"));
                        shared.push(format!("--spot-trace={name}={}", trace.display()));
                    }
                    targets.push(target);
                }
            }
        }
        foresail.0.write_file(file, serde_saphyr::to_string_multiple(&targets)?)?;
        shared
            .push(format!("--arrivals={}", data.join("dags/google-2011-job-arrivals-5min.csv.gz").display()));
        shared.extend(["--load=70%", "--noise=20%", "--deadline=1.5x", "--span=6h"].map(str::to_owned));
        Ok(Self { data, shared })
    }

    pub fn arguments(&self, half: Half) -> anyhow::Result<Vec<String>> {
        let mut files = Vec::new();
        for entry in self.data.join("dags/wfinstances").read_dir()? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            let trains = TRAINING_FAMILIES.iter().any(|family| name.starts_with(family));
            if name.contains(".json") && !name.starts_with("helloworld") && trains == (half == Half::Training)
            {
                files.push(entry.path().display().to_string());
            }
        }
        files.sort();
        let days = if half == Half::Training { "--within=2d..15d" } else { "--within=15d..29d" };
        Ok([files, self.shared.clone(), vec![days.to_owned()]].concat())
    }
}
