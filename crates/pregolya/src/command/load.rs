//! The command that only loads, with which a [`Resident`](super::Resident) starts.

use super::job::Job;
use super::options::Options;
use crate::Needs;

/// The arguments of a command that loads a graph, and gives no result.
#[derive(clap::Args)]
pub struct LoadCommand {
    #[command(flatten)]
    options: Options,
}

impl LoadCommand {
    /// The command, ready to run.
    pub fn job(&self) -> Job<'_> {
        Job::new(&self.options, || Ok(()), |session| session.load(Needs::NONE).map(|_| session.begin_writing()))
    }
}
