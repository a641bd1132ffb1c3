//! One policy's cluster, step by step.

use std::sync::Arc;

use foresail_forecast::fitted::{Coach, Upkeep};
use foresail_replicas::baselines::hpa::{Hpa, Metric};
use foresail_replicas::{Advice, Fleet, Guard, Room, Settings, queue};
use foresail_series::Series;

use super::services::{SERVICES, settings};
use super::{Outcome, Policy};
use crate::cluster::amounts;
use crate::{
    Baseline, CPU, Claim, Cluster, Error, Forecasting, Node, NodeForecast, Planner, Pod, Reading, share,
};

/// In millicores. A node has 2 GiB for each core.
const CLOUD: u64 = 16_000;
const EDGE: u64 = 4_000;
const SERVICE_MILLIS: f64 = 100.0;

#[derive(Clone, Copy)]
struct Replica {
    service: usize,
    /// With the step from which it serves.
    node: Option<(usize, usize)>,
}

pub struct World<'a> {
    policy: Policy,
    rtts: &'a [(String, Series)],
    demand: &'a Series,
    forecasting: &'a Forecasting,
    settings: Settings,
    nodes: Vec<Node>,
    forecasts: Vec<(NodeForecast, [Coach<'a>; 3])>,
    /// The last that was measured, of each node.
    measured: Vec<Option<f64>>,
    /// From the oldest.
    replicas: Vec<Replica>,
    hpas: [Hpa; 3],
    guards: [Guard; 3],
}

impl<'a> World<'a> {
    pub fn new(
        policy: Policy,
        rtts: &'a [(String, Series)],
        demand: &'a Series,
        forecasting: &'a Forecasting,
    ) -> Self {
        let node = |(index, (name, _)): (usize, &(String, Series))| {
            let millicores = if index == 0 { CLOUD } else { EDGE };
            Node {
                name: format!("{index} {name}"),
                allocatable: amounts(millicores, millicores << 21, 110),
                ..Node::default()
            }
        };
        let forecast = |_| {
            (
                NodeForecast::new(forecasting),
                [(); 3].map(|()| Coach::new(forecasting.model, &Upkeep::DEFAULT)),
            )
        };
        let settings = settings(policy.scaling.unwrap_or_default());
        Self {
            policy,
            rtts,
            demand,
            forecasting,
            nodes: rtts.iter().enumerate().map(node).collect(),
            forecasts: rtts
                .iter()
                .filter(|_| policy.placing != Some(Baseline::Scheduler))
                .map(forecast)
                .collect(),
            measured: rtts.iter().map(|(_, series)| series.measured().next().map(|first| first.1)).collect(),
            replicas: Vec::new(),
            hpas: [(); 3].map(|()| Hpa::new(settings.min, settings.max, None)),
            guards: Default::default(),
            settings,
        }
    }

    /// `advice` is for each service and step.
    pub fn run(mut self, steps: usize, advice: Option<&[Vec<Advice>]>) -> Result<Outcome, Error> {
        self.forecast(-1, &vec![0.0; self.nodes.len()]);
        for (index, service) in SERVICES.iter().enumerate() {
            self.resize(
                index,
                (service.demand(self.demand, 0) / (self.settings.threshold * service.capacity)).ceil() as u32,
                &[],
            );
        }
        self.place(0)?;
        let (mut outcome, mut asked, mut weight) =
            (Outcome { policy: self.policy.name, ..Outcome::default() }, [0.0; 3], 0.0);
        for step in 0..steps {
            for (measured, (_, series)) in self.measured.iter_mut().zip(self.rtts) {
                *measured = series.get(step * 60 / series.step().seconds() as usize).or(*measured);
            }
            let (mut busy, mut response, mut total) = (vec![0.0; self.nodes.len()], 0.0, 0.0);
            for (index, service) in SERVICES.iter().enumerate() {
                let own = self
                    .replicas
                    .iter()
                    .filter(|replica| replica.service == index)
                    .filter_map(|replica| replica.node);
                outcome.cores +=
                    own.clone().count() as f64 * service.millicores as f64 / 1000.0 / steps as f64;
                let ready: Vec<usize> = own.filter(|&(_, from)| from <= step).map(|(node, _)| node).collect();
                let demand = service.demand(self.demand, step);
                let each = service.capacity.min(demand / ready.len() as f64);
                let queued = SERVICE_MILLIS * queue::response(demand / service.capacity, ready.len() as u32);
                for node in ready {
                    let rtt = self.measured[node].unwrap_or(0.0);
                    busy[node] += each / service.capacity * service.millicores as f64;
                    (response, total, weight) =
                        (response + each * (rtt + queued), total + each, weight + each * service.weight);
                    outcome.rtt += each * rtt;
                    outcome.weighted_rtt += each * service.weight * rtt;
                    outcome.served[index] += each;
                }
                asked[index] += demand;
            }
            outcome.response += response;
            outcome.responses.push(response / total);
            self.forecast(step as i64, &busy);
            self.scale(step, advice)?;
            self.place(step + self.settings.lead() as usize)?;
        }
        let total = outcome.served.iter().sum::<f64>();
        Ok(Outcome {
            response: outcome.response / total,
            rtt: outcome.rtt / total,
            weighted_rtt: outcome.weighted_rtt / weight,
            throughput: total / steps as f64,
            served: [0, 1, 2].map(|index| outcome.served[index] / asked[index]),
            ..outcome
        })
    }

    /// `busy` is each node's millicores in use. Memory is used as requested.
    fn forecast(&mut self, step: i64, busy: &[f64]) {
        for (index, &busy) in busy.iter().enumerate().take(self.forecasts.len()) {
            let all = self.nodes[index].allocatable[CPU] as f64;
            let (cpu, memory) = (Some(busy / all), Some(self.requested(index, 0) as f64 / (2.0 * all)));
            let (forecast, coaches) = &mut self.forecasts[index];
            coaches
                .iter_mut()
                .zip(forecast.forecasters())
                .for_each(|(coach, forecaster)| coach.attend(step + 1, forecaster));
            let reading = Reading { rtt: self.measured[index], cpu, memory, network: Some(busy) };
            self.nodes[index].rtt = None;
            forecast.step(step + 1, reading, self.forecasting).apply(&mut self.nodes[index]);
        }
    }

    /// The millicores on a node, of the services from `first` on.
    fn requested(&self, node: usize, first: usize) -> u64 {
        let here = self.replicas.iter().filter(|replica| replica.service >= first && replica.is_on(node));
        here.map(|replica| SERVICES[replica.service].millicores).sum()
    }

    fn cluster(&self) -> Cluster {
        let pod = |replica: &Replica| {
            Arc::new(Pod {
                node: replica.node.map(|(node, _)| self.nodes[node].name.clone()),
                ..SERVICES[replica.service].pod()
            })
        };
        Cluster { nodes: self.nodes.clone(), pods: self.replicas.iter().map(pod).collect() }
    }

    fn own(&self, service: usize) -> Vec<usize> {
        (0..self.replicas.len()).filter(|&index| self.replicas[index].service == service).collect()
    }

    fn scale(&mut self, step: usize, advice: Option<&[Vec<Advice>]>) -> Result<(), Error> {
        let (now, own) = (self.demand.time(step), [0, 1, 2].map(|service| self.own(service)));
        let fleets = own.each_ref().map(|own| Fleet { requested: own.len() as u32, asleep: false });
        let Some(advice) = advice else {
            for (index, service) in SERVICES.iter().enumerate() {
                let (total, target) =
                    (service.demand(self.demand, step), self.settings.threshold * service.capacity);
                let times = now.as_second()..now.as_second() + 60;
                let count = self.hpas[index]
                    .run(times, fleets[index].requested, |_| Metric::AverageValue { total, target });
                self.resize(index, count, &[]);
            }
            return Ok(());
        };
        let mut decisions = [0, 1, 2].map(|index| {
            self.guards[index].decide(now, fleets[index], &advice[index][step..=step], &self.settings)
        });
        let claim = |index: usize| Claim {
            pods: own[index].clone(),
            wanted: decisions[index].replicas,
            min: self.settings.min,
        };
        let grants = match self.policy.placing {
            None => share(&self.cluster(), &[0, 1, 2].map(claim))?,
            Some(_) => Vec::new(),
        };
        let leaving: Vec<Vec<Option<(usize, usize)>>> = grants
            .iter()
            .map(|grant| grant.worst_first.iter().map(|&pod| self.replicas[pod].node).collect())
            .collect();
        for (index, grant) in grants.iter().enumerate() {
            let room = Room { granted: grant.replicas, placed: grant.worst_first.len() as u32 };
            self.guards[index].fit(&mut decisions[index], now, fleets[index], room, &self.settings);
        }
        for (index, decision) in decisions.iter().enumerate() {
            self.resize(index, decision.replicas, leaving.get(index).map_or(&[], Vec::as_slice));
        }
        for (index, &node) in grants
            .iter()
            .enumerate()
            .flat_map(|(index, grant)| grant.seats.iter().map(move |node| (index, node)))
        {
            let fits =
                self.requested(node, 0) + SERVICES[index].millicores <= self.nodes[node].allocatable[CPU];
            if let Some(replica) = self
                .replicas
                .iter_mut()
                .find(|replica| fits && replica.service == index && replica.node.is_none())
            {
                replica.node = Some((node, step + self.settings.lead() as usize));
            }
        }
        Ok(())
    }

    /// Replicas without a node go first, then those at the places in `leaving`, and then the newest.
    fn resize(&mut self, service: usize, count: u32, leaving: &[Option<(usize, usize)>]) {
        let mut own = self.own(service);
        let rank = |index: usize| {
            let node = self.replicas[index].node;
            (node.is_some(), leaving.iter().position(|place| *place == node), std::cmp::Reverse(index))
        };
        own.sort_by_key(|&index| rank(index));
        let (gone, mut index) = (&own[..own.len().saturating_sub(count as usize)], 0..);
        self.replicas.retain(|_| index.next().is_some_and(|index| !gone.contains(&index)));
        self.replicas.extend((own.len()..count as usize).map(|_| Replica { service, node: None }));
    }

    fn place(&mut self, ready: usize) -> Result<(), Error> {
        if self.replicas.iter().all(|replica| replica.node.is_some()) {
            return Ok(());
        }
        let cluster = self.cluster();
        let planner = Planner::new(&cluster)?;
        let plan =
            self.policy.placing.map_or_else(|| planner.best(), |baseline| Ok(planner.baseline(baseline)))?;
        plan.placements.into_iter().for_each(|(pod, node)| self.replicas[pod].node = Some((node, ready)));
        plan.left_out.into_iter().for_each(|(pod, _)| self.preempt(pod, ready));
        Ok(())
    }

    /// As the scheduler does for a pod that fits nowhere. Its victims wait for the next step.
    fn preempt(&mut self, pod: usize, ready: usize) {
        let service = self.replicas[pod].service;
        let short = |world: &Self, node: usize, spared: usize| {
            world.requested(node, 0) - world.requested(node, spared) + SERVICES[service].millicores
                > world.nodes[node].allocatable[CPU]
        };
        let mut choices = (service + 1..SERVICES.len())
            .rev()
            .flat_map(|first| (0..self.nodes.len()).map(move |node| (first, node)));
        let Some((_, node)) = choices.find(|&(first, node)| !short(self, node, first)) else { return };
        while short(self, node, SERVICES.len()) {
            let victim = self
                .replicas
                .iter_mut()
                .filter(|replica| replica.is_on(node))
                .max_by_key(|replica| replica.service);
            victim.expect("the node is full").node = None;
        }
        self.replicas[pod].node = Some((node, ready));
    }
}

impl Replica {
    fn is_on(&self, node: usize) -> bool {
        self.node.is_some_and(|(own, _)| own == node)
    }
}
