//! Several policies on the same scenarios.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rayon::prelude::*;
use serde::Serialize;

use super::{BadScenario, Contrast, Interval, Scenario, Schedule, Score, Setting, Stuck, World};
use crate::checker::{self, Violation};
use crate::policies::{Method, Next};
use crate::{Board, Objective, Outlook, Policy, RunId, TaskId};

#[derive(Clone)]
pub struct Contender {
    pub name: String,
    pub method: Method,
}

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Scenario(#[from] BadScenario),
    #[error("under {0}")]
    Stuck(String, #[source] Stuck),
    #[error("{0} made a schedule that is not valid, which is a fault in Foresail")]
    Invalid(String, #[source] Violation),
}

/// The time that a policy's own code took on the first seed, by the clock.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Timing {
    pub planning_seconds: f64,
    /// All but its work on admitting graphs, for each launch.
    pub decision_microseconds: f64,
    pub most_queued: usize,
}

#[derive(Clone, Debug, Serialize)]
pub struct Outcome {
    pub policy: String,
    /// The means over the seeds.
    #[serde(flatten)]
    pub mean: Score,
    /// The weighted sum of the four aims, each over the worst among the policies compared.
    pub objective: f64,
    /// Of the four aims, as are the contrasts.
    #[serde(skip)]
    pub intervals: [Interval; 4],
    #[serde(skip)]
    pub against_first: [Option<Contrast>; 4],
    pub seeds: Vec<Score>,
    #[serde(flatten)]
    pub timing: Option<Timing>,
}

pub struct Comparison<'a> {
    pub setting: &'a Setting,
    pub contenders: &'a [Contender],
    pub objective: Objective,
    /// There must be one.
    pub seeds: Vec<u64>,
    pub timed: bool,
}

impl Comparison<'_> {
    /// Every schedule is checked. Replays run side by side, and no result depends on that.
    pub fn run(&self, progress: impl Fn() + Sync) -> Result<Vec<Outcome>, Failure> {
        let on_seed = |&seed: &u64| {
            let scenario = Arc::new(self.setting.scenario(seed)?);
            let one = |contender| {
                let (schedule, timing) = self.play(contender, &scenario, seed)?;
                progress();
                Ok((Score::of(&scenario, &schedule), timing))
            };
            self.contenders.par_iter().with_max_len(1).map(one).collect::<Result<Vec<_>, Failure>>()
        };
        let table = self.seeds.par_iter().with_max_len(1).map(on_seed).collect::<Result<Vec<_>, _>>()?;
        let outcome = |(index, contender): (usize, &Contender)| {
            let seeds: Vec<Score> = table.iter().map(|row| row[index].0).collect();
            let of =
                |aim: usize| Interval::of(&seeds.iter().map(|score| score.aims()[aim]).collect::<Vec<_>>());
            Outcome {
                policy: contender.name.clone(),
                mean: Score::mean(&seeds),
                objective: 0.0,
                intervals: std::array::from_fn(of),
                against_first: [None; 4],
                timing: table[0][index].1,
                seeds,
            }
        };
        let mut outcomes: Vec<Outcome> = self.contenders.iter().enumerate().map(outcome).collect();
        self.contrast(&mut outcomes);
        Ok(outcomes)
    }

    fn contrast(&self, outcomes: &mut [Outcome]) {
        for (aim, weight) in self.objective.weights().into_iter().enumerate() {
            let worst = outcomes.iter().map(|one| one.mean.aims()[aim]).fold(f64::MIN_POSITIVE, f64::max);
            outcomes.iter_mut().for_each(|one| one.objective += weight * one.mean.aims()[aim] / worst);
            // Copies of one replay are no sample.
            let varies = outcomes.iter().any(|one| one.seeds.iter().any(|score| *score != one.seeds[0]));
            let Some((first, others)) = outcomes.split_first_mut().filter(|_| varies) else { continue };
            let paired = |one: &Outcome| {
                one.seeds.iter().zip(&first.seeds).map(|(a, b)| a.aims()[aim] - b.aims()[aim]).collect()
            };
            let contrasts =
                Contrast::family(&others.iter().map(paired).collect::<Vec<_>>()).unwrap_or_default();
            others
                .iter_mut()
                .zip(contrasts)
                .for_each(|(one, contrast)| one.against_first[aim] = Some(contrast));
        }
    }

    /// One checked schedule.
    pub fn play(
        &self,
        contender: &Contender,
        scenario: &Arc<Scenario>,
        seed: u64,
    ) -> Result<(Schedule, Option<Timing>), Failure> {
        let policy = contender.method.start(self.objective, seed);
        if policy.foresees() {
            // Made first, so that it is not timed as a decision.
            scenario.outlook(0.0);
        }
        let mut timed = Timed { policy, admitting: Duration::ZERO, deciding: Duration::ZERO, most_queued: 0 };
        let played =
            World::new(scenario.clone()).play(if self.timed { &mut timed } else { &mut *timed.policy });
        let schedule = played.map_err(|stuck| Failure::Stuck(contender.name.clone(), stuck))?;
        checker::check(scenario, &schedule)
            .map_err(|fault| Failure::Invalid(contender.name.clone(), fault))?;
        let timing = self.timed.then(|| Timing {
            planning_seconds: (timed.admitting + timed.deciding).as_secs_f64(),
            decision_microseconds: 1e6 * timed.deciding.as_secs_f64() / schedule.attempts.len() as f64,
            most_queued: timed.most_queued,
        });
        Ok((schedule, timing))
    }

    /// Each contender's score on the first seed, with every deadline scaled by each of `factors`.
    pub fn sweep(&self, factors: &[f64], progress: impl Fn() + Sync) -> Result<Vec<Vec<Score>>, Failure> {
        let scenario = self.setting.scenario(self.seeds[0])?;
        let row = |contender| {
            let point = |&factor: &f64| {
                let scenario = Arc::new(scenario.with_deadlines_scaled(factor));
                let schedule = self.play(contender, &scenario, self.seeds[0])?.0;
                progress();
                Ok(Score::of(&scenario, &schedule))
            };
            factors.iter().map(point).collect()
        };
        self.contenders.par_iter().with_max_len(1).map(row).collect()
    }
}

struct Timed {
    policy: Box<dyn Policy>,
    admitting: Duration,
    deciding: Duration,
    most_queued: usize,
}

fn timed<T>(total: &mut Duration, work: impl FnOnce() -> T) -> T {
    let began = Instant::now();
    let result = work();
    *total += began.elapsed();
    result
}

impl Policy for Timed {
    fn admit(&mut self, board: &Board, run: RunId) {
        timed(&mut self.admitting, || self.policy.admit(board, run));
    }

    fn ready(&mut self, board: &Board, task: TaskId) {
        timed(&mut self.deciding, || self.policy.ready(board, task));
    }

    fn next(&mut self, board: &Board) -> Next {
        self.most_queued = self.most_queued.max(board.queued());
        timed(&mut self.deciding, || self.policy.next(board))
    }

    fn forget(&mut self, run: RunId) {
        self.policy.forget(run);
    }

    fn disturb(&mut self) {
        self.policy.disturb();
    }

    fn foresees(&self) -> bool {
        self.policy.foresees()
    }

    fn foresee(&mut self, outlook: Outlook) {
        self.policy.foresee(outlook);
    }
}
