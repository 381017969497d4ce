//! A file that appears whole or not at all.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use tempfile::TempPath;

use super::{Table, write_delimited};
use crate::{Cause, Error};

/// A file that is being written. It takes the place of any old one at [`Output::commit`], and vanishes if it is
/// dropped before. A device or a pipe is written directly.
pub struct Output {
    path: PathBuf,
    file: File,
    /// The temporary name, and the real one with links followed.
    rename: Option<(TempPath, PathBuf)>,
}

impl Output {
    /// Starts a file, or standard output for `-`.
    pub fn create(path: &Path) -> Result<Self, Error> {
        let path = if path == "-" { Path::new("/dev/stdout") } else { path };
        let create = || {
            let existing = fs::metadata(path).ok();
            if is_stream(path) || path.is_dir() {
                return Ok((File::options().append(true).open(path)?, None));
            }
            let destination = if existing.is_some() { fs::canonicalize(path)? } else { std::path::absolute(path)? };
            let folder = destination.parent().unwrap_or(&destination);
            fs::metadata(folder)?;
            let permissions = existing.as_ref().map_or(Permissions::from_mode(0o666), fs::Metadata::permissions);
            let mut builder = tempfile::Builder::new();
            let (file, temporary) =
                builder.prefix(".pregolya-").permissions(permissions.clone()).tempfile_in(folder)?.into_parts();
            if existing.is_some() {
                file.set_permissions(permissions)?;
            }
            Ok::<_, io::Error>((file, Some((temporary, destination))))
        };
        let (file, rename) = create().map_err(|error| Cause::from(error).in_file(path))?;
        Ok(Self { path: path.into(), file, rename })
    }

    /// Fails now if a file could not be started at `path`, so that no long run ends with nowhere to write.
    pub fn check(path: &Path) -> Result<(), Error> {
        // Opening a pipe would wait for its reader, and closing it would end that reader.
        if is_stream(path) { Ok(()) } else { Self::create(path).map(drop) }
    }

    /// Fails if the extension of `path` asks for a format that tables are not written in.
    pub fn check_format(path: &Path) -> Result<(), Error> {
        format_of(path).map(drop)
    }

    /// Writes a table in the format that the extension asks for.
    pub fn write_table(&mut self, table: &Table<'_>) -> Result<(), Error> {
        let (separator, compressed) = format_of(&self.path)?;
        if !compressed {
            return write_delimited(table, separator, &mut self.file, &self.path);
        }
        let mut encoder = GzEncoder::new(&mut self.file, Compression::fast());
        write_delimited(table, separator, &mut encoder, &self.path)?;
        encoder.try_finish().map_err(|error| Cause::from(error).in_file(&self.path))
    }

    /// The file, to write to in any way.
    pub fn file(&mut self) -> &mut File {
        &mut self.file
    }

    /// Writes bytes.
    pub fn write_bytes(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.file.write_all(bytes).map_err(|error| Cause::from(error).in_file(&self.path))
    }

    /// Gives the file its name.
    pub fn commit(self) -> Result<(), Error> {
        let Some((temporary, destination)) = self.rename else { return Ok(()) };
        temporary.persist(destination).map_err(|failure| Cause::from(failure.error).in_file(&self.path))
    }
}

/// Whether a path is a device or a pipe, or names an open file that others may be writing to as well.
fn is_stream(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|prefix| path.starts_with(prefix))
        || fs::metadata(path).is_ok_and(|existing| !existing.is_file() && !existing.is_dir())
}

/// The separator, and whether to compress.
fn format_of(path: &Path) -> Result<(u8, bool), Error> {
    let (extension, compressed) = crate::extension(path);
    match extension.as_str() {
        "tsv" => Ok((b'\t', compressed)),
        "csv" | "txt" | "" => Ok((b',', compressed)),
        _ => {
            let cause = "a result is written as .csv or .tsv, either of which may end in .gz; change the extension";
            Err(Cause::Unsupported(cause.into()).in_file(path))
        }
    }
}
