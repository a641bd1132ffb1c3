//! The search: a quick valid plan, and then stages that are kept only if they improve on it. Each has a budget of
//! work and none of time, so the same cluster always gets the same plan.

mod anneal;
mod exact;
mod fill;
mod relaxation;
mod repair;
mod scale;

pub use self::exact::SOLVER;
use self::fill::{Order, fill};
use self::relaxation::Relaxation;
use self::repair::{make_room, relieve, squeeze_in};
use self::scale::Scale;
use crate::layout::{Layout, Lists, Score};
use crate::problem::Problem;

/// Exchanges for the square root of the number of pods, and at most for each pod.
const EFFORT: (f64, f64) = (250_000.0, 20_000.0);
/// Fewer pods than this are better served by several short attempts than by one long one.
const PODS_PER_ATTEMPT: usize = 1500;
const MOST_ATTEMPTS: usize = 16;
/// A plan this near its bound is left as it is.
const CLOSE_ENOUGH: f64 = 1.0001;
/// Temperatures for mending a layout, and for shaking it up.
const GENTLE: [f64; 2] = [0.0005, 0.0001];
const BRISK: [f64; 2] = [0.02, 0.0001];

struct Search<'a> {
    layout: Layout<'a>,
    best: (Score, Lists),
}

/// The best layout found, and a bound on its cost.
pub fn search<'a>(problem: &'a Problem<'a>) -> (Layout<'a>, f64) {
    let layout = Layout::new(problem);
    let nothing = (layout.score(), layout.lists.clone());
    let mut search = Search { layout, best: nothing.clone() };
    for order in Order::ALL {
        search.attempt(|layout| {
            layout.adopt(&nothing.1);
            fill(layout, order);
        });
    }
    let bound = if search.best.0 == nothing.0 { 0.0 } else { search.improve() };
    (search.layout, bound.min(search.best.0.cost))
}

impl<'a> Search<'a> {
    /// `change` starts from the best layout, and must leave no node overfilled.
    fn attempt(&mut self, change: impl FnOnce(&mut Layout<'a>)) {
        change(&mut self.layout);
        let score = self.layout.score();
        if self.layout.ties_hold() && score.beats(&self.best.0) {
            self.best = (score, self.layout.lists.clone());
        } else {
            self.layout.adopt(&self.best.1);
        }
    }

    fn improve(&mut self) -> f64 {
        let (problem, scale) = (self.layout.problem, &Scale::of(&self.layout));
        self.attempt(|layout| make_room(layout, scale));
        if exact::is_easy(problem) && self.solve_exactly(scale) {
            return self.best.0.cost;
        }
        let relaxation = Relaxation::of(&self.layout, scale);
        let pods = problem.groups.iter().map(|group| group.pods.len()).sum::<usize>();
        let attempts = (PODS_PER_ATTEMPT / pods).clamp(1, MOST_ATTEMPTS);
        let exchanges = (EFFORT.0 * (pods as f64).sqrt()).min(EFFORT.1 * pods as f64) as usize / attempts;
        let (flawless, bound) = (self.layout.is_flawless(), relaxation.bound(&self.layout, scale));
        for seed in 0..attempts as u64 {
            if flawless && self.best.0.cost <= CLOSE_ENOUGH * bound {
                return bound;
            }
            if !self.layout.is_flawless() {
                self.attempt(|layout| anneal::strictly(layout, scale, BRISK, exchanges / 4, seed));
            }
            let repack = |layout: &mut Layout| {
                anneal::overfilling(
                    layout,
                    scale,
                    relaxation.starting_prices(scale),
                    exchanges * 3 / 4,
                    seed,
                );
                relieve(layout, scale);
                anneal::strictly(
                    layout,
                    scale,
                    if seed % 2 == 0 { GENTLE } else { BRISK },
                    exchanges / 4,
                    seed,
                );
                fill(layout, Order::Smallest);
            };
            let placed = self.best.0.left_out.clone();
            self.attempt(|layout| {
                if squeeze_in(layout, scale) {
                    repack(layout);
                }
            });
            if attempts > 1 || self.best.0.left_out == placed {
                self.attempt(|layout| {
                    if flawless {
                        relaxation.round(layout, scale);
                        fill(layout, Order::Hardest);
                    }
                    repack(layout);
                });
            }
        }
        for window in exact::windows(&self.layout) {
            self.attempt(|layout| _ = exact::improve(layout, &window, scale));
        }
        if exact::is_tractable(problem) && self.solve_exactly(scale) {
            return self.best.0.cost;
        }
        // Its figures suit only the pods that it was made for.
        if flawless { bound } else { Relaxation::of(&self.layout, scale).bound(&self.layout, scale) }
    }

    /// Whether the best layout is then proven to be the best of all.
    fn solve_exactly(&mut self, scale: &Scale) -> bool {
        let mut proven = false;
        self.attempt(|layout| {
            proven = exact::improve(layout, &(0..layout.outside()).collect::<Vec<_>>(), scale)
        });
        proven
    }
}
