//! The encoding of whatever leaves a partition or is saved.

use serde::{Serialize, de::DeserializeOwned};

use crate::Error;

/// A value that can be sent to another partition or saved. Derive serde's `Serialize` and `Deserialize` to get it.
pub trait Wire: Serialize + DeserializeOwned + Send + Sync + 'static {}

impl<T: Serialize + DeserializeOwned + Send + Sync + 'static> Wire for T {}

/// The bytes of a value.
pub fn encode<T: Serialize>(value: &T) -> Result<Vec<u8>, Error> {
    Ok(postcard::to_stdvec(value)?)
}

/// The value that [`encode`] turned into these bytes.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Error> {
    Ok(postcard::from_bytes(bytes)?)
}

pub(crate) fn encoded_len<T: Serialize>(value: &T) -> Result<usize, Error> {
    Ok(postcard::serialize_with_flavor(value, postcard::ser_flavors::Size::default())?)
}
