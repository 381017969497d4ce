//! The JSON that says where everything is. These types are the format, so they share nothing with those in memory.

use pregolya_graph::{Columns, IdType};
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
    /// Such as `int32`, `text` or `uuid`, if the input said.
    #[serde(default)]
    pub id_type: Option<String>,
    pub policy: String,
    pub home_bounds: Ids,
    pub partitions: Vec<Partition>,
}

pub(super) fn name_of(id_type: IdType) -> Option<String> {
    match id_type {
        IdType::Unstated => None,
        IdType::Integer { signed, bits } => Some(format!("{}int{bits}", if signed { "" } else { "u" })),
        IdType::Text => Some("text".into()),
        IdType::Uuid => Some("uuid".into()),
    }
}

impl Manifest {
    /// What was kept of the vertex table and of the edge table.
    pub fn columns(&self) -> [Columns; 2] {
        let integers =
            itertools::iproduct!([true, false], [8, 16, 32, 64]).map(|(signed, bits)| IdType::Integer { signed, bits });
        let id_type = integers.chain([IdType::Text, IdType::Uuid]).find(|&known| name_of(known) == self.id_type);
        let (weight, id_type) = (self.weight_column.clone(), id_type.unwrap_or_default());
        [Columns::default(), Columns { weight, id_type, ..Columns::default() }]
    }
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
