//! The safety rules, for all the managed containers of one node together.

use crate::{Advice, MIB, Reason};

/// A resize takes the kubelet a second, so growth goes a little further than asked, and small changes wait.
const OVERSHOOT: f64 = 1.03;
const WORTH_SHRINKING: f64 = 0.95;
const WORTH_RESERVING: f64 = 1.1;
/// Over the usage, page cache included, which may move before the kubelet checks it.
const OVER_USAGE: f64 = 1.02;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Size {
    pub request: f64,
    pub limit: f64,
}

impl Size {
    /// What a container of this original size becomes at `limit`. The request always moves with the limit, and
    /// the two are equal only if they were, which keeps the pod's QoS class.
    pub fn at(self, limit: f64) -> Self {
        let request = match limit - self.limit {
            added if added >= 0.0 => self.request + added,
            _ => self.request.min(limit - (self.limit - self.request).min(MIB)),
        };
        Self { request, limit }
    }
}

/// A managed container.
#[derive(Clone, Debug)]
pub struct Holding {
    pub original: Size,
    pub current: Size,
    /// What it cannot do without, and the same with its page cache.
    pub memory: f64,
    pub usage: f64,
    /// `None` holds it as it is.
    pub advice: Option<Advice>,
    pub max: f64,
    /// Why it must stay at its original size or above.
    pub protected: Option<&'static str>,
    /// While a reading is in doubt or a resize is under way, it may only grow.
    pub unsettled: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Node {
    /// The node's allocatable memory less every [`Holding::claim`], and less what each other pod requests or
    /// uses, whichever is more.
    Room(f64),
    /// Growth is always granted, so nothing need be kept for it.
    Boundless,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Decision {
    pub size: Size,
    pub reason: Reason,
}

impl Holding {
    /// The memory that it has of the node. What we add, it is sure to get.
    pub fn claim(&self) -> f64 {
        self.claim_at(self.current)
    }

    fn claim_at(&self, size: Size) -> f64 {
        if size.limit > self.original.limit { size.limit } else { size.request.max(self.memory) }
    }

    fn cost(&self, limit: f64) -> f64 {
        self.claim_at(self.original.at(limit)) - self.claim()
    }

    /// A lower limit that frees no request would add risk and help nobody.
    fn useful(&self, limit: f64) -> f64 {
        let limit = (limit / MIB).ceil() * MIB;
        if limit >= self.original.request && limit < self.original.limit + MIB {
            self.original.limit
        } else {
            limit
        }
    }

    /// The least limit that the rules for one container allow.
    fn need(&self) -> (f64, Reason) {
        let Some(advice) = &self.advice else { return (self.current.limit, Reason::NoData) };
        let (own, current) = (self.original.limit, self.current.limit);
        let mut need = (advice.limit, advice.reason.clone());
        let floors = [
            self.protected.map(|cause| (own, Reason::NotReclaimed(cause))),
            Some(((OVER_USAGE * self.usage).min(current), Reason::PageCache { usage: self.usage })),
            self.unsettled.then(|| (current, advice.reason.clone())),
        ];
        need = floors.into_iter().flatten().fold(need, |a, b| if b.0 > a.0 { b } else { a });
        // A lower maximum than the present size takes nothing away.
        let max = self.max.max(own).max(current);
        match need.0 {
            wanted if wanted > max => (max, Reason::AtMaximum { wanted, max }),
            wanted if wanted == current => need,
            wanted if wanted > current => {
                (self.useful(OVERSHOOT * wanted).min(if wanted <= own { own } else { max }), need.1)
            }
            wanted => (self.useful(wanted).min(current), need.1),
        }
    }

    /// How much more than `need` it will probably want, within its original size.
    fn growth(&self, need: f64) -> f64 {
        self.advice.as_ref().map_or(0.0, |advice| (advice.likely.min(self.original.limit) - need).max(0.0))
    }

    /// The highest limit up to `wanted` that costs at most `room`.
    fn affordable(&self, wanted: f64, room: f64) -> f64 {
        let beyond = ((self.claim() + room) / MIB).floor() * MIB;
        let candidates = [wanted, beyond, self.original.limit];
        let fits = |&limit: &f64| limit <= wanted && self.cost(limit) <= room;
        candidates.into_iter().filter(fits).fold(self.current.limit, f64::max)
    }
}

pub fn decide(holdings: &[Holding], node: Node) -> Vec<Decision> {
    let needs: Vec<_> = holdings.iter().map(Holding::need).collect();
    let room = if let Node::Room(room) = node { room } else { f64::INFINITY };
    let slack = room - holdings.iter().zip(&needs).map(|(holding, need)| holding.cost(need.0)).sum::<f64>();

    // Runs seldom grow at once, so the reserve is the root of the summed squares. Each holds its share of it.
    let growths: Vec<f64> =
        holdings.iter().zip(&needs).map(|(holding, need)| holding.growth(need.0)).collect();
    let (total, reserve) =
        (growths.iter().sum::<f64>(), growths.iter().map(|growth| growth * growth).sum::<f64>().sqrt());
    let kept = if matches!(node, Node::Boundless) || total == 0.0 {
        0.0
    } else {
        reserve.min(slack.max(0.0)) / total
    };
    let short = room < holdings.iter().zip(&needs).map(|(holding, need)| holding.cost(need.0).max(0.0)).sum();

    let wish = |((holding, (need, reason)), growth): ((&Holding, (f64, Reason)), f64)| {
        let (current, reserved) = (holding.current.limit, kept * growth);
        let target =
            if reserved > 0.0 { holding.useful(need + reserved).min(holding.original.limit) } else { need };
        let worthwhile = need > current
            || target > WORTH_RESERVING * current
            || (target < current
                && (short || target < WORTH_SHRINKING * current || target == holding.original.limit));
        (
            need,
            if worthwhile { target } else { current },
            if target > WORTH_RESERVING * need { Reason::Reserve } else { reason },
        )
    };
    let mut wishes: Vec<_> = holdings.iter().zip(needs).zip(growths).map(wish).collect();

    // Room that is being given back is not free yet. Regrowth may count on it, because the kubelet defers a
    // request until it fits, and the scheduler keeps it from newcomers meanwhile. Growth past the original may not.
    let mut released: f64 =
        holdings.iter().zip(&wishes).map(|(holding, wish)| (-holding.cost(wish.1)).max(0.0)).sum();
    let mut room = room.max(0.0);
    let mut growing: Vec<usize> =
        (0..holdings.len()).filter(|&index| wishes[index].1 > holdings[index].current.limit).collect();
    // What was taken is returned first, and then the smallest needs, so that one leak cannot starve the rest.
    let rank = |&index: &usize| {
        (wishes[index].0 > holdings[index].original.limit, holdings[index].cost(wishes[index].0) as u64)
    };
    growing.sort_by_key(rank);
    for index in growing {
        let (holding, (need, target, reason)) = (&holdings[index], &mut wishes[index]);
        let regrown = holding.affordable(target.min(holding.original.limit), room + released);
        *target = holding.affordable(*target, room).max(regrown);
        let borrowed = holding.cost(*target).clamp(0.0, released).min(holding.cost(regrown).max(0.0));
        (room, released) = (room - (holding.cost(*target) - borrowed), released - borrowed);
        if *target * OVERSHOOT < *need {
            *reason = Reason::CannotGrow { wanted: *need };
        }
    }
    let decision = |(holding, (_, limit, reason)): (&Holding, (f64, f64, Reason))| Decision {
        size: if limit == holding.current.limit { holding.current } else { holding.original.at(limit) },
        reason,
    };
    holdings.iter().zip(wishes).map(decision).collect()
}
