//! What limited a run, in a sentence.

use indicatif::HumanBytes;
use pregolya_exchange::{History, Phase, Sample};

use super::charts::short;
use crate::command::stats::Stats;
use crate::command::summary::counted;

/// A worker that works this much longer than the mean holds the others up.
const UNEVEN: f64 = 1.3;
/// Supersteps shorter than this, in seconds, are mostly their barrier.
const SHORT_SUPERSTEP: f64 = 5e-4;

pub(super) fn seconds_in(history: &History, phase: Phase) -> f64 {
    history.spans().filter(|span| span.0 == phase).fold(0.0, |sum, (_, start, end)| sum + end - start)
}

/// The seconds before the first phase.
pub(super) fn starting(history: &History) -> f64 {
    history.phases.first().map_or(0.0, |&(_, start)| start)
}

/// What the history of a run does not show.
#[derive(Clone, Copy)]
pub(in crate::command) struct Circumstances<'a> {
    pub stats: &'a Stats,
    pub could_be_prepared: bool,
    /// The seconds of writing that went into the report's own pictures.
    pub picturing: f64,
}

pub(super) fn of(history: &History, circumstances: Circumstances<'_>) -> String {
    let Stats { supersteps, resumed_from, recoveries, .. } = circumstances.stats;
    let steps = if *supersteps > 0 { format!(" and {}", counted(*supersteps, "superstep")) } else { String::new() };
    let resumed = resumed_from.map(|superstep| format!(", resuming from superstep {superstep}")).unwrap_or_default();
    let recovering = recoveries.iter().fold(0.0, |sum, recovery| sum + recovery.seconds);
    let lost = counted(history.lost.len() as u64, "worker");
    let losses =
        (!history.lost.is_empty()).then(|| format!(" It lost {lost}, and recovered in {} s.", short(recovering)));
    let limit = limit(history, recovering, circumstances);
    format!("Finished in {} s{steps}{resumed}. {limit}{}", short(history.seconds()), losses.unwrap_or_default())
}

fn limit(
    history: &History,
    recovering: f64,
    Circumstances { stats, could_be_prepared, picturing }: Circumstances<'_>,
) -> String {
    let seconds_in = |phase| seconds_in(history, phase) - if phase == Phase::Write { picturing } else { 0.0 };
    let longest =
        Phase::ALL.into_iter().max_by(|&a, &b| seconds_in(a).total_cmp(&seconds_in(b))).unwrap_or(Phase::Compute);
    let (whole, seconds, name) = (history.seconds() - picturing, seconds_in(longest), longest.name());
    let (seconds, name, why) = match longest {
        _ if whole < 0.1 => return "It was too short for anything to limit it.".into(),
        _ if recovering > whole / 3.0 => (recovering, "recovering", None),
        _ if starting(history) > seconds => {
            (starting(history), "starting", Some("waiting for workers or piped input".into()))
        }
        Phase::Read | Phase::Build => {
            (seconds, name, could_be_prepared.then(|| "a prepared graph has that done once".into()))
        }
        Phase::Write => {
            (seconds, name, (!history.workers.is_empty()).then(|| "workers write a folder faster than a file".into()))
        }
        Phase::Compute => (seconds, name, history.samples.last().map(|last| of_computing(history, last, stats))),
    };
    let why = why.map(|why| format!(": {why}")).unwrap_or_default();
    format!("It was limited by {name}, which took {:.0}% of the time{why}.", 100.0 * seconds / whole)
}

fn of_computing(history: &History, &Sample { supersteps, work, .. }: &Sample, stats: &Stats) -> String {
    let count = history.workers.len() as f64;
    let (working, waiting) =
        history.workers.values().fold((0.0, 0.0), |sum, vitals| (sum.0 + vitals.working, sum.1 + vitals.waiting));
    let slowest = history.workers.iter().max_by(|a, b| a.1.working.total_cmp(&b.1.working));
    let each = seconds_in(history, Phase::Compute) / supersteps as f64;
    match slowest {
        _ if 4 * stats.checkpoints > supersteps && supersteps > 4 => {
            format!("it wrote {} on the way, so fewer may be faster", counted(stats.checkpoints, "checkpoint"))
        }
        Some(_) if each < SHORT_SUPERSTEP => {
            "its supersteps were mostly their barriers, so fewer workers would be faster".into()
        }
        // A lost worker and its replacement have each worked for only a part of the run.
        Some((worker, vitals)) if history.lost.is_empty() && vitals.working * count > UNEVEN * working => {
            let ratio = vitals.working * count / working;
            format!("worker {worker} worked {ratio:.1} times as long as the mean, so another --policy may be faster")
        }
        Some(_) if waiting > working / 2.0 => {
            let (share, bytes) = (100.0 * waiting / (waiting + working), HumanBytes(work.bytes));
            format!("workers waited for {share:.0}% of it, and exchanged {bytes}; another --policy may send less")
        }
        Some(_) => "the workers were busy for most of it, so more cores may be faster".into(),
        None if each < SHORT_SUPERSTEP => "its supersteps were too short to be shared among threads".into(),
        None => format!("a superstep took {} ms on {}", short(1e3 * each), counted(stats.threads as u64, "thread")),
    }
}
