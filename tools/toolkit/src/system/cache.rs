//! Folders that are made once and then only read. An entry is either complete or absent.

use anyhow::{Context, Result};
pub use devicertl_lower::digest as key;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// The folder that holds downloads and the libraries of an installed `devicertl`.
pub fn root() -> Result<PathBuf> {
    let root = path_setting("DEVICERTL_CACHE")
        .or_else(|| Some(path_setting("XDG_CACHE_HOME")?.join("devicertl")))
        .or_else(|| Some(std::env::home_dir()?.join(".cache/devicertl")));
    root.context("there is no home folder: set DEVICERTL_CACHE to a folder for downloads")
}

/// The path in the environment variable `name`, made absolute.
pub fn path_setting(name: &str) -> Option<PathBuf> {
    std::path::absolute(std::env::var_os(name)?).ok()
}

/// The entry `name` of the user's cache, which `fill` makes if it is absent.
pub fn entry(name: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    entry_in(&root()?, name, fill)
}

/// The entry `name` of the cache in `folder`.
///
/// `fill` is given an empty folder, which becomes the entry once it has succeeded. Of several
/// callers, one fills and the others wait.
pub fn entry_in(
    folder: &Path,
    name: &str,
    fill: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    sound_entry(folder, name, Path::exists, fill)
}

/// As [`entry_in`], but whatever lies under that name is made anew unless it `is_sound`.
fn sound_entry(
    folder: &Path,
    name: &str,
    is_sound: impl Fn(&Path) -> bool,
    fill: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let entry = folder.join(name);
    if is_sound(&entry) {
        return Ok(entry);
    }
    let _lock = lock(&folder.join(format!(".{name}.lock")))?;
    if is_sound(&entry) {
        return Ok(entry);
    }
    let _ = remove(&entry);
    // The children of a killed process may still be writing to its draft, so ours gets a new name.
    let drafts = folder.join(format!(".{name}.drafts"));
    let _ = remove(&drafts);
    let draft = drafts.join(std::process::id().to_string());
    fs::create_dir_all(&draft).with_context(|| unusable(folder))?;
    let filled = fill(&draft).and_then(|()| Ok(fs::rename(&draft, &entry)?));
    let _ = fs::remove_dir_all(&drafts);
    filled.map(|()| entry)
}

fn remove(path: &Path) -> std::io::Result<()> {
    fs::remove_dir_all(path).or_else(|_| fs::remove_file(path))
}

/// A part of the user's cache whose entries go once they have not been used for a while. An entry
/// is a folder of plain files, and is made anew if any of them has changed.
pub struct Recent(PathBuf);

impl Recent {
    const DAY: Duration = Duration::from_secs(24 * 60 * 60);
    const KEPT_DAYS: u32 = 7;
    /// The file of an entry that holds the digest of the others.
    const CHECKSUM: &str = "checksum";

    /// The part of that `name`. Once a day, opening it removes the old entries.
    pub fn open(name: &str) -> Result<Self> {
        Self::open_in(root()?.join(name))
    }

    fn open_in(folder: PathBuf) -> Result<Self> {
        let age = |path: &Path| {
            path.symlink_metadata()
                .ok()?
                .modified()
                .ok()?
                .elapsed()
                .ok()
        };
        let stamp = folder.join(".pruned");
        if age(&stamp).is_none_or(|age| age > Self::DAY) {
            // Making the lock file anew also sets its time.
            let _lock = lock(&stamp)?;
            for entry in fs::read_dir(&folder)?.flatten() {
                if age(&entry.path()) > Some(Self::DAY * Self::KEPT_DAYS) {
                    // If a part of it stays, the checksum no longer fits.
                    let _ = remove(&entry.path());
                }
            }
        }
        Ok(Self(folder))
    }

