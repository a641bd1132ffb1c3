//! Turns an outlook into advice, and finds the caution that meets the goal.
//!
//! No quantile level means "99.9% served": that depends on the shape of the demand, the size of a
//! replica and the start-up time. So the planner runs a ladder of imagined fleets, one for each
//! caution, and reads off the rung that has been meeting the goal. None of this depends on the real
//! fleet, so it learns the same from a replayed history, in Observe mode, and under a maximum.

use foresail_forecast::Odds;
use foresail_series::Slot;
use foresail_series::duration::WEEK;
use serde::{Deserialize, Serialize};

use super::worth::Load;
use crate::decision::filled_by;
use crate::methods::Plan;
use crate::pipeline::Pipeline;
use crate::signal::{Forecast, Outlook};
use crate::{Reason, Settings};

/// From a replica that is busy nine steps in ten to one that is busy one step in 13,000.
const RUNGS: usize = 17;
const LOWEST_RUNG: f64 = -2.5;
const RUNG_SPACING: f64 = 0.75;
/// One step's miss counts for at most this share of the misses that the goal allows in the whole
/// record. Beyond that the forecast's expectation is counted instead, which is the same on average.
/// Otherwise one freak surge would buy a week of idle replicas that cannot undo it.
const LARGEST_MISS: f64 = 0.3;
/// How strongly the aim follows the real record, and how far it may move, as logarithms. A surplus can
/// be spent, but a deficit is only nudged at, because winning it back quickly is very dear.
const FEEDBACK: f64 = 0.8;
const MOST_TIGHTENING: f64 = 0.1;
/// What even the top rung missed, no caution could have served. When that has used the allowance up,
/// the top rung costs many times the demand for little, so a rung that does nearly as well is taken:
/// within this factor of it, and this share of the allowance.
const NEARLY_BEST: f64 = 1.5;
const BESIDE_UNAVOIDABLE: f64 = 0.5;
/// A young forecast's far tail is a guess, so caution is earned with the record's length in start-up
/// times: p90 at first, p99 after 70 of them, and the top rung after 1,500.
const UNEARNED: f64 = 2.2;
const FIRST_EARNED: f64 = 4.0;
const EARNING: f64 = 1.6;
/// A record with no miss in it is no reason to plan below the forecast. The chance of being short is
/// at most this many times the share that may go unserved: one in two for 99.9%.
const RASHEST: f64 = 500.0;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Planner {
    ladder: Vec<Shadow>,
    /// The fleet that follows the chosen caution.
    followed: Option<Shadow>,
    /// The demand on record, in replica-steps, fading like each shadow's misses.
    demand: f64,
    steps: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Shadow {
    fleet: Pipeline,
    missed: f64,
}

impl Shadow {
    /// Makes the move that the guard would make on this advice.
    fn follow(&mut self, slot: Slot, load: &Load, caution: Odds, need: u32, settings: &Settings) {
        let (current, start) = (self.fleet.requested(), load.worth_starting(caution).max(settings.min));
        let keep = if start < current { load.worth_keeping(caution).max(need).min(current) } else { 0 };
        self.fleet.request(slot, start.max(keep), settings.lead());
    }

    fn miss(&self, demand: f64) -> f64 {
        (demand - f64::from(self.fleet.ready())).max(0.0)
    }
}

fn rung(index: usize) -> Odds {
    Odds(LOWEST_RUNG + RUNG_SPACING * index as f64)
}

impl Planner {
    pub(in crate::methods) fn plan(
        &mut self,
        slot: Slot,
        outlook: &Outlook,
        forecast: &Forecast,
        capacity: f64,
        settings: &Settings,
    ) -> Plan {
        let load = Load::new(forecast, outlook.demand, capacity);
        let caution = match outlook.learned {
            true => self.rehearse(slot, outlook.demand / capacity, &load, settings),
            false => self.caution(settings),
        };
        let reason = Reason::Forecast {
            ahead: settings.ahead(),
            median: forecast.at_lead.median(),
            high: forecast.at_lead.at_odds(caution),
            serve: settings.serve,
        };
        Plan { grow_to: load.worth_starting(caution), keep: load.worth_keeping(caution), reason }
    }

    /// Scores every shadow on this step's demand, moves them on, and returns the caution to use.
    fn rehearse(&mut self, slot: Slot, demand: f64, load: &Load, settings: &Settings) -> Odds {
        let need = filled_by(demand);
        let fresh = || Shadow { fleet: Pipeline::new(need), missed: 0.0 };
        // The forecaster improves as it learns, so a young record leans on its later half.
        self.steps += 1.0;
        let kept = 1.0 - (30.0 + self.steps / 2.0).min(settings.step.per(WEEK).max(300.0)).recip();
        self.demand = kept * self.demand + demand;
        let largest = LARGEST_MISS * (1.0 - settings.serve) * self.demand;

        self.ladder.resize_with(RUNGS, fresh);
        for (index, shadow) in self.ladder.iter_mut().enumerate() {
            let seen = shadow.miss(demand).min(largest);
            shadow.follow(slot, load, rung(index), need, settings);
            let expected = load.shortfall(f64::from(shadow.fleet.requested()) + largest);
            shadow.missed = kept * shadow.missed + seen + expected;
        }
        let followed = self.followed.get_or_insert_with(fresh);
        followed.missed = kept * followed.missed + followed.miss(demand).min(largest);
        let caution = self.caution(settings);
        self.followed.iter_mut().for_each(|followed| followed.follow(slot, load, caution, need, settings));
        caution
    }

    fn caution(&self, settings: &Settings) -> Odds {
        let start_ups = self.steps / f64::from(settings.lead());
        let earned = (EARNING * (start_ups / FIRST_EARNED).ln()).max(UNEARNED);
        let least = Odds::of(1.0 - (RASHEST * (1.0 - settings.serve)).min(0.9));
        Odds(self.meeting(settings.serve).0.max(least.0).min(earned))
    }

    /// Where the ladder's misses cross the aim. They fall about exponentially from rung to rung.
    fn meeting(&self, serve: f64) -> Odds {
        let allowed = (1.0 - serve) * self.demand + f64::EPSILON;
        let spent = self.followed.as_ref().map_or(1.0, |followed| followed.missed / allowed);
        let aim = allowed * (FEEDBACK * (1.0 - spent)).max(-MOST_TIGHTENING).exp();
        let unavoidable = self.ladder.last().map_or(0.0, |top| top.missed);
        let aim = aim.max(NEARLY_BEST * unavoidable + BESIDE_UNAVOIDABLE * allowed);
        match self.ladder.iter().position(|shadow| shadow.missed <= aim) {
            None | Some(0) => rung(0),
            Some(index) => {
                let [above, below] =
                    [index - 1, index].map(|index| self.ladder[index].missed.max(1e-3 * aim));
                Odds(rung(index).0 - RUNG_SPACING * (aim / below).ln() / (above / below).ln())
            }
        }
    }
}
