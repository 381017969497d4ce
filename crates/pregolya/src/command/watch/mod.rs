//! The page of a run: served while it goes on, and written as a report at its end.

mod charts;
mod metrics;
mod page;
mod picture;
mod server;
mod verdict;

use std::sync::{Arc, Mutex, OnceLock};

use pregolya_cluster::Say;
use pregolya_exchange::{History, Progress, lock};

pub(super) use self::picture::Picture;
use self::server::Server;
pub(super) use self::verdict::Circumstances;
use super::display::printable;
use super::options::Options;
use super::outlook::Outlook;
use crate::Error;

/// All that the page shows.
struct Board {
    title: String,
    progress: Arc<Progress>,
    outlook: Mutex<Outlook>,
    /// What the user has been told.
    lines: Mutex<Vec<String>>,
    pictures: Mutex<Vec<Picture>>,
    /// What limited the run, once it has ended.
    verdict: OnceLock<String>,
}

impl Board {
    fn history(&self) -> History {
        self.progress.with_history(|history| history.clone()).unwrap_or_default()
    }
}

pub(super) struct Watch {
    board: Arc<Board>,
    _server: Option<Server>,
}

impl Watch {
    /// Nothing, unless the options ask for a page.
    pub fn start(options: &Options, title: &str, progress: &Arc<Progress>, say: &Say) -> Result<Option<Self>, Error> {
        if !options.is_watched() {
            return Ok(None);
        }
        progress.keep_history();
        let (outlook, lines, pictures, verdict) = Default::default();
        let board =
            Arc::new(Board { title: title.into(), progress: Arc::clone(progress), outlook, lines, pictures, verdict });
        let server = options.status.as_ref().map(|address| Server::start(address, &board)).transpose()?;
        server.iter().for_each(|server| say(&format!("the status page is at http://{}/", server.address)));
        Ok(Some(Self { board, _server: server }))
    }

    pub fn tell(&self, line: &str) {
        let (mut lines, line) = (lock(&self.board.lines), printable(line));
        if !lines.contains(&line) {
            lines.push(line);
        }
    }

    /// It takes the place of any that an earlier try has shown.
    pub fn show(&self, picture: Picture) {
        let mut pictures = lock(&self.board.pictures);
        pictures.retain(|shown| shown.title != picture.title);
        pictures.push(picture);
    }

    /// Stops the clock, and gives the report.
    pub fn finish(&self, circumstances: Circumstances<'_>) -> String {
        self.board.progress.with_history(History::end);
        self.board.verdict.get_or_init(|| verdict::of(&self.board.history(), circumstances));
        page::whole(&self.board, false).into_string()
    }
}
