//! One signal of a live policy: where its readings come from, and how it gets its history.

use std::time::Duration;

use foresail_api::cpu::{CpuSignal, PodMetrics};
use foresail_api::pods::PodView;
use foresail_api::scaling_policy::{InvalidPolicy, SignalPlan, Source};
use foresail_forecast::Model;
use foresail_replicas::auto::{Signal, Stance};
use foresail_replicas::{Advice, Blind, Reading, Reason, Settings, Trust};
use foresail_series::Slot;
use foresail_series::duration::{HOUR, MINUTE};
use foresail_sources::prometheus::{self, Prometheus, Query};
use futures::FutureExt;
use jiff::Timestamp;
use tokio_util::task::AbortOnDropHandle;

use super::Context;
use super::outcome::SignalOutcome;
use super::worker::Beat;

/// A query may take most of an interval, within these bounds.
const QUERY_TIMEOUTS: (Duration, Duration) = (Duration::from_secs(2), Duration::from_secs(30));
const HISTORY_TIMEOUT: Duration = Duration::from_secs(120);
/// Readings kept to catch up with a history that is loading. Older ones become a gap.
const MOST_BUFFERED: usize = 1024;

/// A reading, and the demand that one replica handles, if that is known.
pub type Measured = (Reading, Option<f64>);

enum Origin {
    Prometheus { client: Prometheus, query: Query, capacity: f64 },
    Cpu(CpuSignal),
}

enum History {
    /// `failure` is why the last attempt failed, and how long we waited after it.
    Due {
        from: Slot,
        failure: Option<(String, Duration)>,
    },
    Loading {
        task: AbortOnDropHandle<Loaded>,
        since: Vec<(Slot, Reading)>,
        failure: Option<(String, Duration)>,
    },
    Done,
}

type Loaded = Result<Signal, prometheus::Error>;

pub struct Feed {
    name: String,
    origin: Origin,
    pub signal: Signal,
    history: History,
}

impl Feed {
    pub fn new(
        context: &Context,
        namespace: &str,
        plan: &SignalPlan,
        settings: &Settings,
    ) -> Result<Self, InvalidPolicy> {
        let invalid = |problem: &dyn ToString| {
            InvalidPolicy::new(format!("signals[{}]", plan.name), problem.to_string())
        };
        let (origin, history) = match &plan.source {
            Source::Cpu(cpu) => (Origin::Cpu(cpu.clone()), History::Done),
            Source::Prometheus { query, max_age, capacity } => {
                let absent =
                    "the operator has no Prometheus; an administrator sets the chart's prometheus.url";
                let client = context.prometheus.clone().ok_or_else(|| invalid(&absent))?;
                let (confinement, max_age) =
                    (context.confine_queries.then_some(namespace), max_age.unwrap_or(Query::DEFAULT_MAX_AGE));
                let query = Query::new(query, confinement, max_age).map_err(|error| invalid(&error))?;
                (
                    Origin::Prometheus { client, query, capacity: *capacity },
                    History::Due { from: Slot::MIN, failure: None },
                )
            }
        };
        Ok(Self { name: plan.name.clone(), origin, signal: Signal::new(Model::Auto, settings), history })
    }

    /// Keeps what `old` has learned, if it measures the same thing.
    pub fn inherit(&mut self, old: &mut Vec<Self>) {
        let same = |other: &Self| match (&self.origin, &other.origin) {
            (Origin::Prometheus { query, .. }, Origin::Prometheus { query: other, .. }) => query == other,
            (Origin::Cpu(cpu), Origin::Cpu(other)) => cpu.container == other.container,
            _ => false,
        };
        if let Some(index) = old.iter().position(same) {
            let Self { signal, history, .. } = old.swap_remove(index);
            (self.signal, self.history) = (signal, history);
        }
    }

    /// Names the checkpoint of a signal whose source keeps no history.
    pub fn checkpoint_key(&self) -> Option<String> {
        let Origin::Cpu(cpu) = &self.origin else { return None };
        Some(cpu.container.as_ref().map_or("cpu".to_owned(), |container| format!("cpu.{container}")))
    }

    /// A signal that trails the load must be forecast further ahead, just as if replicas started later.
    pub fn own_settings(&self, settings: &Settings) -> Settings {
        let lag = match &self.origin {
            Origin::Prometheus { query, .. } => query.lag(),
            Origin::Cpu(_) => CpuSignal::LAG,
        };
        Settings { startup: settings.startup + lag, schedules: Vec::new(), ..*settings }
    }

    pub fn reads_cpu(&self) -> bool {
        matches!(self.origin, Origin::Cpu(_))
    }

