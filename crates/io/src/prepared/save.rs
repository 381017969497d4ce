//! Writes a prepared graph.

use std::io::{self, BufWriter, Seek, Write};
use std::path::Path;

use bytemuck::Pod;
use pregolya_graph::{Ascending, Graph, Home, IdList, Needs, Partition, Placement, WeightWidth};

use super::manifest::{self, Ids, Manifest, Masters, Ordinals, Section};
use super::{ALIGNMENT, HEADER_WORDS, MAGIC, VERSION, checksum};
use crate::{Cause, Error, Output};

/// Writes a graph to a file, which appears when the output is committed.
pub fn save_prepared(graph: &mut Graph, path: &Path) -> Result<Output, Error> {
    graph.arrange(Needs { out_edges: true, in_edges: true, ..Needs::NONE })?;
    let mut output = Output::create(path)?;
    Sections { file: BufWriter::new(output.file()), written: 0 }
        .write_graph(graph)
        .map_err(|error| Cause::from(error).in_file(path))?;
    Ok(output)
}

struct Sections<W> {
    file: W,
    written: usize,
}

impl<W: Write + Seek> Sections<W> {
    fn write_graph(mut self, graph: &Graph) -> io::Result<()> {
        self.add(&[0u64; HEADER_WORDS])?;
        let (facts, homes) = (graph.facts(), graph.homes());
        let partitions =
            graph.partitions().iter().zip(&homes.hosted).map(|(partition, home)| self.add_partition(partition, home));
        let manifest = Manifest {
            partitions: partitions.collect::<Result<_, _>>()?,
            vertices: facts.vertices,
            edges: facts.edges,
            undirected: facts.undirected,
            weighted: facts.weighted,
            weight_column: graph.edge_columns().weight.clone(),
            typical_weight: facts.typical_weight.to_bits(),
            text_ids: facts.text_ids,
            policy: graph.policy().into(),
            home_bounds: self.add_ids(&homes.bounds)?,
        };
        let Section { offset, length, checksum } = self.add(&serde_json::to_vec(&manifest)?)?;
        self.file.rewind()?;
        self.file.write_all(bytemuck::bytes_of(&[
            u64::from_le_bytes(MAGIC),
            VERSION,
            offset as u64,
            length as u64,
            checksum,
        ]))?;
        self.file.flush()
    }

    fn add_partition(&mut self, partition: &Partition, home: &Home) -> io::Result<manifest::Partition> {
        let (mirrors, edges) = (partition.mirrors(), partition.layouts().stored().ok_or(io::ErrorKind::InvalidInput)?);
        let peer_starts: Vec<_> = mirrors.peers.iter().map(|peer| [peer.mirror_starts, peer.master_starts]).collect();
        Ok(manifest::Partition {
            home_ids: self.add_ids(&home.ids)?,
            home_masters: match &home.masters {
                Placement::All(partition) => Masters::All(*partition),
                Placement::Each(partitions) => Masters::Each(self.add(partitions)?),
            },
            masters: match partition.masters() {
                Ascending::Run(run) => Ordinals::Range(run.start, run.end),
                Ascending::List(list) => Ordinals::List(self.add(list)?),
            },
            mirrors: self.add(&mirrors.ordinals)?,
            peer_starts: self.add(&peer_starts)?,
            peer_masters: self.add(&mirrors.mirrored_masters().collect::<Vec<u32>>())?,
            weight_bytes: match edges.width {
                WeightWidth::None => 0,
                WeightWidth::Byte => 1,
                WeightWidth::Single => 4,
                WeightWidth::Double => 8,
            },
            out_edges: self.add_edges(edges.out_edges)?,
            in_edges: edges.in_edges.map(|edges| self.add_edges(edges)).transpose()?,
        })
    }

    fn add_edges(&mut self, [starts, links]: [&[u8]; 2]) -> io::Result<[Section; 2]> {
        Ok([self.add(starts)?, self.add(links)?])
    }

    fn add_ids(&mut self, ids: &IdList) -> io::Result<Ids> {
        Ok(match ids {
            IdList::Run(run) => Ids::Range(run.start, run.end),
            IdList::Integers(numbers) => Ids::Integers(self.add(numbers)?),
            IdList::Texts(texts) => {
                Ids::Texts { bytes: self.add(texts.parts().0.as_bytes())?, ends: self.add(texts.parts().1)? }
            }
        })
    }

    fn add<T: Pod>(&mut self, items: &[T]) -> io::Result<Section> {
        let (bytes, offset) = (bytemuck::cast_slice(items), self.written.next_multiple_of(ALIGNMENT));
        self.file.write_all(&[0; ALIGNMENT][..offset - self.written])?;
        self.file.write_all(bytes)?;
        self.written = offset + bytes.len();
        Ok(Section { offset, length: bytes.len(), checksum: checksum(bytes) })
    }
}
