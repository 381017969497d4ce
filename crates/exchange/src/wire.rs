//! The encoding of whatever leaves a partition or is saved.

use serde::{Serialize, de::DeserializeOwned};

use crate::Error;

/// A value that can be sent to another partition or saved. Derive serde's `Serialize` and `Deserialize` to get it.
pub trait Wire: Serialize + DeserializeOwned + Send + Sync + 'static {}

impl<T: Serialize + DeserializeOwned + Send + Sync + 'static> Wire for T {}

/// The bytes of a value.
pub fn encode<T: Serialize>(value: &T) -> Result<Vec<u8>, Error> {
    // Room for all of it at once: a batch is mostly one large array, which growing would copy again.
    Ok(postcard::to_io(value, Vec::with_capacity(encoded_len(value)?))?)
}

pub(crate) fn encode_into<T: Serialize>(value: &T, out: &mut dyn std::io::Write) -> Result<(), Error> {
    Ok(postcard::to_io(value, out).map(drop)?)
}

/// The value that some bytes start with, and how many of them it takes.
pub(crate) fn decode_start<T: DeserializeOwned>(bytes: &[u8]) -> Result<(T, usize), Error> {
    Ok(postcard::take_from_bytes(bytes).map(|(value, rest)| (value, bytes.len() - rest.len()))?)
}

/// The value that [`encode`] turned into these bytes.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Error> {
    Ok(postcard::from_bytes(bytes)?)
}

pub(crate) fn encoded_len<T: Serialize>(value: &T) -> Result<usize, Error> {
    Ok(postcard::serialize_with_flavor(value, postcard::ser_flavors::Size::default())?)
}
