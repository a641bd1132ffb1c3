//! The integer program, for a small cluster or for a few nodes of a large one.
//!
//! `x[g, n]` is the number of a group's pods on a node. The aims are minimised in turn, each with those before it
//! held, and the solver is asked only for what beats the plan in hand. So running out of budget loses nothing.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use good_lp::{Constraint, Expression, ProblemVariables, SolverModel, Variable, variable};

use super::Scale;
use crate::layout::{Layout, Score};
use crate::problem::{Problem, Role, TieKind, Welcome};

pub const SOLVER: &str = if cfg!(feature = "highs") { "HiGHS" } else { "microlp" };

/// In pairs of a group and a node: what is solved before any other search, and what is still tried after it.
const EASY: usize = 48;
const TRACTABLE: usize = 120;
/// Of the search tree, for each aim.
const BRANCHES: u16 = 1000;
const WINDOWS: usize = 12;
const WINDOW: usize = 3;
/// The groups of a window, which has fewer branches to spend.
const WINDOW_GROUPS: usize = 24;
const WINDOW_BRANCHES: u16 = 100;
/// A cost must fall by this share to count as lower.
const TOLERANCE: f64 = 1e-6;

fn pairs(problem: &Problem) -> usize {
    let open =
        |group| (0..problem.nodes.len()).filter(move |&node| problem.welcome(group, node) != Welcome::Barred);
    (0..problem.groups.len()).flat_map(open).take(TRACTABLE + 1).count()
}

pub fn is_easy(problem: &Problem) -> bool {
    pairs(problem) <= EASY
}

pub fn is_tractable(problem: &Problem) -> bool {
    pairs(problem) <= TRACTABLE
}

/// Runs of neighbours among the nearest nodes in use, where a misfit costs the most.
pub fn windows(layout: &Layout) -> Vec<Vec<usize>> {
    let used: Vec<usize> = (0..layout.outside()).filter(|&node| !layout.lists[node].is_empty()).collect();
    let partial = used.windows(WINDOW).filter(|_| layout.outside() > WINDOW);
    partial.step_by(WINDOW - 1).take(WINDOWS).map(<[_]>::to_vec).collect()
}

/// Plans the pods of `nodes` and those left out anew. Returns whether nothing better can be done with them.
pub fn improve(layout: &mut Layout, nodes: &[usize], scale: &Scale) -> bool {
    let (problem, whole) = (layout.problem, nodes.len() == layout.outside());
    // A tie reaches beyond a window, so there its pods stay.
    let mut groups = Vec::new();
    for &group in nodes.iter().chain(&[layout.outside()]).flat_map(|&node| &layout.lists[node]) {
        let fits = whole || (groups.len() < WINDOW_GROUPS && problem.groups[group as usize].roles.is_empty());
        if fits && !groups.contains(&(group as usize)) {
            groups.push(group as usize);
        }
    }
    let mut best = (layout.score(), layout.lists.clone());
    nodes.iter().for_each(|&node| layout.lift(node, |group| groups.contains(&group)));
    let (program, cleared) = (Program::new(layout, &groups, nodes, scale), layout.lists.clone());
    let mut proven = true;
    for aim in 0..program.aims.len() {
        let (counts, finished) = program.beat(&best.0, aim, if whole { BRANCHES } else { WINDOW_BRANCHES });
        proven &= finished;
        let Some(counts) = counts else { continue };
        layout.adopt(&cleared);
        let mut waiting = layout.take_left_out();
        for (&(group, node), count) in program.pods.keys().zip(counts) {
            for _ in 0..count.min(waiting[group]) {
                layout.put(group, node);
                waiting[group] -= 1;
            }
        }
        layout.leave_out(&waiting);
        // A solver's tolerances can let through what is a few bytes too large.
        let (score, valid) =
            (layout.score(), layout.ties_hold() && layout.free.iter().all(|&free| free >= 0.0));
        proven &= valid;
        if valid && score.beats(&best.0) {
            best = (score, layout.lists.clone());
        }
    }
    layout.adopt(&best.1);
    proven
}

#[derive(Default)]
struct Program {
    variables: ProblemVariables,
    /// By group and node.
    pods: BTreeMap<(usize, usize), Variable>,
    constraints: Vec<Constraint>,
    /// What the variables add to each part of `base`.
    aims: Vec<Expression>,
    base: Vec<f64>,
}

