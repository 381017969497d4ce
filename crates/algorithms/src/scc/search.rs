//! The two searches that a partition makes by itself.

use pregolya_engine::{Bitset, Link, Partition, Weight, has_bit, ones, parallel, set_bit};

use super::{OPEN, Ways};

const RANGE: usize = 1 << 18;
/// The number of the first visit of a search, and one that stands for any vertex outside its range.
const ROOT: u64 = 2;
const OUTSIDE: u64 = 1;

/// Marks all that can be reached from some masters without leaving the partition, and lists the mirrors among the new.
pub(super) fn reach<W: Weight>(
    partition: &Partition,
    [along, against]: Ways<'_, W>,
    reached: &mut Bitset,
    starts: impl Iterator<Item = u32>,
) -> Vec<u32> {
    let (masters, words) = (partition.masters().len() as u32, reached.words_mut());
    let add = |words: &mut [u64], vertex: u32| {
        !has_bit(words, vertex) && {
            set_bit(words, vertex);
            true
        }
    };
    let (mut frontier, mut next, mut mirrors) =
        (Vec::from_iter(starts.filter(|&start| add(words, start))), Vec::new(), Vec::new());
    while !frontier.is_empty() {
        // When many are new, most of the others find one of them among their first few edges. Mirrors have no edges here.
        if frontier.len() > masters as usize / 32 && partition.mirror_indices().is_empty() {
            for index in 0..words.len() {
                for vertex in ones(!words[index]).map(|bit| index as u32 * 64 + bit).filter(|&vertex| vertex < masters)
                {
                    if against.of(vertex).iter().any(|link| has_bit(words, link.neighbour)) {
                        set_bit(words, vertex);
                        next.push(vertex);
                    }
                }
            }
        } else {
            for (position, &vertex) in frontier.iter().enumerate() {
                along.look_ahead(&frontier, position);
                for other in along.of(vertex).iter().map(|link| link.neighbour).filter(|&other| add(words, other)) {
                    if other < masters { next.push(other) } else { mirrors.push(other) }
                }
            }
        }
        std::mem::swap(&mut frontier, &mut next);
        next.clear();
    }
    mirrors.sort_unstable();
    mirrors
}

/// Labels each open vertex with the least of its component, after Pearce, "A Space-Efficient Algorithm for Finding
/// Strongly Connected Components" (2016). Each thread first labels what cannot leave a range of its own, which is
/// nearly all where ids are local.
pub(super) fn components<'a, W: Weight>(labels: &mut [u64], targets: impl Fn(u32) -> &'a [Link<W>] + Sync) {
    if labels.len() > RANGE {
        parallel::blocks_of(
            labels,
            RANGE,
            || (),
            |(), first, labels| {
                within(labels, first as u32, &targets);
                labels.iter_mut().for_each(|label| *label = if !*label == OUTSIDE { OPEN } else { *label });
            },
        );
    }
    within(labels, 0, &targets);
}

/// Labels those of the vertices from `first` on that reach no others. Until a vertex has its label, the complement of
/// that is the earliest visit that it is known to reach. So it is 0 if it is open, and above all visits once it is done.
fn within<'a, W: Weight>(labels: &mut [u64], first: u32, targets: impl Fn(u32) -> &'a [Link<W>]) {
    let targets = |vertex: u32| targets(first + vertex);
    let (mut path, mut waiting) = (Vec::new(), Vec::new());
    for root in 0..labels.len() as u32 {
        if labels[root as usize] != OPEN {
            continue;
        }
        let (mut vertex, mut visit, mut low, mut rest, mut visits) = (root, ROOT, ROOT, targets(root), ROOT);
        labels[root as usize] = !ROOT;
        loop {
            // Once it is known to lead outside, its other edges change nothing.
            if let Some(&Link { neighbour, .. }) = rest.split_off_first().filter(|_| low != OUTSIDE) {
                let other = neighbour.wrapping_sub(first);
                if let known @ 1.. = labels.get(other as usize).map_or(OUTSIDE, |label| !label) {
                    low = low.min(known);
                    continue;
                }
                path.push((vertex, visit, low, rest));
                visits += 1;
                (vertex, visit, low, rest, labels[other as usize]) = (other, visits, visits, targets(other), !visits);
                continue;
            }
            if low < visit {
                labels[vertex as usize] = !low;
                waiting.push(vertex);
            } else {
                let start = waiting
                    .iter()
                    .rposition(|&member| !labels[member as usize] < visit)
                    .map_or(0, |outside| outside + 1);
                let least = first + waiting[start..].iter().fold(vertex, |least, &member| least.min(member));
                waiting.drain(start..).chain([vertex]).for_each(|member| labels[member as usize] = least.into());
            }
            let Some(parent) = path.pop() else { break };
            (vertex, visit, low, rest) = (parent.0, parent.1, parent.2.min(!labels[vertex as usize]), parent.3);
        }
        waiting.drain(..).for_each(|member| labels[member as usize] = !OUTSIDE);
    }
}
