//! Advice to the processor and the kernel, and mapped files. This is the only `unsafe` code of the crate.
#![allow(unsafe_code)]

use bytemuck::Pod;

pub(crate) const HUGE_PAGE: usize = 2 << 20;

/// How many items fit in a cache line, and at least 1.
pub const fn per_line<T>() -> usize {
    match size_of::<T>() {
        size @ 1..=64 => 64 / size,
        _ => 1,
    }
}

/// Starts loading `items[index]` into the cache. The index may be out of bounds.
#[inline(always)]
pub fn prefetch<T>(items: &[T], index: usize) {
    start_loading::<false, T>(items.as_ptr().wrapping_add(index));
}

/// As [`prefetch`], but only into the second level of the cache, which can have more loads under way.
#[inline(always)]
pub fn prefetch_far<T>(items: &[T], index: usize) {
    start_loading::<true, T>(items.as_ptr().wrapping_add(index));
}

#[inline(always)]
fn start_loading<const FAR: bool, T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch reads nothing that the program can see and faults at no address; every x86-64 has SSE.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
        if FAR { _mm_prefetch::<_MM_HINT_T1>(address.cast()) } else { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// An empty vector whose room is backed by huge pages where the system has them, which makes first touches and
/// random access several times cheaper.
pub fn huge_vec<T>(capacity: usize) -> Vec<T> {
    let mut items = Vec::with_capacity(capacity);
    #[cfg(target_os = "linux")]
    if let Some((start, len)) = whole_pages(items.spare_capacity_mut()) {
        // SAFETY: the range lies within the vector's allocation, and this advice leaves contents as they are.
        let _ = unsafe { rustix::mm::madvise(start, len, rustix::mm::Advice::LinuxHugepage) };
    }
    items
}

/// Maps a file to be read.
pub(crate) fn map(file: &std::fs::File) -> std::io::Result<memmap2::Mmap> {
    // SAFETY: this holds as long as no one writes to the file in place. Pregolya itself only ever replaces a file by
    // renaming another over it, which leaves a mapping as it was; the manual tells users to do the same.
    unsafe { memmap2::MmapOptions::new().map(file) }
}

/// Maps so many zeros in a nameless temporary file.
pub(crate) fn map_temporary(bytes: usize) -> std::io::Result<memmap2::MmapMut> {
    let file = tempfile::tempfile()?;
    // With its room reserved, a full disk is an error here and not a signal at some later write.
    rustix::fs::fallocate(&file, rustix::fs::FallocateFlags::empty(), 0, bytes as u64)?;
    // SAFETY: the file has no name and is closed here, so nothing but this mapping can change it.
    let pages = unsafe { memmap2::MmapOptions::new().len(bytes).map_mut(&file) }?;
    #[cfg(target_os = "linux")]
    let _ = pages.advise(memmap2::Advice::HugePage);
    Ok(pages)
}

/// Returns the memory or disk of these items to the system. Each then holds either its old value or zero.
pub(crate) fn release<T: Pod>(items: &mut [T], is_on_disk: bool) {
    #[cfg(target_os = "linux")]
    if let Some((start, len)) = whole_pages(items) {
        let advice = if is_on_disk { rustix::mm::Advice::LinuxRemove } else { rustix::mm::Advice::LinuxDontNeed };
        // SAFETY: the range lies within an exclusive borrow, and any bytes that it holds afterwards are valid `Pod`.
        let _ = unsafe { rustix::mm::madvise(start, len, advice) };
    }
    #[cfg(not(target_os = "linux"))]
    let _ = (items, is_on_disk);
}

#[cfg(target_os = "linux")]
fn whole_pages<T>(items: &mut [T]) -> Option<(*mut std::ffi::c_void, usize)> {
    let start = items.as_mut_ptr().cast::<u8>();
    let skipped = start.align_offset(HUGE_PAGE);
    let len = size_of_val(items).checked_sub(skipped)? / HUGE_PAGE * HUGE_PAGE;
    (len > 0).then(|| (start.wrapping_add(skipped).cast(), len))
}
