//! Writes results.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use crate::error::{Doing, Result};

/// Replaces `file` in one step, so that no reader sees half of it. The same bytes are left alone.
pub(crate) fn write_whole(file: &Path, bytes: &[u8]) -> Result<()> {
    if fs::read(file).is_ok_and(|present| present == bytes) {
        return Ok(());
    }
    let write = || -> io::Result<()> {
        let folder = file.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        let mut draft =
            tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
        draft.write_all(bytes)?;
        draft.persist(file)?;
        Ok(())
    };
    write().doing(format_args!("write {}", file.display()))
}
