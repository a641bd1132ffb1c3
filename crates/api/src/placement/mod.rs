//! Nodes and pods as placement sees them, and the marks that it leaves on pods.

mod node;
mod pod;
mod snapshot;
mod terms;

use foresail_placement::CPU;
use foresail_series::quantity;

pub use self::node::NodeView;
pub use self::pod::{Gated, PodView};
pub use self::snapshot::{Object, assemble};
use crate::requests::Quantities;

/// The label that opts a pod in, and the scheduling gate that it then gets.
pub const LABEL: &str = "foresail.dev/place";
pub const GATE: &str = "foresail.dev/placement";
/// Annotations that users set, on a node and on a pod.
pub const RTT: &str = "foresail.dev/rtt-ms";
pub const WEIGHT: &str = "foresail.dev/latency-weight";
/// Annotations that Foresail sets, on a pod that it steered and on each agent's own.
pub const PLANNED: &str = "foresail.dev/planned-node";
pub const PROBED: &str = "foresail.dev/probed-rtt-ms";
pub const DELETION_COST: &str = "controller.kubernetes.io/pod-deletion-cost";

/// Of an RTT or a weight. It keeps every sum exact enough to compare.
const LARGEST: f64 = 1e6;

/// Reads an object, and keeps the first thing that is wrong with it. What is wrong reads as absent.
#[derive(Default)]
struct Flaws(Option<String>);

impl Flaws {
    fn unless<T>(&mut self, value: Option<T>, flaw: impl FnOnce() -> String) -> Option<T> {
        if value.is_none() && self.0.is_none() {
            self.0 = Some(flaw());
        }
        value
    }

    fn number(&mut self, name: &str, text: Option<&String>) -> Option<f64> {
        let text = text?;
        let number = text.trim().parse().ok().filter(|number| (0.0..=LARGEST).contains(number)).map(f64::abs);
        self.unless(number, || {
            format!("the annotation {name} is {text:?}, and must be a number from 0 to {LARGEST}")
        })
    }

    fn quantities(&mut self, quantities: &Quantities) {
        for (name, text) in quantities {
            let amount = quantity::parse(&text.0).filter(|&amount| amount >= 0.0);
            self.unless(amount, || {
                format!("{name:?} is {:?}, which is not a quantity such as 500m or 2Gi", text.0)
            });
        }
    }
}

/// Kubernetes rounds up, to millicores or to whole units.
fn whole(resource: &str, amount: f64) -> u64 {
    (if resource == CPU { 1000.0 * amount } else { amount } - 1e-6).ceil() as u64
}
