//! Compiled components on disk.
//!
//! A compiled file is native code, so the cache is used only if nobody else can write to it. Each
//! file ends with a checksum of its key and its contents. Whatever goes wrong here costs one
//! compilation and nothing else.

use std::fs::{self, File, Metadata, TryLockError};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use wasmtime::Engine;
use wasmtime::component::Component;

const EXTENSION: &str = "cwasm";
/// The start of the name of a file that is still being written.
const PARTIAL_PREFIX: &str = ".part-";
/// The length of a SHA-256 in hexadecimal. The name of a finished file starts with one.
const DIGEST_LENGTH: usize = 64;

/// The most recently used files are never removed.
const FILES_ALWAYS_KEPT: usize = 64;
/// Any other is removed once it has been idle for this long, or if it takes the cache past
/// [`MAX_CACHE_BYTES`].
const MAX_IDLE_TIME: Duration = Duration::from_secs(24 * 3600);
const MAX_CACHE_BYTES: u64 = 8 << 30;
/// A file's time of modification stands for its last use, and is updated at most this often.
const TOUCH_INTERVAL: Duration = Duration::from_secs(3600);

const MAX_FILE_BYTES: u64 = 1 << 30;
const READ_BUFFER_BYTES: usize = 64 << 10;

/// How long to wait for another process that is compiling.
const LOCK_TIMEOUT: Duration = Duration::from_secs(20);
/// The same for a short-lived process. Many of those may start together, and if they all gave up
/// and compiled, none would finish in its time.
const SHORT_LIVED_LOCK_TIMEOUT: Duration = Duration::from_secs(300);
const LOCK_POLL_INTERVAL: Duration = Duration::from_millis(50);

pub(super) struct Cache {
    folder: PathBuf,
}

impl Cache {
    /// Creates the folder if need be. Returns `None`, and logs why, if it cannot be trusted.
    pub(super) fn open(folder: &Path, policies: &[&PathBuf]) -> Option<Self> {
        if let Err(error) = prepare_folder(folder, policies) {
            tracing::warn!(folder = %folder.display(), %error, "not using the cache");
            return None;
        }
        Some(Self {
            folder: folder.to_owned(),
        })
    }

    /// The key of a component's code. It differs if the engine's settings or the host's version do.
    pub(super) fn key(engine: &Engine, digest: &str) -> String {
        let mut settings = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut settings);
        env!("CARGO_PKG_VERSION").hash(&mut settings);
        format!("{digest}-{:016x}", settings.finish())
    }

    /// Loads a component by copying its code into memory.
    pub(super) fn copy(&self, engine: &Engine, key: &str) -> Option<Component> {
        let mut file = self.open_file(key)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).ok()?;
        if !is_intact(key, bytes.as_slice()) {
            return None;
        }
        // SAFETY: only this user can write the file, and the checksum shows that these bytes are
        // what `Component::serialize` gave for this key. They are a copy, so a later change cannot
        // reach them.
        #[allow(unsafe_code)]
        unsafe { Component::deserialize(engine, bytes) }.ok()
    }

    /// Loads a component by mapping its file. That is several times quicker than a copy, but a
    /// later write into the file would reach the code as it runs.
    pub(super) fn map(&self, engine: &Engine, key: &str) -> Option<Component> {
        let file = self.open_file(key)?;
        if !is_intact(key, BufReader::with_capacity(READ_BUFFER_BYTES, &file)) {
            return None;
        }
        map_open_file(engine, &file).or_else(|| self.copy(engine, key))
    }

    /// Opens the file for a key, if it is a plain file that only this user can write.
    fn open_file(&self, key: &str) -> Option<File> {
        let path = self.path(key);
        // This comes before opening, because opening a pipe would block.
        let unopened = fs::symlink_metadata(&path).ok()?;
        if !unopened.is_file() || unopened.len() > MAX_FILE_BYTES {
            return None;
        }
        let file = File::open(path).ok()?;
        let metadata = file.metadata().ok()?;
        require_private(&metadata).ok()?;
        if idle_time(&metadata) > TOUCH_INTERVAL {
            // If this fails, the file is only removed sooner.
            drop(file.set_modified(SystemTime::now()));
        }
        Some(file)
    }

    /// Saves a component's code, and removes idle files. A failure is only logged.
    pub(super) fn save(&self, key: &str, component: &Component) {
        if let Err(error) = self.write(key, component).and_then(|()| self.remove_idle()) {
            tracing::warn!(folder = %self.folder.display(), %error, "cannot write to the cache");
        }
    }

    /// Writes under another name and then renames, so that no reader sees half of a file.
    fn write(&self, key: &str, component: &Component) -> io::Result<()> {
        let code = component
            .serialize()
            .map_err(|error| io::Error::other(error.to_string()))?;
        let mut file = tempfile::Builder::new()
            .prefix(PARTIAL_PREFIX)
            .tempfile_in(&self.folder)?;
        file.write_all(&code)?;
        file.write_all(&checksum(key, code.as_slice())?.to_le_bytes())?;
        file.persist(self.path(key))?;
        Ok(())
    }

    /// Locks the cache until the result is dropped, so that of several processes that start
    /// together, one compiles and the others wait for its file.
    ///
    /// The lock only saves work. After a timeout the caller goes on without it.
    pub(super) fn lock(&self, is_short_lived: bool) -> Option<File> {
        let timeout = if is_short_lived {
            SHORT_LIVED_LOCK_TIMEOUT
        } else {
            LOCK_TIMEOUT
        };
        let folder = File::open(&self.folder).ok()?;
        let start = Instant::now();
        while matches!(folder.try_lock(), Err(TryLockError::WouldBlock))
            && start.elapsed() < timeout
        {
            std::thread::sleep(LOCK_POLL_INTERVAL);
        }
        Some(folder)
    }

    fn path(&self, key: &str) -> PathBuf {
        self.folder.join(key).with_extension(EXTENSION)
    }

    fn remove_idle(&self) -> io::Result<()> {
        let mut files = Vec::new();
        for entry in fs::read_dir(&self.folder)?.flatten() {
            if is_cache_file(&entry.file_name().to_string_lossy())
                && let Ok(metadata) = entry.metadata()
            {
                files.push((entry.path(), metadata));
            }
        }
        files.sort_by_cached_key(|(_, metadata)| idle_time(metadata));

        let mut total_bytes = 0;
        for (index, (path, metadata)) in files.iter().enumerate() {
            total_bytes += metadata.len();
            let is_surplus = idle_time(metadata) > MAX_IDLE_TIME || total_bytes > MAX_CACHE_BYTES;
            if index >= FILES_ALWAYS_KEPT && is_surplus {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }
}

fn prepare_folder(folder: &Path, policies: &[&PathBuf]) -> io::Result<()> {
    // Whoever may write policies must not thereby be able to write native code.
    let absolute = std::path::absolute(folder)?;
    if policies
        .iter()
        .any(|policies| is_inside(&absolute, policies))
    {
        return Err(io::Error::other("it is inside the policies folder"));
    }
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    {
        const OWNER_ONLY: u32 = 0o700;
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, OWNER_ONLY);
    }
    builder.recursive(true).create(folder)?;
    require_private(&fs::metadata(folder)?)
}

