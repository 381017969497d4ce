//! A file that appears whole or not at all.

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use pregolya_exchange::Exchange;

use super::Table;
use super::folder::Folder;
use super::format::{Encoding, OutputFormat};
use crate::storage::{Draft, Remote};
use crate::{Cause, Error};

/// A file that is being written. It takes the place of any old one at [`Output::commit`], and vanishes if it is
/// dropped before.
pub struct Output {
    path: PathBuf,
    destination: Destination,
}

enum Destination {
    /// With links followed.
    File(Draft, PathBuf),
    Object(Draft, Remote),
    /// A device or a pipe.
    Stream(File),
    /// The same, for a run that may have to start again, and so cannot write as it goes.
    LaterStream(Draft, File),
    Folder(Folder),
    /// The leader writes it.
    Elsewhere(io::Sink),
}

impl Output {
    /// Starts a file at a path or URL, or standard output for `-`.
    pub fn create(path: &Path) -> Result<Self, Error> {
        Self::start(path, false)
    }

    /// As [`Output::create`] at the leader. At any other process, it takes bytes and does nothing.
    pub fn at_leader(exchange: &Exchange, path: &Path) -> Result<Self, Error> {
        let elsewhere = || Ok(Self { path: path.into(), destination: Destination::Elsewhere(io::sink()) });
        if exchange.is_leader() { Self::start(path, exchange.is_linked()) } else { elsewhere() }
    }

    fn start(path: &Path, may_start_again: bool) -> Result<Self, Error> {
        let path = if path == "-" { Path::new("/dev/stdout") } else { path };
        let start = || {
            if let Some(remote) = Remote::at(path)? {
                return Ok(Destination::Object(Draft::temporary()?, remote));
            }
            if is_stream(path) || path.is_dir() {
                let stream = open_stream(path)?;
                return Ok(if may_start_again {
                    Destination::LaterStream(Draft::temporary()?, stream)
                } else {
                    Destination::Stream(stream)
                });
            }
            let existing = fs::metadata(path).ok();
            let name = if existing.is_some() { fs::canonicalize(path)? } else { std::path::absolute(path)? };
            let draft = Draft::within(name.parent().unwrap_or(&name))?;
            existing.map_or(Ok(()), |existing| draft.file.set_permissions(existing.permissions()))?;
            Ok::<_, io::Error>(Destination::File(draft, name))
        };
        Ok(Self { path: path.into(), destination: start().map_err(|error| Cause::from(error).in_file(path))? })
    }

    /// Fails now if nothing could be written at `path`, so that no long run ends with nowhere to write.
    pub fn check(path: &Path) -> Result<(), Error> {
        let check = || match Remote::at(path)? {
            _ if Folder::is_meant(path) => Folder::check(path),
            Some(remote) => remote.check(),
            None => Ok(()),
        };
        check().map_err(|error| Cause::from(error).in_file(path))?;
        // Opening a pipe would wait for its reader, and closing it would end that reader.
        if is_stream(path) || Folder::is_meant(path) { Ok(()) } else { Self::create(path).map(drop) }
    }

    /// Fails if the extension of `path` asks for a format that tables are not written in.
    pub fn check_format(path: &Path, asked: Option<OutputFormat>) -> Result<(), Error> {
        Encoding::of(path, asked).map(drop)
    }

    /// Writes a table in the format that is `asked` for, or else in that of the extension: as one file or, if `path` is a folder or ends in a
    /// slash, as one for each partition.
    pub fn of_table(table: &Table<'_>, path: &Path, asked: Option<OutputFormat>) -> Result<Self, Error> {
        let format = Encoding::of(path, asked)?;
        let mut output = match table.exchange() {
            Some(exchange) if exchange.announce(|| Ok::<_, Error>(Folder::is_meant(path)))? => {
                let destination = Destination::Folder(Folder::write(exchange, table, format, path)?);
                return Ok(Self { path: path.into(), destination });
            }
            Some(exchange) => Self::at_leader(exchange, path)?,
            None if Folder::is_meant(path) => {
                let cause = io::Error::other("this result is one short table, so give it a file and not a folder");
                return Err(Cause::from(cause).in_file(path));
            }
            None => Self::create(path)?,
        };
        let name = output.path.clone();
        format.write(table, None, output.sink(), &name)?;
        Ok(output)
    }

    /// The file, to write to in any way.
    pub fn sink(&mut self) -> &mut (dyn Write + Send) {
        match &mut self.destination {
            Destination::File(draft, _) | Destination::Object(draft, _) | Destination::LaterStream(draft, _) => {
                &mut draft.file
            }
            Destination::Stream(file) => file,
            Destination::Elsewhere(sink) | Destination::Folder(Folder { sink, .. }) => sink,
        }
    }

    /// Writes bytes.
    pub fn write_bytes(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.sink().write_all(bytes).map_err(|error| Cause::from(error).in_file(&self.path))
    }

    /// As [`Output::commit`], and the file then survives a power cut.
    pub fn commit_durably(self) -> Result<(), Error> {
        let path = self.path.clone();
        let name = match &self.destination {
            Destination::File(draft, name) => draft.file.sync_all().map(|()| name.clone()),
            Destination::Folder(_) if Remote::at(&path).is_ok_and(|remote| remote.is_none()) => {
                std::path::absolute(&path)
            }
            _ => return self.commit(),
        };
        let name = name.map_err(|error| Cause::from(error).in_file(&path))?;
        self.commit()?;
        File::open(name.parent().unwrap_or(&name))
            .and_then(|folder| folder.sync_all())
            .map_err(|error| Cause::from(error).in_file(&path))
    }

    /// Gives the file its name.
    pub fn commit(self) -> Result<(), Error> {
        let committed = match self.destination {
            Destination::File(draft, name) => draft.replace(&name),
            Destination::Object(mut draft, remote) => remote.stage(&mut draft).and_then(|staged| staged.publish()),
            Destination::LaterStream(Draft { mut file, .. }, mut stream) => {
                file.rewind().and_then(|()| io::copy(&mut file, &mut stream).map(drop))
            }
            Destination::Folder(folder) => folder.commit(),
            Destination::Stream(_) | Destination::Elsewhere(_) => Ok(()),
        };
        committed.map_err(|error| Cause::from(error).in_file(&self.path))
    }
}

/// The standard streams share their position with the shell, whose next write would otherwise land on the result.
fn open_stream(path: &Path) -> io::Result<File> {
    match path.to_str() {
        Some("/dev/stdout" | "/dev/fd/1") => io::stdout().as_fd().try_clone_to_owned().map(File::from),
        Some("/dev/stderr" | "/dev/fd/2") => io::stderr().as_fd().try_clone_to_owned().map(File::from),
        _ => File::options().append(true).open(path),
    }
}

/// Whether a path is a device or a pipe, or names an open file that others may be writing to as well.
fn is_stream(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|prefix| path.starts_with(prefix))
        || fs::metadata(path).is_ok_and(|existing| !existing.is_file() && !existing.is_dir())
}
