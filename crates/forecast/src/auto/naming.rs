//! Which cycles are worth telling a person about. The network uses them all.

use foresail_series::duration::{DAY, HOUR, WEEK};

use crate::Cycle;

const LEAST_STRENGTH: f64 = 0.2;
/// Periods that differ by less than this share are one, measured twice.
const SAME: f64 = 0.04;
/// A multiple of a cycle repeats too, and is news only if it is this much stronger.
const NEWS: f64 = 0.05;

/// Strongest first.
pub fn distinct(cycles: impl Iterator<Item = Cycle>) -> Vec<Cycle> {
    let on_the_calendar = |cycle: Cycle| {
        let near = [HOUR, DAY, WEEK]
            .into_iter()
            .find(|&period| (cycle.period.div_duration_f64(period) - 1.0).abs() < SAME);
        Cycle { period: near.unwrap_or(cycle.period), ..cycle }
    };
    let mut found: Vec<_> =
        cycles.filter(|cycle| cycle.strength > LEAST_STRENGTH).map(on_the_calendar).collect();
    found.sort_by_key(|cycle| cycle.period);
    let mut named: Vec<Cycle> = Vec::new();
    for cycle in found {
        let explains = |shorter: &Cycle| {
            let multiple = cycle.period.div_duration_f64(shorter.period);
            let whole = (multiple / multiple.round() - 1.0).abs() < SAME;
            whole && (multiple < 1.5 || cycle.strength < shorter.strength + NEWS)
        };
        if !named.iter().any(explains) {
            named.push(cycle);
        }
    }
    named.sort_by(|a, b| b.strength.total_cmp(&a.strength));
    named
}
