//! What a workload's earlier runs say about the next.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

const RUNS_KEPT: usize = 256;
/// A kill is forgotten after this many runs have finished, whose measured peaks then say more.
const KILL_MEMORY: u32 = 8;

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Finished {
        peak: f64,
        leap: f64,
    },
    /// At this limit. How much more it wanted is unknown.
    Killed {
        limit: f64,
    },
}

/// Measured peaks are kept apart from kills, so that a guess never feeds the next guess.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    /// The peak and the leap of each finished run, newest last.
    runs: VecDeque<(f32, f32)>,
    /// The highest limit that has killed, and the runs finished since the last kill.
    kill: Option<(f64, u32)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Experience {
    pub runs: u32,
    pub peak: f64,
    /// From the third highest peak to the highest, which says how far a new record may go.
    pub spread: f64,
    /// The most that a peak rose within one reaction time.
    pub leap: f64,
    pub killed_at: Option<f64>,
}

impl Ledger {
    pub fn record(&mut self, outcome: Outcome) {
        match outcome {
            Outcome::Killed { limit } => {
                self.kill = Some((self.kill.map_or(limit, |kill| kill.0.max(limit)), 0))
            }
            Outcome::Finished { peak, leap } => {
                self.runs.push_back((peak as f32, leap as f32));
                self.runs.drain(..self.runs.len().saturating_sub(RUNS_KEPT));
                self.kill =
                    self.kill.map(|(limit, since)| (limit, since + 1)).filter(|kill| kill.1 < KILL_MEMORY);
            }
        }
    }

    pub fn experience(&self) -> Experience {
        let mut peaks: Vec<f64> = self.runs.iter().map(|run| run.0.into()).collect();
        peaks.sort_unstable_by(|a, b| b.total_cmp(a));
        let peak = peaks.first().copied().unwrap_or(0.0);
        Experience {
            runs: peaks.len() as u32,
            peak,
            spread: peak - peaks.get(2).or(peaks.last()).unwrap_or(&0.0),
            leap: self.runs.iter().map(|run| run.1.into()).fold(0.0, f64::max),
            killed_at: self.kill.map(|kill| kill.0),
        }
    }
}
