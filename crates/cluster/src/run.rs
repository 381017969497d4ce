//! Tries a job until it is done.

use std::num::NonZeroUsize;
use std::sync::Arc;

use pregolya_exchange::{Attachments, Exchange, Journal, Phase, Progress};

use crate::checkpoint::{Keeper, Marks};
use crate::coordinator::Halt;
use crate::{Checkpoints, Coordinator, Error, Say, World};

/// A run, as the process that starts it sees it.
pub struct Run {
    /// Its surroundings.
    pub world: World,
    /// How many partitions there are, unless a checkpoint has another number.
    pub partitions: NonZeroUsize,
    /// Its progress.
    pub progress: Arc<Progress>,
    /// Inputs that this process keeps for all.
    pub attachments: Attachments,
    /// Where checkpoints go, if anywhere.
    pub checkpoints: Option<Arc<Checkpoints>>,
    /// Tells the user of losses and recoveries.
    pub say: Say,
    /// Fails if the input is not what it was at the start.
    pub check_input: Arc<dyn Fn() -> Result<(), String> + Send + Sync>,
}

#[derive(serde::Serialize, serde::Deserialize)]
struct End;

/// No host ends before all have, since another may yet need its log.
pub(crate) fn last_barrier(exchange: &Exchange) -> Result<(), pregolya_exchange::Error> {
    exchange.stop_recording();
    exchange.announce(|| Ok(End)).map(drop)
}

impl Run {
    /// Runs a job here, or with a coordinator's workers, which run it too. It may be called several times, so it must
    /// leave whatever cannot be undone to the caller.
    pub fn run<T, E: From<Error>>(
        &self,
        coordinator: Option<&Coordinator>,
        mut job: impl FnMut(&Exchange) -> Result<T, E>,
    ) -> Result<T, E> {
        coordinator.iter().for_each(|coordinator| coordinator.take_up(self));
        loop {
            let (marks, from) =
                (Arc::new(Marks::at(0)), self.checkpoints.as_ref().and_then(|checkpoints| checkpoints.latest()));
            let partitions = from
                .as_ref()
                .and_then(|manifest| NonZeroUsize::new(manifest.partitions.len()))
                .unwrap_or(self.partitions);
            let keeper = self.checkpoints.as_ref().map(|checkpoints| {
                let (storage, hosted) =
                    (Arc::clone(&checkpoints.storage), 0..if coordinator.is_some() { 0 } else { partitions.get() });
                let (marks, every) = (Arc::clone(&marks), checkpoints.schedule.every);
                let keeper = Keeper::open(
                    storage,
                    &self.world,
                    marks,
                    every,
                    hosted,
                    from.as_ref(),
                    Some((Arc::clone(checkpoints), Arc::clone(&self.progress))),
                );
                keeper.map(|keeper| Arc::new(keeper) as Arc<dyn Journal>)
            });
            let journal = match keeper.transpose() {
                Ok(journal) => journal,
                Err(cause) => {
                    self.pass_over_checkpoint(&cause);
                    continue;
                }
            };
            let mut exchange = Exchange::in_memory(partitions, Arc::clone(&self.progress))
                .with_journal(journal)
                .with_attachments(self.attachments.clone());
            if let Some(coordinator) = coordinator {
                exchange = exchange.hosting(0..0, coordinator.begin(partitions.get(), from, marks)?);
            }
            self.progress.begin(Phase::Read, None);
            let outcome =
                job(&exchange).and_then(|value| Ok(last_barrier(&exchange).map(|()| value).map_err(Error::from)?));
            match coordinator.and_then(Coordinator::take_halt) {
                None => return outcome,
                Some(Halt::Fatal(error)) => return Err(error.into()),
                Some(Halt::Unreadable(cause)) => self.pass_over_checkpoint(&cause),
                Some(Halt::Restart) => {}
            }
        }
    }

    fn pass_over_checkpoint(&self, cause: &str) {
        self.checkpoints.iter().for_each(|checkpoints| checkpoints.pass_over(cause));
    }
}
