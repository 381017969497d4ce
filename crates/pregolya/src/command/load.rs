//! The command that only loads, with which a [`Resident`](super::Resident) starts.

use super::job::Job;
use super::options::Options;
use crate::{Needs, WeightUse};

/// The arguments of a command that loads a graph for any program, and gives no result.
#[derive(clap::Args)]
pub struct LoadCommand {
    /// Keep no weights, even if the edges have them
    #[arg(long)]
    no_weights: bool,
    #[command(flatten)]
    options: Options,
}

impl LoadCommand {
    /// The command, ready to run.
    pub fn job(&self) -> Job<'_> {
        let weights = if self.no_weights { WeightUse::Ignored } else { WeightUse::IfPresent };
        // Asking for whole masters builds nothing, and makes `auto` choose a cut that every program can run on.
        let needs = Needs { weights, whole_masters: true, ..Needs::NONE };
        Job::new(&self.options, || Ok(()), move |session| session.load(needs).map(|_| session.begin_writing()))
    }
}
