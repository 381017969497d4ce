//! Keeps the two sides of a bipartite graph apart, by giving each id the name of its side.

use pregolya_graph::{Bitset, Buffer, IdList, MAX_LOCAL_VERTICES, Texts};
use rayon::prelude::*;

use super::{NumberedRows, Rows};
use crate::Error;

/// What stands before the ids of sources, and of targets.
pub const SIDES: [&str; 2] = ["left:", "right:"];

impl Rows {
    /// As [`Rows::numbered`], but with [`SIDES`] before the ids. That is done once for each id, and not for each edge.
    pub fn numbered_by_side(self) -> Result<NumberedRows, Error> {
        let as_text = !self.all_integers();
        let NumberedRows { ids, mut edges } = self.numbered(as_text)?;
        if 2 * ids.len() > MAX_LOCAL_VERTICES {
            return Err(Error::TooManyIds);
        }
        let bare: Texts = ids.unpacked().iter().map(|id| id.to_string()).collect();
        let mut order: Vec<u32> = (0..bare.len() as u32).collect();
        order.par_sort_by_key(|&position| bare.get(position as usize));
        let used: Vec<Bitset> = (0..2)
            .into_par_iter()
            .map(|end| {
                let mut used = Bitset::new(bare.len());
                edges.iter().flat_map(|chunk| chunk.ends.iter()).for_each(|ends| used.insert(ends[end]));
                used
            })
            .collect();
        let mut sided = Texts::default();
        let names = [0, 1].map(|end| {
            let mut names = Buffer::<u32>::zeroed(bare.len());
            for &position in order.iter().filter(|&&position| used[end].contains(position)) {
                names[position as usize] = sided.len() as u32;
                sided.push(&[SIDES[end], bare.get(position as usize)].concat());
            }
            names
        });
        let [sources, targets] = [&names[0][..], &names[1][..]];
        edges.par_iter_mut().for_each(|chunk| {
            chunk.ends.iter_mut().for_each(|ends| *ends = [sources[ends[0] as usize], targets[ends[1] as usize]]);
        });
        Ok(NumberedRows { ids: IdList::Texts(sided), edges })
    }
}
