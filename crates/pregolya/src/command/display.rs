//! Messages and the progress bar, on standard error.

use std::collections::HashSet;
use std::io::{self, Write};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use pregolya_exchange::{Phase, Progress, lock};

const TICK: Duration = Duration::from_millis(100);

#[derive(Clone)]
pub(super) struct Display {
    bar: ProgressBar,
    said: Arc<Mutex<HashSet<String>>>,
}

impl Display {
    /// Shows the progress until [`Display::clear`], if standard error is a terminal.
    pub fn start(progress: Arc<Progress>) -> Self {
        let bar = ProgressBar::no_length();
        if !bar.is_hidden() {
            let bar = bar.clone().with_style(style(""));
            std::thread::spawn(move || {
                while !bar.is_finished() {
                    std::thread::sleep(TICK);
                    draw(&bar, &progress);
                }
            });
        }
        Self { bar, said: Arc::default() }
    }

    /// Prints a line.
    pub fn say(&self, message: &str) {
        // With standard error gone there is no one left to tell.
        let _ = self.bar.suspend(|| writeln!(io::stderr(), "{}", printable(message)));
    }

    pub fn say_once(&self, message: &str) {
        if lock(&self.said).insert(message.into()) {
            self.say(message);
        }
    }

    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }
}

fn draw(bar: &ProgressBar, progress: &Progress) {
    bar.set_style(style(match (progress.phase(), progress.total()) {
        (Phase::Read, Some(_)) => "reading {wide_bar} {bytes} of {total_bytes} [{elapsed}]",
        (Phase::Read, None) => "{spinner} reading: {bytes} [{elapsed}]",
        (Phase::Build, _) => "{spinner} building [{elapsed}]",
        (Phase::Compute, _) => "{spinner} computing: superstep {human_pos} [{elapsed}]",
        (Phase::Write, None) => "{spinner} writing [{elapsed}]",
        (Phase::Write, Some(_)) => "writing {wide_bar} {human_pos} of {human_len} rows [{elapsed}]",
    }));
    bar.update(|state| {
        state.set_len(progress.total().unwrap_or(0));
        state.set_pos(progress.done());
    });
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner())
}

/// The text with its control characters escaped, so that an id or a file name cannot steer the terminal.
pub(super) fn printable(text: &str) -> String {
    text.chars()
        .map(|letter| if letter.is_control() { letter.escape_default().to_string() } else { letter.into() })
        .collect()
}
