//! The replay's workloads. Each takes its demand from other days of the generated sample.

use std::time::Duration;

use foresail_forecast::fitted::{Coach, Untrained, Upkeep};
use foresail_replicas::signal::Signal;
use foresail_replicas::{Advice, Method, Reading, Settings, Supply};
use foresail_series::{Series, Step};

use crate::cluster::amounts;
use crate::{Needs, Pod, Weight};

/// The minutes that a forecaster sees before the replay, which starts at six in the morning.
const WARM_UP: usize = 1440 + 360;

pub struct Service {
    pub name: &'static str,
    pub millicores: u64,
    pub weight: f64,
    /// The requests that a replica serves in a second.
    pub capacity: f64,
    priority: i64,
    /// Minutes into the sample.
    offset: usize,
}

/// From the highest priority down. At their peaks they want more than eleven nodes have.
pub const SERVICES: [Service; 3] = [
    Service { name: "api", millicores: 500, weight: 5.0, capacity: 100.0, priority: 2, offset: 0 },
    Service { name: "web", millicores: 1000, weight: 2.0, capacity: 250.0, priority: 1, offset: 1440 + 60 },
    Service { name: "batch", millicores: 500, weight: 1.0, capacity: 120.0, priority: 0, offset: 2880 - 60 },
];

pub fn settings(method: Method) -> Settings {
    Settings {
        method,
        model: method.model(),
        ..Settings::new(Step::from_secs(60), Duration::from_secs(60), 2, 200)
    }
}

impl Service {
    pub(super) fn demand(&self, sample: &Series, step: usize) -> f64 {
        sample.get(self.offset + WARM_UP + step).unwrap_or(0.0)
    }

    /// For each step. Neither method depends on the replicas that there are, so policies can share it.
    pub(super) fn advice(
        &self,
        sample: &Series,
        method: Method,
        steps: usize,
    ) -> Result<Vec<Advice>, Untrained> {
        let (settings, upkeep) = (&settings(method), &Upkeep::FitOnce(WARM_UP as i64 - 60));
        let (mut signal, mut coach) = (Signal::new(settings), Coach::new(settings.model, upkeep));
        // `auto` has no threshold. Its user states the load that keeps a replica fast, which is the others' target.
        let capacity = self.capacity * if method == Method::Auto { settings.threshold } else { 1.0 };
        let advise = |slot: usize| {
            coach.attend(slot as i64, signal.forecaster());
            let reading = Reading::Demand(sample.get(self.offset + slot).unwrap_or(0.0));
            signal.step(slot as i64, reading, &[], Supply::imagined(capacity), settings).1
        };
        let advice = (0..WARM_UP + steps).map(advise).collect::<Vec<_>>().split_off(WARM_UP);
        coach.finish(signal.forecaster()).map(|_| advice)
    }

    pub(super) fn pod(&self) -> Pod {
        let needs = Needs {
            requests: amounts(self.millicores, self.millicores << 20, 1),
            priority: self.priority,
            weight: Weight::new(self.weight),
            ..Needs::default()
        };
        Pod { name: self.name.to_owned(), workload: Some(self.name.to_owned()), needs, ..Pod::default() }
    }
}
