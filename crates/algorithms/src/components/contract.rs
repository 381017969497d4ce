//! Each partition joins the ends of its own edges with union-find, which needs only the edge stream. Where a master and
//! its mirror then have different labels, the two labels are joined in a [`Forest`] that all partitions share.

use pregolya_engine::{
    Buffer, DisjointSets, Error, Facts, Max, Needs, Next, Ordinal, Partition, PartitionProgram, Round, Side, Update,
};
use serde::{Deserialize, Serialize};

use super::Filter;
use super::forest::{Forest, Notes, to_keepers};

pub(super) struct Contract(pub Filter);

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Step {
    JoinLocally,
    CompareWithMirrors,
    Merge { was_quiet: bool },
    Ask,
    Answer,
    Relabel,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Batch {
    Labels(Update<Ordinal>),
    Notes(Notes),
}

/// The least ordinal in the local component of each master and mirror.
fn local_labels(partition: &Partition, filter: &Filter) -> Vec<Ordinal> {
    let sets = DisjointSets::new(partition.local_vertices());
    partition.for_each_chunk(|chunk| filter.apply(partition, chunk, |edges| sets.join_all(edges)));
    let mut labels = sets.labels(|least| partition.ordinal(least));
    // Local indices are in ordinal order among the masters alone.
    for mirror in partition.mirror_indices() {
        let label = &mut labels[sets.find(mirror) as usize];
        *label = partition.ordinal(mirror).min(*label);
    }
    if partition.mirror_indices().is_empty() { labels } else { sets.labels(|least| labels[least as usize]) }
}

impl PartitionProgram for Contract {
    type State = (Vec<Ordinal>, Forest);
    type Header = Step;
    type Batch = Batch;
    /// Whether there is anything to join.
    type Report = Max<bool>;
    type Output = Vec<Ordinal>;

    fn needs(&self) -> Needs {
        Needs { stream: true, ..Needs::NONE }
    }

    fn start(&self, _: &Facts) -> Step {
        Step::JoinLocally
    }

    fn init(&self, _: &Partition, _: &Facts) -> Result<Self::State, Error> {
        Ok(Default::default())
    }

    fn round(&self, (labels, forest): &mut Self::State, round: Round<'_, '_, Self>) -> Result<Max<bool>, Error> {
        let Round { partition, header, inbox, outbox, .. } = round;
        let (mirrors, mut links, mut questions, mut notes) = (partition.mirrors(), Vec::new(), Vec::new(), Vec::new());
        for (from, batch) in inbox {
            match batch {
                Batch::Notes(more) => notes.push(more),
                Batch::Labels(update) => mirrors.at_masters(Side::All, from, &update, |master, theirs| {
                    let ours = labels[master as usize];
                    let link = [ours.max(theirs).0, ours.min(theirs).0];
                    links.extend(Some(link).filter(|link| ours != theirs && links.last() != Some(link)));
                })?,
            }
        }
        match header {
            Step::JoinLocally => {
                *labels = local_labels(partition, &self.0);
                let all: Vec<u32> = partition.mirror_indices().collect();
                let send = |to, update| outbox.send(to, Batch::Labels(update));
                mirrors.to_masters(Side::All, &all, |mirror| labels[mirror as usize], send);
                return Ok(Max(!all.is_empty()));
            }
            Step::CompareWithMirrors => {}
            Step::Merge { .. } => (links, questions) = forest.merge(&notes),
            Step::Ask => {
                let shared = partition.mirror_indices().chain(mirrors.mirrored_masters());
                questions.extend(shared.map(|local| [labels[local as usize].0, partition.index() as u64]));
                questions.dedup();
            }
            Step::Answer => {
                for asked in notes.iter().map(|notes| &notes.questions) {
                    let links = asked.iter().filter_map(|&[label, _]| Some([label, forest.parent(label)?])).collect();
                    outbox.send(asked[0][1] as usize, Batch::Notes(Notes { links, questions: Buffer::default() }));
                }
            }
            Step::Relabel => {
                let mut answers = Forest::default();
                answers.merge(&notes);
                labels.iter_mut().for_each(|label| label.0 = answers.parent(label.0).unwrap_or(label.0));
            }
        }
        let linked = !links.is_empty();
        to_keepers(links, questions, outbox.partitions()).for_each(|(to, notes)| outbox.send(to, Batch::Notes(notes)));
        Ok(Max(linked))
    }

    fn next(&self, step: &mut Step, Max(linked): Max<bool>, _: &Facts) -> Result<Next, Error> {
        *step = match (*step, linked) {
            (Step::JoinLocally | Step::CompareWithMirrors, false) | (Step::Relabel, _) => return Ok(Next::Finish),
            (Step::JoinLocally, true) => Step::CompareWithMirrors,
            (Step::Merge { was_quiet: true }, false) => Step::Ask,
            (Step::CompareWithMirrors | Step::Merge { .. }, _) => Step::Merge { was_quiet: !linked },
            (Step::Ask, _) => Step::Answer,
            (Step::Answer, _) => Step::Relabel,
        };
        Ok(Next::Superstep)
    }

    fn finish(&self, partition: &Partition, (mut labels, _): Self::State) -> Vec<Ordinal> {
        labels.truncate(partition.masters().len());
        labels
    }
}
