//! One byte for each inbox that bounds its priority from above. Most messages improve nothing, and this table, which is
//! far smaller than the inboxes, tells so without a miss in the cache.

use rayon::prelude::*;

use super::compute::BLOCK;
use super::{BroadcastProgram, differ};
use crate::Combine;

/// The buckets from some bucket on, as bytes.
#[derive(Clone, Copy, Default)]
pub(super) struct Scale {
    pub bucket: f64,
    pub buckets_per_unit: f64,
}

impl Scale {
    #[inline(always)]
    pub fn code<P: BroadcastProgram>(self, program: &P, message: P::Message) -> u8 {
        (program.priority(message) * self.buckets_per_unit - self.bucket) as u8
    }
}

/// An inbox only improves, so a bound that is out of date is still a bound, and the table need not be saved.
#[derive(Default)]
pub(super) struct Ceilings {
    pub scale: Scale,
    pub codes: Vec<u8>,
}

impl Ceilings {
    /// Rebuilds the table if the current bucket has left the lower half of its scale.
    pub fn follow<P: BroadcastProgram>(&mut self, program: &P, inboxes: &[P::Message], now: Scale) {
        if !self.codes.is_empty() && now.bucket - self.scale.bucket < 128.0 {
            return;
        }
        let code = |&inbox: &P::Message| {
            if differ(inbox, P::Message::identity()) { now.code(program, inbox) } else { u8::MAX }
        };
        self.scale = now;
        inboxes.par_iter().with_min_len(BLOCK).map(code).collect_into_vec(&mut self.codes);
    }
}
