//! What limited a run, in a sentence.

use indicatif::{HumanBytes, HumanCount};
use pregolya_exchange::{EventKind, History, Phase};

/// A worker that works this much longer than the mean holds the others up.
const UNEVEN: f64 = 1.3;
/// Supersteps shorter than this, in seconds, are mostly their barrier.
const SHORT_SUPERSTEP: f64 = 5e-4;

pub(super) fn seconds_in(history: &History, phase: Phase) -> f64 {
    history.spans().filter(|span| span.0 == phase).fold(0.0, |sum, (_, start, end)| sum + end - start)
}

pub(super) fn of(history: &History) -> String {
    let longest = Phase::ALL.into_iter().max_by(|&a, &b| seconds_in(history, a).total_cmp(&seconds_in(history, b)));
    let longest = longest.unwrap_or(Phase::Compute);
    let why = match longest {
        _ if history.seconds() < 0.1 => return "It was too short for anything to limit it.".into(),
        Phase::Read | Phase::Build => "`pregolya prepare` would do that once for all runs".into(),
        Phase::Write => "--top writes fewer rows, and workers write a folder faster than one file".into(),
        Phase::Compute => of_computing(history),
    };
    let share = 100.0 * seconds_in(history, longest) / history.seconds();
    format!("It was limited by {}, which took {share:.0}% of the time: {why}.", longest.name())
}

fn of_computing(history: &History) -> String {
    let (supersteps, work) = history.samples.last().map(|sample| (sample.supersteps, sample.work)).unwrap_or_default();
    let count = history.workers.len() as f64;
    let (working, waiting) =
        history.workers.values().fold((0.0, 0.0), |sum, vitals| (sum.0 + vitals.working, sum.1 + vitals.waiting));
    let slowest = history.workers.iter().max_by(|a, b| a.1.working.total_cmp(&b.1.working));
    let (is_short, steps) =
        (seconds_in(history, Phase::Compute) < SHORT_SUPERSTEP * supersteps as f64, HumanCount(supersteps));
    match (slowest, history.counts.get(&EventKind::Recovery)) {
        (_, Some(recoveries)) => format!(
            "lost partitions had to be computed again{}",
            if *recoveries > 1 { format!(", {recoveries} times") } else { String::new() }
        ),
        (Some(_), _) if is_short => {
            format!("its {steps} supersteps were so short that workers mostly met; fewer would be faster")
        }
        (Some((worker, vitals)), _) if vitals.working * count > UNEVEN * working => {
            let ratio = vitals.working * count / working;
            format!("worker {worker} worked {ratio:.1} times as long as the mean, so another --policy may be faster")
        }
        (Some(_), _) if waiting > working / 2.0 => {
            format!(
                "workers waited much for the {} that they exchanged; see `pregolya partition --compare`",
                HumanBytes(work.bytes)
            )
        }
        (Some(_), _) => "the workers were evenly busy, so more of them would be faster".into(),
        (None, _) if is_short => format!("its {steps} supersteps were too short to be shared among threads"),
        (None, _) => "its supersteps were long, so more threads or workers would be faster".into(),
    }
}
