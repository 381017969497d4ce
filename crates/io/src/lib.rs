//! Readers, writers, and the prepared graph.
//!
//! Reading gives each partition the [`Rows`] of its split of the input. Writing takes a [`Table`], whose rows are at
//! the homes of their vertices.

mod error;
mod extension;
mod prepared;
mod read;
mod rows;
pub mod storage;
mod write;

pub use error::{Cause, Error};
use extension::extension;
pub use prepared::{Prepared, is_prepared, save_prepared};
pub use read::{Format, Frame, ReadOptions, Unlisted, read};
pub use rows::{MAX_ID_BYTES, NumberedRows, Repairs, Rows, SIDES, Shape, Sink, Tables};
pub use write::{Cell, Output, OutputFormat, Plain, Shown, Table, write_delimited};
