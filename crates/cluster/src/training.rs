//! Keeps a forecaster's weights up. A pass only starts a lesson or collects its result, and never waits for one.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use foresail_forecast::fitted::{CannotFit, Lesson, Occasion, Trainee, Verdict, Weights};
use foresail_series::text::number;
use futures::FutureExt;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

#[derive(Clone, Debug)]
pub enum Trained {
    Swapped(String),
    Kept(String),
    Failed(String),
}

impl Trained {
    pub fn message(&self) -> &str {
        let (Self::Swapped(message) | Self::Kept(message) | Self::Failed(message)) = self;
        message
    }
}

#[derive(Default)]
pub struct Training {
    running: Option<(Occasion, AbortOnDropHandle<Result<Verdict, CannotFit>>)>,
    latest: Option<String>,
    /// The weights in use, for a trainee that starts afresh or has no rows to check them against yet.
    pub weights: Option<Arc<Weights>>,
    /// A job's file, until there is a turn to judge it.
    pub offer: Option<Vec<u8>>,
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
        let Some((occasion, task)) = &mut self.running else { return self.begin(trainee, every, turns) };
        let (occasion, result) = (*occasion, task.now_or_never()?);
        self.running = None;
        let trained = match result.ok()? {
            Ok(verdict) if trainee.conclude(&verdict) => {
                self.weights = Some(verdict.candidate.clone());
                Trained::Swapped(format!("took up weights trained {occasion}, with {}", losses(&verdict)))
            }
            Ok(verdict) => {
                Trained::Kept(format!("kept the weights: those trained {occasion} had {}", losses(&verdict)))
            }
            Err(error) => Trained::Failed(format!("there are no weights trained {occasion}: {error}")),
        };
        Some(self.record(trained))
    }

    /// Gives `trainee` the weights that it lacks. Those of a policy since edited do not fit, and are dropped.
    pub fn equip(&mut self, trainee: Option<&mut Trainee>) {
        if let Some(trainee) =
            trainee.filter(|trainee| trainee.weights().is_none() && trainee.samples().0 > 0)
        {
            self.weights.take_if(|weights| trainee.adopt(weights.clone()).is_err());
        }
    }

    fn begin(&mut self, trainee: &mut Trainee, every: Duration, turns: &Arc<Semaphore>) -> Option<Trained> {
        let (occasion, lesson) = match self.offer.take().map(|file| Weights::from_file(&file)) {
            None => (trainee.due(every)?, Ok(trainee.lesson())),
            // An offer stays in the store after it has been taken up or overtaken.
            Some(Ok(offer))
                if self.weights.as_ref().is_some_and(|own| own.data_until() >= offer.data_until()) =>
            {
                return None;
            }
            Some(offer) => (Occasion::Offer, offer.and_then(|offer| trainee.examination(Arc::new(offer)))),
        };
        match lesson {
            Ok(lesson) => {
                self.running =
                    Some((occasion, AbortOnDropHandle::new(tokio::spawn(study(lesson, turns.clone())))))
            }
            Err(error) => {
                return Some(
                    self.record(Trained::Failed(format!("refused the weights that were offered: {error}"))),
                );
            }
        }
        None
    }

    fn record(&mut self, trained: Trained) -> Trained {
        self.latest = Some(trained.message().to_owned());
        trained
    }
}
