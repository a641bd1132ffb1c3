use serde::Serialize;

use super::Replay;
use crate::queue;

/// Modelled response times, over all requests.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Response {
    pub response_seconds: f64,
    /// The share of the demand that came in steps whose mean response time was above the objective.
    pub slow: f64,
}

impl Replay<'_> {
    pub fn response(&self, replicas: &[u32]) -> Response {
        let (mut time, mut slow, mut total) = (0.0, 0.0, 0.0);
        for (slot, ready) in self.ready(replicas).enumerate().skip(self.warm_up + 1) {
            let Some(load) = self.load(slot) else { continue };
            let response = queue::response(load, ready);
            time += load * response;
            slow += if response > self.settings.slack { load } else { 0.0 };
            total += load;
        }
        let (time, slow) = if total > 0.0 { (time / total, slow / total) } else { (1.0, 0.0) };
        Response { response_seconds: time * self.service_time.as_secs_f64(), slow }
    }
}
