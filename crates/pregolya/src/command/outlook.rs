//! How far a run has come and how long it will take, in a line for a person.

use std::time::{Duration, Instant};

use indicatif::{HumanBytes, HumanCount, HumanDuration};
use pregolya_exchange::{Phase, Progress};

/// An estimate from less time than this would jump about.
const LEAST_SEEN: Duration = Duration::from_millis(500);

/// Follows a run's progress, and estimates from its pace.
#[derive(Default)]
pub struct Outlook {
    phase: Option<(Phase, Pace)>,
    pass: Option<(u64, Pace)>,
}

/// When something was first seen, and how far it had come then.
#[derive(Clone, Copy)]
struct Pace(Instant, u64);

impl Pace {
    fn left(self, done: u64, total: u64) -> String {
        let (seen, gained) = (self.0.elapsed(), done.saturating_sub(self.1));
        let seconds = seen.as_secs_f64() * total.saturating_sub(done) as f64 / gained as f64;
        let left = Duration::try_from_secs_f64(seconds.max(1.0)).ok().filter(|_| gained > 0 && seen > LEAST_SEEN);
        left.map(|left| format!(", about {} left", HumanDuration(left))).unwrap_or_default()
    }
}

impl Outlook {
    /// The line, and the share that is done of the phase or its current pass, if that is known.
    pub fn look(&mut self, progress: &Progress) -> (String, Option<f64>) {
        let (phase, done, total, (passed, pass)) =
            (progress.phase(), progress.done(), progress.total(), progress.pass());
        self.phase.take_if(|(seen, pace)| *seen != phase || done < pace.1);
        self.pass.take_if(|(last, _)| pass == 0 || passed < std::mem::replace(last, passed));
        let pace = self.phase.get_or_insert((phase, Pace(Instant::now(), done))).1;
        let pass_pace = self.pass.get_or_insert((passed, Pace(Instant::now(), passed))).1;
        let count = |units: u64| {
            if phase == Phase::Read { HumanBytes(units).to_string() } else { HumanCount(units).to_string() }
        };
        let so_far = match (phase, total.map(|total| count(total.max(done)))) {
            (Phase::Read, Some(total)) => format!(": {} of {total}", count(done)),
            (Phase::Read, None) if done > 0 => format!(": {}", count(done)),
            (Phase::Compute, Some(total)) => format!(": superstep {} of about {total}", count(done)),
            (Phase::Compute, None) if done > 0 => format!(": superstep {}", count(done)),
            (Phase::Write, Some(total)) => format!(": {} of {total} rows", count(done)),
            _ => String::new(),
        };
        let share = |done: u64, total: u64| (done as f64 / total as f64).min(1.0);
        let (estimate, share) = match total {
            Some(total) => (pace.left(done, total), Some(share(done, total))),
            None if pass > 0 => {
                let percent = 100.0 * share(passed, pass);
                (format!(", {percent:.0}% of a pass{}", pass_pace.left(passed, pass)), Some(percent / 100.0))
            }
            None => (String::new(), None),
        };
        (format!("{}{so_far}{estimate}", phase.name()), share)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_left_follows_the_pace_since_the_first_look() {
        let (progress, long_ago) = (Progress::default(), Instant::now() - Duration::from_secs(60));
        progress.begin(Phase::Write, Some(5000));
        progress.set(2000);
        let mut outlook = Outlook { phase: Some((Phase::Write, Pace(long_ago, 1000))), pass: None };
        assert_eq!(outlook.look(&progress), ("writing: 2,000 of 5,000 rows, about 3 minutes left".into(), Some(0.4)));
        progress.begin(Phase::Compute, None);
        progress.set_pass((1, 4));
        assert_eq!(outlook.look(&progress).0, "computing, 25% of a pass");
    }
}
