//! A folder of a file system.

use std::any::Any;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use pregolya_graph::Mapped;
use tempfile::TempPath;

use super::{Draft, Storage};

pub(super) struct Folder(PathBuf);

impl Folder {
    pub fn open(path: &Path) -> io::Result<Self> {
        fs::create_dir_all(path)
            .map_err(|error| if path.exists() { io::ErrorKind::NotADirectory.into() } else { error })?;
        Ok(Self(fs::canonicalize(path)?))
    }
}

impl Storage for Folder {
    fn draft(&self) -> io::Result<Draft> {
        Draft::within(&self.0)
    }

    fn create(&self, name: &str, draft: &mut Draft) -> io::Result<()> {
        draft.file.sync_all()?;
        draft.link(&self.0.join(name))?;
        File::open(&self.0)?.sync_all()
    }

    fn get(&self, name: &str) -> io::Result<Mapped> {
        Mapped::new(&File::open(self.0.join(name))?)
    }

    fn list(&self) -> io::Result<Vec<String>> {
        fs::read_dir(&self.0)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into())).collect()
    }

    fn delete(&self, name: &str) -> io::Result<()> {
        fs::remove_file(self.0.join(name))
    }

    fn lock(&self, name: &str) -> io::Result<Option<Box<dyn Any + Send + Sync>>> {
        let path = self.0.join(name);
        let file = File::options().create(true).append(true).open(&path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Box::new((TempPath::try_from_path(path)?, file)))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }
}
