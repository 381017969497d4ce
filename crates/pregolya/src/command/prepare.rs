//! The command that writes a prepared graph.

use std::path::Path;

use pregolya_io::Cause;

use super::job::Job;
use super::options::Options;
use crate::{Error, Needs, ProgramError, WeightUse};

/// The arguments of `pregolya prepare`.
#[derive(clap::Args)]
#[command(mut_arg("output", |output| output.required(true).help("The prepared graph to write, such as GRAPH.pgl")))]
pub struct PrepareCommand {
    /// Keep no weights, even if the edges have them
    #[arg(long, conflicts_with = "weight")]
    no_weights: bool,
    #[command(flatten)]
    options: Options,
}

impl PrepareCommand {
    /// The command, ready to run.
    pub fn job(&self) -> Job<'_> {
        let (options, path) = (&self.options, self.options.output.as_deref().unwrap_or(Path::new("-")));
        let check = move || {
            if path.extension().is_some_and(|extension| extension == "pgl") {
                return Ok(());
            }
            Err(ProgramError::Setting {
                option: "-o",
                valid: "a file whose name ends in .pgl",
                found: path.display().to_string(),
            }
            .into())
        };
        Job::new(options, check, move |session| {
            let weights = if self.no_weights { WeightUse::Ignored } else { WeightUse::IfPresent };
            let mut graph =
                session.load(Needs { weights, out_edges: true, in_edges: true, ..Needs::NONE }).map_err(with_advice)?;
            session.tell_cut();
            session.begin_writing();
            session.done.files.push(pregolya_io::save_prepared(&mut graph, path)?);
            Ok(())
        })
    }
}

fn with_advice(error: Error) -> Error {
    match error {
        Error::Io(pregolya_io::Error::File { path, line, cause: cause @ Cause::BadWeight(_) }) => {
            pregolya_io::Error::File { path, line, cause: Cause::Unsupported(format!("{cause}, or pass --no-weights")) }
                .into()
        }
        other => other,
    }
}
