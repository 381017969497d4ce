//! Arrays of plain data that sit on huge pages when large, and return to the system as soon as they are dropped.

use std::fs::File;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range};
use std::sync::Arc;
use std::{fmt, io};

use bytemuck::Pod;
use memmap2::{Mmap, MmapMut};
use rayon::prelude::*;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::budget::{Claim, Room, room_for_edges};
use crate::memory::{HUGE_PAGE, release};

/// A fixed-length array of plain data. It is encoded as its bytes.
pub struct Buffer<T> {
    storage: Storage<T>,
    len: usize,
}

/// Where the pages of a large array are.
enum Backing {
    Memory { _claim: Option<Claim> },
    Disk,
}

enum Storage<T> {
    Heap(Vec<T>),
    Pages(MmapMut, Backing),
    /// Copied when it is first changed.
    File(Mapped),
}

/// Some bytes of a file that is mapped into memory.
#[derive(Clone)]
pub struct Mapped {
    file: Arc<Mmap>,
    range: Range<usize>,
}

impl AsRef<[u8]> for Mapped {
    fn as_ref(&self) -> &[u8] {
        self.bytes()
    }
}

impl Mapped {
    /// Bytes in memory, which `fill` writes.
    pub fn filled(len: usize, fill: impl FnOnce(&mut [u8]) -> io::Result<()>) -> io::Result<Self> {
        let mut pages = MmapMut::map_anon(len)?;
        fill(&mut pages)?;
        Ok(Self { range: 0..len, file: Arc::new(pages.make_read_only()?) })
    }

    /// All of a file, which no one may change while it is in use.
    pub fn new(file: &File) -> io::Result<Self> {
        let file = crate::memory::map(file)?;
        Ok(Self { range: 0..file.len(), file: Arc::new(file) })
    }

    /// The bytes.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.file[self.range.clone()]
    }

    /// Kept out of line, so that indexing any other buffer stays short.
    #[inline(never)]
    fn items<T: Pod>(&self, len: usize) -> &[T] {
        bytemuck::cast_slice(&self.bytes()[..len * size_of::<T>()])
    }

    /// Some of them, if there are that many.
    pub fn part(&self, offset: usize, len: usize) -> Option<Self> {
        let start = self.range.start.checked_add(offset)?;
        Some(Self {
            file: Arc::clone(&self.file),
            range: start..start.checked_add(len).filter(|&end| end <= self.range.end)?,
        })
    }

    /// The bytes as an array, if their length and alignment allow it.
    pub fn buffer<T: Pod>(&self) -> Option<Buffer<T>> {
        Some(Buffer {
            len: bytemuck::try_cast_slice::<_, T>(self.bytes()).ok()?.len(),
            storage: Storage::File(self.clone()),
        })
    }
}

impl<T: Pod> Buffer<T> {
    /// An array of zeros. A large one takes no memory until it is touched.
    pub fn zeroed(len: usize) -> Self {
        let bytes = len * size_of::<T>();
        if bytes < HUGE_PAGE {
            return bytemuck::zeroed_vec(len).into();
        }
        // Linux aligns a mapping for huge pages only when its length is a multiple of theirs.
        let Ok(pages) = MmapMut::map_anon(bytes.next_multiple_of(HUGE_PAGE)) else {
            std::alloc::handle_alloc_error(
                std::alloc::Layout::array::<T>(len).unwrap_or(std::alloc::Layout::new::<T>()),
            )
        };
        #[cfg(target_os = "linux")]
        let _ = pages.advise(memmap2::Advice::HugePage);
        Self { storage: Storage::Pages(pages, Backing::Memory { _claim: None }), len }
    }

    /// As [`Buffer::zeroed`], for an array of edges, which goes to disk if the [`budget`](crate::budget) says so.
    pub fn for_edges(len: usize) -> Self {
        const LEAST_SPILLED: usize = 1 << 20;
        let bytes = len * size_of::<T>();
        match (bytes >= LEAST_SPILLED).then(|| room_for_edges(bytes)) {
            Some(Room::Disk(pages)) => Self { storage: Storage::Pages(pages, Backing::Disk), len },
            Some(Room::Memory(_claim @ Some(_))) => match Self::zeroed(len.max(HUGE_PAGE.div_ceil(size_of::<T>())))
                .storage
            {
                Storage::Pages(pages, _) => Self { storage: Storage::Pages(pages, Backing::Memory { _claim }), len },
                storage => Self { storage, len },
            },
            _ => Self::zeroed(len),
        }
    }

