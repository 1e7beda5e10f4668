//! Tells whether a file of the cache is whole, without reading it at every start.
//!
//! Each file ends with a checksum of its key and its contents. Once that has been checked, the
//! nanoseconds of the file's time of modification are set to a mark that fits only this file. Any
//! write sets the time anew, and so takes the mark away. A file system with coarser times never
//! keeps it, and there the file is read each time.

use std::fs::{File, Metadata};
use std::io::{self, BufRead};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// A mark holds for this long. Renewing it also says that the file is still in use.
const MARK_LIFETIME: Duration = Duration::from_secs(3600);
const NANOS_PER_SECOND: u32 = 1_000_000_000;

/// The CRC-32 of a key and then some contents.
///
/// It guards only against accidents: whoever may write the file could write any checksum.
pub(super) fn checksum(key: &str, mut contents: impl BufRead) -> io::Result<u32> {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(key.as_bytes());
    loop {
        let chunk = contents.fill_buf()?;
        if chunk.is_empty() {
            return Ok(hasher.finalize());
        }
        hasher.update(chunk);
        let length = chunk.len();
        contents.consume(length);
    }
}

/// Whether a file can be read to its end, and ends with the right checksum for its key.
pub(super) fn is_intact(key: &str, file: impl BufRead) -> bool {
    /// The CRC-32 of any bytes that are followed by their own CRC-32.
    const RESIDUE: u32 = 0x2144_df1c;
    matches!(checksum(key, file), Ok(RESIDUE))
}

/// Notes that a file is whole. If that fails, it is only checked again, and removed sooner.
pub(super) fn mark(key: &str, file: &File, metadata: &Metadata) {
    let now = SystemTime::now().duration_since(UNIX_EPOCH);
    if let Ok(now) = now {
        // The second before this one, so that the time is never in the future.
        let time = Duration::new(now.as_secs().saturating_sub(1), mark_of(key, metadata));
        drop(file.set_modified(UNIX_EPOCH + time));
    }
}

/// Whether a file was found whole a short while ago, and has not been written to since.
///
/// A mark from before the machine started does not count: a power cut can keep a file's time, and
/// lose its contents.
pub(super) fn is_marked(key: &str, metadata: &Metadata) -> bool {
    let Ok(modified) = metadata.modified() else {
        return false;
    };
    match (modified.duration_since(UNIX_EPOCH), modified.elapsed()) {
        (Ok(time), Ok(age)) => {
            time.subsec_nanos() == mark_of(key, metadata) && age < MARK_LIFETIME.min(uptime())
        }
        _ => false,
    }
}

fn mark_of(key: &str, metadata: &Metadata) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(key.as_bytes());
    hasher.update(&metadata.len().to_le_bytes());
    #[cfg(unix)]
    hasher.update(&std::os::unix::fs::MetadataExt::ino(metadata).to_le_bytes());
    hasher.finalize() % NANOS_PER_SECOND
}

/// At most how long the machine has been running.
#[cfg(unix)]
fn uptime() -> Duration {
    // rustix would look for the vDSO by itself, and that crashes under valgrind.
    // SAFETY: all zeros are a valid `timespec`, and the call writes only to that. If it fails, the
    // time stays zero, and no mark counts.
    #[allow(unsafe_code)]
    let time = unsafe {
        let mut time: libc::timespec = std::mem::zeroed();
        libc::clock_gettime(libc::CLOCK_MONOTONIC, &raw mut time);
        time
    };
    u64::try_from(time.tv_sec).map_or(Duration::ZERO, Duration::from_secs)
}

#[cfg(not(unix))]
fn uptime() -> Duration {
    Duration::ZERO
}
