//! A file that can be read at any place.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

pub(crate) struct Object {
    pub file: File,
    pub len: u64,
}

impl Object {
    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.file.read_exact_at(buffer, offset)
    }
}
