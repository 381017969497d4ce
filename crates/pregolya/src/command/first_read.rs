//! A graph that is kept may have to be read again, and must then be the same graph.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use pregolya_exchange::lock;
use pregolya_io::storage::fingerprint;

use super::options::Options;
use crate::ProgramError;

/// The state of each input file when it was first read. Clones share it.
#[derive(Clone, Default)]
pub struct FirstRead(Arc<Mutex<HashMap<PathBuf, String>>>);

impl FirstRead {
    /// Refuses files that have changed since. A file that cannot be found is left for the reader to tell of.
    pub(super) fn check(&self, options: &Options) -> Result<(), ProgramError> {
        for path in [&options.edges].into_iter().chain(&options.loader.input.vertices) {
            let Ok(state) = fingerprint(path) else { continue };
            if *lock(&self.0).entry(path.clone()).or_insert_with(|| state.clone()) != state {
                return Err(ProgramError::Program(format!(
                    "this call must read {} again, and it has changed since the graph was loaded; load a new graph",
                    path.display()
                )));
            }
        }
        Ok(())
    }
}
