//! From a program's values to a file.

mod cells;
mod delimited;
mod flatten;
mod output;
mod table;

pub use cells::Cell;
pub use delimited::write_delimited;
pub use output::Output;
pub use table::{Plain, Shown, Table};
