//! The Prometheus HTTP API, for the CLI and the operator alike.

mod containers;
mod query;
mod reply;

use std::collections::HashMap;
use std::time::Duration;

use foresail_series::duration::show;
use foresail_series::{Series, Step};
use jiff::Timestamp;
use reqwest::Url;

pub use self::containers::{Matchers, PodName};
pub use self::query::{BadQuery, Query};
use self::reply::{Reply, Stream};

/// Prometheus refuses a range of more than 11,000 steps.
const CHUNK: usize = 10_000;
/// A chunk of one series and its freshness is under a megabyte.
const MAX_REPLY_BYTES: usize = 16 << 20;

/// No message holds the address, which may carry a password and is shown to a policy's author.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("the query gave no series with the label node")]
    NoNodes,
    #[error("further input {0}: {1}")]
    Input(usize, Box<Self>),
    #[error("the address of Prometheus must be an http:// or https:// URL")]
    Address,
    #[error("Prometheus cannot be reached: {0}")]
    Unreachable(String),
    #[error("Prometheus did not answer within {}", show(*.0))]
    Timeout(Duration),
    #[error("Prometheus answered {status}: {message}")]
    Refused { status: u16, message: String },
    #[error("the query's result is over {} MiB; sum it to one series", MAX_REPLY_BYTES >> 20)]
    TooLarge,
    #[error("the query gives no series{}", .namespace.as_ref().map(confinement).unwrap_or_default())]
    Empty { namespace: Option<String> },
    #[error("the query gives {count} series, which differ in {label:?}; sum them to one")]
    ManySeries { count: usize, label: String },
    #[error("the query gives {0}, which cannot be a demand")]
    NotADemand(f64),
    #[error("the query's data is stale: {0}")]
    Stale(String),
    #[error("the result may be partial, since Prometheus warns: {0}")]
    Partial(String),
    #[error("the range is longer than the limit of {} steps", Series::MAX_SLOTS)]
    TooLong,
}

impl Error {
    /// Whether Prometheus is at fault, and not the query.
    pub fn is_outage(&self) -> bool {
        match self {
            Self::Input(_, error) => error.is_outage(),
            Self::Refused { status, .. } => !matches!(status, 400 | 422),
            _ => matches!(self, Self::Unreachable(_) | Self::Timeout(_)),
        }
    }
}

fn confinement(namespace: &String) -> String {
    format!(" (its selectors are confined to namespace={namespace:?}, which an administrator can lift)")
}

#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    pub value: f64,
    /// No series matched, and the query's own `or vector(0)` gave the value. That is an idle workload
    /// if some series has matched before, and otherwise more likely a mistake in the query.
    pub from_nothing: bool,
    /// Why the value may be too low.
    pub doubt: Option<Error>,
}

#[derive(Clone, Debug)]
pub struct History {
    /// From the first usable sample on.
    pub series: Series,
    /// Why some step that had a value is a gap.
    pub doubt: Option<Error>,
}

#[derive(Clone)]
pub struct Prometheus {
    http: reqwest::Client,
    base: Url,
}

impl Prometheus {
    /// `address` may have a path prefix, and a user name and password.
    pub fn new(address: &str) -> Result<Self, Error> {
        let base = Url::parse(&format!("{}/api/v1/", address.trim_end_matches('/'))).ok();
        let base = base.filter(|url| ["http", "https"].contains(&url.scheme())).ok_or(Error::Address)?;
        // An error only says that the provider is in place already.
        #[expect(deprecated, reason = "the Kubernetes client uses ring, and one TLS library is enough")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let http = reqwest::Client::builder().user_agent("foresail");
        // Loading the system's roots takes time, and fails in an image that has none.
        let http = if base.scheme() == "http" { http.tls_certs_only([]) } else { http };
        Ok(Self { http: http.build().map_err(unreachable)?, base })
    }

    pub async fn sample(&self, query: &Query, at: Timestamp, timeout: Duration) -> Result<Sample, Error> {
        let reply = self.post("query", &query.text, &[("time", at.as_second())], timeout).await?;
        let (_, sample) = reply.points(query)?.pop().ok_or_else(|| query.empty())?;
        Ok(Sample { doubt: reply.warnings.into_iter().next().map(Error::Partial), ..sample? })
    }

    /// The highest value for each value of the label `node`.
    pub async fn by_node(
        &self,
        query: &str,
        at: Timestamp,
        timeout: Duration,
    ) -> Result<HashMap<String, f64>, Error> {
        let streams = self.streams(&format!("max by (node) ({query}\n)"), at.as_second(), timeout).await?;
        let named = streams.iter().filter(|stream| !stream.label("node").is_empty());
        let values: HashMap<_, _> = named
            .filter_map(|stream| Some((stream.label("node").to_owned(), stream.points().next()?.1)))
            .collect();
        if values.is_empty() { Err(Error::NoNodes) } else { Ok(values) }
    }

