mod baselines;
mod guard;
mod replay;

use foresail_memory::{MIB, Run, Sample};

/// In MiB, at steps of two seconds.
fn run(workload: &str, limit: f64, memory: impl IntoIterator<Item = f64>) -> Run {
    let samples =
        (0..).zip(memory).map(|(step, memory)| Sample::new(f64::from(2 * step), memory * MIB)).collect();
    Run { name: String::new(), workload: workload.to_owned(), limit: limit * MIB, cpu_limit: None, samples }
}
