//! Collects edges into chunks that grow with the input, so that a small file touches little memory.

use pregolya_graph::{Buffer, EdgeChunk, Texts, WeightWidth, Weights};

const LARGEST_CHUNK: usize = 1 << 20;

#[derive(Default)]
pub(super) struct ChunkWriter {
    weighted: bool,
    pending_ends: Vec<[u32; 2]>,
    pending_weights: Vec<f64>,
    pending_records: Texts,
    open: EdgeChunk,
    filled: usize,
    total: usize,
    closed: Vec<EdgeChunk>,
}

impl ChunkWriter {
    pub fn new(weighted: bool) -> Self {
        Self { weighted, ..Self::default() }
    }

    #[inline]
    pub fn push(&mut self, ends: [u32; 2], weight: f64) {
        self.pending_ends.push(ends);
        if self.weighted {
            self.pending_weights.push(weight);
        }
    }

    #[inline]
    pub fn extend(&mut self, ends: impl Iterator<Item = [u32; 2]>) {
        self.pending_ends.extend(ends);
    }

    /// Keeps text for the edge that is pushed next. All edges must have it, or none.
    pub fn push_record(&mut self, record: &str) {
        self.pending_records.push(record);
    }

    /// The edges since the last flush.
    #[inline]
    pub fn pending(&mut self) -> &mut [[u32; 2]] {
        &mut self.pending_ends
    }

    pub fn flush(&mut self) {
        let count = self.pending_ends.len();
        if count == 0 {
            return;
        }
        self.total += count;
        let needed = if self.weighted { WeightWidth::of(&self.pending_weights) } else { WeightWidth::None };
        let width = needed.max(self.open.weights.width());
        if self.filled + count > self.open.ends.len() || width != self.open.weights.width() {
            self.close();
            let room = (2 * self.total).next_power_of_two().min(LARGEST_CHUNK).max(count);
            self.open = EdgeChunk {
                ends: Buffer::for_edges(room),
                weights: Weights::zeroed(width, room),
                ..EdgeChunk::default()
            };
        }
        self.open.ends[self.filled..][..count].copy_from_slice(&self.pending_ends);
        self.open.weights.store(self.filled, &self.pending_weights);
        std::mem::take(&mut self.pending_records).iter().for_each(|record| self.open.records.push(record));
        self.filled += count;
        self.pending_ends.clear();
        self.pending_weights.clear();
    }

    /// The chunks of all that has been flushed.
    pub fn finish(&mut self) -> Vec<EdgeChunk> {
        self.close();
        std::mem::take(&mut self.closed)
    }

    fn close(&mut self) {
        let (mut chunk, filled) = (std::mem::take(&mut self.open), std::mem::take(&mut self.filled));
        if filled > 0 {
            chunk.ends.truncate(filled);
            chunk.weights.truncate(filled);
            self.closed.push(chunk);
        }
    }
}
