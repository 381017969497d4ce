//! Where files are: on a file system, or in a bucket at `s3://`, `gs://` or `az://`.

mod draft;
mod listing;
mod local;
mod object;
mod remote;

use std::any::Any;
use std::io;
use std::path::Path;
use std::sync::Arc;

use pregolya_graph::Mapped;

pub use self::draft::Draft;
pub(crate) use self::draft::hidden;
pub(crate) use self::listing::{Listed, list};
pub use self::listing::{fingerprint, would_be_listed};
pub(crate) use self::object::Object;
pub use self::object::{Spool, read_to_string};
pub(crate) use self::remote::Remote;

/// A folder of files that each appear whole.
pub trait Storage: Send + Sync {
    /// A file that has no name yet.
    fn draft(&self) -> io::Result<Draft>;

    /// Gives a draft a name that no file has, durably. If that fails, it can be tried again.
    fn create(&self, name: &str, draft: &mut Draft) -> io::Result<()>;

    /// All of a file.
    fn get(&self, name: &str) -> io::Result<Mapped>;

    /// The names of the files.
    fn list(&self) -> io::Result<Vec<String>>;

    /// Removes a file.
    fn delete(&self, name: &str) -> io::Result<()>;

    /// Holds a name until the result is dropped or the process ends; or gives nothing, if a live process holds it.
    fn lock(&self, name: &str) -> io::Result<Option<Box<dyn Any + Send + Sync>>>;
}

/// The folder at a path or URL, which is made if need be.
pub fn folder(path: &Path) -> io::Result<Arc<dyn Storage>> {
    Ok(match Remote::at(path)? {
        Some(remote) => Arc::new(remote),
        None => Arc::new(local::Folder::open(path)?),
    })
}
