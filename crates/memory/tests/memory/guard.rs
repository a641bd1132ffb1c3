use foresail_memory::guard::{Holding, Node, Size, decide};
use foresail_memory::{Advice, MIB, Reason};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// In MiB, for a container whose own size is 1,000.
fn holding(current: f64, wanted: f64, likely: f64) -> Holding {
    let (original, memory) =
        (Size { request: 1000.0 * MIB, limit: 1000.0 * MIB }, 0.8 * MIB * current.min(wanted));
    let advice = Some(Advice { limit: wanted * MIB, likely: likely * MIB, reason: Reason::Unchanged });
    Holding {
        original,
        current: original.at(current * MIB),
        memory,
        usage: memory,
        advice,
        max: 2000.0 * MIB,
        protected: None,
        unsettled: false,
    }
}

fn limits(holdings: &[Holding], room: f64) -> Vec<f64> {
    decide(holdings, Node::Room(room * MIB)).iter().map(|decision| decision.size.limit / MIB).collect()
}

#[test]
fn growth_comes_only_out_of_free_room_and_the_smallest_need_is_met_first() {
    let holdings = [holding(1000.0, 1900.0, 0.0), holding(1000.0, 1100.0, 0.0)];
    assert_eq!(
        [0.0, 200.0, 9000.0].map(|room| limits(&holdings, room)),
        [[1000.0, 1000.0], [1067.0, 1133.0], [1957.0, 1133.0]]
    );
    assert_eq!(decide(&holdings, Node::Room(0.0))[0].reason.name(), "CannotGrow");
}

#[test]
fn the_requests_keep_room_for_the_likely_growth_and_give_it_to_whoever_needs_it() {
    assert_eq!(limits(&[holding(1000.0, 200.0, 600.0)], 0.0), [600.0]);
    assert_eq!(limits(&vec![holding(1000.0, 200.0, 600.0); 4], 0.0), [400.0; 4]);
    let mut holdings = vec![holding(400.0, 200.0, 600.0); 4];
    holdings[0] = holding(400.0, 800.0, 800.0);
    let after = limits(&holdings, 0.0);
    assert!(after[0] >= 800.0 && after.iter().sum::<f64>() <= 1600.0, "{after:?}");
}

#[test]
fn a_burstable_container_stays_burstable_and_shrinks_only_if_that_frees_a_request() {
    let original = Size { request: 400.0 * MIB, limit: 1000.0 * MIB };
    let size = |wanted| {
        let size = decide(
            &[Holding { original, current: original, ..holding(1000.0, wanted, 0.0) }],
            Node::Boundless,
        )[0]
        .size;
        (size.request / MIB, size.limit / MIB)
    };
    assert_eq!([300.0, 600.0, 1500.0].map(size), [(299.0, 300.0), (400.0, 1000.0), (945.0, 1545.0)]);
}

#[test]
fn a_maximum_that_is_too_low_is_named() {
    let decision = decide(&[holding(1000.0, 3000.0, 0.0)], Node::Boundless).remove(0);
    assert_eq!((decision.size.limit / MIB, decision.reason.name()), (2000.0, "AtMaximum"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_decision_overfills_the_node_or_cuts_into_a_container(
        containers in prop::collection::vec((50..2000_u32, 20..2500_u32, 0..1500_u32, 0..6_u8), 1..6),
        room in -300..900_i32,
    ) {
        let holdings: Vec<_> = containers.iter().map(|&(current, wanted, likely, kind)| {
            let plain = holding(current.into(), wanted.into(), likely.into());
            let original = Size { request: if kind == 3 { 300.0 * MIB } else { 1000.0 * MIB }, ..plain.original };
            let advice = plain.advice.clone().filter(|_| kind != 2);
            Holding { original, current: original.at(plain.current.limit), advice, unsettled: kind == 0, protected: (kind == 1).then_some(""), ..plain }
        }).collect();
        let (room, mut taken) = (f64::from(room) * MIB, 0.0);
        for (before, decision) in holdings.iter().zip(decide(&holdings, Node::Room(room))) {
            let (size, current) = (decision.size, before.current);
            taken += Holding { current: size, ..before.clone() }.claim() - before.claim();
            prop_assert!(size.request <= size.limit && size.limit >= before.usage && size.limit <= before.max);
            prop_assert!(size.limit >= current.limit || (!before.unsettled && before.advice.is_some()));
            prop_assert!(before.protected.is_none() || size.limit >= current.limit.min(before.original.limit));
        }
        prop_assert!(taken <= room.max(0.0) + 1.0, "{taken} of {room}");
    }
}
