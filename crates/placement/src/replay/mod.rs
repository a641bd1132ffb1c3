//! The comparisons of `ilp-lstm`: three services on a cloud node and some edge nodes, whose RTTs are given.
//!
//! Steps are minutes. A replica serves from the second step after it gets a node. A request's response time is the
//! RTT of its replica's node, and its time in an M/M/c queue. Pods stay where they are put.

mod services;
mod world;

use foresail_forecast::fitted::Untrained;
use foresail_replicas::Method;
use foresail_series::Series;
use rayon::prelude::*;
use serde::Serialize;

pub use self::services::{SERVICES, Service};
use self::world::World;
use crate::{Baseline, Forecasting};

/// The longest replay, in minutes.
pub const MAX_STEPS: usize = 7 * 1440;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Policy {
    pub name: &'static str,
    /// `None` for the HPA.
    scaling: Option<Method>,
    /// `None` for joint scaling and placement.
    placing: Option<Baseline>,
}

impl Policy {
    pub const ALL: [Self; 5] = [
        Self { name: "hpa", scaling: None, placing: Some(Baseline::Scheduler) },
        Self { name: "lstm", scaling: Some(Method::Lstm), placing: Some(Baseline::Scheduler) },
        Self { name: "lstm+score", scaling: Some(Method::Lstm), placing: Some(Baseline::NodeScore) },
        Self { name: "ilp-lstm", scaling: Some(Method::Lstm), placing: None },
        Self { name: "auto", scaling: Some(Method::Auto), placing: None },
    ];
}

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    pub policy: &'static str,
    /// Means over the requests that were served, in milliseconds.
    pub response: f64,
    pub rtt: f64,
    /// The RTT with each service's latency weight too, which is what Foresail minimises.
    pub weighted_rtt: f64,
    /// Requests served in a second.
    pub throughput: f64,
    /// The share of each service's requests.
    pub served: [f64; 3],
    /// Requested by the replicas that have a node, on average.
    pub cores: f64,
    /// The mean response time at each step.
    #[serde(skip)]
    pub responses: Vec<f64>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the RTTs span {0} minutes, and a replay takes from 10 to {MAX_STEPS}")]
    Span(usize),
    #[error(transparent)]
    Untrained(#[from] Untrained),
    #[error(transparent)]
    Planning(#[from] crate::Error),
}

/// `rtts` are each node's name and its RTT in milliseconds, on one grid. The first node is the cloud.
pub fn replay(rtts: &[(String, Series)], forecasting: &Forecasting) -> Result<Vec<Outcome>, Error> {
    let steps = rtts.first().map_or(0, |(_, series)| series.span().as_secs() as usize / 60);
    if !(10..=MAX_STEPS).contains(&steps) {
        return Err(Error::Span(steps));
    }
    let methods = [Method::Lstm, Method::Auto];
    let jobs: Vec<_> =
        methods.iter().flat_map(|&method| SERVICES.iter().map(move |service| (method, service))).collect();
    let demand = foresail_forecast::generate::sample();
    let advice = jobs
        .par_iter()
        .map(|(method, service)| service.advice(&demand, *method, steps))
        .collect::<Result<Vec<_>, _>>()?;
    let run = |policy: &Policy| {
        let advice =
            advice.chunks(SERVICES.len()).zip(methods).find(|(_, method)| policy.scaling == Some(*method));
        World::new(*policy, rtts, &demand, forecasting).run(steps, advice.map(|(advice, _)| advice))
    };
    Ok(Policy::ALL.par_iter().map(run).collect::<Result<_, _>>()?)
}
