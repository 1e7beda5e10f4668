//! Finds the file that a path reaches, whether or not it exists yet.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

/// As in Linux.
const MAX_LINKS: usize = 40;
const MAX_PATH_BYTES: usize = 4096;

pub(super) struct Resolved {
    pub(super) path: PathBuf,
    /// The names that it had before each link was followed.
    pub(super) others: Vec<PathBuf>,
    pub(super) doubt: Option<&'static str>,
}

/// Follows links as the system would: `..` after a link leaves the link's target, and a dangling link counts.
pub(super) fn resolve(path: &Path) -> Resolved {
    let doubted = |path: &Path, others, doubt| Resolved { path: tidy(path), others, doubt: Some(doubt) };
    if path.as_os_str().len() > MAX_PATH_BYTES || path.as_os_str().as_encoded_bytes().contains(&0) {
        return doubted(path, Vec::new(), "is not a valid path");
    }
    let (mut done, mut rest, mut others, mut links) = (PathBuf::new(), reversed(path), Vec::new(), 0);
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
        let whole = || rest.iter().rev().fold(done.clone(), |path, name| path.join(name));
        if done == Path::new("/proc/self") || done == Path::new("/proc/thread-self") {
            return doubted(&whole(), others, "depends on the process that opens it");
        }
        let target = done.read_link().inspect_err(|error| missing = usize::from(error.kind() == ErrorKind::NotFound));
        let Ok(target) = target else { continue };
        links += 1;
        if links > MAX_LINKS {
            return doubted(path, Vec::new(), "leads through too many links");
        }
        if !rest.iter().any(|name| name == "..") {
            others.push(whole());
        }
        done.pop();
        rest.extend(reversed(&target));
    }
    Resolved { path: done, others, doubt: None }
}

fn reversed(path: &Path) -> Vec<OsString> {
    path.components().rev().filter(|part| *part != Component::CurDir).map(|part| part.as_os_str().to_owned()).collect()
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
    let Some(name) = path.strip_prefix("/dev").ok().and_then(Path::to_str) else { return false };
    matches!(name, "null" | "zero" | "random" | "urandom" | "tty" | "stdin" | "stdout" | "stderr")
        || name.strip_prefix("fd/").is_some_and(|number| number.parse::<u16>().is_ok())
}

/// Whether writing to it opens again, for writing, a file that the command may have been given only to read.
pub(super) fn is_reopened(path: &Path) -> bool {
    let descriptor = path.strip_prefix("/dev/fd").ok().and_then(Path::to_str);
    path == Path::new("/dev/stdin") || descriptor.is_some_and(|number| !matches!(number, "1" | "2" | "63"))
}
