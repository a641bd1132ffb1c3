//! Runs policies over a recorded demand, on modelled replicas.
//!
//! A replica serves up to its capacity. It is billed from the step after it is asked for, and serves
//! once the start-up time, rounded up to whole steps, has passed. Demand above the ready capacity is
//! unserved, and billed capacity that serves nothing is idle.

mod comparison;
mod incidents;
mod peers;
mod score;

use foresail_forecast::{Cycle, Model};
use foresail_series::{Series, SlidingMax};

pub use self::comparison::{Comparison, Entry, Policy, Verdict};
pub use self::incidents::Incident;
pub use self::peers::{HpaMetric, Peer};
pub use self::score::Score;
use crate::auto::{Lookout, Planner};
use crate::decision::filled_by;
use crate::pipeline::Pipeline;
use crate::{Blind, Fleet, Guard, Reading, Settings};

pub struct Replay<'a> {
    pub demand: &'a Series,
    /// The demand that one replica handles.
    pub capacity: f64,
    pub settings: &'a Settings,
    pub model: Model,
    pub hpa_metric: HpaMetric,
    /// The slots at the start that no policy is scored on.
    pub warm_up: usize,
}

/// What Foresail decided after each slot, for one goal.
#[derive(Clone, Debug, Default)]
pub struct Decisions {
    pub replicas: Vec<u32>,
    /// The name of the reason that settled each count.
    pub reasons: Vec<&'static str>,
}

impl Replay<'_> {
    /// The demand at `slot` in replicas' worth.
    pub fn load(&self, slot: usize) -> Option<f64> {
        Some(self.demand.get(slot)? / self.capacity)
    }

    /// Every policy starts with the replicas that the first sample needs.
    fn initial_fleet(&self) -> Pipeline {
        let first = self.demand.measured().next().map_or(0, |(_, demand)| filled_by(demand / self.capacity));
        Pipeline::new(self.bounded(first))
    }

    fn bounded(&self, replicas: u32) -> u32 {
        replicas.max(self.settings.min).min(self.settings.max)
    }

    /// Runs Foresail once for each of `goals`. They share one forecast, which is most of the work.
    pub fn foresail(&self, goals: &[f64]) -> (Vec<Decisions>, Vec<Cycle>) {
        let mut lookout = Lookout::new(self.model, self.settings);
        let start = |&serve: &f64| {
            let settings = Settings { serve, ..self.settings.clone() };
            (settings, Planner::default(), Guard::default(), self.initial_fleet(), Decisions::default())
        };
        let mut runs: Vec<_> = goals.iter().map(start).collect();
        for (slot, demand) in (0..).zip(self.demand.iter()) {
            let reading = demand.map_or(Reading::Missing(Blind::Gap), Reading::Demand);
            let outlook = lookout.look(slot, reading, self.settings);
            for (settings, planner, guard, pipeline, decisions) in &mut runs {
                let advice = planner.advise(slot, &outlook, self.capacity, settings);
                let fleet = Fleet { requested: pipeline.requested(), asleep: true };
                let decision = guard.decide(self.demand.time(slot as usize), fleet, &[advice], settings);
                pipeline.request(slot, decision.replicas, settings.lead());
                decisions.replicas.push(decision.replicas);
                decisions.reasons.extend(decision.reasons.last().map(crate::Reason::name));
            }
        }
        (runs.into_iter().map(|(.., decisions)| decisions).collect(), lookout.cycles())
    }

    /// The fewest replicas that serve everything, given the future.
    pub fn foresight(&self) -> Vec<u32> {
        let mut ahead = SlidingMax::default();
        let needed = |slot: usize| {
            let need = self.load(slot + 1).map_or(0, filled_by);
            self.bounded(ahead.push(-(slot as i64), need, self.settings.lead().into()))
        };
        let mut replicas: Vec<u32> = (0..self.demand.len()).rev().map(needed).collect();
        replicas.reverse();
        replicas
    }

    /// The replicas that serve in each slot, given those asked for after each.
    pub fn ready(&self, replicas: &[u32]) -> impl Iterator<Item = u32> {
        let (mut pipeline, lead) = (self.initial_fleet(), self.settings.lead());
        (0..).zip(replicas).map(move |(slot, &replicas)| {
            let ready = pipeline.ready();
            pipeline.request(slot, replicas, lead);
            ready
        })
    }
}
