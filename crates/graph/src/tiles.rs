//! Edges cut into tiles of the adjacency matrix: the layout for supersteps in which every vertex sends.
//!
//! A *band* holds the edges into one block of targets, whose inboxes fit in the L2 cache. Within a band the edges are
//! roughly in source order, so the sources' values are read as a stream. A *tile* is the part of a band that comes
//! from one block of sources, which lets an edge be two 16-bit numbers.

use std::borrow::Borrow;

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use crate::blocks::{Blocks, End, Entry};
use crate::{Bitset, Buffer, EdgeChunk, Weight};

/// How many sources a tile spans.
pub const TILE_SOURCES: usize = 1 << 16;

/// A band is sorted by groups of this many sources, whose values fit in the L1 cache.
const SOURCE_GROUP: usize = 1 << 11;

/// An edge within a tile.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct TileEdge<W> {
    /// The source's place within the tile.
    pub source: u16,
    /// The target's place within the band.
    pub target: u16,
    /// The weight.
    pub weight: W,
}

/// All local edges, by band and tile.
#[derive(serde::Serialize, serde::Deserialize)]
#[serde(bound = "W: Weight")]
pub struct Tiles<W> {
    band_targets: usize,
    tiles_per_band: usize,
    starts: Buffer<usize>,
    edges: Buffer<TileEdge<W>>,
    sources: Bitset,
}

impl<W: Weight> Tiles<W> {
    /// Also gives each local vertex's count of local out-edges, which stops at `u32::MAX`.
    pub(crate) fn build(chunks: Vec<impl Borrow<EdgeChunk> + Send>, vertices: usize) -> (Self, Buffer<u32>) {
        // Threads share out whole bands, so a small graph gets narrower ones.
        let bits = (vertices / (4 * rayon::current_num_threads())).max(1).ilog2().clamp(10, 16);
        let tiles_per_band = vertices.div_ceil(TILE_SOURCES).max(1);
        let mut starts = Buffer::zeroed(vertices.div_ceil(1 << bits) * tiles_per_band + 1);
        let blocks = Blocks::<W>::group(chunks, End::Target, vertices, bits);
        let edges = blocks.sort_each(starts[1..].chunks_mut(tiles_per_band), |block, tile_ends, edges| {
            // A band that is small enough to be sorted in cache can afford a finer order.
            let group_bits = if edges.len() < 1 << 18 && vertices < 1 << 24 { 8 } else { SOURCE_GROUP.ilog2() };
            let mut ends = vec![0; vertices.div_ceil(1 << group_bits)];
            let edge =
                |entry: Entry<W>| TileEdge { source: entry.other as u16, target: entry.place, weight: entry.weight };
            block.counting_sort(&mut ends, edges, |entry| (entry.other >> group_bits) as usize, edge);
            for (tile_end, groups) in tile_ends.iter_mut().zip(ends.chunks(TILE_SOURCES >> group_bits)) {
                *tile_end = block.start + groups[groups.len() - 1];
            }
        });
        let mut tiles = Self { band_targets: 1 << bits, tiles_per_band, starts, edges, sources: Bitset::default() };
        let mut degrees = Buffer::zeroed(vertices);
        tiles.fold(&mut degrees, |degree: &mut u32, _| *degree = degree.saturating_add(1));
        let word = |degrees: &[u32]| degrees.iter().rev().fold(0, |word, &degree| word << 1 | u64::from(degree > 0));
        tiles.sources = degrees.par_chunks(64).with_min_len(1 << 10).map(word).collect::<Vec<u64>>().into();
        (tiles, degrees)
    }

    /// How many targets a band spans.
    pub fn band_targets(&self) -> usize {
        self.band_targets
    }

    /// How many edges there are.
    pub fn edges(&self) -> usize {
        self.edges.len()
    }

    /// The vertices that have a local out-edge.
    pub fn sources(&self) -> &Bitset {
        &self.sources
    }

    /// The tiles of a band that hold edges, each with its first source.
    pub fn band(&self, band: usize) -> impl Iterator<Item = (usize, &[TileEdge<W>])> {
        let tiles = (0..self.tiles_per_band).map(move |tile| (tile * TILE_SOURCES, self.tile(band, tile)));
        tiles.filter(|(_, edges)| !edges.is_empty())
    }

    fn bands(&self) -> usize {
        (self.starts.len() - 1) / self.tiles_per_band
    }

    fn tile(&self, band: usize, tile: usize) -> &[TileEdge<W>] {
        let index = band * self.tiles_per_band + tile;
        &self.edges[self.starts[index]..self.starts[index + 1]]
    }

    /// Folds the weights of each vertex's out-edges into its item of `totals`.
    pub(crate) fn fold<T: Send>(&self, totals: &mut [T], add: impl Fn(&mut T, f64) + Sync) {
        totals.par_chunks_mut(TILE_SOURCES).enumerate().with_max_len(1).for_each(|(tile, totals)| {
            for band in 0..self.bands() {
                for &edge in self.tile(band, tile) {
                    add(&mut totals[usize::from(edge.source)], { edge.weight }.value());
                }
            }
        });
    }

    pub(crate) fn to_stream(&self, both_ways: bool) -> Vec<EdgeChunk> {
        let chunk = |band: usize| {
            let first_target = (band * self.band_targets) as u32;
            let edges = self.band(band).flat_map(|(first_source, edges)| {
                edges.iter().map(move |&edge| {
                    (first_source as u32 + u32::from(edge.source), first_target + u32::from(edge.target), edge.weight)
                })
            });
            EdgeChunk::from_edges(edges, both_ways)
        };
        (0..self.bands()).into_par_iter().map(chunk).collect()
    }
}
