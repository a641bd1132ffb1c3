//! Foresail beside its peers, at equal service.

use std::fmt;

use foresail_forecast::Cycle;
use foresail_series::text::percent;
use serde::Serialize;

use super::peers::{Trial, best};
use super::{Peer, Replay, Score};

/// A smaller saving is within what another week's data would change.
const LEAST_GAIN: f64 = 0.01;
/// Foresail's curve is drawn through goals that leave these multiples of the chosen one unserved.
const CURVE: [f64; 6] = [30.0, 10.0, 3.0, 0.3, 0.1, 0.03];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Policy {
    Auto,
    Hpa,
    HpaTuned,
    Kpa,
    Foresight,
}

impl Policy {
    pub const ALL: [Self; 5] = [Self::Auto, Self::Hpa, Self::HpaTuned, Self::Kpa, Self::Foresight];

    pub fn name(self) -> &'static str {
        ["auto", "hpa", "hpa-tuned", "kpa", "foresight"][self as usize]
    }

    pub fn title(self) -> &'static str {
        ["Foresail", "HPA", "HPA, tuned", "Knative KPA", "Perfect foresight"][self as usize]
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Entry {
    pub policy: Policy,
    pub setting: String,
    #[serde(flatten)]
    pub score: Score,
    /// The count asked for after each slot.
    #[serde(skip)]
    pub replicas: Vec<u32>,
    /// The scores at other settings that no setting beats on both cost and service, cheapest first.
    #[serde(skip)]
    pub curve: Vec<Score>,
}

#[derive(Clone, Debug)]
pub struct Comparison {
    /// In the order of [`Policy::ALL`].
    pub entries: [Entry; 5],
    /// What settled each of Foresail's counts.
    pub reasons: Vec<&'static str>,
    pub cycles: Vec<Cycle>,
    /// The share that the peers were allowed to leave unserved.
    pub allowed: f64,
}

impl Replay<'_> {
    /// Foresail runs once, blind, at its goal. Each peer then gets its cheapest setting that serves as
    /// much. If Foresail served more than the goal, the peers need only meet the goal.
    pub fn compare(&self, with_curve: bool) -> Comparison {
        let serve = self.settings.serve;
        let others = CURVE
            .iter()
            .map(|multiple| 1.0 - multiple * (1.0 - serve))
            .filter(|&goal| with_curve && goal >= 0.5);
        let (mut runs, cycles) = self.foresail(&[serve].into_iter().chain(others).collect::<Vec<_>>());
        let scores: Vec<Score> = runs.iter().map(|run| self.score(&run.replicas)).collect();
        let (ours, allowed) = (runs.swap_remove(0), scores[0].unserved.max(1.0 - serve));

        let entry = |policy, setting, replicas: Vec<u32>, scores| Entry {
            policy,
            setting,
            score: self.score(&replicas),
            replicas,
            curve: frontier(scores),
        };
        let peer = |policy, trials: &[Trial]| {
            let (peer, _) = best(trials, allowed);
            entry(policy, peer.to_string(), self.peer(peer), trials.iter().map(|trial| trial.1).collect())
        };
        let stock = self.sweep(|target| Peer::Hpa { target }, allowed);
        let entries = [
            entry(Policy::Auto, format!("serve {}", percent(serve)), ours.replicas, scores),
            peer(Policy::Hpa, &stock),
            peer(Policy::HpaTuned, &[stock.as_slice(), &self.tune_hpa(allowed)].concat()),
            peer(Policy::Kpa, &self.sweep(|target| Peer::Kpa { target }, allowed)),
            entry(Policy::Foresight, "knows the future".to_owned(), self.foresight(), Vec::new()),
        ];
        Comparison { entries, reasons: ours.reasons, cycles, allowed }
    }
}

fn frontier(mut scores: Vec<Score>) -> Vec<Score> {
    scores
        .sort_by(|a, b| a.replica_hours.total_cmp(&b.replica_hours).then(a.unserved.total_cmp(&b.unserved)));
    scores.dedup_by(|dearer, kept| dearer.unserved >= kept.unserved);
    scores
}

impl Comparison {
    pub fn entry(&self, policy: Policy) -> &Entry {
        &self.entries[policy as usize]
    }

    pub fn verdict(&self) -> Verdict {
        let ours = self.entry(Policy::Auto).score;
        let saving = |policy| {
            let theirs = self.entry(policy).score;
            (theirs.unserved <= self.allowed + 1e-7).then(|| 1.0 - ours.replica_hours / theirs.replica_hours)
        };
        Verdict {
            served: 1.0 - ours.unserved,
            hpa_served: 1.0 - self.entry(Policy::Hpa).score.unserved,
            saving_over_hpa: saving(Policy::Hpa),
            saving_over_tuned_hpa: saving(Policy::HpaTuned),
        }
    }
}

/// What a user would gain. A saving is a share of replica-hours, absent if the peer cannot serve as much.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Verdict {
    pub served: f64,
    pub hpa_served: f64,
    pub saving_over_hpa: Option<f64>,
    pub saving_over_tuned_hpa: Option<f64>,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (served, whole) = (percent(self.served), |share: f64| format!("{:.0}%", 100.0 * share.abs()));
        match self.saving_over_hpa {
            Some(saving) if saving < LEAST_GAIN => {
                let cost = if saving > -LEAST_GAIN {
                    "as many".to_owned()
                } else {
                    format!("{} more", whole(saving))
                };
                return write!(
                    f,
                    "You would gain nothing here: Foresail serves {served} of demand, and needs {cost} \
                     replica-hours beside an HPA at its best target."
                );
            }
            Some(saving) => write!(
                f,
                "Serving {served} of demand, Foresail would use {} fewer replica-hours than an HPA at its best target",
                whole(saving)
            )?,
            None => write!(
                f,
                "Foresail would serve {served} of demand, where an HPA at any target serves at most {}",
                percent(self.hpa_served)
            )?,
        }
        match self.saving_over_tuned_hpa {
            Some(saving) if saving >= LEAST_GAIN => {
                write!(f, ", and would save {} on one tuned in every setting with hindsight.", whole(saving))
            }
            Some(_) => f.write_str(", but would save nothing on one tuned in every setting with hindsight."),
            None => f.write_str("."),
        }
    }
}
