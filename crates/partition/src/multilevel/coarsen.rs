//! Finds the nodes to merge for the next level.

use std::collections::HashMap;

use pregolya_graph::mix;

use super::Seed;
use crate::Sketch;
use crate::sketch::Tally;

/// A level keeps at least one node in so many, since each level is a chance to improve the cut.
const SHRINKAGE: usize = 4;
const PASSES: usize = 2;

/// The cluster of each node, and how many there are. None grows past `largest`, or spans two of the `parts`.
pub(super) fn clusters(sketch: &Sketch, largest: u64, parts: Option<&[u16]>, seed: &mut Seed) -> (Vec<u32>, usize) {
    let (nodes, salt) = (sketch.sizes().len(), seed.next());
    let part = |node: u32| parts.map_or(0, |parts| parts[node as usize]);
    let (mut labels, mut sizes) = (Vec::from_iter(sketch.nodes()), sketch.sizes().to_vec());
    let (mut order, mut weights, mut count) = (labels.clone(), Tally::new(nodes), nodes);
    seed.shuffle(&mut order);
    order.sort_by_key(|&node| sketch.links(node).len().checked_ilog2());
    for &node in std::iter::repeat_n(&order, PASSES).flatten() {
        let (own, size) = (labels[node as usize], sketch.sizes()[node as usize]);
        let links = sketch.links(node).iter().filter(|link| part(link.0) == part(node));
        links.for_each(|&(other, weight)| weights.add(labels[other as usize], weight));
        sizes[own as usize] -= size;
        let fitting = weights.drain().filter(|&(label, _)| label == own || sizes[label as usize] + size <= largest);
        let best = fitting.max_by_key(|&(label, weight)| (weight, mix(salt ^ u64::from(label ^ node))));
        let label = best.map_or(own, |(label, _)| label);
        count -= usize::from(label != own && sizes[own as usize] == 0);
        labels[node as usize] = label;
        sizes[label as usize] += size;
        if count * SHRINKAGE <= nodes {
            break;
        }
    }
    // Leaves of a full cluster, and nodes with no links, would stay alone for ever; they join their like.
    let mut open = HashMap::new();
    for &node in order.iter().filter(|_| 2 * count > nodes) {
        let size = sketch.sizes()[node as usize];
        if sizes[labels[node as usize] as usize] == size {
            let wanted = sketch.links(node).iter().max_by_key(|link| link.1).map(|link| labels[link.0 as usize]);
            let (label, held) = open.entry((wanted, part(node))).or_insert((labels[node as usize], 0));
            if *held + size > largest {
                (*label, *held) = (labels[node as usize], 0);
            }
            labels[node as usize] = *label;
            *held += size;
        }
    }
    let (mut numbers, mut count) = (vec![u32::MAX; nodes], 0);
    for label in &mut labels {
        let number = &mut numbers[*label as usize];
        if *number == u32::MAX {
            (*number, count) = (count, count + 1);
        }
        *label = *number;
    }
    (labels, count as usize)
}
