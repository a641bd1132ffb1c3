//! A policy's pods, summed up.

use foresail_api::memory_pod::{MemoryContainer, MemoryPod};
use foresail_api::memory_policy::{ContainerProblem, MemoryPolicyStatus, Rules};
use foresail_series::text::bytes;

const MOST_PROBLEMS: usize = 20;
const TROUBLES: [&str; 3] = ["CannotGrow", "AtMaximum", "Refused"];
/// In seconds. A container that has run this long should have been read.
const UNWATCHED_AFTER: i64 = 120;

/// All but the conditions, the surroundings and the workloads.
pub fn tally(rules: &Rules, pods: &[&MemoryPod], now: i64) -> MemoryPolicyStatus {
    let (mut sums, mut problems) = ([0.0; 4], Vec::new());
    let live = || pods.iter().filter(|pod| !pod.finished);
    for (pod, container) in
        live().flat_map(|pod| pod.containers.iter().map(move |container| (pod, container)))
    {
        let entry = pod.record.as_ref().and_then(|record| record.containers.get(&container.name));
        if let Some(entry) = entry.filter(|_| !container.done) {
            let change = container.in_force.unwrap_or(container.asked).limit - entry.original().limit;
            let terms =
                [change.max(0.0), (-change).max(0.0), entry.would_free[0] as f64, entry.would_free[1] as f64];
            sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
        }
        problems.extend(problem(rules, pod, container, now).map(|(reason, message)| ContainerProblem {
            pod: pod.name.clone(),
            container: container.name.clone(),
            reason: reason.chars().take(40).collect(),
            message: message.chars().take(500).collect(),
        }));
    }
    // A container that is in danger must not be crowded out by those that are only left alone.
    problems.sort_by_key(|problem| !TROUBLES.contains(&problem.reason.as_str()));
    problems.truncate(MOST_PROBLEMS);
    let [added, reclaimed, peak_would_free, live_would_free] = sums.map(bytes);
    MemoryPolicyStatus {
        pods: live().count() as i64,
        added,
        reclaimed,
        peak_would_free,
        live_would_free,
        problems,
        ..Default::default()
    }
}

fn problem<'a>(
    rules: &Rules,
    pod: &'a MemoryPod,
    container: &MemoryContainer,
    now: i64,
) -> Option<(&'a str, String)> {
    if let Some(target) = rules.vpa_target(pod) {
        return Some((
            "Conflict",
            format!("a VerticalPodAutoscaler resizes {target}, so it is only observed"),
        ));
    } else if let Some(cause) = container.unresizable {
        return Some(("Unresizable", cause.to_owned()));
    }
    let entry = pod.record.as_ref().and_then(|record| record.containers.get(&container.name));
    let settled_in = container.running.as_ref().is_some_and(|(_, started)| now - started > UNWATCHED_AFTER);
    match entry {
        Some(entry)
            if TROUBLES.contains(&entry.reason.as_str())
                || entry.reason == "NotReclaimed"
                || (settled_in && entry.reason == "NoData") =>
        {
            Some((entry.reason.as_str(), entry.message.clone()))
        }
        None if settled_in => {
            Some(("NoData", "nothing has reported on it; is there an agent on its node?".to_owned()))
        }
        _ => None,
    }
}
