//! Messages and the progress bar, on standard error.

use std::collections::HashSet;
use std::io::{self, Write};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use pregolya_exchange::{Progress, lock};

use super::outlook::Outlook;

const TICK: Duration = Duration::from_millis(100);
/// Where standard error is no terminal, it gets a plain line after so many ticks.
const TICKS_A_LINE: u32 = 100;
const BAR_UNITS: f64 = 1000.0;

#[derive(Clone)]
pub(super) struct Display {
    bar: ProgressBar,
    said: Arc<Mutex<HashSet<String>>>,
}

impl Display {
    /// Shows the progress until [`Display::clear`].
    pub fn start(progress: Arc<Progress>) -> Self {
        let display = Self { bar: ProgressBar::new(BAR_UNITS as u64).with_style(style("")), said: Arc::default() };
        let (own, mut outlook) = (display.clone(), Outlook::default());
        std::thread::spawn(move || {
            for tick in (1..).inspect(|_| std::thread::sleep(TICK)).take_while(|_| !own.bar.is_finished()) {
                let (line, share) = outlook.look(&progress);
                if !own.bar.is_hidden() {
                    own.draw(line, share);
                } else if tick % TICKS_A_LINE == 0 {
                    own.say(&format!("[{} s] {line}", own.bar.elapsed().as_secs()));
                }
            }
        });
        display
    }

    fn draw(&self, line: String, share: Option<f64>) {
        self.bar.set_style(style(if share.is_some() {
            "[{elapsed}] {msg} {wide_bar}"
        } else {
            "{spinner} [{elapsed}] {wide_msg}"
        }));
        self.bar.set_position((BAR_UNITS * share.unwrap_or(0.0)) as u64);
        self.bar.set_message(line);
        self.bar.tick();
    }

    /// Ends the progress with an error.
    pub fn fail(&self, cause: &str) {
        self.clear();
        self.say(&format!("error: {cause}"));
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

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner())
}

/// The text with its control characters escaped, so that an id or a file name cannot steer the terminal.
pub(super) fn printable(text: &str) -> String {
    let steers =
        |letter: char| letter.is_control() || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars()
        .map(|letter| if steers(letter) { letter.escape_default().to_string() } else { letter.into() })
        .collect()
}
