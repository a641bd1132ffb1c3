//! Measures every node at each step, and keeps what is expected of it.

use std::collections::{BTreeMap, HashMap};

use foresail_forecast::fitted::Trainee;
use foresail_placement::{CPU, MEMORY, NodeForecast, Reading, amount};
use foresail_series::quantity;
use jiff::Timestamp;
use kube::api::{DynamicObject, ListParams};
use kube::{Api, ResourceExt};
use serde::Deserialize;
use tokio::time::MissedTickBehavior;

use super::Placement;
use crate::context::Context;
use crate::training::Training;
use crate::{API_TIMEOUT, cause, timely};

pub async fn run(context: &Context, placement: &Placement) {
    let (config, settings) = (&placement.config, &placement.config.forecasting);
    let mut forecasts: HashMap<String, (NodeForecast, [Training; 3])> = HashMap::new();
    let (mut ticks, mut troubles) = (tokio::time::interval(settings.step.duration()), Vec::new());
    ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
    let began = ticks.tick().await;
    loop {
        let slot = began.elapsed().as_secs() as i64 / settings.step.seconds();
        let (usages, rtts, traffic) = tokio::join!(
            usages(context),
            by_node(context, &config.rtt_query),
            by_node(context, &config.network_query)
        );
        let nodes = placement.nodes.all();
        let flaws = nodes
            .iter()
            .filter_map(|view| Some(format!("node {:?}: {}", view.node.name, view.flaw.as_ref()?)));
        let found: Vec<String> = [usages.as_ref().err(), rtts.as_ref().err(), traffic.as_ref().err()]
            .into_iter()
            .flatten()
            .cloned()
            .chain(flaws)
            .collect();
        found
            .iter()
            .filter(|trouble| !troubles.contains(*trouble))
            .for_each(|trouble| tracing::warn!(trouble, "something about the nodes is unknown"));
        troubles = found;

        let (usages, traffic, mut measured) =
            (usages.unwrap_or_default(), traffic.unwrap_or_default(), placement.probes());
        measured.extend(rtts.unwrap_or_default());
        let (mut known, mut outlooks) = (std::mem::take(&mut forecasts), HashMap::new());
        for node in nodes.iter().map(|view| &view.node) {
            let share = |resource: &str, unit: f64| {
                let (used, all) = (
                    quantity::parse(usages.get(&node.name)?.get(resource)?)?,
                    amount(&node.allocatable, resource),
                );
                (all > 0.0).then(|| unit * used / all)
            };
            let reading = Reading {
                rtt: measured.get(&node.name).copied().filter(|_| node.rtt.is_none()),
                cpu: share(CPU, 1000.0),
                memory: share(MEMORY, 1.0),
                network: traffic.get(&node.name).copied(),
            };
            let (mut forecast, mut trainings) =
                known.remove(&node.name).unwrap_or_else(|| (NodeForecast::new(settings), Default::default()));
            for (training, trainee) in trainings
                .iter_mut()
                .zip(forecast.forecasters())
                .filter_map(|(training, one)| Some((training, one.trainee_mut()?)))
            {
                let trained = training.tend(trainee, Trainee::DEFAULT_RETRAINING, &context.lessons);
                trained.inspect(|trained| tracing::info!(node = node.name, "{}", trained.message()));
            }
            outlooks.insert(node.name.clone(), forecast.step(slot, reading, settings));
            forecasts.insert(node.name.clone(), (forecast, trainings));
            // A large cluster takes a second, which the gated pods need not wait for.
            tokio::task::yield_now().await;
        }
        context.metrics.placement.show_nodes(&outlooks);
        placement.notes().outlooks = outlooks;
        ticks.tick().await;
    }
}

/// What metrics.k8s.io says that each node uses.
async fn usages(context: &Context) -> Result<HashMap<String, BTreeMap<String, String>>, String> {
    let api = Api::<DynamicObject>::all_with(
        context.client.clone(),
        &context.discovery.metrics("NodeMetrics").await?,
    );
    let listed = timely(api.list(&ListParams::default()))
        .await
        .map_err(|error| format!("cannot read metrics.k8s.io: {}", cause(&error)))?;
    Ok(listed
        .iter()
        .filter_map(|node| Some((node.name_any(), Deserialize::deserialize(&node.data["usage"]).ok()?)))
        .collect())
}

async fn by_node(context: &Context, query: &Option<String>) -> Result<HashMap<String, f64>, String> {
    let Some((query, prometheus)) = query.as_ref().zip(context.access.prometheus.as_ref()) else {
        return Ok(HashMap::new());
    };
    prometheus
        .by_node(query, Timestamp::now(), API_TIMEOUT)
        .await
        .map_err(|error| format!("{query}: {error}"))
}
