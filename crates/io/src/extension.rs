//! What a file's name says of its format.

use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Compression {
    Gzip,
    Zstd,
}

impl Compression {
    pub fn name(self) -> &'static str {
        if self == Self::Gzip { "gzip" } else { "zstd" }
    }
}

/// A file's extension in lower case, under any `.gz` or `.zst`.
pub(crate) fn extension(path: &Path) -> (String, Option<Compression>) {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let (plain, compression) = match name.rsplit_once('.') {
        Some((plain, "gz")) => (plain, Some(Compression::Gzip)),
        Some((plain, "zst" | "zstd")) => (plain, Some(Compression::Zstd)),
        _ => (&name[..], None),
    };
    (plain.rsplit_once('.').map_or("", |(_, extension)| extension).into(), compression)
}
