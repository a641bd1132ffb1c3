use std::ops::Range;

use super::Replay;

/// Shortfalls this few steps apart are one incident.
const LULL: usize = 3;

/// A stretch in which demand went unserved.
#[derive(Clone, Debug, PartialEq)]
pub struct Incident {
    pub slots: Range<usize>,
    /// In replica-steps.
    pub unserved: f64,
    pub demand: f64,
}

impl Replay<'_> {
    /// The scored incidents under the counts asked for after each slot, worst first.
    pub fn incidents(&self, replicas: &[u32]) -> Vec<Incident> {
        let mut incidents: Vec<Incident> = Vec::new();
        for (slot, ready) in self.ready(replicas).enumerate().skip(self.warm_up + 1) {
            let unserved = self.load(slot).map_or(0.0, |load| load - f64::from(ready));
            match incidents.last_mut() {
                _ if unserved <= 1e-9 => {}
                Some(last) if slot < last.slots.end + LULL => {
                    (last.slots.end, last.unserved) = (slot + 1, last.unserved + unserved);
                }
                _ => incidents.push(Incident { slots: slot..slot + 1, unserved, demand: 0.0 }),
            }
        }
        for incident in &mut incidents {
            incident.demand = incident.slots.clone().filter_map(|slot| self.load(slot)).sum();
        }
        incidents.sort_by(|a, b| b.unserved.total_cmp(&a.unserved));
        incidents
    }
}
