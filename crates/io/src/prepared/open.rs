//! Maps a prepared graph, after checking every byte of it.

use std::io;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use bytemuck::Pod;
use pregolya_exchange::{Exchange, lock};
use pregolya_graph::{
    Ascending, Buffer, Facts, Graph, Home, Homes, IdList, MAX_LOCAL_VERTICES, Mapped, Mirrors, Partition, Peer,
    Placement, Side, StoredEdges, Texts, WeightWidth,
};

use super::manifest::{self, Ids, Manifest, Masters, Ordinals, Section};
use super::rows::give_share;
use super::{HEADER_WORDS, MAGIC, VERSION, checksum};
use crate::storage::Object;
use crate::{Cause, Error, Shape, Tables};

/// A prepared graph of which only the manifest has been read.
pub struct Prepared {
    path: PathBuf,
    sections: Sections,
    manifest: Manifest,
}

impl Prepared {
    /// Opens a file or URL.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let open = || {
            let sections = Sections { file: Object::open_to_map(path)?, failure: Mutex::default() };
            Ok(Self { path: path.into(), manifest: sections.manifest()?, sections })
        };
        open().map_err(|cause: Cause| cause.in_file(path))
    }

    /// How many partitions it was cut into.
    pub fn partitions(&self) -> usize {
        self.manifest.partitions.len()
    }

    /// The name of the policy that cut it.
    pub fn policy(&self) -> &str {
        &self.manifest.policy
    }

    /// Whether each edge stands for both directions.
    pub fn is_undirected(&self) -> bool {
        self.manifest.undirected
    }

    /// The position and any name that the column of weights had.
    pub fn weight_column(&self) -> &[String] {
        &self.manifest.weight_column
    }

    /// Maps the hosted partitions of an exchange that has as many as the file. `weights_named` says whether programs
    /// that use weights only on request get them.
    pub fn graph(&self, exchange: &Exchange, weights_named: bool) -> Result<Graph, Error> {
        let (Self { sections, manifest, .. }, count) = (self, self.partitions());
        let damaged = || sections.cause().in_file(&self.path);
        let mut starts = vec![0u64];
        for stored in &manifest.partitions {
            starts.push(starts[starts.len() - 1].checked_add(stored.home_ids.len()).ok_or_else(damaged)?);
        }
        let own = exchange.each(exchange.hosted(), |index| {
            let stored = manifest.partitions.get(index).ok_or_else(damaged)?;
            let home = sections.home(stored, starts[index], count);
            home.zip(sections.partition(stored, index, manifest.vertices, count)).ok_or_else(damaged)
        })?;
        let (hosted, partitions): (Vec<Home>, Vec<Partition>) = own.into_iter().unzip();
        let homes = Homes { starts, bounds: sections.ids(&manifest.home_bounds).ok_or_else(damaged)?, hosted };
        let counts = partitions
            .iter()
            .map(|partition| (partition.masters().len() as u64, partition.mirrors().any(Side::Sources)));
        let (masters, vertex_cut) = exchange.all_reduce(counts, |a, b| (a.0 + b.0, a.1 || b.1))?;
        let facts = Facts {
            vertices: manifest.vertices,
            edges: manifest.edges,
            undirected: manifest.undirected,
            weighted: manifest.weighted,
            weights_named,
            typical_weight: f64::from_bits(manifest.typical_weight),
            text_ids: manifest.text_ids,
            vertex_cut,
        };
        let columns = manifest.columns();
        let whole = homes.vertices() == facts.vertices && masters == facts.vertices && homes.bounds.len() < count;
        whole
            .then(|| Graph::new(exchange.clone(), facts, homes, partitions, columns, manifest.policy.clone()))
            .ok_or_else(damaged)
    }

    /// Its rows, to be cut anew. Each process that hosts any partition goes over the whole file.
    pub fn rows(&self, exchange: &Exchange, weights_named: bool) -> Result<Tables, Error> {
        let count = NonZeroUsize::new(self.partitions()).ok_or_else(|| Cause::Damaged.in_file(&self.path))?;
        let alone = Exchange::in_memory(count, Arc::default());
        let graph = (!exchange.hosted().is_empty()).then(|| self.graph(&alone, weights_named)).transpose()?;
        let Manifest { undirected, weighted, text_ids, .. } = self.manifest;
        let columns = self.manifest.columns();
        let shape = Shape { undirected, weighted, weights_named, text_ids, columns, ..Shape::default() };
        Tables::fill(exchange, shape, exchange.hosted().zip(graph.iter().cycle()), |(index, graph), sink| {
            give_share(graph, index, exchange.partitions(), sink).map_err(|cause| cause.in_file(&self.path))
        })
    }
}

/// Each method gives nothing if what it reads is damaged, or cannot be read.
struct Sections {
    file: Object,
    failure: Mutex<Option<io::Error>>,
}

impl Sections {
    fn cause(&self) -> Cause {
        lock(&self.failure).take().map_or(Cause::Damaged, Cause::System)
    }

