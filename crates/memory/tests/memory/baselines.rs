use foresail_memory::baselines::{Krr, Vpa};
use foresail_memory::{GIB, MIB};

use crate::run;

fn after(minutes: u32, memory: f64) -> Vpa {
    let mut vpa = Vpa::default();
    (0..minutes).for_each(|minute| vpa.observe(f64::from(60 * minute), memory));
    vpa
}

#[test]
fn vpa_gives_the_targets_that_its_buckets_imply() {
    let targets = [1e9, GIB, MIB].map(|memory| after(5, memory).target().unwrap());
    assert!(
        targets.iter().zip([1_168_723_596.0, 1_238_659_775.0, 250.0 * MIB]).all(|(a, b)| (a - b).abs() < 2.0),
        "{targets:?}"
    );
}

#[test]
fn vpa_bumps_from_the_request_and_lets_old_peaks_fade() {
    let mut vpa = after(5, GIB);
    vpa.killed(300.0, 2.0 * GIB);
    assert!((2.76..2.9).contains(&(vpa.target().unwrap() / GIB)));
    (1..40).for_each(|day| vpa.observe(f64::from(day) * 86_400.0, GIB));
    assert_eq!(vpa.target(), after(5, GIB).target());
}

#[test]
fn vpa_shrinks_only_as_its_confidence_grows() {
    let update = |minutes| after(minutes, GIB).update(8.0 * GIB, 60.0 * f64::from(minutes));
    assert_eq!([update(1), update(120), update(300)], [None, None, after(5, GIB).target()]);
}

#[test]
fn krr_waits_for_a_hundred_points_and_adds_its_buffer() {
    let (mut krr, hour) = (Krr::default(), run("w", 4096.0, [1000.0; 1900]));
    let advice = [1.0, 2.0].map(|hours| {
        krr.learn(&hour, 1899, hours * 3800.0);
        krr.recommendation()
    });
    assert_eq!(advice, [None, Some(1150.0 * MIB)]);
}
