//! What sort of pod it is, as far as its labels, owners and environment show.

use foresail_memory::stem;
use k8s_openapi::api::core::v1::{Container, Pod};
use kube::ResourceExt;

/// Starts of label or annotation keys: Kubeflow, Volcano, the coscheduling plug-in, YuniKorn, JobSet,
/// LeaderWorkerSet, and Kueue's pod groups.
const GANGS: [&str; 9] = [
    "training.kubeflow.org/",
    "volcano.sh/job-name",
    "scheduling.k8s.io/group-name",
    "scheduling.x-k8s.io/pod-group",
    "pod-group.scheduling.sigs.k8s.io",
    "yunikorn.apache.org/task-group",
    "jobset.sigs.k8s.io/",
    "leaderworkerset.sigs.k8s.io/",
    "kueue.x-k8s.io/pod-group-name",
];
const RUNTIME_VARIABLES: [&str; 4] = ["JAVA_TOOL_OPTIONS", "JAVA_OPTS", "JDK_JAVA_OPTIONS", "GOMEMLIMIT"];

fn has_key(pod: &Pod, start: &str) -> bool {
    pod.labels().keys().chain(pod.annotations().keys()).any(|key| key.starts_with(start))
}

pub fn is_queued(pod: &Pod) -> bool {
    has_key(pod, "kueue.x-k8s.io/")
}

/// The pods of an Indexed Job that have a subdomain talk to each other, as MPI's ranks do.
pub fn is_in_gang(pod: &Pod, subdomain: bool) -> bool {
    GANGS.iter().any(|start| has_key(pod, start))
        || (subdomain && has_key(pod, "batch.kubernetes.io/job-completion-index"))
}

pub fn has_fixed_heap(container: &Container) -> bool {
    let sizes_a_heap = container.env.iter().flatten().any(|variable| {
        let field = variable.value_from.as_ref().and_then(|source| source.resource_field_ref.as_ref());
        RUNTIME_VARIABLES.contains(&variable.name.as_str())
            || field.is_some_and(|field| field.resource.ends_with(".memory"))
    });
    let mut words = container.command.iter().chain(&container.args).flatten();
    sizes_a_heap || words.any(|word| word.rsplit('/').next() == Some("java") || word.contains("-Xmx"))
}

/// The pod's controller, and that one's where its name shows it. Reading the owners would take the right to.
pub fn owners(pod: &Pod) -> Vec<String> {
    let Some(owner) = pod.owner_references().iter().find(|owner| owner.controller == Some(true)) else {
        return Vec::new();
    };
    let above = owner.name.rsplit_once('-').and_then(|(name, end)| match owner.kind.as_str() {
        "ReplicaSet" if pod.labels().get("pod-template-hash").is_some_and(|hash| hash == end) => {
            Some(format!("Deployment/{name}"))
        }
        "Job" if end.len() >= 8 && end.bytes().all(|byte| byte.is_ascii_digit()) => {
            Some(format!("CronJob/{name}"))
        }
        _ => None,
    });
    [format!("{}/{}", owner.kind, owner.name)].into_iter().chain(above).collect()
}

pub fn lineage(pod: &Pod, owners: &[String]) -> String {
    stem(&owners.last().cloned().unwrap_or_else(|| format!("Pod/{}", pod.name_any()))).to_owned()
}