    /// A copy of some edges.
    pub fn of_edges(items: &[T]) -> Self {
        let mut buffer = Self::for_edges(items.len());
        buffer.copy_from_slice(items);
        buffer
    }

    /// Whether it is part of a file that was there before.
    pub(crate) fn is_mapped(&self) -> bool {
        matches!(self.storage, Storage::File(_))
    }

    /// Returns the room of the first items to the system. Each then holds either its old value or zero.
    pub(crate) fn release(&mut self, len: usize) {
        let is_on_disk = matches!(self.storage, Storage::Pages(_, Backing::Disk));
        release(&mut self[..len], is_on_disk);
    }

    /// An array of copies of `value`.
    pub fn filled(len: usize, value: T) -> Self
    where
        T: Send + Sync,
    {
        let mut buffer = Self::zeroed(len);
        if bytemuck::bytes_of(&value).iter().any(|&byte| byte != 0) {
            buffer.par_chunks_mut(HUGE_PAGE / size_of::<T>()).for_each(|part| part.fill(value));
        }
        buffer
    }

    /// The first `len` of some items.
    #[inline]
    pub fn exactly(len: usize, items: impl Iterator<Item = T>) -> Self {
        let mut buffer = Self::zeroed(len);
        let mut slots = buffer.iter_mut();
        items.for_each(|item| slots.next().into_iter().for_each(|slot| *slot = item));
        buffer
    }

    /// A copy of `items`.
    pub fn copied(items: &[T]) -> Self {
        let mut buffer = Self::zeroed(items.len());
        buffer.copy_from_slice(items);
        buffer
    }

    #[cold]
    #[inline(never)]
    fn detach(&mut self) {
        *self = Self::of_edges(self);
    }

    /// Forgets all but the first `len` items.
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }
}

impl<T> From<Vec<T>> for Buffer<T> {
    fn from(items: Vec<T>) -> Self {
        Self { len: items.len(), storage: Storage::Heap(items) }
    }
}

impl<T> FromIterator<T> for Buffer<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Vec::from_iter(items).into()
    }
}

impl<T> Default for Buffer<T> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<T: Pod> Clone for Buffer<T> {
    fn clone(&self) -> Self {
        Self::copied(self)
    }
}

impl<T: Pod> Deref for Buffer<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        match &self.storage {
            Storage::Heap(items) => &items[..self.len],
            Storage::Pages(pages, _) => bytemuck::cast_slice(&pages[..self.len * size_of::<T>()]),
            Storage::File(mapped) => mapped.items(self.len),
        }
    }
}

impl<T: Pod> DerefMut for Buffer<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        if matches!(self.storage, Storage::File(_)) {
            self.detach();
        }
        match &mut self.storage {
            Storage::File(_) => &mut [],
            Storage::Heap(items) => &mut items[..self.len],
            Storage::Pages(pages, _) => bytemuck::cast_slice_mut(&mut pages[..self.len * size_of::<T>()]),
        }
    }
}

impl<T: Pod + PartialEq> PartialEq for Buffer<T> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl<T: Pod + fmt::Debug> fmt::Debug for Buffer<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(formatter)
    }
}

impl<T: Pod> Serialize for Buffer<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        const { assert!(size_of::<T>() > 0, "the length of a buffer of empty items is not in its bytes") };
        serializer.serialize_bytes(bytemuck::cast_slice(self))
    }
}

impl<'de, T: Pod> Deserialize<'de> for Buffer<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_bytes(FromBytes(PhantomData))
    }
}

struct FromBytes<T>(PhantomData<T>);

impl<T: Pod> de::Visitor<'_> for FromBytes<T> {
    type Value = Buffer<T>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "items of {} bytes", size_of::<T>())
    }

    fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<Buffer<T>, E> {
        if bytes.len().checked_rem(size_of::<T>()) != Some(0) {
            return Err(E::invalid_length(bytes.len(), &self));
        }
        let mut buffer = Buffer::zeroed(bytes.len() / size_of::<T>());
        bytemuck::cast_slice_mut(&mut buffer).copy_from_slice(bytes);
        Ok(buffer)
    }
}
