//! Finds the file that a path reaches, whether or not it exists yet.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

/// As in Linux.
const MAX_LINKS: usize = 40;
const MAX_PATH_BYTES: usize = 4096;

pub(super) struct Resolved {
    pub(super) path: PathBuf,
    /// The names that it had before each link was followed.
    pub(super) others: Vec<PathBuf>,
    pub(super) doubt: Option<Doubt>,
}

/// Why a path could not be followed to its end.
pub(super) enum Doubt {
    Unknown(&'static str),
    /// Links lead deeper than the system lets a whole path be looked up, though a program can still get there.
    TooLong,
    Failed(io::Error),
}

/// Whether an error only says that there is nothing of the wanted kind at a path, for this user.
pub(super) fn is_absence(error: &io::Error) -> bool {
    use ErrorKind::{InvalidFilename, InvalidInput, NotADirectory, NotFound, PermissionDenied};
    #[cfg(unix)]
    if error.raw_os_error() == Some(rustix::io::Errno::LOOP.raw_os_error()) {
        return true;
    }
    // Windows has a code of its own for a file that is no link, and it has no `ErrorKind`.
    cfg!(windows)
        || matches!(
            error.kind(),
            NotFound | NotADirectory | InvalidInput | InvalidFilename | PermissionDenied
        )
}

/// Follows links as the system would: `..` after a link leaves the link's target, and a dangling link counts.
pub(super) fn resolve(path: &Path) -> Resolved {
    let doubted = |path: &Path, others, doubt| Resolved {
        path: tidy(path),
        others,
        doubt: Some(doubt),
    };
    if path.as_os_str().len() > MAX_PATH_BYTES || path.as_os_str().as_encoded_bytes().contains(&0) {
        return doubted(path, Vec::new(), Doubt::Unknown("is not a valid path"));
    }
    let (mut done, mut rest, mut others, mut links) =
        (PathBuf::new(), reversed(path), Vec::new(), 0);
    // How many of the last names of `done` do not exist.
    let mut missing = 0_usize;
    while let Some(name) = rest.pop() {
        if name == ".." {
            done.pop();
            missing = missing.saturating_sub(1);
            continue;
        }
        done.push(name);
        if missing > 0 {
            missing += 1;
            continue;
        }
        let whole = || {
            rest.iter()
                .rev()
                .fold(done.clone(), |path, name| path.join(name))
        };
        if done == Path::new("/proc/self") || done == Path::new("/proc/thread-self") {
            return doubted(
                &whole(),
                others,
                Doubt::Unknown("depends on the process that opens it"),
            );
        }
        if done.as_os_str().len() >= MAX_PATH_BYTES {
            return doubted(&whole(), others, Doubt::TooLong);
        }
        let target = match done.read_link() {
            Ok(target) => target,
            Err(error) if is_absence(&error) => {
                missing = usize::from(error.kind() == ErrorKind::NotFound);
                continue;
            }
            Err(error) => return doubted(&whole(), others, Doubt::Failed(error)),
        };
        links += 1;
        if links > MAX_LINKS {
            return doubted(
                path,
                Vec::new(),
                Doubt::Unknown("leads through too many links"),
            );
        }
        if !rest.iter().any(|name| name == "..") {
            others.push(whole());
        }
        done.pop();
        rest.extend(reversed(&target));
    }
    Resolved {
        path: done,
        others,
        doubt: None,
    }
}

fn reversed(path: &Path) -> Vec<OsString> {
    path.components()
        .rev()
        .filter(|part| *part != Component::CurDir)
        .map(|part| part.as_os_str().to_owned())
        .collect()
}

/// Takes out `.` and `..` by the text alone.
pub(super) fn tidy(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut tidy, part| {
        match part {
            Component::CurDir => {}
            Component::ParentDir => drop(tidy.pop()),
            other => tidy.push(other),
        }
        tidy
    })
}

/// Whether it is a stream that the command has already, or a device that holds nothing.
pub(super) fn is_device(path: &Path) -> bool {
    let Some(name) = path.strip_prefix("/dev").ok().and_then(Path::to_str) else {
        return false;
    };
    matches!(
        name,
        "null" | "zero" | "random" | "urandom" | "tty" | "stdin" | "stdout" | "stderr"
    ) || name
        .strip_prefix("fd/")
        .is_some_and(|number| number.parse::<u16>().is_ok())
}

/// Whether writing to it opens again, for writing, a file that the command may have been given only to read.
pub(super) fn is_reopened(path: &Path) -> bool {
    let descriptor = path.strip_prefix("/dev/fd").ok().and_then(Path::to_str);
    path == Path::new("/dev/stdin")
        || descriptor.is_some_and(|number| !matches!(number, "1" | "2" | "63"))
}
