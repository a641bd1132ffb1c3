//! Simulated annealing on exchanges of a few pods between two nodes.
//!
//! Near nodes must be filled exactly, and few exchanges between two full nodes fit both. So a node may be overfilled,
//! at a price that rises for as long as it is. The excess then drifts out to the nodes that have room.

use std::cmp::Ordering;
use std::hint::select_unpredictable;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};

use super::Scale;
use crate::layout::Layout;
use crate::problem::Welcome;

/// How many pods each of the two nodes gives.
const GIVES: [usize; 16] = [1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 2, 3, 3, 3];
const TAKES: [usize; 16] = [0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 1, 1, 2];
const MOST: usize = 3;
/// While overfilling, in the scale's cost: at the start and at the end.
const TEMPERATURES: [f64; 2] = [0.008, 0.0005];
/// A price changes by this much in a round, over the square root of the number of rounds.
const PACE: f64 = 0.5;
/// For this share of the way, prices also fall, by less and less. From then on they only rise, faster and faster.
const LENIENT: f64 = 0.8;
/// The price of overfilling where that is not allowed.
const FORBIDDEN: f64 = 1e200;

struct Walk<'a, 'b> {
    layout: &'b mut Layout<'a>,
    dice: Xoshiro256PlusPlus,
    /// Each group's weight, and its request for each resource. Each list ends with a zero, for no pod.
    weights: Vec<f64>,
    requests: Vec<Vec<f64>>,
    /// Of a unit of each node's resources beyond what it has.
    prices: Vec<f64>,
    /// Whether the layout is valid throughout. Only then can an exchange be judged by the aims before cost.
    strict: bool,
    /// Bit masks for the distances to try, from neighbours to the whole cluster.
    reaches: [usize; 16],
}

/// The pods that one side of an exchange gives.
#[derive(Clone, Copy)]
struct Side {
    node: usize,
    /// On its list.
    places: [usize; MOST],
    groups: [usize; MOST],
    count: usize,
}

impl Side {
    fn groups(&self) -> impl Iterator<Item = usize> {
        self.groups[..self.count].iter().copied()
    }
}

/// From the lowest 21 of `bits`.
fn below(bits: u64, bound: usize) -> usize {
    (((bits & 0x1f_ffff) * bound as u64) >> 21) as usize
}

/// Leaves some nodes a little overfilled. `prices` are for each node's resources in turn.
pub fn overfilling(layout: &mut Layout, scale: &Scale, prices: Vec<f64>, exchanges: usize, seed: u64) {
    Walk::new(layout, prices, false, seed).cool(scale, TEMPERATURES, exchanges, |walk, progress, rounds| {
        let pace = (PACE / (rounds as f64).sqrt()).min(0.1);
        let left = 1.0 - progress / LENIENT;
        let (rise, fall) =
            if left > 0.0 { (pace, 2.0 * pace * left) } else { (pace * (1.0 - 20.0 * left), 0.0) };
        let nodes = walk.prices.iter_mut().zip(&walk.layout.free);
        for ((price, free), typical) in nodes.zip(scale.requests.iter().cycle()) {
            let fair = scale.cost / typical;
            *price =
                (*price * if *free < 0.0 { 1.0 + rise } else { 1.0 - fall }).clamp(0.01 * fair, 1e6 * fair);
        }
    });
}

/// Keeps a valid layout valid, and never worsens an aim before cost.
pub fn strictly(layout: &mut Layout, scale: &Scale, temperatures: [f64; 2], exchanges: usize, seed: u64) {
    let prices = vec![FORBIDDEN; layout.free.len()];
    Walk::new(layout, prices, true, seed).cool(scale, temperatures, exchanges, |_, _, _| {});
}

impl<'a, 'b> Walk<'a, 'b> {
    fn new(layout: &'b mut Layout<'a>, prices: Vec<f64>, strict: bool, seed: u64) -> Self {
        let widest = (layout.outside() as f64).log2().ceil();
        let reaches =
            std::array::from_fn(|index| (1 << (widest * (0.1 + 0.06 * index as f64)).round() as u32) - 1);
        let problem = layout.problem;
        let column =
            |of: &dyn Fn(usize) -> f64| (0..problem.groups.len()).map(of).chain([0.0]).collect::<Vec<_>>();
        let weights = column(&|group| problem.groups[group].weight);
        let requests = (0..problem.resources.len())
            .map(|resource| column(&|group| problem.request(group)[resource]))
            .collect();
        Self {
            layout,
            weights,
            requests,
            dice: Xoshiro256PlusPlus::seed_from_u64(seed),
            prices,
            strict,
            reaches,
        }
    }

