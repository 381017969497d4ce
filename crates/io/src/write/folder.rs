//! A result as a folder with a file for each partition, which that partition writes itself.
//!
//! On a file system the folder is filled under a hidden name and then renamed. A bucket cannot rename: there, all parts
//! are uploaded before any is made visible, and `_SUCCESS` comes last.

use std::fs;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use object_store::PutMode;
use pregolya_exchange::Exchange;
use tempfile::TempDir;

use super::Table;
use super::format::Encoding;
use crate::storage::{Draft, Remote, Storage, hidden};
use crate::{Cause, Error};

const MARKER: &str = "_SUCCESS";

pub(super) struct Folder {
    /// What the leader has left to do.
    last: Option<Last>,
    pub sink: io::Sink,
}

enum Last {
    Rename(TempDir, PathBuf),
    Mark(Remote),
}

fn is_ours(name: &str) -> bool {
    let Some((number, extension)) = name.strip_prefix("part-").and_then(|rest| rest.split_once('.')) else {
        return name == MARKER;
    };
    number.len() == 5
        && number.bytes().all(|byte| byte.is_ascii_digit())
        && Encoding::of(name.as_ref(), None).is_ok_and(|format| format.extension() == extension.replace("txt", "csv"))
}

/// The folder with links followed, and the one that holds it.
fn resolved(path: &Path) -> io::Result<(PathBuf, PathBuf)> {
    let folder = fs::canonicalize(path).or_else(|_| std::path::absolute(path.components().as_path()))?;
    Ok((folder.parent().unwrap_or(&folder).into(), folder))
}

impl Folder {
    pub fn is_meant(path: &Path) -> bool {
        path.as_os_str().as_encoded_bytes().ends_with(b"/") || path.is_dir()
    }

    /// Only an empty folder or an earlier result is ever replaced.
    pub fn check(path: &Path) -> io::Result<()> {
        match Self::parts(path)?.as_slice() {
            names @ [name, ..] if !names.iter().any(|name| name == MARKER) => Err(io::Error::other(format!(
                "this folder holds {name:?} but no {MARKER}, so it is no whole result; choose a new one"
            ))),
            _ => Ok(()),
        }
    }

    /// The names in a folder, all of which must be such as a result has.
    fn parts(path: &Path) -> io::Result<Vec<String>> {
        let names = match Remote::at(path)? {
            Some(remote) => remote.join(MARKER).check().and_then(|()| remote.list())?,
            None if path.components().as_path().exists() => crate::storage::folder(path)?.list()?,
            None => Draft::within(&resolved(path)?.0).map(|_| Vec::new())?,
        };
        match names.iter().find(|name| !is_ours(name) || path.join(name).is_dir()) {
            Some(name) => Err(io::Error::other(format!(
                "this folder holds {name:?}, which is no part of a result; choose a new one"
            ))),
            None => Ok(names),
        }
    }

    pub fn write(exchange: &Exchange, table: &Table<'_>, format: Encoding, path: &Path) -> Result<Self, Error> {
        let failed = |error: io::Error| Cause::from(error).in_file(path);
        let remote = Remote::at(path).map_err(failed)?;
        let name = |partition: usize| format!("part-{partition:05}.{}", format.extension());
        let drafts = (0..exchange.hosted().len()).map(|part| {
            let draft = if remote.is_some() {
                Draft::temporary()
            } else {
                resolved(path).and_then(|(parent, _)| Draft::within(&parent))
            };
            let mut draft = draft.map_err(failed)?;
            format.write(table, Some(part), &mut draft.file, path).map(|()| draft)
        });
        let drafts = exchange.hosted().map(name).zip(drafts.collect::<Result<Vec<_>, _>>()?);

        let mut last = None;
        if let Some(remote) = remote {
            let staged = drafts.map(|(name, mut draft)| remote.join(&name).stage(&mut draft));
            let staged = staged.collect::<Result<Vec<_>, _>>().map_err(failed)?;
            exchange.announce(|| {
                let old = Self::parts(path).map_err(failed)?;
                let kept: Vec<String> = (0..exchange.partitions()).map(name).collect();
                let (marker, parts): (Vec<_>, Vec<_>) = old.iter().partition(|name| *name == MARKER);
                last = Some(Last::Mark(remote.join(MARKER)));
                marker
                    .into_iter()
                    .chain(parts)
                    .filter(|name| !kept.contains(name))
                    .try_for_each(|name| remote.delete(name))
                    .map_err(failed)
            })?;
            staged.into_iter().try_for_each(|staged| staged.publish()).map_err(failed)?;
        } else {
            let staging = exchange.announce(|| {
                let (parent, folder) = resolved(path).map_err(failed)?;
                let staging =
                    hidden().permissions(fs::Permissions::from_mode(0o777)).tempdir_in(parent).map_err(failed)?;
                if let Ok(existing) = folder.metadata() {
                    fs::set_permissions(&staging, existing.permissions()).map_err(failed)?;
                }
                let name = staging.path().file_name().unwrap_or_default().to_owned();
                last = Some(Last::Rename(staging, folder));
                Ok::<_, Error>(name)
            })?;
            let unshared = |error: io::Error| match error.kind() {
                io::ErrorKind::NotFound => {
                    io::Error::other("the workers do not share this folder; write one file, or to a URL")
                }
                _ => error,
            };
            let staging = resolved(path).map_err(failed)?.0.join(staging);
            // A worker that has been lost since may have put the same part there.
            let put = |(name, mut draft): (String, Draft)| match draft
                .file
                .sync_all()
                .and_then(|()| draft.link(&staging.join(name)))
            {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
                linked => linked,
            };
            drafts.into_iter().try_for_each(put).map_err(unshared).map_err(failed)?;
        }
        exchange.announce(|| Ok::<_, Error>(()))?;
        Ok(Self { last, sink: io::sink() })
    }

    pub fn commit(self) -> io::Result<()> {
        match self.last {
            None => Ok(()),
            Some(Last::Mark(marker)) => marker.put(Vec::new(), PutMode::Overwrite).map(drop),
            Some(Last::Rename(staging, folder)) => {
                Self::parts(&folder)?;
                fs::write(staging.path().join(MARKER), "")?;
                let old = hidden().tempdir_in(folder.parent().unwrap_or(&folder))?;
                let replaces = folder.exists();
                if replaces {
                    fs::rename(&folder, &old)?;
                }
                fs::rename(&staging, &folder).or_else(|error| {
                    replaces.then(|| fs::rename(old.keep(), &folder)).transpose()?;
                    Err(error)
                })
            }
        }
    }
}
