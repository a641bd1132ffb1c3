//! The guard alone, against advice that may be as wrong as it likes.

use std::time::Duration;

use foresail_replicas::{
    Advice, Blind, Decision, Fleet, Guard, RateLimit, Reason, Room, Schedule, Settings, Trust,
};
use foresail_series::Step;
use foresail_series::duration::{HOUR, MINUTE};
use jiff::Timestamp;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

struct Guarded {
    guard: Guard,
    settings: Settings,
    fleet: Fleet,
    now: Timestamp,
}

fn advice(need: u32, wanted: u32) -> Advice {
    Advice { need, grow_to: wanted, keep: wanted, trust: Trust::Full, reason: Reason::NoForecast }
}

impl Guarded {
    fn at(requested: u32) -> Self {
        let settings = Settings::new(Step::from_secs(15), MINUTE, 1, 100);
        Self {
            guard: Guard::default(),
            settings,
            fleet: Fleet { requested, asleep: true },
            now: Timestamp::UNIX_EPOCH,
        }
    }

    fn decide(&mut self, advice: &[Advice]) -> Decision {
        let decision = self.guard.decide(self.now, self.fleet, advice, &self.settings);
        (self.fleet.requested, self.now) = (decision.replicas, self.now + Duration::from_secs(15));
        decision
    }

    fn counts<const N: usize>(&mut self, need: u32, wanted: u32) -> [u32; N] {
        std::array::from_fn(|_| self.decide(&[advice(need, wanted)]).replicas)
    }
}

#[test]
fn replicas_stay_for_a_minute_after_they_were_needed_or_found() {
    let mut guarded = Guarded::at(20);
    assert_eq!(guarded.counts(9, 2), [20, 20, 20, 20, 9, 9]);
    assert_eq!(guarded.counts(1, 2), [9, 9, 9, 2]);
}

#[test]
fn a_lack_of_room_removes_no_running_replica_that_demand_needs() {
    let fitted = |need, room: Room| {
        let mut guarded = Guarded::at(8);
        guarded.counts::<8>(need, 8);
        let (now, fleet) = (guarded.now, guarded.fleet);
        let mut decision = guarded.decide(&[advice(need, 12)]);
        guarded.guard.fit(&mut decision, now, fleet, room, &guarded.settings);
        (decision.replicas, decision.reasons.pop().unwrap().name())
    };
    assert_eq!(fitted(8, Room { granted: 12, placed: 8 }), (12, "NoForecast"));
    assert_eq!(fitted(8, Room { granted: 9, placed: 8 }), (9, "NoRoom"));
    assert_eq!(fitted(6, Room { granted: 3, placed: 8 }), (6, "NoRoom"));
    assert_eq!(fitted(6, Room { granted: 3, placed: 3 }), (3, "NoRoom"));
    assert_eq!(fitted(6, Room { granted: 0, placed: 0 }), (1, "NoRoom"));
}

#[test]
fn an_overload_that_lasts_is_answered_whatever_the_forecast_says() {
    let mut guarded = Guarded::at(2);
    assert_eq!(guarded.counts(9, 2), [2, 2]);
    let decision = guarded.decide(&[advice(9, 2)]);
    assert_eq!(
        (decision.replicas, &decision.reasons[1]),
        (9, &Reason::Overloaded { need: 9, lasted: MINUTE / 2 })
    );
}

#[test]
fn the_largest_signal_wins_and_a_blind_one_only_stops_shrinking() {
    let blind = Advice { trust: Trust::LowerBound, reason: Reason::Blind(Blind::Gap), ..advice(0, 0) };
    let mut guarded = Guarded::at(2);
    assert_eq!(guarded.decide(&[advice(3, 4), advice(6, 7), blind.clone()]).replicas, 7);
    guarded.now += HOUR;
    let held = guarded.decide(&[advice(1, 1), blind]);
    assert_eq!((held.replicas, held.reasons), (7, vec![Reason::Blind(Blind::Gap)]));
}

#[test]
fn the_delay_starts_again_when_data_returns_and_zero_is_not_held_blind_for_long() {
    let blind = [Advice { trust: Trust::LowerBound, reason: Reason::Blind(Blind::Gap), ..advice(0, 0) }];
    let mut guarded = Guarded::at(20);
    assert!((0..40).all(|_| guarded.decide(&blind).replicas == 20));
    assert_eq!(guarded.counts(10, 10), [20, 20, 20, 10]);

    let mut asleep = Guarded::at(0);
    asleep.settings.min = 0;
    assert_eq!((0..40).position(|_| asleep.decide(&blind).replicas == 1), Some(20));
}

#[test]
fn rate_limits_count_over_their_period() {
    let mut guarded = Guarded::at(2);
    guarded.settings.growth = Some(RateLimit { pods: 4, percent: 100, period: MINUTE / 2 });
    guarded.settings.shrinkage = Some(RateLimit { pods: 0, percent: 50, period: MINUTE / 2 });
    assert_eq!(guarded.counts(1, 20), [6, 6, 12, 12, 20]);
    assert_eq!(guarded.counts(1, 1), [10, 10, 5, 5, 2, 2, 1]);
}

#[test]
fn zero_needs_opting_in_and_a_quiet_time_and_ends_with_any_demand() {
    let mut guarded = Guarded::at(1);
    assert_eq!(guarded.counts(0, 0), [1; 30]);
    (guarded.settings.min, guarded.settings.idle_before_zero) = (0, MINUTE * 2);
    assert_eq!(guarded.counts(1, 0), [1]);
    assert_eq!(guarded.counts(0, 0), [1, 1, 1, 1, 1, 1, 1, 0]);
    assert_eq!(guarded.counts(1, 0), [1]);
}

#[test]
fn a_pause_and_someone_elses_zero_outrank_everything() {
    let mut guarded = Guarded::at(500);
    guarded.settings.paused = true;
    assert_eq!(guarded.counts(900, 900), [500; 5]);
    (guarded.settings.paused, guarded.fleet) = (false, Fleet { requested: 0, asleep: false });
    let decision = guarded.decide(&[advice(9, 9)]);
    assert_eq!((decision.replicas, decision.reasons), (0, vec![Reason::ZeroedByOther]));
}

#[test]
fn a_schedule_starts_early_and_stays_under_the_maximum() {
    let mut guarded = Guarded::at(1);
    guarded.settings.schedules.push(Schedule::new("sale", "2 0 * * *", "UTC", MINUTE / 2, 500).unwrap());
    assert_eq!(guarded.counts(1, 1), [1, 1, 1, 100, 100, 100, 100, 100, 100, 100, 1]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_advice_removes_a_needed_replica_or_leaves_the_bounds(
        steps in prop::collection::vec((0..150_u32, 0..150_u32, any::<bool>()), 1..60),
        shrinkage in prop::option::of((0..5_u32, 0..120_u32)),
    ) {
        let mut guarded = Guarded::at(10);
        guarded.settings.shrinkage = shrinkage.map(|(pods, percent)| RateLimit { pods, percent, period: MINUTE });
        for (need, wanted, sure) in steps {
            let (before, trust) = (guarded.fleet.requested, if sure { Trust::Full } else { Trust::LowerBound });
            let after = guarded.decide(&[Advice { trust, ..advice(need, wanted) }]).replicas;
            prop_assert!((1..=100).contains(&after) && after >= need.min(before) && (sure || after >= before));
        }
    }
}
