//! The arguments of a run. A worker takes them from its coordinator, and so becomes the same command.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use clap::parser::ValueSource;
use clap::{ArgMatches, Args, FromArgMatches};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::running::Running;
use super::worker::{self, Hostings};
use crate::{CutOptions, Error};

/// The options that name files, which are told apart by their state, or that do not affect the result.
const OTHERS: [&str; 9] =
    ["edges", "vertices", "output", "output_format", "top", "edges_out", "stats", "report", "status"];

/// What a worker is told of the job.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Description {
    pub arguments: Vec<OsString>,
    pub folder: Option<PathBuf>,
    /// If it is to serve a [`Resident`](super::Resident), its threads and memory.
    pub resident: Option<(Option<usize>, Option<u64>)>,
}

pub(super) struct Invocation {
    pub description: &'static Description,
    /// The settings that affect the result, in words.
    pub parameters: String,
}

/// In a worker, also its share of the job.
static BEGUN: OnceLock<(Description, Option<Hostings>)> = OnceLock::new();
static PARAMETERS: OnceLock<String> = OnceLock::new();

/// Takes these for the process's arguments, and joins a run if they say so. Only the first call counts.
pub(super) fn begin(arguments: impl FnOnce() -> Vec<OsString>) -> &'static Description {
    let begun = BEGUN.get_or_init(|| {
        let own = Description { arguments: arguments(), folder: std::env::current_dir().ok(), resident: None };
        worker::join_if_asked(&own.arguments).map_or((own, None), |(theirs, hostings)| (theirs, Some(hostings)))
    });
    &begun.0
}

pub(super) fn hostings() -> Option<&'static Hostings> {
    BEGUN.get()?.1.as_ref()
}

pub(super) fn parsed() -> Result<Invocation, Error> {
    let unparsed =
        || pregolya_cluster::Error::Workers("a command with workers or checkpoints must be made by its `parse`".into());
    let ((description, _), parameters) = BEGUN.get().zip(PARAMETERS.get()).ok_or_else(unparsed)?;
    Ok(Invocation { description, parameters: parameters.clone() })
}

/// The program and its first word, as they were typed.
pub(super) fn title() -> String {
    let arguments = BEGUN.get().map_or(&[][..], |(description, _)| &description.arguments);
    let program = arguments.first().and_then(|program| Path::new(program).file_name());
    let command = arguments.get(1).filter(|word| word.to_string_lossy().bytes().all(|byte| byte.is_ascii_lowercase()));
    program.into_iter().chain(command.map(OsString::as_os_str)).map(|word| word.to_string_lossy()).join(" ")
}

/// Reads the process's arguments as `command` describes them; or, for `worker --join`, those of the run that it joins.
/// If they are wrong or ask for help, it prints that and ends the process.
pub fn parse_with<T: FromArgMatches>(mut command: clap::Command) -> T {
    let arguments = &begin(|| std::env::args_os().collect()).arguments;
    let matches = command.try_get_matches_from_mut(arguments).unwrap_or_else(|error| error.exit());
    PARAMETERS.get_or_init(|| parameters(&command, &matches).join(" "));
    T::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
}

pub(super) fn parameters(command: &clap::Command, matches: &ArgMatches) -> Vec<String> {
    let unimportant = CutOptions::augment_args(Running::augment_args(clap::Command::new("")));
    let matters = |id: &str| !OTHERS.contains(&id) && unimportant.get_arguments().all(|other| other.get_id() != id);
    let given = command.get_arguments().filter(|option| matters(option.get_id().as_str())).filter_map(|option| {
        let id = option.get_id().as_str();
        let values = matches.try_get_raw(id).ok()??.map(|value| format!("{value:?}")).join(" ");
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