fn parts(score: &Score) -> Vec<f64> {
    score
        .left_out
        .iter()
        .chain([&score.crowded, &score.avoided])
        .map(|&count| count.into())
        .chain([score.cost])
        .collect()
}

impl Program {
    fn new(layout: &Layout, groups: &[usize], nodes: &[usize], scale: &Scale) -> Self {
        let (problem, placed) = (layout.problem, layout.placed());
        let mut program = Self { base: parts(&layout.score()), ..Self::default() };
        for &group in groups {
            let waiting = problem.groups[group].pods.len() as f64 - placed[group];
            for &node in nodes.iter().filter(|&&node| layout.has_room(group, node)) {
                let most = problem.fitting(group, layout.free(node)).min(waiting);
                program
                    .pods
                    .insert((group, node), program.variables.add(variable().integer().clamp(0, most)));
            }
            program.constraints.push(program.sum(|g, _| f64::from(g == group)).leq(waiting));
        }
        // Only what has variables gets a row, so a few pods cost little in a cluster of any size.
        let hosts: BTreeSet<usize> = program.pods.keys().map(|&(_, node)| node).collect();
        for (node, (resource, typical)) in
            hosts.iter().flat_map(|&node| scale.requests.iter().enumerate().map(move |one| (node, one)))
        {
            let used = program.sum(|g, n| f64::from(n == node) * problem.request(g)[resource] / typical);
            program.constraints.push(used.leq(layout.free(node)[resource] / typical));
        }
        let mut crowded = Expression::default();
        let shared =
            program.pods.keys().filter_map(|&(group, node)| Some((problem.groups[group].workload?, node)));
        for (workload, node) in shared.collect::<BTreeSet<_>>() {
            let here =
                program.sum(|g, n| f64::from(n == node && problem.groups[g].workload == Some(workload)));
            let beyond = program.variables.add(variable().min(0));
            program.constraints.push((here - beyond).leq(layout.spare(workload, node).max(0)));
            crowded += beyond;
        }
        let roles = groups.iter().flat_map(|&group| &problem.groups[group].roles);
        roles
            .map(|role| role.tie)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .for_each(|tie| program.tie(problem, tie));

        program.aims = (0..problem.tiers)
            .map(|tier| program.sum(|g, _| -f64::from(problem.groups[g].tier == tier)))
            .collect();
        let avoided = program.sum(|g, n| f64::from(problem.welcome(g, n) == Welcome::Avoided));
        let cost = program.sum(|g, n| problem.groups[g].weight * problem.rtts[n]);
        program.aims.extend([crowded, avoided, cost]);
        program
    }

    fn sum(&self, factor: impl Fn(usize, usize) -> f64) -> Expression {
        let terms = self.pods.iter().map(|(&(group, node), &pods)| (factor(group, node), pods));
        terms.filter(|(factor, _)| *factor != 0.0).map(|(factor, pods)| factor * pods).sum()
    }

    /// A binary variable that is 1 wherever `pods` is above zero.
    fn any(&mut self, pods: Expression, most: f64) -> Variable {
        let any = self.variables.add(variable().binary());
        self.constraints.push(pods.leq(most * any));
        any
    }

