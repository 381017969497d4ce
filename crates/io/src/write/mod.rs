//! From a program's values to a file.

mod arrow;
mod cells;
mod flatten;
mod folder;
mod format;
mod from_arrow;
mod gathered;
mod lines;
mod output;
mod pour;
mod reshape;
mod table;
mod types;

pub use cells::Cell;
pub use format::OutputFormat;
pub use lines::write_delimited;
pub use output::Output;
pub(crate) use pour::Spout;
pub use table::{Plain, Shown, Table};
