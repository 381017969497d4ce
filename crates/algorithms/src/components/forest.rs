//! Union-find over labels that are spread across partitions, in a number of rounds that grows with the logarithm of
//! the longest chain. No partition holds more than its share of the labels.
//!
//! Each label has a *keeper*, which knows a lower label of the same set: its parent. A keeper that hears of several
//! keeps the least and links the others to it. Meanwhile each label asks for its parent's parent, which halves chains.

use pregolya_engine::Buffer;
use serde::{Deserialize, Serialize};

/// What one partition tells a keeper, or a keeper answers.
#[derive(Serialize, Deserialize)]
pub(crate) struct Notes {
    /// A label, and a lower one of the same set.
    pub links: Buffer<[u64; 2]>,
    /// A label whose parent is wanted, and who wants it.
    pub questions: Buffer<[u64; 2]>,
}

/// The labels that one partition keeps and that have a parent, each with it, ascending.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Forest {
    parents: Vec<[u64; 2]>,
}

impl Forest {
    pub fn parent(&self, label: u64) -> Option<u64> {
        self.parents.binary_search_by_key(&label, |link| link[0]).ok().map(|position| self.parents[position][1])
    }

    /// Takes in notes, and gives the links and questions that follow. Once two rounds in a row give no link anywhere,
    /// every parent is the least label of its set.
    pub fn merge(&mut self, notes: &[Notes]) -> (Vec<[u64; 2]>, Vec<[u64; 2]>) {
        self.parents.extend(notes.iter().flat_map(|notes| notes.links.iter()));
        self.parents.sort();
        let mut links = Vec::new();
        self.parents.dedup_by(|other, least| {
            if other[0] == least[0] && other[1] != least[1] {
                links.push([other[1], least[1]]);
            }
            other[0] == least[0]
        });
        let questions = notes.iter().flat_map(|notes| notes.questions.iter());
        links.extend(questions.filter_map(|&[parent, child]| Some([child, self.parent(parent)?])));
        (links, self.parents.iter().map(|&[child, parent]| [parent, child]).collect())
    }
}

/// Sorts links and questions into the notes for each keeper that gets any.
pub(crate) fn to_keepers(
    links: Vec<[u64; 2]>,
    questions: Vec<[u64; 2]>,
    partitions: usize,
) -> impl Iterator<Item = (usize, Notes)> {
    let by_keeper = |mut pairs: Vec<[u64; 2]>| {
        pairs.sort_unstable();
        pairs.dedup();
        let mut lists = vec![Vec::new(); partitions];
        let keeper = |label: u64| (label.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize % partitions;
        pairs.into_iter().for_each(|pair| lists[keeper(pair[0])].push(pair));
        lists.into_iter().map(Buffer::from)
    };
    let notes = by_keeper(links).zip(by_keeper(questions)).map(|(links, questions)| Notes { links, questions });
    notes.enumerate().filter(|(_, notes)| !notes.links.is_empty() || !notes.questions.is_empty())
}