    fn tie(&mut self, problem: &Problem, index: usize) {
        let tie = &problem.ties[index];
        let role = |group: usize| problem.groups[group].roles.iter().find(|role| role.tie == index);
        let involved = (0..problem.groups.len()).filter(|&group| role(group).is_some());
        let most = involved.map(|group| problem.groups[group].pods.len() as f64).sum::<f64>();
        let too_few = matches!(tie.kind, TieKind::Even { too_few: true, .. });
        let highest = most + f64::from(tie.members.iter().copied().max().unwrap_or(0));
        let reached = self.pods.keys().filter(|(group, _)| role(*group).is_some());
        let reached: BTreeSet<u32> = reached.filter_map(|&(_, node)| tie.domains[node]).collect();
        let (open, closed): (Vec<_>, Vec<_>) =
            (0..).zip(&tie.members).partition(|(domain, _)| reached.contains(domain));
        let ceiling = closed
            .iter()
            .fold(if too_few { 0.0 } else { highest }, |least, (_, members)| least.min(f64::from(**members)));
        let emptiest = self.variables.add(variable().clamp(0, ceiling));
        let mut in_use = Expression::default();
        for (domain, &standing) in open {
            let count = |wanted: fn(&Role) -> bool| {
                self.sum(|group, node| {
                    f64::from(tie.domains[node] == Some(domain) && role(group).is_some_and(wanted))
                })
            };
            let (holders, members) = (count(|role| role.holder), count(|role| role.member) + standing);
            let (both, only_holders, only_members) = (
                count(|role| role.holder && role.member),
                count(|role| role.holder && !role.member),
                count(|role| role.member && !role.holder),
            );
            let rule = match tie.kind {
                TieKind::Apart { .. } => {
                    (both + self.any(only_holders, most) + self.any(only_members, most)).leq(1)
                }
                TieKind::Beside => holders.leq(most * members),
                TieKind::Together => {
                    in_use += self.any(holders.clone(), most);
                    holders.leq(most * members)
                }
                TieKind::Even { max_skew, .. } => {
                    self.constraints.push(members.clone().geq(emptiest));
                    (members - emptiest + highest * self.any(holders, most))
                        .leq(f64::from(max_skew) + highest)
                }
            };
            self.constraints.push(rule);
        }
        self.constraints.push(in_use.leq(1));
    }

    /// The counts of a plan that is better than `score` in one aim and as good in those before it, and whether the
    /// search was completed.
    fn beat(&self, score: &Score, aim: usize, branches: u16) -> (Option<Vec<usize>>, bool) {
        let reached = parts(score);
        if reached[aim] == 0.0 || self.pods.is_empty() {
            return (None, true);
        }
        let step = if aim + 1 == self.aims.len() { TOLERANCE * reached[aim] } else { 1.0 };
        let held = (0..=aim).map(|index| {
            self.aims[index]
                .clone()
                .leq(reached[index] - self.base[index] - if index == aim { step } else { 0.0 })
        });
        let constraints = self.constraints.iter().cloned().chain(held).collect();
        let (values, finished) = minimise(self.variables.clone(), &self.aims[aim], constraints, branches);
        (
            values.map(|values| self.pods.values().map(|pods| values[pods].round() as usize).collect()),
            finished,
        )
    }
}

type Answer = (Option<HashMap<Variable, f64>>, bool);

/// `good_lp` passes only a limit of time on to microlp, so its model is solved directly.
#[cfg(not(feature = "highs"))]
fn minimise(
    variables: ProblemVariables,
    aim: &Expression,
    constraints: Vec<Constraint>,
    branches: u16,
) -> Answer {
    let names: Vec<Variable> = variables.iter_variables_with_def().map(|(name, _)| name).collect();
    let model = variables.minimise(aim).using(good_lp::microlp).with_all(constraints);
    let mut options = microlp::SolveOptions::default();
    options.node_limit = Some(branches.into());
    match model.as_inner().solve_with(options).map(microlp::SolveOutcome::into_solution) {
        Ok(Ok(solution)) => (
            Some(names.into_iter().zip(solution.iter().map(|(_, value)| value)).collect()),
            solution.termination_reason() == microlp::TerminationReason::ProvenOptimal,
        ),
        failure => (None, matches!(failure, Err(microlp::Error::Infeasible))),
    }
}

#[cfg(feature = "highs")]
fn minimise(
    variables: ProblemVariables,
    aim: &Expression,
    constraints: Vec<Constraint>,
    branches: u16,
) -> Answer {
    use good_lp::{ResolutionError, Solution, SolutionStatus};

    let names: Vec<Variable> = variables.iter_variables_with_def().map(|(name, _)| name).collect();
    let model = variables.minimise(aim).using(good_lp::highs).with_all(constraints).set_threads(1);
    match model.set_option("mip_max_nodes", i32::from(branches)).set_option("mip_rel_gap", 0.0).solve() {
        Ok(solution) => (
            Some(names.into_iter().map(|name| (name, solution.value(name))).collect()),
            !matches!(solution.status(), SolutionStatus::TimeLimit),
        ),
        Err(error) => (None, error == ResolutionError::Infeasible),
    }
}
