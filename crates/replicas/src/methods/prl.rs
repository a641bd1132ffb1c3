//! `prl`: tabular Q-learning chooses whether to hold, add or remove, and the forecast says how many.
//!
//! It learns on the real replicas while its advice is applied. Otherwise it learns on an imagined fleet
//! with modelled response times, so that a history or a spell of observing teaches it too.

use std::collections::VecDeque;

use foresail_series::Slot;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde::{Deserialize, Serialize};

use super::{Plan, Serving, Supply};
use crate::decision::filled_by;
use crate::pipeline::Pipeline;
use crate::signal::{Forecast, Outlook, Stance};
use crate::{Reason, Settings, queue};

/// Where the levels of a state begin: of the utilisation, and of the response time over its objective.
const UTILISATIONS: [f64; 12] = [0.05, 0.1, 0.2, 0.35, 0.5, 0.6, 0.7, 0.78, 0.85, 0.92, 1.0, 1.2];
const SLOWNESSES: [f64; 3] = [0.75, 1.0, 2.0];
const STATES: usize = (UTILISATIONS.len() + 1) * (SLOWNESSES.len() + 1);
/// The reward's `P`, and the caps that keep it finite.
const STEEPNESS: f64 = 1.0;
const HIGHEST_UTILISATION: f64 = 0.9;
const HIGHEST_EXPONENT: f64 = 2.0;
const DISCOUNT: f64 = 0.2;
const LOWEST_RATE: f64 = 0.005;
/// The chance of a random action starts at the first, and falls towards the second as a state is visited.
const EXPLORATION: (f64, f64) = (0.5, 0.02);
const FAMILIAR_VISITS: f64 = 30.0;
/// Below this utilisation the reward is nearly flat, and adding would grow the fleet without end, as it would
/// when responses are slow for some other cause.
const BLOATED: f64 = 0.1;
/// The violation rate is a share of this many steps.
const RECENT_STEPS: u32 = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Action {
    Hold,
    Add,
    Remove,
}

