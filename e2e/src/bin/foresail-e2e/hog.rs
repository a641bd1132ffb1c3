//! Uses memory to a script.

use std::time::{Duration, Instant};

use anyhow::Context;

const MIB: usize = 1 << 20;

#[derive(clap::Args)]
pub struct Hog {
    /// Each is MIB:SECONDS, and moves evenly to that much memory in that time
    phases: Vec<String>,
}

impl Hog {
    pub async fn run(self) -> anyhow::Result<()> {
        let mut held: Vec<Vec<u8>> = Vec::new();
        for phase in &self.phases {
            let (target, seconds) = phase.split_once(':').context("a phase is MIB:SECONDS")?;
            let (from, target, seconds, began) =
                (held.len() as f64, target.parse::<f64>()?, seconds.parse::<f64>()?, Instant::now());
            let mut done = 0.0;
            while done < 1.0 {
                done = (began.elapsed().as_secs_f64() / seconds).min(1.0);
                held.resize_with((from + done * (target - from)) as usize, || vec![1; MIB]);
                tokio::time::sleep(Duration::from_millis(if from == target { 500 } else { 20 })).await;
            }
        }
        Ok(())
    }
}
