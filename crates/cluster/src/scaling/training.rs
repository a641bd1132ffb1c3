//! Keeps a signal's weights up. A pass only starts a lesson or collects its result, and never waits for one.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use foresail_forecast::fitted::{BadModel, CannotFit, Lesson, Occasion, Trainee, Verdict, Weights};
use foresail_series::text::number;
use futures::FutureExt;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::outcome::Trained;

#[derive(Default)]
pub struct Training {
    running: Option<(Occasion, AbortOnDropHandle<Result<Verdict, CannotFit>>)>,
    latest: Option<String>,
}

/// Runs `lesson` on a thread of its own once it has a turn. Dropping the future ends it.
pub async fn study(lesson: Lesson, turns: Arc<Semaphore>) -> Result<Verdict, CannotFit> {
    let (turn, abandoned) = (turns.acquire_owned().await, CancellationToken::new());
    let _on_drop = abandoned.clone().drop_guard();
    let run = move || {
        let _turn = turn;
        lesson.run(
            |_| if abandoned.is_cancelled() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) },
        )
    };
    tokio::task::spawn_blocking(run).await.expect("training does not panic")
}

pub fn losses(verdict: &Verdict) -> String {
    let old = verdict.incumbent_loss.map(|loss| format!("{} for the old ones and ", number(loss)));
    format!(
        "a held-out loss of {}, against {}{} for the last value",
        number(verdict.loss),
        old.unwrap_or_default(),
        number(verdict.last_value_loss)
    )
}

impl Training {
    /// What is under way, or else what last happened.
    pub fn account(&self) -> Option<String> {
        self.running.as_ref().map(|(occasion, _)| format!("training {occasion}")).or(self.latest.clone())
    }

    pub fn tend(
        &mut self,
        trainee: &mut Trainee,
        every: Duration,
        turns: &Arc<Semaphore>,
    ) -> Option<Trained> {
        let Some((occasion, task)) = &mut self.running else {
            self.running = trainee.due(every).map(|occasion| {
                (occasion, AbortOnDropHandle::new(tokio::spawn(study(trainee.lesson(), turns.clone()))))
            });
            return None;
        };
        let (occasion, result) = (*occasion, task.now_or_never()?);
        self.running = None;
        Some(self.record(match result.ok()? {
            Ok(verdict) if trainee.conclude(&verdict) => {
                Trained::Swapped(format!("trained {occasion}, with {}", losses(&verdict)))
            }
            Ok(verdict) => {
                Trained::Kept(format!("kept the weights: those trained {occasion} had {}", losses(&verdict)))
            }
            Err(error) => Trained::Failed(format!("could not train {occasion}: {error}")),
        }))
    }

    /// Takes up the weights that a job has offered, unless those in use were made from later data.
    pub fn consider(&mut self, trainee: &mut Trainee, file: &[u8]) -> Option<Trained> {
        let adopt = |weights: Weights| -> Result<_, BadModel> {
            let until = weights.data_until();
            let newer = trainee.weights().is_none_or(|current| until > current.data_until());
            newer.then(|| trainee.adopt(Arc::new(weights)).map(|()| until)).transpose()
        };
        let trained = match Weights::from_file(file).and_then(adopt).transpose()? {
            Ok(until) => {
                self.running = None;
                Trained::Swapped(format!("took up the weights that a job trained on data up to {until}"))
            }
            Err(error) => Trained::Failed(format!("refused the weights that were offered: {error}")),
        };
        Some(self.record(trained))
    }

    fn record(&mut self, trained: Trained) -> Trained {
        self.latest = Some(trained.message().to_owned());
        trained
    }
}
