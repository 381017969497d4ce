//! The vertices that broadcast in one superstep, with their signals.

use bytemuck::Pod;
use pregolya_graph::Buffer;
use serde::{Deserialize, Serialize};

use super::vertex_set::VertexSet;

/// A few senders are a short list, which touches no other memory. Many are a set, with a signal for each local vertex.
#[derive(Serialize, Deserialize)]
#[serde(bound = "S: Pod")]
pub(super) struct Senders<S> {
    /// Empty between rounds.
    #[serde(skip, default = "Vec::new")]
    pub few: Vec<(u32, S)>,
    pub many: VertexSet,
    pub signals: Buffer<S>,
}

impl<S: Pod> Senders<S> {
    pub fn new(vertices: usize) -> Self {
        Self { few: Vec::new(), many: VertexSet::new(vertices), signals: Buffer::zeroed(vertices) }
    }

    /// Moves the few among the many.
    pub fn spill(&mut self) {
        for (vertex, signal) in self.few.drain(..) {
            self.signals[vertex as usize] = signal;
            self.many.extend(&[vertex]);
        }
    }

    /// Moves the many among the few.
    pub fn gather(&mut self, scratch: &mut Vec<u32>) {
        self.many.drain(scratch);
        self.few.extend(scratch.iter().map(|&vertex| (vertex, self.signals[vertex as usize])));
    }

    pub fn clear(&mut self) {
        self.few.clear();
        self.many.clear();
    }
}
