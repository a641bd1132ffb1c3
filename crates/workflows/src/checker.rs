//! Checks a schedule against its scenario, with none of the code that made it.

use crate::replay::{Attempt, Scenario, Schedule};
use crate::{Lease, Size};

/// Seconds or money that rounding may account for, beside a millionth of a millionth of the amount.
const SLACK: f64 = 1e-6;

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{subject} {fault}")]
pub struct Violation {
    subject: String,
    pub fault: &'static str,
}

fn at_most(low: f64, high: f64) -> bool {
    low <= high + SLACK + 1e-12 * high.abs()
}

fn same(a: f64, b: f64) -> bool {
    at_most(a, b) && at_most(b, a)
}

fn first_broken<const N: usize>(
    rules: [(bool, &'static str); N],
    subject: impl Fn() -> String,
) -> Result<(), Violation> {
    rules
        .into_iter()
        .find(|(holds, _)| !holds)
        .map_or(Ok(()), |(_, fault)| Err(Violation { subject: subject(), fault }))
}

pub fn check(scenario: &Scenario, schedule: &Schedule) -> Result<(), Violation> {
    check_tasks(scenario, schedule)?;
    let mut hosted = vec![Vec::new(); schedule.leases.len()];
    schedule.attempts.iter().for_each(|attempt| hosted[attempt.machine].push(attempt));
    for (machine, (lease, attempts)) in schedule.leases.iter().zip(hosted).enumerate() {
        check_machine(scenario, machine, lease, &attempts)?;
    }
    check_limits(scenario, &schedule.leases)
}

fn check_tasks(scenario: &Scenario, schedule: &Schedule) -> Result<(), Violation> {
    let (platform, arrivals) = (&scenario.platform, &scenario.arrivals);
    let name =
        |run: usize, task: usize| format!("task {:?} of run {run}", arrivals[run].graph.tasks()[task].name);
    // Attempts are listed as they were launched, so that this holds each task's latest.
    let mut latest: Vec<Vec<Option<&Attempt>>> =
        arrivals.iter().map(|one| vec![None; one.runtimes.len()]).collect();
    for attempt in &schedule.attempts {
        let (run, task, lease) = (attempt.task.run(), attempt.task.task(), schedule.leases[attempt.machine]);
        let (arrival, target) = (&arrivals[run], &platform.targets[lease.target]);
        let (mut parents_done, mut inputs_in, mut egress) = (true, 0.0_f64, 0.0);
        for edge in arrival.graph.parents(task) {
            let parent = latest[run][edge.task].filter(|one| !one.lost && at_most(one.end, attempt.launched));
            parents_done &= parent.is_some();
            let Some(parent) = parent.filter(|parent| parent.machine != attempt.machine) else { continue };
            let link =
                platform.link(platform.targets[schedule.leases[parent.machine].target].site, target.site);
            inputs_in = inputs_in.max(parent.end.max(attempt.chosen) + edge.bytes / link.bytes_per_second);
            egress += edge.bytes * link.price_per_byte;
        }
        let due = attempt.start + arrival.runtimes[task] / target.speed;
        let earlier = latest[run][task].replace(attempt);
        let rules = [
            (earlier.is_none_or(|one| one.lost && at_most(one.end, attempt.launched)), "ran twice"),
            (at_most(arrival.at, attempt.chosen), "was placed before its graph came"),
            (at_most(attempt.chosen, attempt.launched), "was launched before it was placed"),
            (parents_done, "was launched before a parent had finished"),
            (at_most(attempt.launched.max(inputs_in), attempt.start), "started before its inputs came"),
            (at_most(lease.started + target.boot, attempt.start), "started before its machine had booted"),
            (at_most(lease.started, attempt.launched), "was on a machine that had not started"),
            (at_most(attempt.end, lease.stopped), "was on a machine that had stopped"),
            (attempt.lost || same(attempt.end, due), "did not take its runtime"),
            (!attempt.lost || same(attempt.end, lease.stopped), "was lost on a machine that ran on"),
            (same(attempt.egress, egress), "was not charged its egress"),
        ];
        first_broken(rules, || name(run, task))?;
    }
    for (run, attempts) in latest.iter().enumerate() {
        for (task, attempt) in attempts.iter().enumerate() {
            first_broken([(attempt.is_some_and(|one| !one.lost), "never finished")], || name(run, task))?;
        }
    }
    Ok(())
}

fn check_machine(
    scenario: &Scenario,
    machine: usize,
    lease: &Lease,
    attempts: &[&Attempt],
) -> Result<(), Violation> {
    let target = &scenario.platform.targets[lease.target];
    let size = |one: &Attempt| scenario.arrivals[one.task.run()].graph.tasks()[one.task.task()].size;
    let lasting = attempts.iter().filter(|one| one.end > one.launched);
    let mut changes: Vec<_> =
        lasting.flat_map(|one| [(one.launched, true, size(one)), (one.end, false, size(one))]).collect();
    changes.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    let (mut held, mut overfull) =
        (Size::default(), attempts.iter().any(|one| !target.size.holds(size(one))));
    for (_, begins, size) in changes {
        held = if begins { held.plus(size) } else { held.minus(size) };
        overfull |= !target.size.holds(held);
    }
    let (mut due, mut lingered) = (lease.started, false);
    for attempt in attempts {
        lingered |= !at_most(attempt.launched, due);
        due = due.max(attempt.end + target.idle_timeout);
    }
    let limits = &scenario.weather.limits[lease.target];
    let taken = || limits.step(limits.index(lease.stopped)).is_some_and(|(at, _)| at == lease.stopped);
    let rules = [
        (!overfull, "held more than it has"),
        (!lingered && at_most(lease.stopped, due), "outstayed its idle time-out"),
        (same(lease.stopped, due) || taken(), "was not billed until its idle time-out"),
    ];
    first_broken(rules, || format!("machine {machine} of {:?}", target.name))
}

fn check_limits(scenario: &Scenario, leases: &[Lease]) -> Result<(), Violation> {
    let mut changes = vec![Vec::new(); scenario.platform.targets.len()];
    for lease in leases.iter().filter(|lease| lease.stopped > lease.started) {
        changes[lease.target].extend([(lease.started, 1.0_f64), (lease.stopped, -1.0)]);
    }
    for ((target, limits), mut changes) in
        scenario.platform.targets.iter().zip(&scenario.weather.limits).zip(changes)
    {
        let end = changes.iter().map(|change| change.0).fold(0.0, f64::max);
        changes.extend(limits.changes().take_while(|&(at, _)| at < end).map(|(at, _)| (at, 0.0)));
        changes.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
        let mut up = 0.0;
        let within = changes.chunk_by(|a, b| a.0 == b.0).all(|together| {
            up += together.iter().map(|change| change.1).sum::<f64>();
            up <= limits.at(together[0].0).min(target.max_machines as f64)
        });
        first_broken([(within, "had more machines than were on offer")], || {
            format!("target {:?}", target.name)
        })?;
    }
    Ok(())
}
