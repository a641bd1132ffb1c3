//! The sizes that are typical of a problem, so that the search's constants need no units.

use crate::layout::Layout;

pub struct Scale {
    /// Of moving a pod across the nodes in use.
    pub cost: f64,
    pub weight: f64,
    /// Of each resource, among the pods that ask for it.
    pub requests: Vec<f64>,
}

impl Scale {
    pub fn of(layout: &Layout) -> Self {
        let problem = layout.problem;
        let mean = |of: &dyn Fn(usize) -> f64| {
            let values =
                problem.groups.iter().enumerate().map(|(index, group)| (of(index), group.pods.len() as f64));
            let (sum, count) = values
                .filter(|(value, _)| *value > 0.0)
                .fold((0.0, 0.0), |(sum, count), (value, pods)| (sum + value * pods, count + pods));
            if count > 0.0 { sum / count } else { 1.0 }
        };
        let used = layout
            .lists
            .iter()
            .zip(&problem.rtts)
            .flat_map(|(list, rtt)| list.iter().map(|_| *rtt - problem.rtts[0]));
        let spans: Vec<f64> = used.collect();
        // A few far nodes must not set the scale, unless the rest are all alike.
        let [most, all] = [spans.len() * 9 / 10, spans.len().saturating_sub(1)]
            .map(|rank| spans.get(rank).copied().unwrap_or(0.0));
        let weight = mean(&|group| problem.groups[group].weight);
        Self {
            weight,
            cost: weight * most.max(0.05 * all).max(1e-3),
            requests: (0..problem.resources.len())
                .map(|resource| mean(&|group| problem.request(group)[resource]))
                .collect(),
        }
    }

    /// The one of `nodes` that a pod would overfill the least, or leave the most room on.
    pub fn roomiest(
        &self,
        layout: &Layout,
        group: usize,
        nodes: impl Iterator<Item = usize>,
    ) -> Option<usize> {
        let slack = |node: usize| {
            let asked = layout.free(node).iter().zip(layout.problem.request(group)).zip(&self.requests);
            let left = asked
                .filter(|((_, request), _)| **request > 0.0)
                .map(|((free, request), typical)| (free - request) / typical);
            left.fold(f64::INFINITY, f64::min)
        };
        nodes.map(|node| (slack(node), node)).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, node)| node)
    }

    /// In typical requests.
    pub fn size(&self, amounts: &[f64]) -> f64 {
        amounts.iter().zip(&self.requests).map(|(amount, typical)| amount / typical).sum()
    }
}
