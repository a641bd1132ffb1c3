use std::collections::HashMap;

use foresail_placement::Outlook;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use super::{Gauges, Labels};

pub struct PlacementMetrics {
    releases: Family<Labels, Counter>,
    gate_seconds: Histogram,
    bindings: Family<Labels, Counter>,
    moves: Family<Labels, Counter>,
    rtts: Gauges,
    loads: Gauges,
}

impl PlacementMetrics {
    pub fn new(registry: &mut Registry) -> Self {
        let (releases, bindings, moves, rtts, loads) = Default::default();
        let own = Self {
            releases,
            gate_seconds: Histogram::new(exponential_buckets(0.5, 2.0, 8)),
            bindings,
            moves,
            rtts,
            loads,
        };
        let registry = registry.sub_registry_with_prefix("placement");
        registry.register("releases", "Gates lifted, by the reason", own.releases.clone());
        registry.register(
            "gate_seconds",
            "From the second of a pod's creation until its gate is lifted",
            own.gate_seconds.clone(),
        );
        registry.register(
            "bindings",
            "Steered pods that were bound, by whether it was where planned",
            own.bindings.clone(),
        );
        registry.register("moves", "Evictions for rebalancing, by whether they were made", own.moves.clone());
        registry.register("node_rtt_seconds", "The RTT forecast for a node", own.rtts.clone());
        registry.register(
            "node_load_ratio",
            "The share of a node's CPU or memory forecast to be in use",
            own.loads.clone(),
        );
        own
    }

    pub fn count_release(&self, reason: &str, waited: f64) {
        self.releases.get_or_create(&vec![("reason", reason.to_owned())]).inc();
        self.gate_seconds.observe(waited.max(0.0));
    }

    pub fn count_binding(&self, followed: bool) {
        self.bindings.get_or_create(&vec![("followed", followed.to_string())]).inc();
    }

    pub fn count_move(&self, made: bool) {
        self.moves.get_or_create(&vec![("made", made.to_string())]).inc();
    }

    pub fn forget_nodes(&self) {
        self.rtts.clear();
        self.loads.clear();
    }

    pub fn show_nodes(&self, outlooks: &HashMap<String, Outlook>) {
        self.forget_nodes();
        for (name, outlook) in outlooks {
            let node = || ("node", name.clone());
            outlook.rtt.map(|rtt| self.rtts.get_or_create(&vec![node()]).set(rtt / 1e3));
            for (share, resource) in outlook.load.into_iter().flatten().zip(["cpu", "memory"]) {
                self.loads.get_or_create(&vec![node(), ("resource", resource.to_owned())]).set(share);
            }
        }
    }
}