/// Whether an absolute path, which need not exist yet, is in a folder once links are resolved.
fn is_inside(path: &Path, folder: &Path) -> bool {
    let Ok(folder) = folder.canonicalize() else {
        return false;
    };
    let existing = path.ancestors().find_map(|above| above.canonicalize().ok());
    existing.is_some_and(|existing| existing.starts_with(folder))
}

/// Whether this is the name of a file that the cache wrote. No other file is ever removed.
fn is_cache_file(name: &str) -> bool {
    let is_finished = name.ends_with(EXTENSION) && name.len() > DIGEST_LENGTH;
    is_finished || name.starts_with(PARTIAL_PREFIX)
}

/// How long ago a file was used. One whose time is unknown, or in the future, counts as just used.
fn idle_time(metadata: &Metadata) -> Duration {
    let Ok(modified) = metadata.modified() else {
        return Duration::ZERO;
    };
    modified.elapsed().unwrap_or(Duration::ZERO)
}

/// Maps the very file that was checked. By now its path may name another.
#[cfg(unix)]
fn map_open_file(engine: &Engine, file: &File) -> Option<Component> {
    let descriptor = std::os::fd::AsRawFd::as_raw_fd(file);
    // SAFETY: only this user can write this open file, and its checksum shows that it is what
    // `Component::serialize` gave. It must not change while it is mapped: callward replaces these
    // files by renaming, and never writes into one.
    #[allow(unsafe_code)]
    unsafe { Component::deserialize_file(engine, format!("/dev/fd/{descriptor}")) }.ok()
}

#[cfg(not(unix))]
fn map_open_file(_: &Engine, _: &File) -> Option<Component> {
    None
}

/// The CRC-32 of a key and then some contents.
///
/// It guards only against accidents: whoever may write the file could write any checksum.
fn checksum(key: &str, mut contents: impl BufRead) -> io::Result<u32> {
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
fn is_intact(key: &str, file: impl BufRead) -> bool {
    /// The CRC-32 of any bytes that are followed by their own CRC-32.
    const RESIDUE: u32 = 0x2144_df1c;
    matches!(checksum(key, file), Ok(RESIDUE))
}

#[cfg(unix)]
fn require_private(metadata: &Metadata) -> io::Result<()> {
    use std::os::unix::fs::MetadataExt;
    const WRITABLE_BY_GROUP_OR_OTHERS: u32 = 0o022;
    let is_ours = metadata.uid() == rustix::process::geteuid().as_raw();
    if !is_ours || metadata.mode() & WRITABLE_BY_GROUP_OR_OTHERS != 0 {
        return Err(io::Error::other("another user owns it or can write to it"));
    }
    Ok(())
}

/// On other systems, privacy rests on the access rules of the user's own profile.
#[cfg(not(unix))]
fn require_private(_: &Metadata) -> io::Result<()> {
    Ok(())
}
