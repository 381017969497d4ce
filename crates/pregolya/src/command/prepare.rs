//! The command that writes a prepared graph.

use std::path::Path;
use std::process::ExitCode;

use super::session::Options;
use crate::{Needs, ProgramError, WeightUse};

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
    /// Runs the command.
    pub fn run(&self) -> ExitCode {
        self.options.run(None, |session| {
            let refuse = |option, valid, found: &Path| ProgramError::Setting {
                option,
                valid,
                found: found.display().to_string(),
            };
            let path = self.options.output.as_deref().unwrap_or(Path::new("-"));
            if path.extension().is_none_or(|extension| extension != "pgl") {
                return Err(refuse("-o", "a file whose name ends in .pgl", path).into());
            }
            if pregolya_io::is_prepared(&self.options.edges) {
                return Err(refuse("EDGES", "an edge file that is not prepared yet", &self.options.edges).into());
            }
            let weights = if self.no_weights { WeightUse::Ignored } else { WeightUse::IfPresent };
            let mut graph = session
                .load(&self.options.loader, Needs { weights, out_edges: true, in_edges: true, ..Needs::NONE })?;
            session.begin_writing();
            session.files.push(pregolya_io::save_prepared(&mut graph, path)?);
            Ok(())
        })
    }
}
