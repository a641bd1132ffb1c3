//! The safety rules that every policy of ours passes through, whatever its forecast says.

use std::cmp::Reverse;
use std::time::Duration;

use foresail_series::SlidingMax;
use jiff::Timestamp;

use crate::baselines::hpa;
use crate::settings::seconds;
use crate::{Advice, Decision, Fleet, Reason, Room, Settings, Trust};

/// A shorter overload is over before a new replica could help with it.
const LASTING_OVERLOAD: Duration = Duration::from_secs(30);
/// Holding zero without data is an outage that nothing would end, so it is held only this long.
const BLIND_SLEEP: Duration = Duration::from_secs(300);

/// It remembers only the last minutes. A new guard assumes that the replicas it finds were needed.
#[derive(Clone, Debug, Default)]
pub struct Guard {
    needed: SlidingMax<u32>,
    fewest: SlidingMax<Reverse<u32>>,
    most: SlidingMax<u32>,
    overloaded_since: Option<i64>,
    blind_since: Option<i64>,
    last_demand: Option<i64>,
}

/// A count on its way through the rules.
struct Draft {
    replicas: u32,
    reasons: Vec<Reason>,
}

impl Draft {
    fn set(&mut self, replicas: u32, reason: impl FnOnce(u32) -> Reason) {
        if replicas != self.replicas {
            self.reasons.push(reason(self.replicas));
            self.replicas = replicas;
        }
    }

    fn at_least(&mut self, floor: u32, reason: impl FnOnce(u32) -> Reason) {
        self.set(self.replicas.max(floor), reason);
    }

    fn at_most(&mut self, ceiling: u32, reason: impl FnOnce(u32) -> Reason) {
        self.set(self.replicas.min(ceiling), reason);
    }
}

impl Guard {
    pub fn decide(
        &mut self,
        now: Timestamp,
        fleet: Fleet,
        advice: &[Advice],
        settings: &Settings,
    ) -> Decision {
        let believed = |count: u32, advice: &Advice| match advice.trust {
            Trust::Suspect => count.min(hpa::fastest_growth(fleet.requested, settings.step.duration())),
            Trust::Full | Trust::LowerBound => count,
        };
        let wish = |advice: &Advice| believed(advice.wish(fleet.requested), advice);
        let need = advice.iter().map(|advice| believed(advice.need, advice)).max().unwrap_or(0);
        let mut draft = match advice.iter().rev().max_by_key(|advice| wish(advice)) {
            Some(largest) => Draft { replicas: wish(largest), reasons: vec![largest.reason.clone()] },
            None => Draft { replicas: fleet.requested, reasons: Vec::new() },
        };

        let unsure = advice.iter().find(|advice| advice.trust == Trust::LowerBound);
        if let Some(unsure) = unsure.filter(|_| draft.replicas < fleet.requested) {
            draft = Draft { replicas: fleet.requested, reasons: vec![unsure.reason.clone()] };
        }
        self.cover_demand(&mut draft, now.as_second(), fleet, need, unsure.is_some(), settings);
        self.limit_rate(&mut draft, now.as_second(), fleet, settings);
        apply_bounds(&mut draft, now, settings);

        let stop = if settings.paused {
            Some(Reason::Paused)
        } else {
            (fleet.requested == 0 && !fleet.asleep).then_some(Reason::ZeroedByOther)
        };
        match stop {
            Some(reason) => Decision { replicas: fleet.requested, need, reasons: vec![reason] },
            None => Decision { replicas: draft.replicas, need, reasons: draft.reasons },
        }
    }

    /// Lowers this step's `decision` towards the room that there is. A replica with no node serves nothing, so demand
    /// protects only those that have one. The other rules hold as they are.
    pub fn fit(
        &mut self,
        decision: &mut Decision,
        now: Timestamp,
        fleet: Fleet,
        room: Room,
        settings: &Settings,
    ) {
        let needed = self.needed.peak().map_or(0, |(_, need)| need).min(room.placed);
        // A workload at zero has no pod to plan the next one by.
        let mut draft = Draft { replicas: room.granted.max(needed).max(1), reasons: Vec::new() };
        self.limit_rate(&mut draft, now.as_second(), fleet, settings);
        apply_bounds(&mut draft, now, settings);
        if draft.replicas < decision.replicas && !settings.paused {
            decision.reasons.push(Reason::NoRoom { wanted: decision.replicas, granted: room.granted });
            decision.replicas = draft.replicas;
        }
    }

    fn cover_demand(
        &mut self,
        draft: &mut Draft,
        now: i64,
        fleet: Fleet,
        need: u32,
        unsure: bool,
        settings: &Settings,
    ) {
        let within = settings.scale_down_delay;
        if self.needed.peak().is_none() {
            self.needed.push(now, fleet.requested, seconds(within));
        }
        // The first samples after an outage are often low, so the delay runs from the end of any doubt.
        let assumed = if unsure { need.max(fleet.requested) } else { need };
        let lately = self.needed.push(now, assumed, seconds(within)).min(fleet.requested);
        draft.at_least(lately, |_| Reason::StillNeeded { need: lately, within });

        self.overloaded_since = (need > fleet.requested).then(|| self.overloaded_since.unwrap_or(now));
        let lasted = Duration::from_secs(self.overloaded_since.map_or(0, |since| now.abs_diff(since)));
        // With no replica at all, nothing is served while we wait.
        if lasted >= LASTING_OVERLOAD || fleet.requested == 0 {
            draft.at_least(need, |_| Reason::Overloaded { need, lasted });
        }

        self.blind_since = (unsure && fleet.requested == 0).then(|| self.blind_since.unwrap_or(now));
        if self.blind_since.is_some_and(|since| now - since >= seconds(BLIND_SLEEP)) {
            draft.at_least(1, |_| Reason::BlindAtZero { lasted: BLIND_SLEEP });
        }

        let last_demand = self.last_demand.filter(|_| need == 0 && !unsure).unwrap_or(now);
        self.last_demand = Some(last_demand);
        let after = settings.idle_before_zero;
        if settings.min == 0 && now - last_demand < seconds(after) {
            draft.at_least(fleet.requested.min(1), |_| Reason::NotIdleYet { after });
        }
    }

    /// Each limit counts from the furthest that the fleet has been the other way within its period.
    fn limit_rate(&mut self, draft: &mut Draft, now: i64, fleet: Fleet, settings: &Settings) {
        if let Some(limit) = settings.growth {
            let Reverse(start) = self.fewest.push(now, Reverse(fleet.requested), seconds(limit.period));
            draft.at_most(limit.ceiling(start).max(fleet.requested), |wanted| Reason::RateLimited { wanted });
        }
        if let Some(limit) = settings.shrinkage {
            let start = self.most.push(now, fleet.requested, seconds(limit.period));
            draft.at_least(limit.floor(start).min(fleet.requested), |wanted| Reason::RateLimited { wanted });
        }
    }
}

/// What the user has fixed outranks the rate limits, and the maximum outranks everything.
fn apply_bounds(draft: &mut Draft, now: Timestamp, settings: &Settings) {
    let (min, max, lead) = (settings.min, settings.max, settings.ahead());
    draft.at_least(min, |wanted| Reason::AtMinimum { wanted, min });
    for schedule in settings.schedules.iter().filter(|schedule| schedule.applies(now, lead)) {
        draft
            .at_least(schedule.min, |_| Reason::Scheduled { name: schedule.name.clone(), min: schedule.min });
    }
    draft.at_most(max, |wanted| Reason::AtMaximum { wanted, max });
}
