//! The horizons that are forecast directly. Those between them are interpolated.

use std::sync::LazyLock;

/// Every step up to 16, and then each a quarter further, to about a thousand. Weight files depend on it.
pub static ALL: LazyLock<Vec<u32>> = LazyLock::new(|| {
    let next =
        |&horizon: &u32| (horizon < 1000).then_some(horizon + if horizon < 16 { 1 } else { horizon / 4 });
    std::iter::successors(Some(1), next).collect()
});

/// As in the paper of the attention model.
pub const FEWEST: usize = 6;

/// How many are needed when `focus` matters most. Scaling also looks half as far again.
pub fn serving(focus: u32) -> usize {
    let reach = focus.saturating_add(focus.div_ceil(2));
    (ALL.partition_point(|&horizon| horizon < reach) + 1).clamp(FEWEST, ALL.len())
}

/// The places on each side of `horizon` among the first `count`, and how far it lies towards the second.
pub fn around(horizon: u32, count: usize) -> ([usize; 2], f64) {
    let far = ALL[..count].partition_point(|&known| known < horizon).min(count - 1);
    if far == 0 || ALL[far] <= horizon {
        return ([far, far], 0.0);
    }
    ([far - 1, far], f64::from(horizon - ALL[far - 1]) / f64::from(ALL[far] - ALL[far - 1]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_horizon_is_exact_between_two_or_past_the_last() {
        assert_eq!([1, 5, 16, u32::MAX].map(serving), [6, 8, 18, ALL.len()]);
        let found = [0, 5, 17, 900].map(|horizon| around(horizon, 18));
        assert_eq!(found, [([0, 0], 0.0), ([4, 4], 0.0), ([15, 16], 0.25), ([17, 17], 0.0)]);
    }
}
