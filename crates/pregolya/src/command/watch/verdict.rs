//! What limited a run, in a sentence.

use indicatif::{HumanBytes, HumanCount};
use pregolya_exchange::{History, Phase, Sample};

/// A worker that works this much longer than the mean holds the others up.
const UNEVEN: f64 = 1.3;
/// Supersteps shorter than this, in seconds, are mostly their barrier.
const SHORT_SUPERSTEP: f64 = 5e-4;

pub(super) fn seconds_in(history: &History, phase: Phase) -> f64 {
    history.spans().filter(|span| span.0 == phase).fold(0.0, |sum, (_, start, end)| sum + end - start)
}

/// What the history of a run does not show.
#[derive(Clone, Copy)]
pub(in crate::command) struct Circumstances {
    /// The seconds that recoveries took.
    pub recovering: f64,
    pub could_be_prepared: bool,
    pub writes_all_rows: bool,
}

pub(super) fn of(history: &History, circumstances: Circumstances) -> String {
    let (whole, starting) = (history.seconds(), history.phases.first().map_or(0.0, |&(_, start)| start));
    let longest = Phase::ALL.into_iter().max_by(|&a, &b| seconds_in(history, a).total_cmp(&seconds_in(history, b)));
    let longest = longest.unwrap_or(Phase::Compute);
    let (seconds, name) = (seconds_in(history, longest), longest.name());
    let (seconds, name, why) = match longest {
        _ if whole < 0.1 => return "It was too short for anything to limit it.".into(),
        _ if circumstances.recovering > whole / 3.0 => (circumstances.recovering, "recovering from losses", None),
        _ if starting > seconds => (starting, "starting its workers", None),
        Phase::Read | Phase::Build => {
            (seconds, name, circumstances.could_be_prepared.then(|| "a prepared graph has that done once".into()))
        }
        Phase::Write => (
            seconds,
            name,
            circumstances
                .writes_all_rows
                .then(|| "--top gives fewer rows, and workers write a folder faster than a file".into()),
        ),
        Phase::Compute => (seconds, name, history.samples.last().map(|last| of_computing(history, last))),
    };
    let why = why.map(|why| format!(": {why}")).unwrap_or_default();
    format!("It was limited by {name}, which took {:.0}% of the time{why}.", 100.0 * seconds / whole)
}

fn of_computing(history: &History, &Sample { supersteps, work, .. }: &Sample) -> String {
    let count = history.workers.len() as f64;
    let (working, waiting) =
        history.workers.values().fold((0.0, 0.0), |sum, vitals| (sum.0 + vitals.working, sum.1 + vitals.waiting));
    let slowest = history.workers.iter().max_by(|a, b| a.1.working.total_cmp(&b.1.working));
    let (is_short, steps) =
        (seconds_in(history, Phase::Compute) < SHORT_SUPERSTEP * supersteps as f64, HumanCount(supersteps));
    match slowest {
        Some(_) if is_short => {
            format!("its {steps} supersteps were mostly their barriers, so fewer workers would be faster")
        }
        Some((worker, vitals)) if vitals.working * count > UNEVEN * working => {
            let ratio = vitals.working * count / working;
            format!("worker {worker} worked {ratio:.1} times as long as the mean, so another --policy may be faster")
        }
        Some(_) if waiting > working / 2.0 => {
            let share = 100.0 * waiting / (waiting + working);
            format!(
                "workers waited for {share:.0}% of it, and exchanged {}; another --policy may send less",
                HumanBytes(work.bytes)
            )
        }
        Some(_) => "the workers were evenly busy, so more of them would be faster".into(),
        None if is_short => format!("its {steps} supersteps were too short to be shared among threads"),
        None => "its supersteps were long, so more threads or workers would be faster".into(),
    }
}