    async fn streams(&self, query: &str, at: i64, timeout: Duration) -> Result<Vec<Stream>, Error> {
        let mut reply = self.post("query", query, &[("time", at)], timeout).await?;
        reply.warnings.pop().map_or(Ok(reply.data.result), |warning| Err(Error::Partial(warning)))
    }

    /// The query at `start` and every `step` after it, up to `end`. `timeout` is for each request.
    pub async fn history(
        &self,
        query: &Query,
        (start, end): (Timestamp, Timestamp),
        step: Step,
        timeout: Duration,
    ) -> Result<History, Error> {
        let (start, seconds) = (start.as_second(), step.seconds());
        let slots = usize::try_from((end.as_second() - start).div_euclid(seconds) + 1).unwrap_or(0);
        if slots > Series::MAX_SLOTS {
            return Err(Error::TooLong);
        }
        let (mut values, mut doubt, mut matched) = (vec![None; slots], None, false);
        for (chunk, values) in values.chunks_mut(CHUNK).enumerate() {
            let from = start + (chunk * CHUNK) as i64 * seconds;
            let range =
                [("start", from), ("end", from + (values.len() as i64 - 1) * seconds), ("step", seconds)];
            let reply = self.post("query_range", &query.text, &range, timeout).await?;
            if let Some(warning) = reply.warnings.first() {
                doubt = Some(Error::Partial(warning.clone()));
                continue;
            }
            for (at, value) in reply.points(query)? {
                // A query front end may have moved the range to a multiple of the step.
                let slot = usize::try_from((at - from + seconds - 1).div_euclid(seconds)).ok();
                match (value, slot.and_then(|slot| values.get_mut(slot))) {
                    (Ok(sample), Some(slot)) => {
                        matched |= !sample.from_nothing;
                        *slot = matched.then_some(sample.value);
                    }
                    (value, _) => doubt = value.err().or(doubt),
                }
            }
        }
        let Some(first) = values.iter().position(Option::is_some) else {
            return Err(doubt.unwrap_or_else(|| query.empty()));
        };
        let start = Timestamp::from_second(start + first as i64 * seconds).unwrap_or(end);
        Ok(History { series: Series::new(start, step, values.drain(first..)), doubt })
    }

    /// The same, with each of `inputs` as a further column.
    pub async fn history_with(
        &self,
        query: &Query,
        inputs: &[Query],
        range: (Timestamp, Timestamp),
        step: Step,
        timeout: Duration,
    ) -> Result<History, Error> {
        let mut history = self.history(query, range, step, timeout).await?;
        for (number, input) in (1..).zip(inputs) {
            let named = |error| Error::Input(number, Box::new(error));
            let input = match self.history(input, range, step, timeout).await {
                Ok(input) => input.series,
                Err(error @ Error::Empty { .. }) => {
                    history.doubt = Some(named(error));
                    Series::new(range.0, step, [])
                }
                Err(error) => return Err(named(error)),
            };
            history.series = history.series.with_input(&input);
        }
        Ok(history)
    }

    async fn post(
        &self,
        path: &str,
        query: &str,
        times: &[(&str, i64)],
        timeout: Duration,
    ) -> Result<Reply, Error> {
        let mut form = vec![("query", query.to_owned()), ("timeout", format!("{}ms", timeout.as_millis()))];
        form.extend(times.iter().map(|(name, value)| (*name, value.to_string())));
        let url = self.base.join(path).map_err(|_| Error::Address)?;
        let failed = |error: reqwest::Error| {
            if error.is_timeout() { Error::Timeout(timeout) } else { unreachable(error) }
        };
        let mut response = self.http.post(url).form(&form).timeout(timeout).send().await.map_err(failed)?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(failed)? {
            body.extend_from_slice(&chunk);
            if body.len() > MAX_REPLY_BYTES {
                return Err(Error::TooLarge);
            }
        }
        let status = response.status();
        let message = match serde_json::from_slice::<Reply>(&body) {
            Ok(reply) if status.is_success() && reply.error.is_none() => return Ok(reply),
            Ok(Reply { error: Some(message), .. }) => message,
            _ if status.is_success() => "the reply is not from the Prometheus query API".to_owned(),
            _ => status.canonical_reason().unwrap_or("an unknown status").to_owned(),
        };
        Err(Error::Refused { status: status.as_u16(), message })
    }
}

impl Query {
    /// The error for this query's matching no series.
    pub fn empty(&self) -> Error {
        Error::Empty { namespace: self.namespace.clone() }
    }
}

/// The innermost cause is the one that says something, such as "Connection refused".
fn unreachable(error: reqwest::Error) -> Error {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    Error::Unreachable(causes.last().map(ToString::to_string).unwrap_or_default())
}
