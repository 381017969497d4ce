//! Readers and writers.
//!
//! Reading gives each partition the [`Rows`] of its split of the input. Writing takes a [`Table`], whose rows are at
//! the homes of their vertices.

mod error;
mod read;
mod rows;
mod write;

pub use error::{Cause, Error};
pub use read::{Format, ReadOptions, Tables, read};
pub use rows::{MAX_ID_BYTES, NumberedRows, RowWriter, Rows};
pub use write::{Cell, Output, Table, write_delimited};
