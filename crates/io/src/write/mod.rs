//! From a program's values to a file.

mod cells;
mod delimited;
mod flatten;
mod folder;
mod format;
mod gathered;
mod output;
mod pour;
mod reshape;
mod table;

pub use cells::Cell;
pub use delimited::write_delimited;
pub use output::Output;
pub(crate) use pour::Spout;
pub use table::{Plain, Shown, Table};
