//! Tables in Arrow's form: Parquet, Arrow IPC, and frames in memory. Only the columns that are needed are decoded.

mod cells;
mod frame;
mod ipc;
mod parquet;

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use itertools::Itertools;
use pregolya_exchange::{Exchange, caught_quietly};
use rayon::prelude::*;

pub use self::frame::Frame;
use super::Format;
use super::columns::{Chooser, Columns};
use super::options::Kind;
use super::part::{Part, Request, Scanned, Understood};
use super::scan::owners;
use super::source::Source;
use crate::rows::RowWriter;
use crate::{Cause, Error, Rows};

/// Rows are converted this many at a time, so that their columns stay in cache.
const SLICE_ROWS: usize = 1 << 13;
/// The threads share a batch with more rows than this.
const LARGE_BATCH: usize = 1 << 20;

/// A table in groups of rows that can each be decoded alone.
trait Groups: Send + Sync {
    fn schema(&self) -> &SchemaRef;

    /// The JSON that pandas adds.
    fn note_of_pandas(&self) -> Option<&String> {
        self.schema().metadata().get("pandas")
    }

    /// The rows and the stored bytes of each.
    fn sizes(&self) -> Vec<(u64, u64)>;

    /// Some columns, which ascend, of one.
    fn decode(&self, group: usize, columns: &[usize]) -> Result<Batches<'_>, Cause>;
}

type Batches<'a> = Box<dyn Iterator<Item = Result<RecordBatch, Cause>> + 'a>;

struct Columnar {
    path: PathBuf,
    groups: Box<dyn Groups>,
    /// The columns to decode, and what each of those is for.
    projection: Vec<usize>,
    columns: Columns,
    understood: Understood,
}

pub(super) fn open(request: &Request<'_>, source: Source, format: Format) -> Result<Box<dyn Part>, Error> {
    let path = source.path.clone();
    let groups = guarded(|| {
        let file = source.into_object()?;
        Ok::<Box<dyn Groups>, _>(match format {
            Format::Parquet => Box::new(parquet::ParquetFile::open(file)?),
            _ => Box::new(ipc::IpcFile::open(file)?),
        })
    });
    let part = groups.and_then(|groups| Columnar::plan(request, path.clone(), &format.to_string(), groups));
    part.map_err(|cause| cause.in_file(&path))
}

pub(super) fn of_frame(request: &Request<'_>, frame: &Frame) -> Result<Box<dyn Part>, Error> {
    let part = Columnar::plan(request, request.path.into(), "arrow", Box::new(frame.clone()));
    part.map_err(|cause| cause.in_file(request.path))
}

/// The decoders check most of a file, and assert the rest.
fn guarded<T>(decode: impl FnOnce() -> Result<T, Cause>) -> Result<T, Cause> {
    caught_quietly(decode).map_err(Cause::Undecodable)?
}

fn undecodable(error: impl ToString) -> Cause {
    Cause::Undecodable(error.to_string())
}

fn named_index(note: &str) -> Option<String> {
    let note: serde_json::Value = serde_json::from_str(note).ok()?;
    let mut names = note["index_columns"].as_array()?.iter().filter_map(|column| column.as_str());
    names.find(|name| !name.starts_with("__index_level_")).map(String::from)
}

impl Columnar {
    fn plan(
        request: &Request<'_>,
        path: PathBuf,
        format: &str,
        groups: Box<dyn Groups>,
    ) -> Result<Box<dyn Part>, Cause> {
        let fields = groups.schema().fields();
        let names = fields.iter().map(|field| field.name().clone()).collect_vec();
        let chooser = Chooser::of_names(&names);
        let chosen = chooser.choose(request, false)?;
        if let Some(index) =
            groups.note_of_pandas().and_then(|note| named_index(note)).filter(|_| chooser.goes_by_position(request))
        {
            let options = if request.kind == Kind::Edges { "--src and --dst" } else { "--vertices-id" };
            return Err(chooser.problem(format!(
                "pandas puts its index {index:?} last, so the ids may not come first; pass {options}"
            )));
        }
        let has_rows = groups.sizes().iter().any(|&(rows, _)| rows > 0);
        // A frame with no rows often has no types either.
        let id_type = |column: usize| {
            cells::id_type(&fields[column]).or_else(|cause| if has_rows { Err(cause) } else { Ok(Default::default()) })
        };
        let id_types: Vec<_> = chosen.of_ids().map(id_type).try_collect()?;
        let id_type = id_types.into_iter().reduce(|a, b| a.shared_with(b)).unwrap_or_default();
        let understood = request.understood(format, &chooser, &chosen, id_type);
        let (projection, columns) = chosen.projected();
        Ok(Box::new(Self { path, groups, projection, columns, understood }))
    }

    fn read_group(&self, group: usize, mut before: u64, writer: &mut RowWriter<'_>) -> Result<(), Cause> {
        for batch in self.groups.decode(group, &self.projection)? {
            let batch = batch?;
            let slices = batch.num_rows().div_ceil(SLICE_ROWS);
            let convert = |slice: usize, writer: &mut RowWriter<'_>| {
                let first = slice * SLICE_ROWS;
                let slice = batch.slice(first, SLICE_ROWS.min(batch.num_rows() - first));
                cells::push_rows(&slice, &self.columns, before + first as u64, writer)
            };
            if batch.num_rows() > LARGE_BATCH {
                on_all_threads(slices, writer.rows(), convert)?;
            } else {
                (0..slices).try_for_each(|slice| convert(slice, writer))?;
            }
            before += batch.num_rows() as u64;
        }
        Ok(())
    }
}

impl Part for Columnar {
    fn understood(&self) -> &Understood {
        &self.understood
    }

    fn scan(&mut self, exchange: &Exchange, rows: &[Rows], _: bool) -> Result<Scanned, Error> {
        let (counts, bytes): (Vec<u64>, Vec<u64>) = self.groups.sizes().into_iter().unzip();
        let before = counts.iter().scan(0u64, |sum, &count| Some(std::mem::replace(sum, sum.saturating_add(count))));
        let (before, owners) = (before.collect_vec(), owners(&counts, exchange.partitions()));
        exchange.each(exchange.hosted().zip(rows), |(index, rows)| {
            let own = owners.iter().positions(|&owner| owner == index).collect_vec();
            let read =
                on_all_threads(own.len(), rows, |at, writer| match exchange.progress().advance(bytes[own[at]]) {
                    Ok(()) => guarded(|| self.read_group(own[at], before[own[at]], writer)),
                    Err(_) => Ok(()),
                });
            read.map_err(|cause| cause.in_file(&self.path))
        })?;
        exchange.progress().advance(0)?;
        Ok(Scanned::Whole)
    }
}

/// Does so many jobs, with a writer for each thread. Of several failures it gives the first.
fn on_all_threads(
    jobs: usize,
    rows: &Rows,
    work: impl Fn(usize, &mut RowWriter<'_>) -> Result<(), Cause> + Sync,
) -> Result<(), Cause> {
    let next = AtomicUsize::new(0);
    let serve = |_| {
        let (mut writer, claimed) = (rows.writer(), std::iter::repeat_with(|| next.fetch_add(1, Relaxed)));
        let failure = claimed.take_while(|&job| job < jobs).find_map(|job| Some((job, work(job, &mut writer).err()?)));
        failure.inspect(|_| next.store(jobs, Relaxed))
    };
    let failures = (0..jobs.min(rayon::current_num_threads())).into_par_iter().with_max_len(1).filter_map(serve);
    failures.min_by_key(|&(job, _)| job).map_or(Ok(()), |(_, cause)| Err(cause))
}
