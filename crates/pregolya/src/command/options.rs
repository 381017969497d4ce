//! The options that all commands have.

use std::path::PathBuf;

use pregolya_io::OutputFormat;

use super::running::Running;
use crate::{Loader, Reader};

#[derive(clap::Args)]
pub(super) struct Options {
    /// The edges: a file or URL in any --format, perhaps ending in .gz or .zst; a folder of part files, or a glob in
    /// quotes; a prepared graph; or - for standard input
    #[arg(value_name = "EDGES")]
    pub edges: PathBuf,
    #[arg(hide = true)]
    pub more_files: Vec<PathBuf>,
    /// Write the result to this file or URL, such as a .csv, .parquet or .jsonl; or, if it ends in /, to a folder with a file for
    /// each partition. Without it, a pipe gets all rows and a terminal gets a summary
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    pub output: Option<PathBuf>,
    /// The format of the result, whatever its name says
    #[arg(long, value_name = "FORMAT", help_heading = "Output")]
    pub output_format: Option<OutputFormat>,
    /// Give only the N rows with the largest values, or the N largest groups with their sizes
    #[arg(long, value_name = "N", help_heading = "Output")]
    pub top: Option<usize>,
    /// Write the run's statistics here, as JSON
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub stats: Option<PathBuf>,
    /// Write a page about the run and its result here, as one HTML file
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub report: Option<PathBuf>,
    /// Serve a live page about the run, with metrics at /metrics: on a free port of loopback, or at --status=PORT or
    /// --status=HOST:PORT
    #[arg(long, value_name = "ADDRESS", num_args = 0..=1, require_equals = true, default_missing_value = "0", help_heading = "Output")]
    pub status: Option<String>,
    #[command(flatten)]
    pub running: Running,
    #[command(flatten)]
    pub loader: Loader,
    #[arg(skip)]
    pub reader: Option<Box<dyn Reader>>,
}

impl Options {
    pub fn output_file(&self) -> Option<&PathBuf> {
        self.output.as_ref().filter(|path| path.as_os_str() != "-")
    }

    pub fn is_watched(&self) -> bool {
        self.status.is_some() || self.report.is_some()
    }
}