    /// As [`entry_in`], and marks the entry as used.
    pub fn entry(&self, name: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        let is_sound = |entry: &Path| {
            // This comes first, so that no other process prunes an entry that was found sound.
            let _ = File::open(entry).and_then(|entry| entry.set_modified(SystemTime::now()));
            let recorded = fs::read_to_string(entry.join(Self::CHECKSUM));
            recorded.is_ok_and(|sum| Self::checksum(name, entry).is_ok_and(|found| found == sum))
        };
        sound_entry(&self.0, name, is_sound, |draft| {
            fill(draft)?;
            let sum = Self::checksum(name, draft)?;
            Ok(fs::write(draft.join(Self::CHECKSUM), sum)?)
        })
    }

    fn checksum(name: &str, entry: &Path) -> Result<String> {
        let mut files = BTreeMap::new();
        for file in fs::read_dir(entry)? {
            let file = file?;
            if file.file_name() != Self::CHECKSUM {
                files.insert(file.file_name(), fs::read(file.path())?);
            }
        }
        Ok(key((name, files)))
    }
}

/// Waits for the lock file at `path`, and holds it until the result is dropped.
pub fn lock(path: &Path) -> Result<File> {
    let acquire = || {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let file = File::create(path)?;
        file.lock().map(|()| file)
    };
    acquire().with_context(|| unusable(&path.with_file_name("")))
}

fn unusable(folder: &Path) -> String {
    format!(
        "cannot write to the cache in {}; DEVICERTL_CACHE can name another folder",
        folder.display()
    )
}

/// The entry `key` of a cache in `folder` that keeps no other.
pub fn newest(folder: &Path, key: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    entry_in(folder, key, |draft| {
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            if !path.to_string_lossy().contains(key) {
                remove(&path)?;
            }
        }
        fill(draft)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::atomic::{AtomicUsize, Ordering};

    #[test]
    fn a_failure_leaves_no_entry_and_no_files_for_the_next_try() {
        let cache = tempfile::tempdir().unwrap();
        let failed = entry_in(cache.path(), "x", |draft| {
            fs::write(draft.join("half"), "")?;
            anyhow::bail!("no network")
        });
        assert_eq!(failed.unwrap_err().to_string(), "no network");
        assert_eq!(fs::read_dir(cache.path()).unwrap().count(), 1, "the lock");
        let entry = entry_in(cache.path(), "x", |_| Ok(())).unwrap();
        assert_eq!(fs::read_dir(entry).unwrap().count(), 0);
    }

    #[test]
    fn an_entry_lasts_a_week_from_its_last_use_however_often_the_cache_is_pruned() {
        let cache = tempfile::tempdir().unwrap();
        let paths = || fs::read_dir(&cache).unwrap().map(|it| it.unwrap().path());
        let mut fills = 0;
        for day in 0..30 {
            let store = Recent::open_in(cache.path().into()).unwrap();
            let fill = |_: &Path| {
                fills += 1;
                Ok(())
            };
            store.entry("daily", fill).unwrap();
            store.entry(&format!("day {day}"), |_| Ok(())).unwrap();
            for file in paths().map(|path| File::open(path).unwrap()) {
                let time = file.metadata().unwrap().modified().unwrap();
                file.set_modified(time - Recent::DAY.mul_f32(1.01)).unwrap();
            }
        }
        assert_eq!(fills, 1);
        assert_eq!(paths().filter(|path| path.is_dir()).count(), 1 + 7);
        assert_eq!(paths().filter(|path| path.is_file()).count(), 1 + 7);
    }

    #[test]
    fn one_of_many_callers_fills_and_all_see_the_whole() {
        let cache = tempfile::tempdir().unwrap();
        let fills = AtomicUsize::new(0);
        let fill = |draft: &Path| {
            fills.fetch_add(1, Ordering::Relaxed);
            std::thread::sleep(std::time::Duration::from_millis(50));
            Ok(fs::write(draft.join("file"), "whole")?)
        };
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| {
                    let entry = entry_in(cache.path(), "x", fill).unwrap();
                    assert_eq!(fs::read(entry.join("file")).unwrap(), b"whole");
                });
            }
        });
        assert_eq!(fills.into_inner(), 1);
    }
}
