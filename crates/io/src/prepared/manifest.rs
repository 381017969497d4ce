//! The JSON that says where everything is. These types are the format, so they share nothing with those in memory.

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(super) struct Manifest {
    pub vertices: u64,
    pub edges: u64,
    pub undirected: bool,
    pub weighted: bool,
    pub weight_column: Vec<String>,
    /// The bits of the float.
    pub typical_weight: u64,
    pub text_ids: bool,
    pub policy: String,
    pub home_bounds: Ids,
    pub partitions: Vec<Partition>,
}

/// Some bytes of the file.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Section {
    pub offset: usize,
    pub length: usize,
    pub checksum: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Ids {
    Range(u64, u64),
    Integers(Section),
    Texts { bytes: Section, ends: Section },
}

impl Ids {
    pub fn len(&self) -> u64 {
        match *self {
            Self::Range(start, end) => end.saturating_sub(start),
            Self::Integers(section) => (section.length / size_of::<i128>()) as u64,
            Self::Texts { ends, .. } => (ends.length / size_of::<u64>()) as u64,
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Ordinals {
    Range(u64, u64),
    List(Section),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Masters {
    All(usize),
    Each(Section),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Partition {
    pub home_ids: Ids,
    pub home_masters: Masters,
    pub masters: Ordinals,
    pub mirrors: Section,
    pub peer_starts: Section,
    pub peer_masters: Section,
    pub weight_bytes: u8,
    pub out_edges: [Section; 2],
    pub in_edges: Option<[Section; 2]>,
}
