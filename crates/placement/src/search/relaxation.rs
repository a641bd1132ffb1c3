//! The plan with fractions of pods allowed, on pools of neighbouring nodes.
//!
//! Its dual is smoothed by an entropy term and raised by Newton steps, in turn on what each group's pods are worth
//! and on what each pool's resources cost. The result guides the search, and gives a bound. The bound holds for any
//! such figures, however far they are from the best.

use std::ops::Range;

use super::Scale;
use crate::layout::{Layout, Score};
use crate::problem::{Problem, Welcome};

/// Pairs of a group and a pool. Beyond that, pools get larger.
const PAIRS: usize = 50_000;
const POOLS: (usize, usize) = (8, 128);
/// In the unit of cost: the smoothing at the start and at the end.
const SMOOTHING: [f64; 2] = [0.3, 0.001];
const STEPS: usize = 300;

pub struct Relaxation<'a> {
    problem: &'a Problem<'a>,
    pools: Vec<Range<usize>>,
    /// For each pool in turn, the pods of each group.
    pods: Vec<f64>,
    /// For each pool in turn, of a unit of each resource.
    prices: Vec<f64>,
    worths: Vec<f64>,
}

/// The most pods of a group that a node has in any plan that is as good as `score` in all but cost.
fn most(problem: &Problem, score: &Score, group: usize, node: usize) -> f64 {
    let pods = &problem.groups[group];
    let room =
        pods.workload.map_or(u32::MAX, |workload| problem.workloads[workload].spare(node).max(0) as u32);
    let limit = match problem.welcome(group, node) {
        Welcome::Barred => 0,
        Welcome::Avoided => score.avoided.min(room.saturating_add(score.crowded)),
        Welcome::Open => room.saturating_add(score.crowded),
    };
    let alone = pods.roles.iter().any(|role| problem.ties[role.tie].isolates(role, node));
    problem
        .fitting(group, &problem.free[problem.row(node)])
        .min(limit.min(if alone { 1 } else { pods.pods.len() as u32 }).into())
}

fn dot(one: &[f64], other: &[f64]) -> f64 {
    one.iter().zip(other).map(|(a, b)| a * b).sum()
}

impl<'a> Relaxation<'a> {
    /// For the pods that `layout` places.
    pub fn of(layout: &Layout<'a>, scale: &Scale) -> Self {
        let (problem, score, placed) = (layout.problem, layout.score(), layout.placed());
        let (groups, nodes, width) = (problem.groups.len(), problem.nodes.len(), problem.resources.len());
        let size = nodes.div_ceil((PAIRS / groups).clamp(POOLS.0, POOLS.1));
        let pools: Vec<Range<usize>> =
            (0..nodes).step_by(size).map(|first| first..nodes.min(first + size)).collect();
        let sum = |pool: &Range<usize>, of: &dyn Fn(usize) -> f64| pool.clone().map(of).sum::<f64>();
        let rtts: Vec<f64> =
            pools.iter().map(|pool| sum(pool, &|node| problem.rtts[node]) / pool.len() as f64).collect();
        let (mut limits, mut supplies) = (Vec::new(), Vec::new());
        for pool in &pools {
            let limit =
                |group: usize| sum(pool, &|node| most(problem, &score, group, node)).min(4.0 * placed[group]);
            limits.extend((0..groups).map(limit));
            supplies
                .extend((0..width).map(|resource| sum(pool, &|node| problem.free[node * width + resource])));
        }

        let mut prices = vec![0.0; supplies.len()];
        let mut worths: Vec<f64> = problem.groups.iter().map(|group| group.weight * rtts[0]).collect();
        // What a pod gains in each pool, and from that the pods there and their slope.
        let gain = |(group, pool): (usize, usize), worths: &[f64], prices: &[f64]| {
            worths[group]
                - problem.groups[group].weight * rtts[pool]
                - dot(problem.request(group), &prices[problem.row(pool)])
        };
        let (mut pods, mut slopes) = (vec![0.0; limits.len()], vec![0.0; limits.len()]);
        for step in 0..STEPS {
            let smoothing =
                scale.cost * SMOOTHING[0] * (SMOOTHING[1] / SMOOTHING[0]).powf(step as f64 / STEPS as f64);
            let update =
                |pool: usize, worths: &[f64], prices: &[f64], pods: &mut [f64], slopes: &mut [f64]| {
                    for group in 0..groups {
                        let (pair, odds) =
                            (pool * groups + group, gain((group, pool), worths, prices) / smoothing);
                        let share =
                            if odds < -20.0 { 0.0 } else { f64::from(1.0 / (1.0 + (-odds as f32).exp())) };
                        (pods[pair], slopes[pair]) =
                            (limits[pair] * share, limits[pair] * share * (1.0 - share));
                    }
                };
            // A step is at most a few times the smoothing, within which the slope says something.
            let newton = |excess: f64, slope: f64| smoothing * (excess / slope.max(1e-12)).clamp(-2.0, 2.0);
            (0..pools.len()).for_each(|pool| update(pool, &worths, &prices, &mut pods, &mut slopes));
            for (group, worth) in worths.iter_mut().enumerate() {
                let [have, slope] =
                    [&pods, &slopes].map(|all| all.iter().skip(group).step_by(groups).sum::<f64>());
                *worth += newton(placed[group] - have, slope);
            }
            for (pool, resource) in
                (0..pools.len()).flat_map(|pool| (0..width).map(move |resource| (pool, resource)))
            {
                let place = pool * width + resource;
                if resource == 0 || prices[place - 1] > 0.0 {
                    update(pool, &worths, &prices, &mut pods, &mut slopes);
                }
                let (mut used, mut slope) = (0.0, 0.0);
                for group in 0..groups {
                    let (request, pair) = (problem.request(group)[resource], pool * groups + group);
                    (used, slope) = (used + request * pods[pair], slope + request * request * slopes[pair]);
                }
                let typical = scale.requests[resource];
                prices[place] =
                    (prices[place] + newton(used - supplies[place], slope / typical) / typical).max(0.0);
            }
        }
        Self { problem, pools, pods, prices, worths }
    }