const ACTIONS: [Action; 3] = [Action::Hold, Action::Add, Action::Remove];

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Estimate {
    value: f64,
    visits: u32,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Learner {
    table: Vec<[Estimate; 3]>,
    /// When each was taken, in which state. Its reward comes when a replica asked for then would serve.
    taken: VecDeque<(Slot, usize, Action)>,
    /// It mirrors the real fleet while there is one to learn on.
    fleet: Option<Pipeline>,
    /// A bit for each recent step, set if it was too slow.
    violations: u32,
    steps: u64,
}

fn reward(utilisation: f64, slowness: f64) -> f64 {
    let exponent = if slowness > 1.0 { STEEPNESS * (slowness - 1.0) } else { -STEEPNESS };
    (1.0 - exponent.min(HIGHEST_EXPONENT).exp()) / (1.0 - utilisation.min(HIGHEST_UTILISATION))
}

fn level(levels: &[f64], value: f64) -> usize {
    levels.partition_point(|&start| start < value)
}

/// What a threshold rule would do, for a state in which nothing has been learned.
fn instinct(utilisation: f64) -> Action {
    match utilisation {
        ..0.6 => Action::Remove,
        ..0.85 => Action::Hold,
        _ => Action::Add,
    }
}

impl Learner {
    pub(super) fn plan(
        &mut self,
        slot: Slot,
        outlook: &Outlook,
        forecast: &Forecast,
        supply: Supply,
        settings: &Settings,
    ) -> Plan {
        let (load, peak) = (outlook.demand / supply.capacity, outlook.peak(forecast, supply.capacity));
        let coming = peak / supply.capacity;
        let real = supply.serving.filter(|_| !matches!(outlook.stance, Stance::React(..)));
        let fleet = self.fleet.get_or_insert_with(|| Pipeline::new(filled_by(load)));
        let imagined = Serving { requested: fleet.requested(), ready: fleet.ready(), slowness: None };
        let Serving { requested, ready, slowness } = real.unwrap_or(imagined);
        let slowness = slowness.unwrap_or_else(|| queue::response(load, ready) / settings.slack);
        let utilisation = coming / f64::from(requested).max(0.5);
        let state = level(&UTILISATIONS, utilisation) * (SLOWNESSES.len() + 1) + level(&SLOWNESSES, slowness);

        self.table.resize(STATES, Default::default());
        let mut action = self.best(state).map_or(instinct(utilisation), |(action, _)| action);
        // A step that comes twice or is in doubt teaches nothing, and moves nothing a second time.
        if outlook.learned {
            self.violations = (self.violations << 1 | u32::from(slowness > 1.0)) % (1 << RECENT_STEPS);
            self.credit(slot, state, reward(load / f64::from(ready.max(1)), slowness), settings);
            action = match self.explore(state).unwrap_or(action) {
                Action::Add if utilisation <= BLOATED => Action::Hold,
                action => action,
            };
            self.taken.push_back((slot, state, action));
        } else {
            action = Action::Hold;
        }

        let violation_rate = f64::from(self.violations.count_ones()) / f64::from(RECENT_STEPS);
        let replicas = match action {
            Action::Hold => requested,
            Action::Add => {
                // Counted from the ready replicas, since those that are starting already answer the violations.
                let more = filled_by(violation_rate * f64::from(ready)).max(1);
                ready.saturating_add(more).max(requested).max(filled_by(coming))
            }
            Action::Remove => requested - (0.5 * (f64::from(requested) - coming)) as u32,
        };
        let guarded = replicas.max(filled_by(load).min(requested)).max(settings.min).min(settings.max);
        self.fleet.iter_mut().for_each(|fleet| fleet.request(slot, guarded, settings.lead()));
        // The paper's rule never removes the last replica.
        let replicas = if filled_by(coming) == 0 && load == 0.0 && requested <= 1 { 0 } else { replicas };
        let measured = real.is_some_and(|real| real.slowness.is_some());
        Plan::exactly(replicas, Reason::Learned { action, ahead: settings.ahead(), peak, slowness, measured })
    }

    /// Of the actions that have been tried.
    fn best(&self, state: usize) -> Option<(Action, f64)> {
        let tried = ACTIONS.into_iter().zip(self.table[state]).filter(|(_, estimate)| estimate.visits > 0);
        tried.map(|(action, estimate)| (action, estimate.value)).reduce(|a, b| if b.1 > a.1 { b } else { a })
    }

    fn explore(&mut self, state: usize) -> Option<Action> {
        self.steps += 1;
        let visits: f64 = self.table[state].iter().map(|estimate| f64::from(estimate.visits)).sum();
        let chance = (EXPLORATION.0 / (1.0 + visits / FAMILIAR_VISITS).sqrt()).max(EXPLORATION.1);
        let mut rng = ChaCha8Rng::seed_from_u64(self.steps);
        rng.random_bool(chance).then(|| ACTIONS[rng.random_range(0..ACTIONS.len())])
    }

    /// The Q-learning update, for the action whose effect this step is the first to show in full.
    fn credit(&mut self, slot: Slot, now: usize, reward: f64, settings: &Settings) {
        let due = slot - i64::from(settings.lead());
        while let Some((at, state, action)) = self.taken.pop_front_if(|(at, ..)| *at <= due) {
            if at == due {
                let next = self.taken.front().map_or(now, |&(_, state, _)| state);
                let target = reward + DISCOUNT * self.best(next).map_or(0.0, |(_, value)| value);
                let estimate = &mut self.table[state][action as usize];
                estimate.visits = estimate.visits.saturating_add(1);
                estimate.value +=
                    (target - estimate.value) * f64::from(estimate.visits).recip().max(LOWEST_RATE);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reward_is_the_papers_and_stays_finite() {
        assert!((reward(0.5, 0.9) - 2.0 * (1.0 - (-1.0_f64).exp())).abs() < 1e-12);
        assert!((reward(0.75, 3.0) - 4.0 * (1.0 - 2.0_f64.exp())).abs() < 1e-12);
        assert_eq!(reward(1.0, 1e9), reward(7.0, 5.0));
    }
}
