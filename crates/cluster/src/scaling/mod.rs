//! The `ScalingPolicy` controller.
//!
//! Each policy has a task of its own that owns its state and wakes on its own beat, so that a slow
//! query or a broken target delays no other policy.

mod checkpoint;
mod feed;
mod history;
mod job;
mod offers;
mod origin;
mod outcome;
mod owners;
mod publisher;
mod reconcile;
mod sleep;
mod status;
mod target;
mod training;
mod worker;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use foresail_api::memory_policy::Rules;
use foresail_api::pods::{self, PodView};
use foresail_api::scaling_policy::{ScalingPolicy, Target};
use k8s_openapi::api::autoscaling::v2::HorizontalPodAutoscaler;
use k8s_openapi::api::core::v1::{Node, Pod};
use kube::core::DeserializeGuard;
use kube::runtime::events::{Recorder, Reporter};
use kube::{Api, Client, ResourceExt};
use tokio::sync::{Semaphore, watch};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

pub use self::job::retrain;
pub use self::origin::Access;
use crate::discovery::Discovery;
use crate::index::Index;
use crate::metrics::Metrics;
use crate::store::Store;
use crate::{Config, MANAGER, cause};

/// Histories that load at once. More would only crowd Prometheus and the live decisions.
const LOADS_AT_ONCE: usize = 2;
/// Lessons that run at once. More would take the cores that decisions need.
const LESSONS_AT_ONCE: usize = 1;
/// Changes to policies come in floods, such as our own status writes. This gathers them.
const SETTLE: Duration = Duration::from_millis(200);

/// What all policies share.
pub struct Context {
    pub client: Client,
    pub memory_policies: Index<Arc<Rules>>,
    policies: Index<Arc<ScalingPolicy>>,
    pods: Index<PodView>,
    unreachable_nodes: Index<()>,
    /// Each HPA's name and target.
    hpas: Index<(String, Target)>,
    discovery: Discovery,
    pub store: Store,
    pub recorder: Recorder,
    pub access: Access,
    loads: Arc<Semaphore>,
    lessons: Arc<Semaphore>,
    metrics: Arc<Metrics>,
    pub leading: watch::Receiver<bool>,
    pub stopping: CancellationToken,
}

impl Context {
    pub fn new(
        client: &Client,
        config: &Config,
        metrics: Arc<Metrics>,
        leading: watch::Receiver<bool>,
        stopping: CancellationToken,
    ) -> Self {
        let policy = |policy: DeserializeGuard<ScalingPolicy>| {
            let name = format!("{}/{}", policy.namespace().unwrap_or_default(), policy.name_any());
            let mut policy =
                policy.0.inspect_err(|error| tracing::warn!(%error, "cannot read the policy {name}")).ok()?;
            policy.metadata.managed_fields = None;
            Some(Arc::new(policy))
        };
        let hpa = |hpa: HorizontalPodAutoscaler| {
            let (name, target) = (hpa.name_any(), hpa.spec?.scale_target_ref);
            Some((
                name,
                Target::new(target.api_version.as_deref().unwrap_or_default(), &target.kind, &target.name),
            ))
        };
        let reporter = Reporter { controller: MANAGER.to_owned(), instance: Some(config.identity.clone()) };
        Self {
            client: client.clone(),
            memory_policies: crate::memory::policies(client),
            policies: Index::watch(client, policy),
            pods: Index::watch(client, |pod: Pod| Some(pod.into())),
            unreachable_nodes: Index::watch(client, |node: Node| pods::is_unreachable(&node).then_some(())),
            hpas: Index::watch(client, hpa),
            discovery: Discovery::new(client.clone()),
            store: config.site.store(client),
            recorder: Recorder::new(client.clone(), reporter),
            access: config.site.access.clone(),
            lessons: Arc::new(Semaphore::new(LESSONS_AT_ONCE)),
            loads: Arc::new(Semaphore::new(LOADS_AT_ONCE)),
            metrics,
            leading,
            stopping,
        }
    }

    pub async fn synced(&self) {
        tokio::join!(
            self.memory_policies.synced(),
            self.policies.synced(),
            self.pods.synced(),
            self.unreachable_nodes.synced(),
            self.hpas.synced()
        );
    }

    /// Whether any pod may be owed memory by a policy that went while no operator was leading.
    pub fn has_resized_pods(&self) -> bool {
        self.pods.all().iter().any(|pod| pod.has_memory_record)
    }

    fn policy_api(&self, policy: &ScalingPolicy) -> Api<ScalingPolicy> {
        Api::namespaced(self.client.clone(), &policy.namespace().unwrap_or_default())
    }

    fn is_leading(&self) -> bool {
        *self.leading.borrow()
    }
}

/// Keeps one worker for each policy. Returns once asked to stop, when all have finished.
pub async fn supervise(context: Arc<Context>) {
    let (mut policies, mut leading) = (context.policies.clone(), context.leading.clone());
    let mut workers: HashMap<String, (watch::Sender<Arc<ScalingPolicy>>, JoinHandle<()>)> = HashMap::new();
    while !context.stopping.is_cancelled() {
        let mut present = HashSet::new();
        for policy in policies.all() {
            let uid = policy.uid().unwrap_or_default();
            match workers.get(&uid) {
                Some((updates, task)) if !task.is_finished() => {
                    updates.send_if_modified(|known| {
                        let old = std::mem::replace(known, policy);
                        worker::matters(&old, known)
                    });
                }
                _ => {
                    let (updates, receiver) = watch::channel(policy);
                    workers
                        .insert(uid.clone(), (updates, tokio::spawn(worker::run(context.clone(), receiver))));
                }
            }
            present.insert(uid);
        }
        workers.retain(|uid, _| present.contains(uid));

        tokio::select! {
            () = policies.changed() => tokio::time::sleep(SETTLE).await,
            () = context.stopping.cancelled() => {}
            Ok(()) = leading.changed() => {
                context.metrics.leader.set(context.is_leading().into());
                if context.is_leading() {
                    tokio::spawn(sweep(context.clone()));
                }
            }
        }
    }
    for (_updates, task) in workers.into_values() {
        let _ = task.await;
    }
}

/// Deletes the state of policies that went while no operator was leading.
async fn sweep(context: Arc<Context>) {
    let swept = async {
        let mut orphans = context.store.owners().await?;
        let memory = context.memory_policies.all().into_iter().map(|rules| rules.policy.uid());
        for uid in context.policies.all().iter().map(|policy| policy.uid()).chain(memory).flatten() {
            orphans.remove(&uid);
        }
        for uid in orphans {
            context.store.delete(&uid).await?;
        }
        Ok(())
    };
    if let Err(error) = swept.await {
        tracing::warn!(error = cause(&error), "cannot clean up old checkpoints");
    }
}
