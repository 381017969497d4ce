//! Groups one block's mail by target, at a cost in proportion to the mail.

use std::mem::needs_drop;

use pregolya_graph::memory::prefetch;

use super::letters::Slot;
use super::post::Mail;

/// One thread's room for grouping.
pub(super) struct Groups<M> {
    /// Zeros, between uses.
    cursors: Vec<usize>,
    /// Each target that has messages, ascending, and where they end.
    pub ends: Vec<(u32, usize)>,
    /// The messages, and perhaps old ones after them.
    pub messages: Vec<M>,
}

impl<M: Clone> Groups<M> {
    pub fn new(block_len: usize) -> Self {
        Self { cursors: vec![0; block_len], ends: Vec::new(), messages: Vec::new() }
    }

    /// Takes mail for the block that starts at `first`. Each target's messages end up by sender, and then as they came.
    pub fn sort(&mut self, first: u32, mail: &[Mail<M>]) {
        let total = self.count(first, mail);
        if let Some(any) = mail.iter().find_map(|mail| mail.messages.first()) {
            if needs_drop::<M>() || mail.iter().any(|mail| !mail.senders.is_empty()) {
                self.sort_by_reference(first, mail, vec![(Slot::default(), any); total]);
            } else {
                self.messages.resize(total.max(self.messages.len()), any.clone());
                for mail in mail {
                    scatter(&mut self.cursors, first, &mail.targets, mail.messages.iter().cloned(), &mut self.messages);
                }
            }
        }
        self.ends.iter().for_each(|&(target, _)| self.cursors[(target - first) as usize] = 0);
    }

    /// Fills `ends`, and points each target's cursor at the start of its messages.
    fn count(&mut self, first: u32, mail: &[Mail<M>]) -> usize {
        let (cursors, total) = (&mut self.cursors[..], mail.iter().map(|mail| mail.targets.len()).sum());
        for mail in mail {
            mail.targets.iter().for_each(|target| cursors[(target - first) as usize] += 1);
        }
        self.ends.clear();
        if total < cursors.len() / 16 {
            self.ends.extend(mail.iter().flat_map(|mail| &mail.targets).map(|&target| (target, 0)));
            self.ends.sort_unstable();
            self.ends.dedup();
        } else {
            let places = cursors.iter().enumerate().filter(|(_, count)| **count > 0);
            self.ends.extend(places.map(|(place, _)| (first + place as u32, 0)));
        }
        let mut start = 0;
        for (target, end) in &mut self.ends {
            start += std::mem::replace(&mut cursors[(*target - first) as usize], start);
            *end = start;
        }
        total
    }

    fn sort_by_reference<'m>(&mut self, first: u32, mail: &'m [Mail<M>], mut sorted: Vec<(Slot, &'m M)>) {
        for mail in mail {
            let senders = mail.senders.iter().copied().chain(std::iter::repeat(Slot::default()));
            scatter(&mut self.cursors, first, &mail.targets, senders.zip(&mail.messages), &mut sorted);
        }
        let mut start = 0;
        for &(_, end) in &self.ends {
            sorted[std::mem::replace(&mut start, end)..end].sort_by_key(|&(sender, _)| sender);
        }
        self.messages.clear();
        self.messages.extend(sorted.iter().map(|&(_, message)| message.clone()));
    }
}

#[inline(always)]
fn scatter<T>(cursors: &mut [usize], first: u32, targets: &[u32], items: impl Iterator<Item = T>, sorted: &mut [T]) {
    for (target, item) in targets.iter().zip(items) {
        let cursor = &mut cursors[(target - first) as usize];
        prefetch(sorted, *cursor + 8);
        sorted[*cursor] = item;
        *cursor += 1;
    }
}
