//! Writes a prepared graph. Each partition lays out its own sections, and the leader writes them in turn.

use std::borrow::Cow;
use std::path::Path;

use bytemuck::Pod;
use itertools::Itertools;
use pregolya_graph::{Ascending, Graph, Home, IdList, Needs, Partition, Placement, WeightWidth};

use super::manifest::{self, Ids, Manifest, Masters, Ordinals, Section};
use super::{ALIGNMENT, MAGIC, VERSION, checksum};
use crate::write::Spout;
use crate::{Cause, Error, Output};

/// Writes a graph to a file, which appears when the output is committed.
pub fn save_prepared(graph: &mut Graph, path: &Path) -> Result<Output, Error> {
    graph.arrange(Needs { out_edges: true, in_edges: true, ..Needs::NONE })?;
    let (exchange, facts, homes) = (graph.exchange(), graph.facts(), graph.homes());
    let hosted = || graph.partitions().iter().zip(&homes.hosted);
    let lens = hosted().map(|(partition, home)| {
        let mut trial = Sections { is_trial: true, ..Sections::at(0) };
        trial.add_partition(partition, home);
        trial.end
    });
    let lens = exchange.all_gather(lens)?;
    let (own, described): (Vec<_>, Vec<_>) = hosted()
        .map(|(partition, home)| {
            let mut sections = Sections::at(ALIGNMENT + lens[..partition.index()].iter().sum::<usize>());
            let described = sections.add_partition(partition, home);
            (sections, described)
        })
        .unzip();
    let mut last = Sections::at(ALIGNMENT + lens.iter().sum::<usize>());
    let manifest = Manifest {
        partitions: exchange.all_gather(described)?.into_iter().flatten().collect(),
        vertices: facts.vertices,
        edges: facts.edges,
        undirected: facts.undirected,
        weighted: facts.weighted,
        weight_column: graph.edge_columns().weight.clone(),
        typical_weight: facts.typical_weight.to_bits(),
        text_ids: facts.text_ids,
        id_type: manifest::name_of(graph.edge_columns().id_type),
        policy: graph.policy().into(),
        home_bounds: last.add_ids(&homes.bounds),
    };
    let json = serde_json::to_vec(&manifest).map_err(|error| Cause::System(error.into()).in_file(path))?;
    let header = [u64::from_le_bytes(MAGIC), VERSION, last.end as u64, json.len() as u64, checksum(&json), 0, 0, 0];

    let mut output = Output::at_leader(exchange, path)?;
    let mut spout = Spout { sink: output.sink(), name: path };
    spout.write(bytemuck::bytes_of(&header))?;
    spout.pour(
        exchange,
        &own.iter().map(|sections| sections.slices.iter().map(|slice| &**slice).collect()).collect_vec(),
    )?;
    spout.write(&[last.slices.concat(), json].concat())?;
    Ok(output)
}

/// A run of sections, each followed by its padding.
struct Sections<'a> {
    slices: Vec<Cow<'a, [u8]>>,
    end: usize,
    /// Whether only its length is wanted.
    is_trial: bool,
}

impl<'a> Sections<'a> {
    fn at(offset: usize) -> Self {
        Self { slices: Vec::new(), end: offset, is_trial: false }
    }

    fn add_partition(&mut self, partition: &'a Partition, home: &'a Home) -> Option<manifest::Partition> {
        let (mirrors, edges) = (partition.mirrors(), partition.layouts().stored()?);
        Some(manifest::Partition {
            home_ids: self.add_ids(&home.ids),
            home_masters: match &home.masters {
                Placement::All(partition) => Masters::All(*partition),
                Placement::Each(partitions) => Masters::Each(self.add(partitions)),
            },
            masters: match partition.masters() {
                Ascending::Run(run) => Ordinals::Range(run.start, run.end),
                list => Ordinals::List(self.add_copy(list.iter())),
            },
            mirrors: self.add(&mirrors.ordinals),
            peer_starts: self.add_copy(mirrors.peers.iter().map(|peer| [peer.mirror_starts, peer.master_starts])),
            peer_masters: self.add_copy(mirrors.mirrored_masters()),
            weight_bytes: match edges.width {
                WeightWidth::None => 0,
                WeightWidth::Byte => 1,
                WeightWidth::Single => 4,
                WeightWidth::Double => 8,
            },
            out_edges: edges.out_edges.map(|bytes| self.add(bytes)),
            in_edges: edges.in_edges.map(|edges| edges.map(|bytes| self.add(bytes))),
        })
    }

    fn add_ids(&mut self, ids: &'a IdList) -> Ids {
        match ids {
            IdList::Naturals(Ascending::Run(run)) => Ids::Range(run.start, run.end),
            IdList::Naturals(numbers) => Ids::Integers(self.add_copy(numbers.iter().map(i128::from))),
            IdList::Integers(numbers) => Ids::Integers(self.add(numbers)),
            IdList::Texts(texts) => {
                Ids::Texts { bytes: self.add(texts.parts().0.as_bytes()), ends: self.add(texts.parts().1) }
            }
        }
    }

    fn add<T: Pod>(&mut self, items: &'a [T]) -> Section {
        self.add_bytes(bytemuck::cast_slice::<T, u8>(items).into())
    }

    fn add_copy<T: Pod>(&mut self, items: impl Iterator<Item = T>) -> Section {
        let mut bytes = Vec::with_capacity(items.size_hint().0 * size_of::<T>());
        items.for_each(|item| bytes.extend_from_slice(bytemuck::bytes_of(&item)));
        self.add_bytes(bytes.into())
    }

    fn add_bytes(&mut self, bytes: Cow<'a, [u8]>) -> Section {
        let (offset, length) = (self.end, bytes.len());
        let section = Section { offset, length, checksum: if self.is_trial { 0 } else { checksum(&bytes) } };
        self.end = (offset + length).next_multiple_of(ALIGNMENT);
        self.slices.extend([bytes, Cow::Borrowed(&[0; ALIGNMENT][..self.end - offset - length])]);
        section
    }
}
