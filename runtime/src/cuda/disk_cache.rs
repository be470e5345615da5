//! Compiled kernels on disk. The cache is disposable: whatever goes wrong with it, a kernel is
//! compiled again.
//!
//! A file is named by the hash of its key, and holds the hash of its code, then the code, which is
//! a cubin or PTX. The hash is the 128-bit XXH3, since it has to guard only against accidents.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use xxhash_rust::xxh3::xxh3_128;

use super::tuning::MAX_DISK_CACHE_BYTES;
use crate::Result;

/// Files without this suffix are not ours, and are never deleted.
const SUFFIX: &str = ".warpmath-kernel";

pub(super) struct DiskCache {
    /// An empty path turns the cache off.
    folder: PathBuf,
    max_bytes: u64,
}

impl DiskCache {
    /// The cache in `WARPMATH_CACHE_DIR`, or else in the user's cache folder.
    pub(super) fn from_environment() -> Self {
        let chosen = std::env::var_os("WARPMATH_CACHE_DIR").map(PathBuf::from);
        let folder =
            chosen.or_else(|| Some(dirs::cache_dir()?.join("warpmath"))).unwrap_or_default();
        Self { folder, max_bytes: MAX_DISK_CACHE_BYTES }
    }

    pub(super) fn get_or_make(
        &self,
        key: &str,
        make: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<Vec<u8>> {
        if self.folder.as_os_str().is_empty() {
            return make();
        }
        let path = self.folder.join(format!("{:032x}{SUFFIX}", xxh3_128(key.as_bytes())));
        if let Some(code) = read(&path) {
            return Ok(code);
        }
        let code = make()?;
        if let Err(cause) = self.write(&path, &code).and_then(|()| self.trim()) {
            tracing::warn!(%cause, folder = ?self.folder, "cannot update the kernel cache");
        }
        Ok(code)
    }

    /// Renames a finished file into place, so another process sees all of it or nothing.
    fn write(&self, path: &Path, code: &[u8]) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        let mut file = tempfile::Builder::new().suffix(SUFFIX).tempfile_in(&self.folder)?;
        file.write_all(&xxh3_128(code).to_le_bytes())?;
        file.write_all(code)?;
        file.persist(path)?;
        Ok(())
    }

    /// Deletes the files that were used longest ago until the rest fit.
    fn trim(&self) -> io::Result<()> {
        let mut files: Vec<_> = (fs::read_dir(&self.folder)?.flatten())
            .filter(|entry| entry.file_name().to_string_lossy().ends_with(SUFFIX))
            .filter_map(|entry| {
                let metadata = entry.metadata().ok()?;
                Some((metadata.modified().ok()?, metadata.len(), entry.path()))
            })
            .collect();
        files.sort_unstable();
        let mut kept = 0;
        for (_, bytes, path) in files.into_iter().rev() {
            kept += bytes;
            if kept > self.max_bytes {
                // Another process may have got there first.
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

fn read(path: &Path) -> Option<Vec<u8>> {
    let contents = fs::read(path).ok()?;
    let (checksum, code) = contents.split_first_chunk()?;
    if xxh3_128(code).to_le_bytes() != *checksum {
        return None;
    }
    // The time of last use decides what `trim` keeps. A read-only cache does without.
    let _ = fs::File::options()
        .write(true)
        .open(path)
        .and_then(|file| file.set_modified(SystemTime::now()));
    Some(code.to_vec())
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::time::Duration;

    use super::*;

    /// Fetches the code of `key`, checks it, and tells whether it had to be compiled.
    fn compiles(cache: &DiskCache, key: &str) -> bool {
        let (compiled, code) = (Cell::new(false), key.repeat(100).into_bytes());
        let got = cache.get_or_make(key, || {
            compiled.set(true);
            Ok(code.clone())
        });
        assert_eq!(got.unwrap(), code);
        compiled.get()
    }

    fn cache_in(folder: &Path) -> DiskCache {
        DiskCache { folder: folder.to_owned(), max_bytes: MAX_DISK_CACHE_BYTES }
    }

    fn files(folder: &Path) -> Vec<PathBuf> {
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
    }

    #[test]
    fn a_damaged_file_is_compiled_again_and_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let cache = cache_in(folder.path());
        assert!(compiles(&cache, "a") && !compiles(&cache, "a"));
        let path = files(folder.path()).remove(0);
        let whole = fs::read(&path).unwrap();
        let flipped = [&whole[..50], b"?", &whole[51..]].concat();
        for damaged in [&whole[..0], &whole[..10], &whole[..whole.len() - 1], &flipped] {
            fs::write(&path, damaged).unwrap();
            assert!(compiles(&cache, "a") && !compiles(&cache, "a"));
        }
    }

    #[test]
    fn a_folder_that_cannot_be_written_is_no_error() {
        // Below a file, since permissions do not stop root.
        let file = tempfile::NamedTempFile::new().unwrap();
        let cache = cache_in(&file.path().join("cache"));
        assert!(compiles(&cache, "a") && compiles(&cache, "a"));
    }

    #[test]
    fn writers_that_race_leave_one_whole_file_each() {
        let folder = tempfile::tempdir().unwrap();
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    (0..50).filter(|i| compiles(&cache_in(folder.path()), &i.to_string())).count()
                });
            }
        });
        assert_eq!(files(folder.path()).len(), 50);
        assert!((0..50).all(|i| !compiles(&cache_in(folder.path()), &i.to_string())));
    }

    #[test]
    fn the_least_recently_used_go_first_and_strangers_stay() {
        let folder = tempfile::tempdir().unwrap();
        let stranger = folder.path().join("notes.txt");
        fs::write(&stranger, [0; 1000]).unwrap();
        let cache = DiskCache { max_bytes: 300, ..cache_in(folder.path()) };
        assert!(compiles(&cache, "a") && compiles(&cache, "b"));
        for path in files(folder.path()) {
            let long_ago = SystemTime::now() - Duration::from_secs(1000);
            fs::File::options().write(true).open(path).unwrap().set_modified(long_ago).unwrap();
        }
        assert!(!compiles(&cache, "a") && compiles(&cache, "c"));
        assert!(!compiles(&cache, "a") && !compiles(&cache, "c") && compiles(&cache, "b"));
        assert!(stranger.exists());
    }
}
