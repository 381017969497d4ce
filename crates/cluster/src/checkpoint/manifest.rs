//! The file that makes a checkpoint count. `docs/recovery.md` describes the format.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

/// Any change to these types, or to the encoding of a graph or of a program's state, needs a new version.
pub(super) const VERSION: u64 = 1;
/// Every file of ours starts so, and no other file is touched.
pub(super) const PREFIX: &str = "pregolya-checkpoint-";

/// What a checkpoint is of. A run resumes only from one with the same.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    /// The program.
    pub program: String,
    /// The settings that affect the result.
    pub parameters: String,
    /// The state of the input files.
    pub input: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub identity: Identity,
    /// Counts the checkpoints of a run and of those that resume it.
    pub number: u64,
    pub supersteps: u64,
    pub shared: Files,
    pub partitions: Vec<Files>,
}

/// The files of one slot.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Files {
    /// Later checkpoints share these with earlier ones.
    pub steps: Vec<Stored>,
    pub state: Vec<Stored>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Stored {
    pub name: String,
    pub length: u64,
    pub checksum: u64,
}

/// The first line, which vouches for the second.
#[derive(Serialize, Deserialize)]
struct Seal {
    version: u64,
    checksum: u64,
}

pub(super) enum Unusable {
    Damaged,
    Newer(u64),
}

impl Manifest {
    pub(super) fn name(number: u64) -> String {
        format!("{PREFIX}{number:08}.json")
    }

    pub(super) fn number_of(name: &str) -> Option<u64> {
        name.strip_prefix(PREFIX)?.strip_suffix(".json")?.parse().ok()
    }

    pub(super) fn names(&self) -> impl Iterator<Item = String> {
        let slots = self.partitions.iter().chain([&self.shared]);
        slots
            .flat_map(|files| files.steps.iter().chain(&files.state))
            .map(|file| file.name.clone())
            .chain([Self::name(self.number)])
    }

    pub(super) fn to_bytes(&self) -> serde_json::Result<Vec<u8>> {
        let body = serde_json::to_vec(self)?;
        Ok([serde_json::to_vec(&Seal { version: VERSION, checksum: xxh3_64(&body) })?, body].join(&b'\n'))
    }

    pub(super) fn from_bytes(bytes: &[u8]) -> Result<Self, Unusable> {
        let (seal, body) = bytes.split_at(bytes.iter().position(|&byte| byte == b'\n').ok_or(Unusable::Damaged)? + 1);
        match serde_json::from_slice(seal) {
            Ok(Seal { version, .. }) if version > VERSION => Err(Unusable::Newer(version)),
            Ok(Seal { checksum, .. }) if checksum == xxh3_64(body) => {
                serde_json::from_slice(body).map_err(|_| Unusable::Damaged)
            }
            _ => Err(Unusable::Damaged),
        }
    }
}

/// Whether a name is that of a manifest, or of a file that one could list.
pub(super) fn is_ours(name: &str) -> bool {
    let data = name.strip_prefix(PREFIX).and_then(|rest| rest.strip_suffix(".data"));
    Manifest::number_of(name).is_some() || data.is_some_and(|nonce| u128::from_str_radix(nonce, 16).is_ok())
}
