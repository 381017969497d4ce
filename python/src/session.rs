//! A resident graph, whose commands run on other threads while the caller's stays free for signals and progress.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use pregolya::Error;
use pregolya::command::{Answer, Outlook, Request, Resident, pool};
use pregolya::memory::{self, Guard};
use pregolya_cluster::Say;
use pregolya_exchange::{Progress, caught, lock};
use pyo3::exceptions::{PyMemoryError, PyRuntimeError};
use pyo3::prelude::*;

use crate::errors::exception;
use crate::streams::{Rows, frame_of};

const POLL_EVERY: Duration = Duration::from_millis(20);

enum News {
    /// With whether the user must know it.
    Said(String, bool),
    ShortOfMemory(String),
    Ended(Result<Result<Answer, Error>, String>),
}

/// Cancels a run that its caller has stopped waiting for.
struct Cancelling(Arc<Progress>);

impl Drop for Cancelling {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

/// What the sessions of one graph share.
#[pyclass(frozen, module = "pregolya._native")]
pub struct FirstRead(pregolya::command::FirstRead);

#[pymethods]
impl FirstRead {
    #[new]
    fn new() -> Self {
        Self(Default::default())
    }
}

#[pyclass(frozen, module = "pregolya._native")]
pub struct Session {
    /// Empty while a command runs, as one that was interrupted may still do.
    resident: Arc<Mutex<Option<Resident>>>,
    pool: Arc<rayon::ThreadPool>,
    /// The limit, and what the process had allocated before.
    memory: Option<(u64, u64)>,
    process: u32,
}

impl Drop for Session {
    fn drop(&mut self) {
        // A forked process has none of the threads, and the workers are still its parent's.
        if self.process != std::process::id() {
            std::mem::forget((Arc::clone(&self.resident), Arc::clone(&self.pool)));
        }
    }
}

#[pymethods]
impl Session {
    #[new]
    fn new(
        frames: Vec<(PathBuf, Bound<'_, PyAny>)>,
        first_read: &FirstRead,
        threads: Option<usize>,
        memory: Option<&str>,
    ) -> PyResult<Self> {
        let frames = frames.into_iter().map(|(name, table)| Ok((name, frame_of(&table)?))).collect::<PyResult<_>>()?;
        // The first command refuses a value that makes no sense, in the words of the command line.
        let pool = pool(threads.filter(|&threads| threads <= pregolya::command::MAX_THREADS))
            .map_err(|error| exception(&error))?;
        let memory = memory
            .and_then(|size| pregolya::command::size(size).ok())
            .map(|limit| (limit, memory::allocated().unwrap_or(0)));
        Ok(Self {
            resident: Arc::new(Mutex::new(Some(Resident::new(crate::menu, frames, first_read.0.clone())))),
            pool: pool.into(),
            memory,
            process: std::process::id(),
        })
    }

    /// Waits up to so many seconds for a command that is still running, and tells whether there is none now.
    fn wait(&self, py: Python<'_>, seconds: f64) -> PyResult<bool> {
        let start = Instant::now();
        while lock(&self.resident).is_none() && start.elapsed().as_secs_f64() < seconds {
            py.detach(|| std::thread::sleep(POLL_EVERY));
            py.check_signals()?;
        }
        Ok(lock(&self.resident).is_some())
    }

    /// Gives a command's rows, its text and its statistics.
    fn run(
        &self,
        py: Python<'_>,
        arguments: Vec<OsString>,
        program: (Vec<u8>, String),
        listener: &Bound<'_, PyAny>,
    ) -> PyResult<(Option<Rows>, String, String)> {
        let (payload, identity) = program;
        let mut resident = loop {
            if let Some(resident) = lock(&self.resident).take() {
                break resident;
            }
            self.wait(py, f64::INFINITY)?;
        };
        let (progress, (tell, news)) = (Cancelling(Arc::default()), mpsc::channel());
        let guard = || {
            let tell = tell.clone();
            let (limit, others) = self.memory.unzip();
            Guard::start(limit, others.unwrap_or(0), move |shortage| drop(tell.send(News::ShortOfMemory(shortage))))
        };
        // A short command is over before a guard would have started.
        let mut guarding = self.memory.map(|_| guard());
        let (slot, shared, voice, ending) =
            (Arc::clone(&self.resident), Arc::clone(&progress.0), tell.clone(), tell.clone());
        self.pool.spawn(move || {
            let voices = [false, true].map(|matters| {
                let voice = voice.clone();
                Arc::new(move |line: &str| drop(voice.send(News::Said(line.into(), matters)))) as Say
            });
            let outcome = caught(|| resident.run(&Request { arguments, payload, identity }, &shared, voices));
            *lock(&slot) = Some(resident);
            drop(ending.send(News::Ended(outcome)));
        });

        let (news, mut outlook) = (Mutex::new(news), Outlook::default());
        loop {
            match py.detach(|| lock(&news).recv_timeout(POLL_EVERY)) {
                Ok(News::Ended(outcome)) => {
                    let answer = outcome.map_err(PyRuntimeError::new_err)?.map_err(|error| exception(&error))?;
                    return Ok((answer.rows.map(Rows), answer.text, answer.stats));
                }
                Ok(News::ShortOfMemory(shortage)) => return Err(PyMemoryError::new_err(shortage)),
                Ok(News::Said(line, matters)) => listener.call_method1("say", (line, matters))?,
                Err(_) => {
                    guarding.get_or_insert_with(guard);
                    listener.call_method1("progress", outlook.look(&progress.0))?
                }
            };
            py.check_signals()?;
        }
    }
}