    /// Of overfilling each node's resources in turn: a little above what they are worth, so that it does not pay.
    pub fn starting_prices(&self, scale: &Scale) -> Vec<f64> {
        let pools = self.pools.iter().enumerate().flat_map(|(pool, nodes)| nodes.clone().map(move |_| pool));
        let worths = pools.flat_map(|pool| self.prices[self.problem.row(pool)].iter().zip(&scale.requests));
        worths.map(|(price, typical)| 1.2 * price + 0.05 * scale.cost / typical).collect()
    }

    /// No plan costs less that places the same pods as `layout`, and is as good in the other aims.
    ///
    /// Each pod is paid what it is worth, and each node then earns all it can, as a knapsack with one constraint.
    pub fn bound(&self, layout: &Layout, scale: &Scale) -> f64 {
        let (problem, score, placed) = (self.problem, layout.score(), layout.placed());
        let mut bound = dot(&self.worths, &placed);
        for (pool, nodes) in self.pools.iter().enumerate() {
            // Where nothing has a price, a node is still limited, by the mean share of its resources.
            let price = |(resource, price): (usize, &f64)| {
                let most =
                    nodes.clone().map(|node| problem.free[problem.row(node)][resource]).fold(1.0, f64::max);
                price + 1e-6 * scale.cost / most
            };
            let prices: Vec<f64> = self.prices[problem.row(pool)].iter().enumerate().map(price).collect();
            let sizes: Vec<f64> =
                (0..placed.len()).map(|group| dot(problem.request(group), &prices)).collect();
            for node in nodes.clone() {
                let gain =
                    |group: usize| self.worths[group] - problem.groups[group].weight * problem.rtts[node];
                let mut offers: Vec<(f64, usize)> = (0..sizes.len())
                    .filter(|&group| gain(group) > 0.0)
                    .map(|group| (gain(group) / sizes[group], group))
                    .collect();
                offers.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
                let mut room = dot(&problem.free[problem.row(node)], &prices);
                for (_, group) in offers {
                    let taken =
                        most(problem, &score, group, node).min(placed[group]).min(room / sizes[group]);
                    (bound, room) = (bound - taken * gain(group), room - taken * sizes[group]);
                    if room <= 0.0 {
                        break;
                    }
                }
            }
        }
        let weight = problem.groups.iter().zip(&placed).map(|(group, pods)| group.weight * pods).sum::<f64>();
        bound.max(weight * problem.rtts[0])
    }

    /// Lays the placed pods out anew, as near to the fractions as it can. It may overfill nodes. Pods with ties stay.
    pub fn round(&self, layout: &mut Layout, scale: &Scale) {
        let (problem, placed) = (self.problem, layout.placed());
        let mut loose: Vec<usize> =
            (0..placed.len()).filter(|&group| problem.groups[group].roles.is_empty()).collect();
        loose.sort_by(|&a, &b| scale.size(problem.request(b)).total_cmp(&scale.size(problem.request(a))));
        (0..layout.outside())
            .for_each(|node| layout.lift(node, |group| problem.groups[group].roles.is_empty()));
        let mut waiting = layout.take_left_out();
        for (turn, group) in loose.into_iter().enumerate() {
            let fractions = || self.pods.iter().skip(group).step_by(placed.len());
            let share = placed[group] / fractions().sum::<f64>().max(1e-12);
            // Each group starts at its own point, so that they do not all round up in the same pools.
            let mut owed = (0.5 + turn as f64 * 0.618_034).fract();
            for (pool, fraction) in self.pools.iter().zip(fractions()) {
                owed += share * fraction;
                while owed >= 1.0 && waiting[group] > 0 {
                    let open = pool.clone().filter(|&node| {
                        problem.welcome(group, node) == Welcome::Open && !layout.would_crowd(group, node)
                    });
                    let Some(node) = scale.roomiest(layout, group, open) else { break };
                    layout.put(group, node);
                    (owed, waiting[group]) = (owed - 1.0, waiting[group] - 1);
                }
            }
        }
        layout.leave_out(&waiting);
    }
}
