//! What a worker runs: this executable, or the Python package that this code is a part of.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;

/// The Python in which this code runs.
pub struct InPython {
    /// The interpreter.
    pub python: PathBuf,
    /// The extension module.
    pub library: PathBuf,
}

pub(super) static IN_PYTHON: OnceLock<InPython> = OnceLock::new();

/// What makes Python run the package's command, whatever is in the current folder.
pub(super) const AS_MODULE: [&str; 3] = ["-P", "-m", "pregolya"];

/// A worker and its replacement must go through a set of strings in the same order.
pub(super) const SAME_HASHES: (&str, &str) = ("PYTHONHASHSEED", "0");

impl InPython {
    /// From now on, workers are started through Python.
    pub fn declare(self) {
        IN_PYTHON.get_or_init(|| self);
    }
}

/// The file with this code. That of a running executable is found even if it has been replaced since.
pub(crate) fn code() -> io::Result<PathBuf> {
    match IN_PYTHON.get() {
        Some(InPython { library, .. }) => Ok(library.clone()),
        None if cfg!(target_os = "linux") => Ok(format!("/proc/{}/exe", std::process::id()).into()),
        None => std::env::current_exe(),
    }
}

/// A command that runs this code again, still without its arguments.
pub(super) fn again() -> io::Result<Command> {
    let mut command = Command::new(IN_PYTHON.get().map_or_else(code, |inside| Ok(inside.python.clone()))?);
    match IN_PYTHON.get() {
        Some(_) => command.args(AS_MODULE).envs([SAME_HASHES]),
        None => command.arg0(std::env::args_os().next().unwrap_or_default()),
    };
    Ok(command)
}
