//! What work costs on each target, and how dear a target a given pace calls for.

use ordered_float::OrderedFloat;

use crate::policies::tariff;
use crate::{Board, HOUR, Objective};

/// The targets of one site and one speed, which are alike to a task but for price and room.
pub struct Pool {
    pub site: usize,
    /// How much longer a second of runtime takes here than at the top speed.
    pub delay: f64,
    pub targets: Vec<usize>,
}

/// The platform in a few figures.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scale {
    pub top_speed: f64,
    pub power: f64,
    pub boot: f64,
    /// The mean price of a core-second of work, and of a byte between sites.
    pub work_price: f64,
    pub byte_price: f64,
}

#[derive(Default)]
pub struct Market {
    pub pools: Vec<Pool>,
    pub scale: Scale,
    pub markups: Vec<f64>,
    /// The marked-up price of a core-second of work on each target.
    pub prices: Vec<f64>,
    /// The targets, cheapest first.
    order: Vec<usize>,
    /// When the prices were taken.
    pub dated: f64,
}

impl Market {
    pub fn new(board: &Board, objective: Objective) -> Self {
        let (platform, mut pools, top_speed) =
            (board.platform(), Vec::<Pool>::new(), board.platform().top_speed());
        for (index, target) in platform.targets.iter().enumerate() {
            let (site, delay) = (target.site, target.speed.recip() - top_speed.recip());
            match pools.iter_mut().find(|pool| pool.site == site && pool.delay == delay) {
                Some(pool) => pool.targets.push(index),
                None => pools.push(Pool { site, delay, targets: vec![index] }),
            }
        }
        let (markups, sites) = (tariff::markups(board, objective), platform.sites.len());
        let price = |index: usize| {
            markups[index] * board.fleet().price_per_hour(index) / HOUR / platform.targets[index].power()
        };
        let prices: Vec<f64> = (0..markups.len()).map(price).collect();
        let mut order = Vec::from_iter(0..prices.len());
        order.sort_by_key(|&target| OrderedFloat(prices[target]));
        let egress =
            (0..sites).flat_map(|from| (0..sites).map(move |to| platform.link(from, to).price_per_byte));
        let scale = Scale {
            top_speed,
            power: platform.power(),
            boot: platform.targets.iter().map(|target| target.boot).fold(f64::INFINITY, f64::min),
            work_price: prices.iter().sum::<f64>() / prices.len() as f64,
            byte_price: egress.sum::<f64>() / (sites * (sites - 1)).max(1) as f64,
        };
        Self { pools, scale, markups, prices, order, dated: board.now() }
    }

    /// The price of each target on offer `among` some, with the work that it does in a second, cheapest first.
    fn supply(&self, board: &Board, among: impl Fn(usize) -> bool) -> impl Iterator<Item = (f64, f64)> {
        let offer = move |&index: &usize| {
            let limit = board.fleet().limit(index);
            (limit > 0 && among(index))
                .then(|| (self.prices[index], board.platform().targets[index].power() * limit as f64))
        };
        self.order.iter().filter_map(offer)
    }

    /// The price of the dearest target that it takes to do so much work in each second.
    pub fn level(&self, board: &Board, among: impl Fn(usize) -> bool, mut pace: f64) -> f64 {
        let enough = |&(_, power): &(f64, f64)| {
            pace -= power;
            pace <= 0.0
        };
        self.supply(board, among).find(enough).map_or(f64::INFINITY, |(price, _)| price)
    }

    /// What it costs in each second to keep up `pace` at `site`. What is beyond the site counts at twice the dearest.
    pub fn outlay(&self, board: &Board, site: usize, mut pace: f64) -> f64 {
        let mut outlay = 0.0;
        for (price, power) in self.supply(board, |target| board.platform().targets[target].site == site) {
            outlay += price * power.min(pace);
            pace -= power.min(pace);
        }
        outlay + pace * 2.0 * self.order.last().map_or(0.0, |&dearest| self.prices[dearest])
    }
}
