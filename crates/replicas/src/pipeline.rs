use std::cmp::Reverse;

use foresail_series::{SlidingMax, Slot};
use serde::{Deserialize, Serialize};

/// Modelled replicas. One serves once it has been asked for at `lead` steps in a row, and the newest
/// are removed first.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Pipeline {
    requested: u32,
    fewest: SlidingMax<Reverse<u32>>,
}

impl Pipeline {
    pub fn new(replicas: u32) -> Self {
        Self { requested: replicas, fewest: SlidingMax::default() }
    }

    pub fn request(&mut self, slot: Slot, replicas: u32, lead: u32) {
        // The old count stood until now, also through any gap.
        self.fewest.push(slot - 1, Reverse(self.requested), lead.into());
        self.fewest.push(slot, Reverse(replicas), lead.into());
        self.requested = replicas;
    }

    pub fn requested(&self) -> u32 {
        self.requested
    }

    /// The replicas that serve in the step after the last request.
    pub fn ready(&self) -> u32 {
        self.fewest.peak().map_or(self.requested, |(_, Reverse(fewest))| fewest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replicas_arrive_late_and_leave_at_once() {
        let mut pipeline = Pipeline::new(2);
        let ready = (0..).zip([5, 5, 5, 7, 3, 6, 6, 6]).map(|(slot, replicas)| {
            pipeline.request(slot, replicas, 3);
            pipeline.ready()
        });
        assert_eq!(ready.collect::<Vec<_>>(), [2, 2, 5, 5, 3, 3, 3, 6]);
    }
}
