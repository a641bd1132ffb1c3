use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

/// The largest of the values pushed since a moving cut-off, in constant time on average.
/// Wrap values in [`std::cmp::Reverse`] for the smallest.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SlidingMax<T> {
    /// Later and smaller towards the back: nothing else can become the maximum.
    contenders: VecDeque<(i64, T)>,
}

impl<T> Default for SlidingMax<T> {
    fn default() -> Self {
        Self { contenders: VecDeque::new() }
    }
}

impl<T: Copy + PartialOrd> SlidingMax<T> {
    /// Adds `value` at `now`, forgets what is `span` or more older, and returns the maximum.
    pub fn push(&mut self, now: i64, value: T, span: i64) -> T {
        while self.contenders.pop_back_if(|(_, older)| *older <= value).is_some() {}
        while self.contenders.pop_front_if(|(at, _)| *at <= now - span).is_some() {}
        self.contenders.push_back((now, value));
        self.contenders[0].1
    }

    /// The maximum as of the last push, and when it was pushed.
    pub fn peak(&self) -> Option<(i64, T)> {
        self.contenders.front().copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_a_scan_of_the_window() {
        let values: Vec<i64> = (0..200).map(|index| index * 7919 % 31).collect();
        for span in [1, 2, 9] {
            let mut window = SlidingMax::default();
            for (now, &value) in values.iter().enumerate() {
                let scanned = values[(now + 1).saturating_sub(span)..=now].iter().max().copied();
                assert_eq!(Some(window.push(now as i64, value, span as i64)), scanned);
            }
        }
    }
}
