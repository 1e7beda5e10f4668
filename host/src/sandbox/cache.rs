//! Compiled components on disk.
//!
//! A compiled file is native code, so the cache is used only if nobody else can write to it. Each
//! file ends with a checksum of its key and its contents. Whatever goes wrong here costs one
//! compilation and nothing else.

use std::fs::{self, File, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use wasmtime::Engine;
use wasmtime::component::Component;

const ENDING: &str = "cwasm";
/// This many files stay however long ago they were used. Others go once they are idle, or if the cache is huge.
const FILES_KEPT: usize = 64;
const IDLE: Duration = Duration::from_secs(24 * 3600);
const MAX_CACHE_BYTES: u64 = 8 << 30;
/// A file's time of change stands for its last use, and is moved on at most this often.
const USE_NOTED_EVERY: Duration = Duration::from_secs(3600);
const MAX_FILE_BYTES: u64 = 1 << 30;
/// How long to wait for another process that is compiling.
const LOCK_TIMEOUT: Duration = Duration::from_secs(20);

pub(super) struct Cache {
    folder: PathBuf,
}

impl Cache {
    /// `None` if the folder cannot be trusted. Whoever may write policies must not thereby write native code.
    pub(super) fn open(folder: &Path, policies: Option<&Path>) -> Option<Self> {
        let open = || {
            let policies = policies.and_then(|policies| policies.canonicalize().ok());
            let absolute = std::path::absolute(folder)?;
            let existing = absolute
                .ancestors()
                .find_map(|ancestor| ancestor.canonicalize().ok());
            if existing
                .zip(policies)
                .is_some_and(|(existing, policies)| existing.starts_with(policies))
            {
                return Err(io::Error::other("it is inside the policies folder"));
            }
            let mut builder = fs::DirBuilder::new();
            #[cfg(unix)]
            std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
            builder.recursive(true).create(folder)?;
            require_private(&fs::metadata(folder)?)
        };
        let opened = open().inspect_err(
            |error| tracing::warn!(folder = %folder.display(), %error, "not using the cache"),
        );
        opened.ok().map(|()| Self {
            folder: folder.to_owned(),
        })
    }

    pub(super) fn key(engine: &Engine, digest: &str) -> String {
        let mut settings = DefaultHasher::new();
        (
            engine.precompile_compatibility_hash(),
            env!("CARGO_PKG_VERSION"),
        )
            .hash(&mut settings);
        format!("{digest}-{:016x}", settings.finish())
    }

    pub(super) fn copy(&self, engine: &Engine, key: &str) -> Option<Component> {
        let (mut file, mut bytes) = (self.file(key)?, Vec::new());
        file.read_to_end(&mut bytes).ok()?;
        is_whole(key, bytes.as_slice()).ok()?.then_some(())?;
        // SAFETY: only this user can write the file, and the checksum shows that these bytes are what
        // `Component::serialize` gave for this key. They are a copy, so a later change cannot reach them.
        #[allow(unsafe_code)]
        unsafe { Component::deserialize(engine, bytes) }.ok()
    }

    /// Several times quicker than a copy, but a later write into the file would reach the code as it runs.
    pub(super) fn map(&self, engine: &Engine, key: &str) -> Option<Component> {
        let file = self.file(key)?;
        is_whole(key, BufReader::with_capacity(64 << 10, &file))
            .ok()?
            .then_some(())?;
        map_open_file(engine, &file).or_else(|| self.copy(engine, key))
    }

    fn file(&self, key: &str) -> Option<File> {
        let path = self.path(key);
        // Before opening too: opening a pipe would block.
        fs::symlink_metadata(&path)
            .ok()
            .filter(|found| found.is_file() && found.len() <= MAX_FILE_BYTES)?;
        let file = File::open(path).ok()?;
        let found = file.metadata().ok()?;
        require_private(&found).ok()?;
        if idle_for(&found) > USE_NOTED_EVERY {
            // If this fails, the file only goes sooner.
            drop(file.set_modified(SystemTime::now()));
        }
        Some(file)
    }

    pub(super) fn save(&self, key: &str, component: &Component) {
        let save = || {
            let code = component
                .serialize()
                .map_err(|error| io::Error::other(error.to_string()))?;
            let mut file = tempfile::Builder::new()
                .prefix(".part-")
                .tempfile_in(&self.folder)?;
            file.write_all(&code)?;
            file.write_all(&checksum(key, code.as_slice())?.to_le_bytes())?;
            file.persist(self.path(key))?;
            self.remove_idle()
        };
        if let Err(error) = save() {
            tracing::warn!(folder = %self.folder.display(), %error, "cannot write to the cache");
        }
    }

    /// Lets one of several processes that start together compile, while the others wait for its file.
    pub(super) fn lock(&self) -> Option<File> {
        let folder = File::open(&self.folder).ok()?;
        let start = Instant::now();
        while matches!(folder.try_lock(), Err(fs::TryLockError::WouldBlock))
            && start.elapsed() < LOCK_TIMEOUT
        {
            std::thread::sleep(Duration::from_millis(20));
        }
        Some(folder)
    }

    fn path(&self, key: &str) -> PathBuf {
        self.folder.join(key).with_extension(ENDING)
    }

    fn remove_idle(&self) -> io::Result<()> {
        let ours = |path: &Path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            (name.ends_with(ENDING) && name.len() > 64) || name.starts_with(".part-")
        };
        let entries = fs::read_dir(&self.folder)?
            .flatten()
            .filter(|entry| ours(&entry.path()));
        let mut files: Vec<_> = entries
            .filter_map(|entry| Some((entry.metadata().ok()?, entry.path())))
            .collect();
        files.sort_by_cached_key(|(found, _)| idle_for(found));
        let mut bytes = 0;
        for (index, (found, path)) in files.iter().enumerate() {
            bytes += found.len();
            if index >= FILES_KEPT && (idle_for(found) > IDLE || bytes > MAX_CACHE_BYTES) {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }
}

fn idle_for(file: &Metadata) -> Duration {
    file.modified()
        .ok()
        .and_then(|time| time.elapsed().ok())
        .unwrap_or_default()
}

/// Maps the very file that was checked. By now its path may name another.
#[cfg(unix)]
fn map_open_file(engine: &Engine, file: &File) -> Option<Component> {
    let descriptor = std::os::fd::AsRawFd::as_raw_fd(file);
    // SAFETY: only this user can write this open file, and its checksum shows that it is what `Component::serialize`
    // gave. It must not change while it is mapped: callward replaces these files by renaming, and never writes into one.
    #[allow(unsafe_code)]
    unsafe { Component::deserialize_file(engine, format!("/dev/fd/{descriptor}")) }.ok()
}

#[cfg(not(unix))]
fn map_open_file(_: &Engine, _: &File) -> Option<Component> {
    None
}

/// It is against accidents: whoever may write the file could write any checksum.
fn checksum(key: &str, mut code: impl BufRead) -> io::Result<u32> {
    let mut sum = crc32fast::Hasher::new();
    sum.update(key.as_bytes());
    while let part @ [_, ..] = code.fill_buf()? {
        sum.update(part);
        let length = part.len();
        code.consume(length);
    }
    Ok(sum.finalize())
}

fn is_whole(key: &str, file: impl BufRead) -> io::Result<bool> {
    /// The CRC-32 of any bytes that end with their own.
    const RESIDUE: u32 = 0x2144_df1c;
    Ok(checksum(key, file)? == RESIDUE)
}

#[cfg(unix)]
fn require_private(metadata: &Metadata) -> io::Result<()> {
    use std::os::unix::fs::MetadataExt;
    if metadata.uid() != rustix::process::geteuid().as_raw() || metadata.mode() & 0o022 != 0 {
        return Err(io::Error::other("another user owns it or can write to it"));
    }
    Ok(())
}

/// Elsewhere this rests on the access rules of the user's own profile.
#[cfg(not(unix))]
fn require_private(_: &Metadata) -> io::Result<()> {
    Ok(())
}
