//! The files that a patch writes: in the form that Codex uses, or a unified diff.

const ENVELOPE: [&str; 4] = [
    "*** Add File:",
    "*** Update File:",
    "*** Delete File:",
    "*** Move to:",
];

pub(super) fn files(patch: &str) -> Vec<&str> {
    let in_envelope = |line| {
        ENVELOPE
            .iter()
            .find_map(|start| str::trim(line).strip_prefix(start))
    };
    let mut files: Vec<_> = patch
        .lines()
        .filter_map(in_envelope)
        .map(str::trim)
        .collect();
    if patch.trim_start().starts_with("*** Begin Patch") {
        return files;
    }
    for (line, next) in patch.lines().zip(patch.lines().skip(1).chain([""])) {
        let names = match (
            line.strip_prefix("--- "),
            next.strip_prefix("+++ "),
            line.strip_prefix("diff --git "),
        ) {
            (Some(old), Some(new), _) => Some((old, new)),
            (.., Some(both)) => both.split_once(" b/"),
            _ => None,
        };
        for name in names.into_iter().flat_map(<[_; 2]>::from) {
            let name = name
                .split('\t')
                .next()
                .unwrap_or(name)
                .trim()
                .trim_matches('"');
            // With any other start, whether the first name counts depends on how the patch is applied.
            let short = name.strip_prefix("a/").or(name.strip_prefix("b/"));
            let differs =
                names.is_some_and(|(old, new)| old.split('/').next() != new.split('/').next());
            let stripped = name
                .split_once('/')
                .filter(|_| short.is_none() && differs && !name.starts_with('/'));
            files.extend(
                [short.unwrap_or(name)]
                    .into_iter()
                    .chain(stripped.map(|(_, rest)| rest)),
            );
        }
    }
    files
}
