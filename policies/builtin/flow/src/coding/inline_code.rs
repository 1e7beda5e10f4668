//! Guesses what an interpreter is asked to do on its command line.

use callward_policy::Command;

/// A program's name may have a version after one of these.
const INTERPRETERS: [&str; 11] = [
    "python", "pypy", "node", "tsx", "ts-node", "deno", "bun", "ruby", "perl", "php", "lua",
];
/// A group of options with one of these letters is followed by code.
const CODE_LETTERS: [char; 6] = ['c', 'e', 'E', 'p', 'r', 'M'];
const CODE_WORDS: [&str; 3] = ["--eval", "--print", "eval"];

/// Code with one of these is taken to reach the network.
const NETWORK_WORDS: [&str; 17] = [
    "http", "://", "socket", "urllib", "requests", "fetch(", "smtp", "ftplib", "lwp", "net::",
    "node:net", "node:dns", "'net'", "\"net\"", "curl", "wget", "/inet",
];

/// Whether a command gives an interpreter code that seems to reach the network.
pub(super) fn reaches_network(command: &Command, name: &str) -> bool {
    if name.ends_with("awk") {
        // Most programs for awk only look for such words in their input.
        let acts = |code: &&String| {
            ["system(", "getline", "/inet"]
                .iter()
                .any(|word| code.contains(word))
        };
        return command
            .args
            .iter()
            .filter(acts)
            .any(|code| has_network_word(code));
    }
    if !INTERPRETERS.iter().any(|start| name.starts_with(start)) {
        return false;
    }
    let inline = command
        .args
        .iter()
        .skip_while(|word| !introduces_code(word));
    inline
        .chain([&command.input])
        .any(|code| has_network_word(code))
}

fn introduces_code(word: &str) -> bool {
    let is_group = word.starts_with('-') && !word.starts_with("--");
    (is_group && word.contains(CODE_LETTERS)) || CODE_WORDS.iter().any(|one| word.starts_with(one))
}

fn has_network_word(code: &str) -> bool {
    let code = code.to_ascii_lowercase();
    NETWORK_WORDS.iter().any(|word| code.contains(word))
}

/// `python -m pip install x` as `pip install x`. The option may be in a group, as in `-Impip`.
pub(super) fn python_module(command: &Command, name: &str) -> Option<Command> {
    if !name.starts_with("py") {
        return None;
    }
    let mut words = command.args.iter();
    let attached = words.find_map(|word| {
        let group = word
            .strip_prefix('-')
            .filter(|group| !group.starts_with('-'))?;
        Some(group.split_once('m')?.1)
    })?;
    let mut module = Command::default();
    module.program = match attached {
        "" => words.next()?.clone(),
        _ => attached.to_owned(),
    };
    let skipped = command.args.len() - words.len();
    module.args = words.cloned().collect();
    let computed = command.computed.iter();
    module.computed = computed
        .filter_map(|index| index.checked_sub(skipped))
        .collect();
    Some(module)
}
