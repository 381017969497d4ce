//! A short id packed into words, so that it is hashed and compared without a loop or a pointer.

use std::ops::Deref;

pub(super) const INLINE_BYTES: usize = 24;

/// Packs up to [`INLINE_BYTES`]. The words may overlap; together with the length they determine the id.
#[inline]
pub(super) fn pack(id: &[u8]) -> [u64; 3] {
    match (id.first_chunk(), id.last_chunk()) {
        (Some(&first), Some(&last)) => {
            let middle = id.get(8..).and_then(|rest| rest.first_chunk()).copied().unwrap_or_default();
            [first, middle, last].map(u64::from_le_bytes)
        }
        _ => [id.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)), 0, 0],
    }
}

/// The bytes of an id, wherever they are kept.
pub(super) enum IdBytes<'a> {
    Inline([u8; INLINE_BYTES], usize),
    Long(&'a [u8]),
}

impl IdBytes<'_> {
    #[inline]
    pub fn unpack([first, middle, last]: [u64; 3], len: usize) -> Self {
        let mut bytes = [0; INLINE_BYTES];
        bytes[..8].copy_from_slice(&first.to_le_bytes());
        bytes[8..16].copy_from_slice(&middle.to_le_bytes());
        if len >= 8 {
            bytes[len - 8..len].copy_from_slice(&last.to_le_bytes());
        }
        Self::Inline(bytes, len)
    }
}

impl Deref for IdBytes<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Inline(bytes, len) => &bytes[..*len],
            Self::Long(bytes) => bytes,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_length_unpacks_to_the_same_bytes() {
        for len in 0..=INLINE_BYTES {
            let id = &b"abcdefghijklmnopqrstuvwx"[..len];
            assert_eq!(&*IdBytes::unpack(pack(id), len), id);
        }
    }
}