    fn manifest(&self) -> Result<Manifest, Cause> {
        let start = self.file.section(0, (self.file.len() as usize).min(8 * HEADER_WORDS))?.ok_or(Cause::Damaged)?;
        if !start.bytes().starts_with(&MAGIC) {
            return Err(Cause::Unsupported("this is not a prepared graph; `pregolya prepare` makes one".into()));
        }
        let header = start.bytes().get(..8 * HEADER_WORDS).ok_or(Cause::Damaged)?;
        let [_, version, offset, length, checksum]: [u64; HEADER_WORDS] = bytemuck::pod_read_unaligned(header);
        if version > VERSION {
            let cause =
                format!("this prepared graph has format version {version}, and this pregolya reads up to {VERSION}");
            return Err(Cause::Unsupported(format!("{cause}; upgrade pregolya, or prepare the graph again")));
        }
        let json =
            self.bytes(Section { offset: offset as usize, length: length as usize, checksum }).filter(|_| version > 0);
        json.and_then(|json| serde_json::from_slice(json.bytes()).ok()).ok_or_else(|| self.cause())
    }

    fn home(&self, stored: &manifest::Partition, first: u64, partitions: usize) -> Option<Home> {
        let ids = self.ids(&stored.home_ids)?;
        let masters = match stored.home_masters {
            Masters::All(partition) => (partition < partitions).then_some(Placement::All(partition))?,
            Masters::Each(section) => Placement::Each(self.array(section).filter(|masters: &Buffer<u16>| {
                masters.len() == ids.len() && masters.iter().all(|&master| usize::from(master) < partitions)
            })?),
        };
        Some(Home { first, ids, masters, records: Texts::default() })
    }

    fn partition(
        &self,
        stored: &manifest::Partition,
        index: usize,
        vertices: u64,
        partitions: usize,
    ) -> Option<Partition> {
        let masters = match stored.masters {
            Ordinals::Range(start, end) => Ascending::Run(start..end),
            Ordinals::List(section) => {
                Ascending::List(self.array(section).filter(|list| list.is_sorted_by(|a, b| a < b))?)
            }
        };
        let ordinals: Buffer<u64> = self.array(stored.mirrors)?;
        let locals = masters.len().checked_add(ordinals.len()).filter(|&locals| locals <= MAX_LOCAL_VERTICES)?;
        let last = masters.len().checked_sub(1).map(|last| masters.get(last));
        if last.into_iter().chain(ordinals.iter().copied()).any(|ordinal| ordinal >= vertices) {
            return None;
        }
        let peers =
            self.peers(stored, masters.len() as u32..locals as u32).filter(|peers| peers.len() == partitions)?;
        let pair = |[starts, links]: [Section; 2]| Some([self.bytes(starts)?, self.bytes(links)?]);
        let edges = StoredEdges {
            width: match stored.weight_bytes {
                0 => WeightWidth::None,
                1 => WeightWidth::Byte,
                4 => WeightWidth::Single,
                8 => WeightWidth::Double,
                _ => return None,
            },
            out_edges: pair(stored.out_edges)?,
            in_edges: stored.in_edges.map_or(Some(None), |edges| pair(edges).map(Some))?,
        };
        Partition::mapped(index, masters, Mirrors { ordinals, peers }, &edges)
    }

    /// The peers' ranges of mirrors must together be `mirrors`, and their lists must hold masters.
    fn peers(&self, stored: &manifest::Partition, mirrors: std::ops::Range<u32>) -> Option<Vec<Peer>> {
        let (starts, all): (Buffer<[[u32; 4]; 2]>, Buffer<u32>) =
            (self.array(stored.peer_starts)?, self.array(stored.peer_masters)?);
        let (mut rest, mut next) = (&all[..], mirrors.start);
        let peers = starts.iter().map(|&[mirror_starts, master_starts]| {
            let masters = rest.split_off(..master_starts[3] as usize)?;
            let follows = std::mem::replace(&mut next, mirror_starts[3]) == mirror_starts[0] && master_starts[0] == 0;
            let valid = follows
                && mirror_starts.is_sorted()
                && master_starts.is_sorted()
                && masters.iter().all(|&master| master < mirrors.start);
            valid.then(|| Peer { mirror_starts, masters: Buffer::copied(masters), master_starts })
        });
        peers.collect::<Option<_>>().filter(|_| next == mirrors.end)
    }

    fn ids(&self, ids: &Ids) -> Option<IdList> {
        Some(match *ids {
            Ids::Range(start, end) => IdList::Naturals(Ascending::Run(start..end)),
            Ids::Integers(section) => IdList::Integers(self.array(section)?),
            Ids::Texts { bytes, ends } => {
                let joined = str::from_utf8(self.bytes(bytes)?.bytes()).ok()?.to_owned();
                IdList::Texts(Texts::from_parts(joined, self.array(ends)?.to_vec()))
            }
        })
    }

    fn array<T: Pod>(&self, section: Section) -> Option<Buffer<T>> {
        self.bytes(section)?.buffer()
    }

    fn bytes(&self, section: Section) -> Option<Mapped> {
        let part =
            self.file.section(section.offset, section.length).map_err(|error| *lock(&self.failure) = Some(error));
        part.ok()?.filter(|part| checksum(part.bytes()) == section.checksum)
    }
}
