//! Looks, in the background, for weights that a training job has left for a policy.

use std::time::Duration;

use foresail_series::Step;
use foresail_series::duration::MINUTE;
use futures::FutureExt;
use tokio_util::task::AbortOnDropHandle;

use crate::cause;
use crate::store::{Entries, Shelf, Store};

#[derive(Default)]
pub struct Offers {
    /// The version of the last offer that was fetched.
    seen: Option<String>,
    looking: Option<AbortOnDropHandle<(String, Entries)>>,
}

impl Offers {
    /// Each offer comes once.
    pub fn take(&mut self, store: &Store, uid: &str, step: Step) -> Entries {
        let task = self.looking.get_or_insert_with(|| {
            let every = step.times(4).min(MINUTE);
            AbortOnDropHandle::new(tokio::spawn(next(
                store.clone(),
                uid.to_owned(),
                self.seen.clone(),
                every,
            )))
        });
        let Some(found) = task.now_or_never() else { return Entries::new() };
        self.looking = None;
        let (version, entries) = found.unwrap_or_default();
        self.seen = Some(version);
        entries
    }
}

async fn next(store: Store, uid: String, seen: Option<String>, every: Duration) -> (String, Entries) {
    loop {
        let look = async {
            let version = store.version(Shelf::Offer, &uid).await?;
            let Some(version) = version.filter(|version| Some(version) != seen.as_ref()) else {
                return Ok(None);
            };
            Ok(Some((version, store.load(Shelf::Offer, &uid).await?)))
        };
        match look.await {
            Ok(Some(found)) => return found,
            Ok(None) => {}
            Err(error) => tracing::debug!(error = cause(&error), "cannot look for offered weights"),
        }
        tokio::time::sleep(every).await;
    }
}
