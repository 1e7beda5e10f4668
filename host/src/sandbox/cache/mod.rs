//! Compiled code and images on disk, and notes about them.
//!
//! A compiled file is native code, so the cache is used only if nobody else can write to it.
//! Whatever goes wrong here costs time and nothing else.
//!
//! A file holds some [`Native`] code, a note, the note's length, and a checksum. Either of the first
//! two may be empty.

mod checking;
mod kinds;

use std::fs::{self, File, Metadata, TryLockError};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use wasmtime::component::Component;
use wasmtime::{Engine, Module};

pub(super) use kinds::Native;

/// It is a part of each key. Raise it when the form of a file, a note or an image changes.
const FORMAT: u32 = 2;
const NOTE_EXTENSION: &str = "note";
/// The note's length and the checksum.
const TRAILER_BYTES: usize = 8;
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

const MAX_FILE_BYTES: u64 = 1 << 30;
const READ_BUFFER_BYTES: usize = 64 << 10;

/// How long to wait for another process that is compiling.
const LOCK_TIMEOUT: Duration = Duration::from_secs(20);
/// The same for a short-lived process. Many of those may start together, and if they all gave up
/// and compiled, none would finish in its time.
const SHORT_LIVED_LOCK_TIMEOUT: Duration = Duration::from_secs(300);
const LOCK_POLL_INTERVAL: Duration = Duration::from_millis(10);

pub(super) struct Cache {
    folder: PathBuf,
    /// Whether code is run from the files themselves. That is several times quicker than from a
    /// copy, but a later write into a file would reach the code as it runs.
    is_short_lived: bool,
}

impl Cache {
    /// Creates the folder if need be. Returns `None`, and logs why, if it cannot be trusted.
    pub(super) fn open(folder: &Path, policies: &[&PathBuf], is_short_lived: bool) -> Option<Self> {
        if let Err(error) = prepare_folder(folder, policies) {
            tracing::warn!(folder = %folder.display(), %error, "not using the cache");
            return None;
        }
        Some(Self {
            folder: folder.to_owned(),
            is_short_lived,
        })
    }

