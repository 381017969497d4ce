//! Readers, writers, and the prepared graph.
//!
//! Reading gives each partition the [`Rows`] of its split of the input. Writing takes a [`Table`], whose rows are at
//! the homes of their vertices.

mod error;
mod prepared;
mod read;
mod rows;
pub mod storage;
mod write;

pub use error::{Cause, Error};
pub use prepared::{Prepared, is_prepared, save_prepared};
pub use read::{Format, ReadOptions, read};
pub use rows::{MAX_ID_BYTES, NumberedRows, Rows, Shape, Sink, Tables};
pub use write::{Cell, Output, Plain, Shown, Table, write_delimited};

/// A file's extension in lower case, under any `.gz`, and whether there is one of those.
fn extension(path: &std::path::Path) -> (String, bool) {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let plain = name.strip_suffix(".gz");
    (plain.unwrap_or(&name).rsplit_once('.').map_or("", |(_, extension)| extension).into(), plain.is_some())
}
