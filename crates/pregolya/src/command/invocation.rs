//! The arguments of a run. A worker takes them from its coordinator, and so becomes the same command.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::OnceLock;

use clap::parser::ValueSource;
use clap::{ArgMatches, Args, FromArgMatches};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::running::Running;
use super::worker::{self, Hostings};
use crate::CutOptions;

/// The options that name files, which are told apart by their state or do not affect the result.
const FILES: [&str; 7] = ["edges", "vertices", "output", "output_format", "top", "edges_out", "stats"];

/// What a worker is told of the job.
#[derive(Serialize, Deserialize)]
pub(super) struct Description {
    pub arguments: Vec<OsString>,
    pub folder: Option<PathBuf>,
}

pub(super) struct Invocation {
    pub description: Description,
    /// The settings that affect the result, in words.
    pub parameters: String,
    /// In a worker, its share of the job.
    pub hostings: Option<Hostings>,
}

pub(super) static INVOCATION: OnceLock<Invocation> = OnceLock::new();

/// Reads the process's arguments as `command` describes them; or, for `worker --join`, those of the run that it joins.
/// If they are wrong or ask for help, it prints that and ends the process.
pub fn parse_with<T: FromArgMatches>(command: clap::Command) -> T {
    let invocation = INVOCATION.get_or_init(|| {
        let own = Description { arguments: std::env::args_os().collect(), folder: std::env::current_dir().ok() };
        let joined = worker::join_if_asked(&own.arguments);
        let (description, hostings) = joined.map_or((own, None), |(theirs, hostings)| (theirs, Some(hostings)));
        let parameters = parameters(&command, &command.clone().get_matches_from(&description.arguments)).join(" ");
        Invocation { description, parameters, hostings }
    });
    T::from_arg_matches(&command.get_matches_from(&invocation.description.arguments))
        .unwrap_or_else(|error| error.exit())
}

fn parameters(command: &clap::Command, matches: &ArgMatches) -> Vec<String> {
    let unimportant = CutOptions::augment_args(Running::augment_args(clap::Command::new("")));
    let matters = |id: &str| !FILES.contains(&id) && unimportant.get_arguments().all(|other| other.get_id() != id);
    let given = command.get_arguments().filter(|option| matters(option.get_id().as_str())).filter_map(|option| {
        let id = option.get_id().as_str();
        let values = matches.get_raw(id)?.map(|value| format!("{value:?}")).join(" ");
        // An option that a later release adds, and that is left alone, must not change this.
        let defaults = option.get_default_values().iter().map(|value| format!("{:?}", value.as_os_str())).join(" ");
        let is_default = matches.value_source(id) == Some(ValueSource::DefaultValue) || values == defaults;
        (!is_default).then(|| format!("--{} {values}", option.get_long().unwrap_or(id)))
    });
    let below = matches.subcommand().and_then(|(name, matches)| {
        Some([vec![name.into()], parameters(command.find_subcommand(name)?, matches)].concat())
    });
    given.sorted().chain(below.into_iter().flatten()).collect()
}