    /// The key of what has this digest. It differs if the engine's settings or the host's version do.
    pub(super) fn key(engine: &Engine, digest: &str) -> String {
        let mut settings = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut settings);
        (env!("CARGO_PKG_VERSION"), FORMAT).hash(&mut settings);
        format!("{digest}-{:016x}", settings.finish())
    }

    /// Loads some code, and its note.
    pub(super) fn load<T: Native>(&self, engine: &Engine, key: &str) -> Option<(T, Vec<u8>)> {
        if self.is_short_lived
            && let Some(mapped) = self.map(engine, key)
        {
            return Some(mapped);
        }
        let bytes = self.read(key, T::EXTENSION)?;
        // SAFETY: only this user can write the file, and the checksum shows that these bytes are
        // what was saved for this key. They are a copy, so a later change cannot reach them.
        #[allow(unsafe_code)]
        let code = unsafe { T::from_bytes(engine, &bytes) }.ok()?;
        Some((code, read_note(io::Cursor::new(bytes))?))
    }

    fn map<T: Native>(&self, engine: &Engine, key: &str) -> Option<(T, Vec<u8>)> {
        let file = self.open_whole_file(key, T::EXTENSION)?;
        let note = read_note(&file)?;
        // SAFETY: only this user can write this open file, and it has been found to hold what was
        // saved for this key. It must not change while it is mapped: callward replaces these files
        // by renaming, and never writes into one.
        #[allow(unsafe_code)]
        let code = unsafe { T::from_file(engine, file) }.ok()?;
        Some((code, note))
    }

    /// Loads a note that has no code.
    pub(super) fn load_note(&self, key: &str) -> Option<Vec<u8>> {
        read_note(io::Cursor::new(self.read(key, NOTE_EXTENSION)?))
    }

    /// Reads a file whole, and checks it whatever its mark says.
    fn read(&self, key: &str, extension: &str) -> Option<Vec<u8>> {
        let (mut file, metadata) = self.open_file(key, extension)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).ok()?;
        if !checking::is_intact(key, bytes.as_slice()) {
            return None;
        }
        if !checking::is_marked(key, &metadata) {
            checking::mark(key, &file, &metadata);
        }
        Some(bytes)
    }

    fn open_whole_file(&self, key: &str, extension: &str) -> Option<File> {
        let (file, metadata) = self.open_file(key, extension)?;
        if !checking::is_marked(key, &metadata) {
            if !checking::is_intact(key, BufReader::with_capacity(READ_BUFFER_BYTES, &file)) {
                return None;
            }
            checking::mark(key, &file, &metadata);
        }
        Some(file)
    }

    /// Opens the file for a key, if it is a plain file that only this user can write.
    fn open_file(&self, key: &str, extension: &str) -> Option<(File, Metadata)> {
        let path = self.path(key, extension);
        // This comes before opening, because opening a pipe would block.
        let unopened = fs::symlink_metadata(&path).ok()?;
        if !unopened.is_file() || unopened.len() > MAX_FILE_BYTES {
            return None;
        }
        let file = File::open(path).ok()?;
        let metadata = file.metadata().ok()?;
        require_private(&metadata).ok()?;
        Some((file, metadata))
    }

    /// Saves some code with its note, and removes idle files. A failure is only logged.
    pub(super) fn save<T: Native>(&self, key: &str, code: &T, note: &[u8]) {
        let bytes = code.to_bytes();
        let bytes = bytes.map_err(|error| io::Error::other(error.to_string()));
        self.after_saving(bytes.and_then(|bytes| self.write(key, T::EXTENSION, bytes, note)));
    }

    pub(super) fn save_note(&self, key: &str, note: &[u8]) {
        self.after_saving(self.write(key, NOTE_EXTENSION, Vec::new(), note));
    }

    fn after_saving(&self, outcome: io::Result<()>) {
        if let Err(error) = outcome.and_then(|()| self.remove_idle()) {
            tracing::warn!(folder = %self.folder.display(), %error, "cannot write to the cache");
        }
    }

    /// Writes under another name and then renames, so that no reader sees half of a file.
    fn write(&self, key: &str, extension: &str, mut bytes: Vec<u8>, note: &[u8]) -> io::Result<()> {
        bytes.extend(note);
        bytes.extend(
            u32::try_from(note.len())
                .map_err(io::Error::other)?
                .to_le_bytes(),
        );
        bytes.extend(checking::checksum(key, bytes.as_slice())?.to_le_bytes());
        let mut file = self.partial_file()?;
        file.write_all(&bytes)?;
        checking::mark(key, file.as_file(), &file.as_file().metadata()?);
        file.persist(self.path(key, extension))?;
        Ok(())
    }

    fn partial_file(&self) -> io::Result<tempfile::NamedTempFile> {
        let mut builder = tempfile::Builder::new();
        builder.prefix(PARTIAL_PREFIX).tempfile_in(&self.folder)
    }

    /// Whether anything can be saved. The folder may be read-only, or its disk full.
    pub(super) fn is_writable(&self) -> bool {
        let file = self.partial_file();
        file.is_ok_and(|mut file| file.write_all(&[0; READ_BUFFER_BYTES]).is_ok())
    }

    /// Locks the cache until the result is dropped, so that of several processes that start
    /// together, one compiles and the others wait for its file.
    ///
    /// The lock only saves work. The caller goes on without it after a timeout, or once the
    /// component with this key has been saved and `is_usable`.
    pub(super) fn lock(&self, key: &str, is_usable: impl Fn() -> bool) -> Option<File> {
        let timeout = if self.is_short_lived {
            SHORT_LIVED_LOCK_TIMEOUT
        } else {
            LOCK_TIMEOUT
        };
        let mut time_when_tried = None;
        let mut is_saved = || {
            let metadata = fs::symlink_metadata(self.path(key, Component::EXTENSION));
            let time = metadata.and_then(|metadata| metadata.modified()).ok();
            std::mem::replace(&mut time_when_tried, time) != time && is_usable()
        };
        let folder = File::open(&self.folder).ok()?;
        let start = Instant::now();
        while matches!(folder.try_lock(), Err(TryLockError::WouldBlock))
            && start.elapsed() < timeout
            && !is_saved()
        {
            std::thread::sleep(LOCK_POLL_INTERVAL);
        }
        Some(folder)
    }

    fn path(&self, key: &str, extension: &str) -> PathBuf {
        self.folder.join(key).with_extension(extension)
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
    let extensions = [Component::EXTENSION, Module::EXTENSION, NOTE_EXTENSION];
    let is_finished =
        extensions.iter().any(|ending| name.ends_with(ending)) && name.len() > DIGEST_LENGTH;
    is_finished || name.starts_with(PARTIAL_PREFIX)
}

/// How long ago a file was last [marked](checking::mark), which is within an hour of its last use.
/// One whose time is unknown, or in the future, counts as just used.
fn idle_time(metadata: &Metadata) -> Duration {
    let Ok(modified) = metadata.modified() else {
        return Duration::ZERO;
    };
    modified.elapsed().unwrap_or(Duration::ZERO)
}

/// Reads the note of a file that is whole.
fn read_note(mut file: impl Read + Seek) -> Option<Vec<u8>> {
    let trailer_start = -(TRAILER_BYTES as i64);
    let mut length = [0; size_of::<u32>()];
    file.seek(SeekFrom::End(trailer_start)).ok()?;
    file.read_exact(&mut length).ok()?;
    let length = u32::from_le_bytes(length);
    if length == 0 {
        return Some(Vec::new());
    }
    let note_start = trailer_start - i64::from(length);
    file.seek(SeekFrom::End(note_start)).ok()?;
    let mut note = vec![0; length as usize];
    file.read_exact(&mut note).ok()?;
    Some(note)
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