    pub async fn measure(
        &self,
        at: Timestamp,
        pods: &[PodView],
        usage: &Result<Vec<PodMetrics>, String>,
        settings: &Settings,
    ) -> Measured {
        let missing = |cause: String| Reading::Missing(Blind::Source(cause));
        match &self.origin {
            Origin::Cpu(cpu) => {
                match usage.as_ref().map_err(String::clone).and_then(|usage| cpu.read(pods, usage, at)) {
                    Ok((reading, capacity)) => (reading, Some(capacity)),
                    Err(cause) => (missing(cause), None),
                }
            }
            Origin::Prometheus { client, query, capacity } => {
                let timeout = settings.step.duration().mul_f64(0.8).clamp(QUERY_TIMEOUTS.0, QUERY_TIMEOUTS.1);
                let reading = match client.sample(query, at, timeout).await {
                    Ok(sample) if sample.from_nothing && self.signal.learned().is_none() => {
                        missing(query.empty().to_string())
                    }
                    Ok(sample) => Reading::Demand(sample.value)
                        .doubted(sample.doubt.map(|doubt| Blind::Source(doubt.to_string()))),
                    Err(error) => missing(error.to_string()),
                };
                (reading, Some(*capacity))
            }
        }
    }

    pub fn advise(
        &mut self,
        slot: Slot,
        (reading, capacity): Measured,
        beat: Beat,
        settings: &Settings,
    ) -> (Advice, SignalOutcome) {
        let demand = reading.value();
        let (outlook, mut advice) =
            self.signal.step(slot, reading.clone(), capacity.unwrap_or(1.0), settings);
        let mut predicting = outlook.forecast.is_some() && !matches!(outlook.stance, Stance::React(..));
        if let History::Loading { since, failure, .. } = &mut self.history {
            since.extend((since.len() < MOST_BUFFERED).then_some((slot, reading)));
            // The replicas that we find may have been started for a peak that only the history shows.
            if failure.is_none() && advice.trust == Trust::Full {
                (advice.trust, advice.reason, predicting) =
                    (Trust::LowerBound, Reason::Blind(Blind::LoadingHistory), false);
                // A restart should not move a settled workload, so a short wait adds no headroom.
                if settings.step.times(since.len() as u64) <= MINUTE {
                    advice.grow_to = advice.need;
                }
            }
        }
        let outcome = SignalOutcome {
            name: self.name.clone(),
            demand,
            capacity,
            forecast: outlook.forecast.map(|forecast| forecast.at_lead),
            predicting,
            errors: self.signal.lookout().errors(),
            history_since: self.signal.learned().map(|(first, _)| beat.time(first)),
            cycles: self.signal.lookout().cycles(),
            reason: advice.reason.clone(),
            history_problem: match &self.history {
                History::Due { failure, .. } | History::Loading { failure, .. } => {
                    failure.clone().map(|(cause, _)| cause)
                }
                History::Done => None,
            },
        };
        (advice, outcome)
    }

    /// Starts loading the history before `slot` if that is due, and takes it over once it is there.
    pub fn tend_history(
        &mut self,
        context: &Context,
        slot: Slot,
        span: Duration,
        beat: Beat,
        settings: &Settings,
    ) {
        let Origin::Prometheus { client, query, capacity } = &self.origin else { return };
        match &mut self.history {
            History::Due { from, failure } if slot >= *from => {
                let range = (beat.time(slot - i64::from(settings.step.covering(span))), beat.time(slot - 1));
                let (client, query, capacity, settings) =
                    (client.clone(), query.clone(), *capacity, settings.clone());
                let loads = context.loads.clone();
                let task = AbortOnDropHandle::new(tokio::spawn(async move {
                    let turn = loads.acquire_owned().await;
                    let series = client.history(&query, range, settings.step, HISTORY_TIMEOUT).await?.series;
                    let rehearse = move || {
                        let (_turn, first, mut signal) =
                            (turn, beat.slot(series.time(0)), Signal::new(Model::Auto, &settings));
                        for (offset, demand) in series.measured() {
                            signal.step(first + offset, Reading::Demand(demand), capacity, &settings);
                        }
                        signal
                    };
                    Ok(tokio::task::spawn_blocking(rehearse).await.expect("rehearsing does not panic"))
                }));
                self.history = History::Loading { task, since: Vec::new(), failure: failure.take() };
            }
            History::Loading { task, since, failure } => match task.now_or_never() {
                None => {}
                Some(Ok(Ok(signal))) => {
                    self.signal = signal;
                    for (slot, reading) in since.drain(..) {
                        self.signal.step(slot, reading, *capacity, settings);
                    }
                    self.history = History::Done;
                }
                Some(Ok(Err(error))) if !matches!(error, prometheus::Error::Empty { .. }) => {
                    let wait = failure.as_ref().map_or(MINUTE / 2, |(_, waited)| (2 * *waited).min(HOUR));
                    tracing::warn!(%error, signal = self.name, "cannot load the history");
                    let from = slot + i64::from(settings.step.covering(wait));
                    self.history = History::Due { from, failure: Some((error.to_string(), wait)) };
                }
                Some(_) => self.history = History::Done,
            },
            History::Due { .. } | History::Done => {}
        }
    }
}
