//! A file that is being written, and that vanishes unless it is given a name.

use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tempfile::{Builder, TempPath};

/// Where the file system allows it, it has no name at all, so that not even a killed process leaves it behind.
pub struct Draft {
    /// The file.
    pub file: File,
    path: Option<TempPath>,
}

pub(crate) fn hidden() -> Builder<'static, 'static> {
    let mut builder = Builder::new();
    builder.prefix(".pregolya-");
    builder
}

impl Draft {
    /// One among the temporary files, which can only be copied from.
    pub fn temporary() -> io::Result<Self> {
        let placed = |error: io::Error| {
            io::Error::other(format!("cannot make a temporary file in {}: {error}", std::env::temp_dir().display()))
        };
        Ok(Self { file: tempfile::tempfile().map_err(placed)?, path: None })
    }

    /// One that can be named in this folder or below it.
    pub(crate) fn within(folder: &Path) -> io::Result<Self> {
        std::fs::metadata(folder)?;
        #[cfg(target_os = "linux")]
        {
            use rustix::fs::{Mode, OFlags, open};
            if let Ok(file) = open(folder, OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC, Mode::from(0o666)) {
                return Ok(Self { file: file.into(), path: None });
            }
        }
        let (file, path) = hidden().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?.into_parts();
        Ok(Self { file, path: Some(path) })
    }

    /// Gives it a name that no file has.
    pub(crate) fn link(&mut self, name: &Path) -> io::Result<()> {
        use rustix::fs::{AtFlags, CWD, linkat};
        let Some(path) = self.path.take() else {
            let open_file = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&self.file));
            return Ok(linkat(CWD, open_file, CWD, name, AtFlags::SYMLINK_FOLLOW)?);
        };
        path.persist_noclobber(name).map_err(|failure| {
            self.path = Some(failure.path);
            failure.error
        })
    }

    /// Gives it a name, in the place of any file that has it.
    pub(crate) fn replace(mut self, name: &Path) -> io::Result<()> {
        let path = match self.path.take() {
            Some(path) => path,
            None => hidden().make_in(name.parent().unwrap_or(name), |path| self.link(path))?.into_temp_path(),
        };
        path.persist(name).map_err(|failure| failure.error)
    }
}
