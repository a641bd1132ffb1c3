//! Uses memory to a script.

use std::time::Duration;

use anyhow::Context;

const MIB: usize = 1 << 20;
const TICK: Duration = Duration::from_millis(50);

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
            let (from, target) = (held.len() as f64, target.parse::<f64>()?);
            // Counted in ticks, so that a wait for the CPU slows it down, as it would a real program.
            let ticks = (seconds.parse::<f64>()? / TICK.as_secs_f64()).max(1.0) as u32;
            for tick in 1..=ticks {
                let size = from + (target - from) * f64::from(tick) / f64::from(ticks);
                held.resize_with(size as usize, || vec![1; MIB]);
                tokio::time::sleep(TICK).await;
            }
        }
        Ok(())
    }
}
