//! One policy's task: when it runs, and how it ends.

use std::sync::Arc;
use std::time::Duration;

use foresail_api::scaling_policy::ScalingPolicy;
use foresail_series::{Slot, Step};
use jiff::Timestamp;
use kube::ResourceExt;
use tokio::sync::watch;
use tokio::time::{Instant, sleep};
use tracing::Instrument;

use super::Context;
use super::publisher::Publisher;
use super::reconcile::Reconciler;

/// After this long without the lease, another leader knows more than we do.
const STALE_AFTER: Duration = Duration::from_secs(600);

/// A policy's grid of decision times. Its phase comes from its UID, so that policies spread their
/// queries over the interval, and a policy keeps its grid from one leader to the next.
#[derive(Clone, Copy, Debug)]
pub struct Beat {
    step: Step,
    phase: i64,
}

impl Beat {
    pub fn new(uid: &str, step: Step) -> Self {
        let phase = i64::from_str_radix(uid.get(..8).unwrap_or_default(), 16).unwrap_or(0) % step.seconds();
        Self { step, phase }
    }

    pub fn slot(self, time: Timestamp) -> Slot {
        (time.as_second() - self.phase).div_euclid(self.step.seconds())
    }

    pub fn time(self, slot: Slot) -> Timestamp {
        Timestamp::from_second(slot * self.step.seconds() + self.phase).unwrap_or(Timestamp::MAX)
    }

    /// Until the slot after the one that `began` is in. Nothing, if the pass took that long.
    fn wait(self, began: Timestamp) -> Duration {
        let left = self.time(self.slot(began) + 1).duration_since(Timestamp::now());
        Duration::try_from(left).unwrap_or_default().min(self.step.duration())
    }
}

/// Whether a change to a policy calls for a pass at once, as our own writes do not.
pub fn matters(old: &ScalingPolicy, new: &ScalingPolicy) -> bool {
    let gist = |policy: &ScalingPolicy| {
        (policy.metadata.generation, policy.is_paused(), policy.metadata.deletion_timestamp.is_some())
    };
    gist(old) != gist(new)
}

pub async fn run(context: Arc<Context>, mut updates: watch::Receiver<Arc<ScalingPolicy>>) {
    let first = updates.borrow().clone();
    let span = tracing::info_span!("policy", namespace = first.namespace(), name = first.name_any());
    let mut leading = context.leading.clone();
    // A standby keeps nothing. A leader that lost its lease for a while keeps what it had learned.
    let mut working: Option<(Reconciler, Publisher)> = None;
    let mut stood_down: Option<Instant> = None;
    loop {
        let (policy, began) = (updates.borrow_and_update().clone(), Timestamp::now());
        let mut wait = None;
        if *leading.borrow_and_update() {
            working.take_if(|_| stood_down.take().is_some_and(|since| since.elapsed() > STALE_AFTER));
            let (reconciler, publisher) =
                working.get_or_insert_with(|| (Reconciler::new(&policy), Publisher::new(&context)));
            let pass = async {
                let timer = Instant::now();
                let outcome = reconciler.reconcile(&context, &policy, began).await;
                publisher.publish(&context, &policy, &outcome, began).await;
                context.metrics.reconcile_seconds.observe(timer.elapsed().as_secs_f64());
            };
            tokio::select! {
                biased;
                _ = leading.wait_for(|leading| !leading) => {}
                () = context.stopping.cancelled() => {}
                () = pass.instrument(span.clone()) => {}
            }
            wait = Some(reconciler.beat().wait(began));
        } else if let Some((reconciler, publisher)) = &mut working {
            stood_down.get_or_insert_with(Instant::now);
            reconciler.forget_the_fleet();
            *publisher = Publisher::new(&context);
        }

        let deleted = tokio::select! {
            biased;
            () = context.stopping.cancelled() => false,
            changed = updates.changed() => if changed.is_ok() { continue } else { true },
            _ = leading.wait_for(|&leading| leading != wait.is_some()) => continue,
            () = sleep(wait.unwrap_or_default()), if wait.is_some() => continue,
        };
        if let Some((reconciler, _)) = working.as_mut().filter(|_| context.is_leading()) {
            reconciler.finish(&context, &policy, deleted).instrument(span).await;
        }
        return;
    }
}