    /// In each round, every pod is offered twice. `between` gets the progress and the number of rounds.
    fn cool(
        &mut self,
        scale: &Scale,
        [hot, cold]: [f64; 2],
        exchanges: usize,
        between: impl Fn(&mut Self, f64, usize),
    ) {
        let nodes = self.layout.outside();
        let pods: usize = self.layout.lists.iter().map(Vec::len).sum();
        let rounds = exchanges.div_ceil(2 * pods.max(1));
        for round in 0..rounds {
            let progress = round as f64 / rounds as f64;
            let temperature = scale.cost * hot * (cold / hot).powf(progress);
            let waiting = self.layout.lists[nodes].len().min(pods / 4 + 1);
            for from in 0..nodes {
                for _ in 0..2 * self.layout.lists[from].len() {
                    let bits = self.dice.next_u64();
                    let distance = 1 + (bits as usize & self.reaches[(bits >> 40) as usize & 15]);
                    let to = if bits >> 44 & 1 == 0 { from + distance } else { from.wrapping_sub(distance) };
                    if to < nodes {
                        self.exchange(from, to, bits, temperature);
                    }
                }
            }
            for _ in 0..if self.strict { 2 * waiting } else { 0 } {
                let bits = self.dice.next_u64();
                self.exchange(nodes, below(bits, nodes), bits, temperature);
            }
            between(self, progress, rounds);
        }
    }

    /// It has few branches, since they are most of the cost.
    #[inline(always)]
    fn side(&mut self, node: usize, count: usize) -> Option<Side> {
        let (list, bits, nobody) =
            (&self.layout.lists[node], self.dice.next_u64(), self.layout.problem.groups.len());
        let count = count.min(list.len());
        let places @ [a, b, c] = [0, 21, 42].map(|shift| below(bits >> shift, list.len()));
        let group = |index: usize| {
            select_unpredictable(
                index < count,
                list.get(places[index]).map_or(0, |&group| group as usize),
                nobody,
            )
        };
        let repeats = ((count > 1) & (a == b)) | ((count > 2) & ((a == c) | (b == c)));
        (!repeats).then(|| Side { node, places, groups: [0, 1, 2].map(group), count })
    }

    /// `from` may be the list of the pods that are left out. The highest 20 of `bits` must be random.
    #[inline(always)]
    fn exchange(&mut self, from: usize, to: usize, bits: u64, temperature: f64) -> Option<()> {
        let (problem, shape, outside) =
            (self.layout.problem, (bits >> 45) as usize & 15, from == self.layout.outside());
        let counts = if outside && bits >> 44 & 1 == 0 {
            [TAKES[shape], GIVES[shape]]
        } else {
            [GIVES[shape], TAKES[shape]]
        };
        let (from, to) = (self.side(from, counts[0])?, self.side(to, counts[1])?);
        let net = |column: &[f64]| {
            let sum = |[a, b, c]: [usize; MOST]| column[a] + column[b] + column[c];
            sum(from.groups) - sum(to.groups)
        };

        let distance = problem.rtts[to.node] - if outside { 0.0 } else { problem.rtts[from.node] };
        let mut change = net(&self.weights) * distance;
        let (rows, free) = ([to.node, from.node].map(|node| problem.row(node).start), &self.layout.free);
        let excess = |free: f64| if free < 0.0 { -free } else { 0.0 };
        let charge =
            |place: usize, gain: f64| self.prices[place] * (excess(free[place] + gain) - excess(free[place]));
        for (resource, column) in self.requests.iter().enumerate() {
            let moved = net(column);
            change += charge(rows[0] + resource, -moved)
                + if outside { 0.0 } else { charge(rows[1] + resource, moved) };
        }
        let luck = (bits >> 49) as f64 + 0.5;
        let affordable =
            change <= 0.0 || (change < 11.0 * temperature && (-change / temperature).exp() * 32_768.0 > luck);
        let may_gain = self.strict && change < FORBIDDEN / 2.0 && (outside || self.layout.is_blemished());
        if !affordable && !may_gain {
            return None;
        }
        (from.groups != to.groups).then(|| self.attempt([from, to], affordable))?
    }

    /// Makes an exchange if it breaks no rule, and the aims before cost are for it, or are indifferent and it is
    /// `affordable`.
    #[inline(never)]
    fn attempt(&mut self, sides @ [from, to]: [Side; 2], affordable: bool) -> Option<()> {
        let (problem, outside) = (self.layout.problem, self.layout.outside());
        let moves = || {
            let each = [(&sides[0], to.node), (&sides[1], from.node)].into_iter();
            each.flat_map(|(side, to)| side.groups().map(move |group| (group, side.node, to)))
        };
        if moves().any(|(group, _, to)| to != outside && problem.welcome(group, to) == Welcome::Barred) {
            return None;
        }
        let tiers = |side: &Side| {
            let mut tiers = [usize::MAX; MOST];
            side.groups().zip(&mut tiers).for_each(|(group, tier)| *tier = problem.groups[group].tier);
            tiers.sort_unstable();
            tiers
        };
        let placing = if from.node == outside { tiers(&from).cmp(&tiers(&to)) } else { Ordering::Equal };
        let before = self.layout.blemishes();
        moves().for_each(|(group, from, to)| self.layout.shift(group, from, to));
        let wanted = match placing.then(self.layout.blemishes().cmp(&before)) {
            Ordering::Less => self.strict,
            Ordering::Equal => affordable,
            Ordering::Greater => false,
        };
        if !wanted || !self.layout.ties_hold() {
            moves().for_each(|(group, from, to)| self.layout.shift(group, to, from));
            return None;
        }
        for mut side in sides {
            side.places[..side.count].sort_unstable();
            side.places[..side.count]
                .iter()
                .rev()
                .for_each(|&place| _ = self.layout.lists[side.node].swap_remove(place));
        }
        moves().for_each(|(group, _, to)| self.layout.lists[to].push(group as u32));
        Some(())
    }
}
