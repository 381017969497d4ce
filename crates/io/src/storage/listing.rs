//! The files that a name stands for: itself, the part files of a folder, or those that match a glob.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Remote;

const WILDCARDS: [char; 3] = ['*', '?', '['];
const MATCHING: MatchOptions =
    MatchOptions { case_sensitive: true, require_literal_separator: true, require_literal_leading_dot: true };

/// One file of an input.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Listed {
    pub path: PathBuf,
    /// A pipe has none.
    pub len: Option<u64>,
    /// Words that change whenever the file does.
    pub state: String,
}

impl Listed {
    fn local(path: PathBuf, metadata: &fs::Metadata) -> Self {
        let state = format!("{} bytes, modified at {}.{:09}", metadata.len(), metadata.mtime(), metadata.mtime_nsec());
        Self { path, len: metadata.is_file().then_some(metadata.len()), state }
    }

    fn remote(path: PathBuf, meta: object_store::ObjectMeta) -> Self {
        let state =
            format!("{} bytes, tag {}", meta.size, meta.e_tag.unwrap_or_else(|| meta.last_modified.to_string()));
        Self { path, len: Some(meta.size), state }
    }
}

/// The files of an input, in the order of their names. There is at least one.
pub(crate) fn list(path: &Path) -> io::Result<Vec<Listed>> {
    let missing = match plain_file(path) {
        Ok(Some(file)) => return Ok(vec![file]),
        Ok(None) => None,
        Err(error) if error.kind() == io::ErrorKind::NotFound => Some(error),
        Err(error) => return Err(error),
    };
    let text = path.to_string_lossy();
    let (root, pattern) = match text.find(WILDCARDS).filter(|_| missing.is_some()) {
        Some(first) => {
            let (root, rest) = text.split_at(text[..first].rfind('/').map_or(0, |slash| slash + 1));
            (
                Path::new(root.trim_start_matches("./")),
                Some(Pattern::new(rest.trim_end_matches('/')).map_err(io::Error::other)?),
            )
        }
        None => (path, None),
    };
    let mut files = Vec::new();
    match (Remote::at(root)?, &pattern) {
        (Some(remote), _) => {
            files.extend(remote.descendants()?.into_iter().map(|(name, meta)| Listed::remote(root.join(name), meta)))
        }
        (None, Some(pattern)) => {
            let whole = format!("{}{pattern}", Pattern::escape(&root.to_string_lossy()));
            let matches = glob::glob_with(&whole, MATCHING).map_err(io::Error::other)?;
            matches.into_iter().try_for_each(|found| walk(&found?, &mut files))?;
        }
        (None, None) => walk(root, &mut files)?,
    }
    let within = |file: &Listed| file.path.strip_prefix(root).unwrap_or(&file.path).to_owned();
    let is_meant = |pattern: &Pattern, name: &Path| name.ancestors().any(|at| pattern.matches_path_with(at, MATCHING));
    let seen: BTreeSet<PathBuf> =
        files.iter().flat_map(|file| within(file).ancestors().map(PathBuf::from).collect_vec()).collect();
    files.retain(|file| {
        pattern.as_ref().is_none_or(|pattern| is_meant(pattern, &within(file))) && !within(file).iter().any(is_marker)
    });
    let folders =
        files.iter().flat_map(|file| within(file).ancestors().skip(1).map(PathBuf::from).collect_vec()).unique();
    for folder in folders {
        refuse_what_is_not_whole(|marker| {
            seen.contains(&folder.join(marker)) || root.join(&folder).join(marker).exists()
        })?;
    }
    files.sort_by(|a, b| a.path.cmp(&b.path));
    match (files.is_empty(), pattern, missing) {
        (false, ..) => Ok(files),
        (_, Some(_), _) => Err(io::Error::new(io::ErrorKind::NotFound, "no file matches this pattern")),
        (_, _, missing) => Err(missing.unwrap_or_else(|| io::Error::other("this folder has no files to read"))),
    }
}

/// Nothing, if it is a folder.
fn plain_file(path: &Path) -> io::Result<Option<Listed>> {
    match Remote::at(path)? {
        Some(remote) if remote.is_bucket() || path.to_string_lossy().ends_with('/') => Ok(None),
        Some(remote) => Ok(Some(Listed::remote(path.into(), remote.open()?.meta))),
        None => {
            let metadata = super::object::local_name(path).metadata()?;
            Ok((!metadata.is_dir()).then(|| Listed::local(path.into(), &metadata)))
        }
    }
}

fn walk(path: &Path, files: &mut Vec<Listed>) -> io::Result<()> {
    let metadata = path.metadata()?;
    if !metadata.is_dir() {
        files.push(Listed::local(path.into(), &metadata));
        return Ok(());
    }
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        if !is_marker(&entry.file_name()) {
            walk(&entry.path(), files)?;
        }
    }
    Ok(())
}

/// Spark and Hadoop keep their checksums and markers under such names.
fn is_marker(name: &std::ffi::OsStr) -> bool {
    let name = name.to_string_lossy();
    name.starts_with('.') || name.starts_with('_') && !name.contains('=') || name.ends_with("_$folder$")
}

/// Some folders have more or fewer rows in their files than in their table.
fn refuse_what_is_not_whole(has: impl Fn(&str) -> bool) -> io::Result<()> {
    if has("_delta_log") || has(".hoodie") {
        return Err(io::Error::other(
            "the files of a Delta or Hudi table also hold deleted rows; export it as Parquet",
        ));
    }
    if has("_temporary") && !has("_SUCCESS") {
        return Err(io::Error::other("it has _temporary and no _SUCCESS, so the job that writes it has not finished"));
    }
    Ok(())
}

/// Words that change whenever a file, or any file of a folder or glob, does.
pub fn fingerprint(path: &Path) -> io::Result<String> {
    Ok(match &list(path)?[..] {
        [file] => file.state.clone(),
        files => {
            let hash = xxhash_rust::xxh3::xxh3_64(files.iter().map(|file| &file.state).join("\n").as_bytes());
            format!("{} files, hash {hash:016x}", files.len())
        }
    })
}

/// Whether a file written at `output` would be among those of the folder or glob `input`.
pub fn would_be_listed(output: &Path, input: &Path) -> bool {
    let whole = |path: &Path| std::path::absolute(path).unwrap_or_else(|_| path.into());
    let (output, input) = (whole(output), whole(input));
    let matches = |pattern: Pattern| output.ancestors().any(|at| pattern.matches_path_with(at, MATCHING));
    input.to_string_lossy().contains(WILDCARDS) && Pattern::new(&input.to_string_lossy()).is_ok_and(matches)
}
