//! A target has one owner. Everyone else may only observe.

use foresail_api::scaling_policy::{Mode, ScalingPolicy};
use kube::ResourceExt;

use super::Context;
use super::outcome::Problem;

/// An HPA always wins, since it would not give way. Among policies in Apply mode the oldest does.
pub fn conflict(context: &Context, policy: &ScalingPolicy) -> Option<Problem> {
    let (namespace, target) = (policy.namespace().unwrap_or_default(), policy.target());
    let seniority = |policy: &ScalingPolicy| (policy.metadata.creation_timestamp.clone(), policy.name_any());
    let outranks = |other: &ScalingPolicy| {
        let applies = other.spec.mode == Mode::Apply && other.metadata.deletion_timestamp.is_none();
        applies
            && other.spec.target_ref.name == policy.spec.target_ref.name
            && other.target() == target
            && seniority(other) < seniority(policy)
    };
    let hpas = context.hpas.select(&namespace, |(_, other)| *other == target);
    let owner = hpas.first().map(|(name, _)| format!("HorizontalPodAutoscaler {name:?}")).or_else(|| {
        let seniors = context.policies.select(&namespace, |other| outranks(other));
        seniors
            .iter()
            .min_by_key(|other| seniority(other))
            .map(|other| format!("ScalingPolicy {:?}", other.name_any()))
    })?;
    Some(Problem::new("Conflict", format!("not applying, since {owner} also scales {target}")))
}
