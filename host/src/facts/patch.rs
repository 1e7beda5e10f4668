//! Lists the files that a patch writes. It may be a unified diff, or in the format that Codex uses.

/// The first line of a patch in Codex's format.
const CODEX_START: &str = "*** Begin Patch";
const CODEX_DELETE: &str = "*** Delete File:";
const CODEX_MOVE: &str = "*** Move to:";
/// The lines of such a patch that name a file start with one of these.
const CODEX_HEADERS: [&str; 4] = [
    "*** Add File:",
    "*** Update File:",
    CODEX_DELETE,
    CODEX_MOVE,
];
/// The lines of a unified diff that name a file start with one of these.
const DIFF_HEADERS: [&str; 4] = ["--- ", "+++ ", "diff --git ", "Index: "];
/// So do these, in a diff of git's that moves or copies a file.
const MOVE_HEADERS: [&str; 5] = [
    "rename from ",
    "rename to ",
    "rename old ",
    "rename new ",
    "copy to ",
];
/// This names a file in a context diff.
const CONTEXT_HEADER: &str = "*** ";
/// The mode that git gives a link.
const LINK_MODE: &str = " 120000";

/// Every file that applying `patch` may write. A name may appear more than once.
pub(super) fn files(patch: &str) -> Vec<&str> {
    let mut files: Vec<_> = patch.lines().filter_map(codex_file).collect();
    if patch.trim_start().starts_with(CODEX_START) {
        return files;
    }
    let mut lines = patch.lines().peekable();
    while let Some(line) = lines.next() {
        if let Some(header) = DiffHeader::parse(line, lines.peek().copied()) {
            header.add_files(&mut files);
        }
    }
    files
}

/// Those of the [`files`] that a patch in Codex's format deletes.
pub(super) fn deleted_files(patch: &str) -> impl Iterator<Item = &str> {
    let lines = patch.lines().map(str::trim);
    lines.filter_map(|line| Some(line.strip_prefix(CODEX_DELETE)?.trim()))
}

/// Those that it moves away.
pub(super) fn moved_files(patch: &str) -> Vec<&str> {
    let mut moved = Vec::new();
    let mut previous = None;
    for line in patch.lines().map(str::trim) {
        let Some(file) = codex_file(line) else {
            continue;
        };
        if line.starts_with(CODEX_MOVE) {
            moved.extend(previous);
        }
        previous = Some(file);
    }
    moved
}

fn codex_file(line: &str) -> Option<&str> {
    let line = line.trim();
    let name = CODEX_HEADERS
        .iter()
        .find_map(|header| line.strip_prefix(header))?;
    Some(name.trim())
}

/// The two names of a file in a unified diff, as they are written there.
struct DiffHeader<'a> {
    old: &'a str,
    new: &'a str,
}

impl<'a> DiffHeader<'a> {
    /// Reads `--- OLD` with `+++ NEW` on the next line, or `diff --git a/OLD b/NEW`.
    fn parse(line: &'a str, next_line: Option<&'a str>) -> Option<Self> {
        if let Some(old) = line.strip_prefix("--- ") {
            let new = next_line?.strip_prefix("+++ ")?;
            return Some(Self { old, new });
        }
        let (old, new) = line.strip_prefix("diff --git ")?.split_once(" b/")?;
        Some(Self { old, new })
    }

    fn add_files(&self, files: &mut Vec<&'a str>) {
        let first_folders_differ = self.old.split('/').next() != self.new.split('/').next();
        for name in [self.old, self.new].map(file_name) {
            if let Some(rest) = name.strip_prefix("a/").or(name.strip_prefix("b/")) {
                files.push(rest);
                continue;
            }
            files.push(name);
            // With any other prefix, as in `old/x` and `new/x`, it is up to the program that
            // applies the patch whether the prefix is removed. Both readings count.
            if first_folders_differ
                && !name.starts_with('/')
                && let Some((_, rest)) = name.split_once('/')
            {
                files.push(rest);
            }
        }
    }
}

/// Removes the quotes around a name, and the timestamp that may follow it after a tab.
fn file_name(field: &str) -> &str {
    let name = field.split_once('\t').map_or(field, |(name, _)| name);
    name.trim().trim_matches('"')
}

/// What `patch` or `git apply` removes from the start of the names in a diff.
#[derive(Clone, Copy)]
pub(super) enum Strip {
    /// This many folders, as with `-p1`.
    Folders(usize),
    /// `a/` or `b/`. Another first folder may or may not be removed.
    Prefix,
    /// That, or all the folders.
    Any,
}

/// Every file that `patch` or `git apply` may write for a unified diff.
///
/// It is `None` if the diff makes a link, or may name a file in a way that is not read here.
pub(super) fn diff_files(diff: &str, strip: Strip) -> Option<Vec<&str>> {
    let mut files = Vec::new();
    for line in diff.lines() {
        // `patch` also applies a diff that is indented, or quoted with `X` or `- `.
        let inner = line
            .trim_start_matches([' ', '\t', 'X'])
            .trim_start_matches("- ");
        let is_header = DIFF_HEADERS.iter().any(|start| inner.starts_with(start));
        let is_link = line.trim_end().ends_with(LINK_MODE) && !line.starts_with([' ', '+', '-']);
        if is_link || inner.starts_with(CONTEXT_HEADER) || (is_header && inner != line) {
            return None;
        }
        let mut moves = MOVE_HEADERS.iter();
        let moved = moves.find_map(|start| line.strip_prefix(start));
        if (is_header || moved.is_some()) && line.contains(['"', '\\']) {
            return None;
        }
        if let Some(name) = moved {
            // These names have no `a/` or `b/`.
            files.push(match strip {
                Strip::Folders(count) => without_folders(name, count.saturating_sub(1)),
                Strip::Prefix | Strip::Any => name,
            });
        } else if is_header {
            for name in header_names(line)? {
                strip.add_readings(name, &mut files);
            }
        }
    }
    files.sort_unstable();
    files.dedup();
    Some(files)
}

/// The names that a line with one of the [`DIFF_HEADERS`] may give.
fn header_names(line: &str) -> Option<[&str; 2]> {
    if let Some(names) = line.strip_prefix("diff --git ") {
        let (old, new) = names.split_at_checked(names.find(" b/").or(names.find(' '))?)?;
        let is_clear = names.matches(' ').count() == 1 || names.matches(" b/").count() == 1;
        return is_clear.then_some([old, new.trim()]);
    }
    // A name ends at a tab. If there is none, it may end at a space.
    let name = file_name(line.split_once(' ')?.1.trim_start());
    Some([name, name.split(' ').next()?])
}

impl Strip {
    fn add_readings<'a>(self, name: &'a str, files: &mut Vec<&'a str>) {
        if name == "/dev/null" || name.is_empty() {
            return;
        }
        if let Self::Folders(count) = self {
            files.push(without_folders(name, count));
            return;
        }
        files.push(without_folders(name, 1));
        if !name.starts_with("a/") && !name.starts_with("b/") {
            files.push(name);
        }
        if let Self::Any = self {
            files.push(without_folders(name, usize::MAX));
        }
    }
}

/// A name without up to `count` of its first folders.
fn without_folders(mut name: &str, count: usize) -> &str {
    for _ in 0..count {
        match name.split_once('/') {
            Some((_, rest)) => name = rest.trim_start_matches('/'),
            None => break,
        }
    }
    name
}
