//! Maps a prepared graph, after checking every byte of it.

use std::fs::File;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;

use bytemuck::Pod;
use pregolya_exchange::{Exchange, Progress};
use pregolya_graph::{
    Ascending, Buffer, Columns, Facts, Graph, Home, Homes, IdList, MAX_LOCAL_VERTICES, Mapped, Mirrors, Partition,
    Peer, Placement, Side, StoredEdges, Texts, WeightWidth,
};

use super::manifest::{self, Ids, Manifest, Masters, Ordinals, Section};
use super::{HEADER_WORDS, MAGIC, VERSION, checksum};
use crate::{Cause, Error};

/// Opens a prepared graph, with the partitions that it was cut into. `weights_named` says whether programs that use
/// weights only on request get them.
pub fn open_prepared(path: &Path, weights_named: bool, progress: Arc<Progress>) -> Result<Graph, Error> {
    let open = || {
        let file = Sections(Mapped::new(&File::open(path)?)?);
        file.graph(&file.manifest()?, weights_named, progress).ok_or(Cause::Damaged)
    };
    open().map_err(|cause| cause.in_file(path))
}

/// Each method gives nothing if what it reads is damaged.
struct Sections(Mapped);

impl Sections {
    fn manifest(&self) -> Result<Manifest, Cause> {
        if !self.0.bytes().starts_with(&MAGIC) {
            return Err(Cause::Unsupported("this is not a prepared graph; `pregolya prepare` makes one".into()));
        }
        let header = self.0.bytes().get(..8 * HEADER_WORDS).ok_or(Cause::Damaged)?;
        let [_, version, offset, length, checksum]: [u64; HEADER_WORDS] = bytemuck::pod_read_unaligned(header);
        if version > VERSION {
            let cause =
                format!("this prepared graph has format version {version}, and this pregolya reads up to {VERSION}");
            return Err(Cause::Unsupported(format!("{cause}; upgrade pregolya, or prepare the graph again")));
        }
        let json =
            self.bytes(Section { offset: offset as usize, length: length as usize, checksum }).filter(|_| version > 0);
        json.and_then(|json| serde_json::from_slice(json.bytes()).ok()).ok_or(Cause::Damaged)
    }

    fn graph(&self, manifest: &Manifest, weights_named: bool, progress: Arc<Progress>) -> Option<Graph> {
        let count = manifest.partitions.len();
        let mut homes = Homes { starts: vec![0], bounds: self.ids(&manifest.home_bounds)?, hosted: Vec::new() };
        let mut partitions = Vec::new();
        for (index, stored) in manifest.partitions.iter().enumerate() {
            let home = self.home(stored, homes.vertices(), count)?;
            homes.starts.push(home.first.checked_add(home.ids.len() as u64)?);
            homes.hosted.push(home);
            partitions.push(self.partition(stored, index, manifest.vertices, count)?);
        }
        let masters: u64 = partitions.iter().map(|partition| partition.masters().len() as u64).sum();
        let facts = Facts {
            vertices: manifest.vertices,
            edges: manifest.edges,
            undirected: manifest.undirected,
            weighted: manifest.weighted,
            weights_named,
            typical_weight: f64::from_bits(manifest.typical_weight),
            text_ids: manifest.text_ids,
            vertex_cut: partitions.iter().any(|partition| partition.mirrors().any(Side::Sources)),
        };
        let columns = [Columns::default(), Columns { weight: manifest.weight_column.clone(), ..Columns::default() }];
        let whole = homes.vertices() == facts.vertices && masters == facts.vertices && homes.bounds.len() < count;
        let exchange = Exchange::in_memory(NonZeroUsize::new(count)?, progress);
        whole.then(|| Graph::new(exchange, facts, homes, partitions, columns, manifest.policy.clone()))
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
            Ids::Range(start, end) => IdList::Run(start..end),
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
        self.0.part(section.offset, section.length).filter(|part| checksum(part.bytes()) == section.checksum)
    }
}
