//! Reads a table from its files. All partitions share a large one; each small or compressed one goes to one partition.

use itertools::Itertools;
use pregolya_exchange::{Exchange, Phase};
use pregolya_graph::IdType;
use rayon::prelude::*;

use super::options::Unlisted;
use super::part::{Part, Request, Scanned, Siblings, Understood};
use crate::storage::{Listed, list};
use crate::{Cause, Error, Rows};

/// A vertex table is given the `edges`, which may show whether its first row is a header.
pub(super) fn read(
    exchange: &Exchange,
    request: &Request<'_>,
    edges: Option<&[Rows]>,
) -> Result<(Understood, Vec<Rows>), Error> {
    let files = exchange.announce(|| files_of(exchange, request))?;
    let (mut lead, first, next_head) = open_lead(exchange, request, &files)?;
    let (mut understood, count) = (lead.understood().clone(), files.len());
    if count > 1 && understood.own_vertices == Some(Unlisted::Refuse) {
        return Err(Cause::Unsupported("a file of this format is a whole graph; name one".into()).in_file(request.path));
    }
    let table = Table { exchange, request, files: &files[first..], next_head };
    let mut in_order = false;
    let rows = loop {
        exchange.progress().begin(Phase::Read, files.iter().map(|file| file.len).sum());
        let new_rows = |_| Rows::new(understood.weighted).tolerating(request.options);
        let rows = exchange.hosted().map(new_rows).collect_vec();
        if table.scan(&mut *lead, &rows, in_order)? == Scanned::Whole {
            break rows;
        }
        in_order = true;
    };
    lead.settle(exchange, &rows, edges.unwrap_or(&rows))?;
    let how = Some(&understood.description[..]).filter(|how| !how.is_empty()).unwrap_or("no rows");
    let parts = if count > 1 { format!("{count} files, ") } else { String::new() };
    understood.description = format!("{} ({parts}{how})", request.path.display());
    Ok((understood, rows))
}

fn files_of(exchange: &Exchange, request: &Request<'_>) -> Result<Vec<Listed>, Error> {
    let (path, attached) = (request.path, exchange.attachment(request.path).map(|bytes| bytes.size()));
    if attached.is_some() || request.options.frame(path).is_some() {
        return Ok(vec![Listed { path: path.into(), len: attached, state: String::new() }]);
    }
    let mut files = list(path).map_err(|error| Cause::from(error).in_file(path))?;
    if files.iter().any(|file| file.len != Some(0)) {
        files.retain(|file| file.len != Some(0));
    }
    let unpacked =
        |file: &&Listed| crate::extension(&file.path).1.map_or(file.path.clone(), |_| file.path.with_extension(""));
    if let Some(twin) = files.iter().duplicates_by(unpacked).next() {
        let problem =
            "this is there both compressed and not, and would be read twice; choose files with a glob in quotes";
        return Err(Cause::Unsupported(problem.into()).in_file(&twin.path));
    }
    // `split` and some exporters number their parts after the dot.
    let kind = |file: &Listed| crate::extension(&file.path).0.replace(|letter: char| letter.is_ascii_digit(), "");
    match files.iter().find(|file| kind(file) != kind(&files[0])) {
        Some(other) => {
            let (a, b) = (files[0].path.display(), other.path.display());
            Err(Cause::Unsupported(format!("{a} and {b} are of different kinds; choose files with a glob in quotes"))
                .in_file(path))
        }
        None => Ok(files),
    }
}

/// A file, its place, and the head of the next.
type Lead = (Box<dyn Part>, usize, Vec<u8>);

/// The first file that shows what the table is, or else the last.
fn open_lead(exchange: &Exchange, request: &Request<'_>, files: &[Listed]) -> Result<Lead, Error> {
    let mut index = 0;
    loop {
        let next = files.get(index + 1).map(|next| request.source(exchange, next)).transpose()?;
        let next_head = next.as_ref().map_or(&[][..], |next| &next.head);
        let part = request.open(exchange, &files[index], Siblings { precedent: None, next_head })?;
        if next.is_none() || !part.understood().description.is_empty() {
            return Ok((part, index, next_head.into()));
        }
        index += 1;
    }
}

struct Table<'a> {
    exchange: &'a Exchange,
    request: &'a Request<'a>,
    /// The lead, and those after it.
    files: &'a [Listed],
    next_head: Vec<u8>,
}

impl Table<'_> {
    fn scan(&self, lead: &mut dyn Part, rows: &[Rows], in_order: bool) -> Result<Scanned, Error> {
        let Self { exchange, request, files, .. } = *self;
        if files.len() == 1 {
            return lead.scan(exchange, rows, in_order);
        }
        let (len, partitions) = (|file: &Listed| file.len.unwrap_or(0), exchange.partitions() as u64);
        let is_plain = |file: &Listed| crate::extension(&file.path).1.is_none();
        let can_share = partitions > 1 && !in_order && request.options.of(request.kind).encoding.is_none();
        let large = files.iter().map(len).sum::<u64>() / (4 * partitions);
        let (shared, dealt): (Vec<_>, Vec<_>) =
            files.iter().partition(|file| can_share && is_plain(file) && len(file) > large);
        for file in shared {
            if self.open(lead, file)?.scan(exchange, rows, false)? == Scanned::MustGoInOrder {
                return Ok(Scanned::MustGoInOrder);
            }
        }
        let owners = super::scan::owners(&dealt.iter().map(|file| len(file)).collect_vec(), exchange.partitions());
        let (alone, lead) = (exchange.alone(), &*lead);
        exchange.each(exchange.hosted().zip(rows), |(index, rows)| {
            let own = dealt.par_iter().zip(&owners).with_max_len(1).filter(|(_, owner)| **owner == index);
            let read = |file| self.open(lead, file)?.scan(&alone, std::slice::from_ref(rows), true);
            own.find_map_first(|(file, _)| read(file).err()).map_or(Ok(()), Err)
        })?;
        Ok(Scanned::Whole)
    }

    /// Refuses a file that is not read as the lead is.
    fn open(&self, lead: &dyn Part, file: &Listed) -> Result<Box<dyn Part>, Error> {
        let precedent = lead.precedent().filter(|_| file.path != self.files[0].path);
        let part = self.request.open(self.exchange, file, Siblings { precedent, next_head: &self.next_head })?;
        let (ours, theirs) = (part.understood(), lead.understood());
        let has_uuids = |understood: &Understood| understood.columns.id_type == IdType::Uuid;
        let (first, other) = (self.files[0].path.display(), &theirs.description);
        let problem = if ours.description.is_empty() {
            return Ok(part);
        } else if ours.description != *other {
            format!("it reads as ({}), but {first} as ({other}); all need the same header", ours.description)
        } else if ours.undirected && !theirs.undirected || has_uuids(ours) != has_uuids(theirs) {
            format!("its direction or its type of ids is not that of {first}")
        } else {
            return Ok(part);
        };
        Err(Cause::Unsupported(problem).in_file(&file.path))
    }
}
