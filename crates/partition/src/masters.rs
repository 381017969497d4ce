//! The built-in master rules.

use std::path::Path;

use pregolya_io::Cause;

use crate::{Arrival, Error, MasterRule, Sight, Sketch, Totals};

/// A fixed hash of the id.
pub struct Hash;

impl MasterRule for Hash {
    fn master(&self, vertex: &Arrival<'_>, totals: &Totals) -> usize {
        (vertex.id.stable_hash() % totals.partitions as u64) as usize
    }
}

/// Ranges of ids with equal numbers of vertices.
pub struct Contiguous;

impl MasterRule for Contiguous {
    fn master(&self, vertex: &Arrival<'_>, totals: &Totals) -> usize {
        (vertex.vertex.0 / totals.vertices.div_ceil(totals.partitions as u64)) as usize
    }
}

/// Ranges of ids with about equal numbers of edges.
pub struct ContiguousByEdges;

impl MasterRule for ContiguousByEdges {
    fn master(&self, vertex: &Arrival<'_>, totals: &Totals) -> usize {
        (vertex.degrees_before / (totals.degrees + 1).div_ceil(totals.partitions as u64)) as usize
    }

    fn sight(&self) -> Sight {
        Sight::Degree
    }
}

/// The most neighbours, less a penalty for load: Tsourakakis, Gkantsidis, Radunovic and Vojnovic, "FENNEL" (2014).
pub struct Fennel;

impl MasterRule for Fennel {
    fn master(&self, vertex: &Arrival<'_>, totals: &Totals) -> usize {
        const GAMMA: f64 = 1.5;
        let vertices = totals.vertices as f64;
        let alpha = totals.edges as f64 * (totals.partitions as f64).sqrt() / (vertices * vertices.sqrt());
        vertex.best(|part| part.neighbours as f64 - alpha * GAMMA * part.load.sqrt())
    }

    fn sight(&self) -> Sight {
        Sight::Neighbours
    }
}

/// [`Fennel`] with a load that is half vertices and half edges. A hub follows [`ContiguousByEdges`] if it fits there.
pub struct FennelByEdges;

impl MasterRule for FennelByEdges {
    fn master(&self, vertex: &Arrival<'_>, totals: &Totals) -> usize {
        let for_hubs = (vertex.degree > totals.threshold).then(|| ContiguousByEdges.master(vertex, totals));
        for_hubs.filter(|&partition| vertex.parts[partition].fits).unwrap_or_else(|| Fennel.master(vertex, totals))
    }

    fn sight(&self) -> Sight {
        Sight::Neighbours
    }

    fn size(&self, degree: u64, totals: &Totals) -> f64 {
        let edges =
            if totals.degrees == 0 { 1.0 } else { degree as f64 * totals.vertices as f64 / totals.degrees as f64 };
        (1.0 + edges) / 2.0
    }
}

/// The lowest cut: a multilevel plan and then, on a large dense graph, passes after
/// Nishimura and Ugander, "Restreaming Graph Partitioning" (2013).
pub struct Restream;

impl MasterRule for Restream {
    fn master(&self, vertex: &Arrival<'_>, totals: &Totals) -> usize {
        vertex.best(|part| part.neighbours as f64 * (1.0 - part.load / totals.capacity))
    }

    fn sight(&self) -> Sight {
        Sight::Sketch
    }

    fn plan(&self, sketch: &Sketch, start: Option<Vec<u16>>, totals: &Totals) -> Vec<u16> {
        crate::multilevel::cut(sketch, (totals.capacity as u64).min(totals.vertices), totals.partitions, start)
    }

    fn passes(&self) -> usize {
        10
    }
}

/// An assignment that was made elsewhere.
pub struct Assigned {
    name: String,
    partitions: Vec<u16>,
}

impl Assigned {
    /// Reads one partition number on each line, for the vertices in id order, as METIS writes it.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let text = pregolya_io::storage::read_to_string(path).map_err(|error| Cause::from(error).in_file(path))?;
        let number = |(line, number): (&str, u64)| {
            let found: String = line.chars().take(40).collect();
            let problem = || {
                Cause::Columns(format!(
                    "expected one partition number on each line, as --lines writes, found {found:?}"
                ))
            };
            line.trim().parse().map_err(|_| problem().at(path, number))
        };
        let partitions =
            text.trim_start_matches('\u{feff}').trim_end().lines().zip(1..).map(number).collect::<Result<_, _>>()?;
        Ok(Self { name: path.display().to_string(), partitions })
    }
}

impl MasterRule for Assigned {
    fn master(&self, vertex: &Arrival<'_>, _: &Totals) -> usize {
        self.partitions[vertex.vertex.0 as usize].into()
    }

    fn check(&self, totals: &Totals) -> Result<(), String> {
        let Self { name, partitions } = self;
        if partitions.len() as u64 != totals.vertices {
            return Err(format!(
                "{name} has {} lines, but the graph has {} vertices",
                partitions.len(),
                totals.vertices
            ));
        }
        match partitions.iter().zip(1..).find(|&(&partition, _)| usize::from(partition) >= totals.partitions) {
            Some((partition, line)) => {
                Err(format!("{name}:{line}: there is no partition {partition}; raise --partitions"))
            }
            None => Ok(()),
        }
    }
}
