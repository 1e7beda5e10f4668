//! Applies a program's entry in the table of programs to its words.
//!
//! The entry gives each operand, and each option's value, a [`Role`]. The comment at the top of
//! `programs/known.toml` explains every field and every role.

use super::run::Invocation;
use super::{Shell, Word};
use crate::facts::found::{Access, Scope, Unknown};
use crate::facts::patch;
use crate::facts::programs::{Argument, Arguments, Program, Role};

/// The file that a download is saved as if its URL ends with a slash.
const DEFAULT_DOWNLOAD_NAME: &str = "index.html";

impl Shell<'_> {
    /// Records the paths, URLs and further commands in the arguments of a program in the table.
    pub(super) fn known_program(&mut self, invocation: Invocation, program: &Program) {
        let name = invocation.name;
        let arguments = Arguments::of(program, invocation.args);
        self.check_unknown_options(name, program, &arguments);

        // An option such as the `-x` of `tar` selects another entry, which reads all words afresh.
        if let Some(mode) = find_mode(program, |key| key.starts_with('-') && arguments.has(key)) {
            self.known_program(invocation, mode);
            return;
        }
        if scope(program, &arguments) == Scope::Recursive
            && let Some(option) = arguments.any(&program.follows)
        {
            let reason = format!("`{name} {option}` follows the links in a folder");
            self.found.add_unknown(Unknown::Read, reason);
        }
        self.option_values(program, &arguments);

        // A subcommand such as the `clone` of `git` selects an entry for the words after it.
        if let Some((subcommand, args)) = arguments.operands.split_first()
            && let Some(mode) = find_mode(program, |key| key == subcommand.text)
        {
            let invocation = Invocation { args, ..invocation };
            if mode.is_wrapper() {
                self.open_wrapper(invocation, mode);
            } else {
                self.known_program(invocation, mode);
            }
            return;
        }
        self.operands(invocation, program, &arguments);
    }

    /// Reports an option that the entry lists under `unknown`.
    pub(super) fn check_unknown_options(
        &mut self,
        name: &str,
        program: &Program,
        arguments: &Arguments,
    ) {
        match arguments.any(&program.unknown) {
            Some("*") => self.unknown(format!("what `{name}` does cannot be followed")),
            Some(option) => self.unknown(format!("what `{name} {option}` does cannot be followed")),
            None => {}
        }
    }

    fn option_values(&mut self, program: &Program, arguments: &Arguments) {
        // A folder to change to counts for the operands, but not for the other options. So those
        // options go first.
        let values = arguments.values.iter();
        let (folders, others): (Vec<_>, Vec<_>) = values.partition(|value| value.role == Role::Cwd);
        for Argument { role, word } in others {
            self.apply_role(program, *role, word, Scope::Itself);
        }
        for folder in folders {
            let entered = self.cwd.after_chdir(&folder.word);
            // `tar -C` counts only for the operands after it, so earlier ones stay where they were.
            if program.bundled && arguments.moves_midway {
                self.cwd.merge(entered);
            } else {
                self.cwd = entered;
            }
        }
    }

    /// Records what a program does with its operands, once its final entry is settled.
    fn operands(&mut self, invocation: Invocation, program: &Program, arguments: &Arguments) {
        let operands = self.skip_pattern(program, arguments);
        let here = Word::literal(".");
        let is_recursive = scope(program, arguments) == Scope::Recursive;
        match program.operands.first() {
            Some(Role::Copy | Role::Move) => self.copy(program, arguments),
            Some(Role::Search) if operands.is_empty() && is_recursive => {
                self.add_path(&here, Access::READ.recursive());
            }
            _ => self.each_operand(program, arguments, operands),
        }
        if program.writes_here {
            let folder = arguments.value(Role::Into).unwrap_or(&here);
            self.add_path(folder, Access::WRITE.recursive());
        }
        if program.patches {
            let patch = match operands.first() {
                Some(operand) if program.operands.is_empty() => Some(operand),
                None if arguments.value(Role::Read).is_none() => invocation.input,
                // The patch is in a file, or an operand overrides the names in it.
                _ => None,
            };
            self.apply_patch(invocation.name, patch);
        }
        if arguments.any(&program.links).is_some() {
            self.has_made_links = true;
        }
    }

    /// Returns the operands without a leading pattern, such as grep's regex or sed's script.
    fn skip_pattern<'w>(&mut self, program: &Program, arguments: &'w Arguments) -> &'w [Word] {
        let mut operands = arguments.operands.as_slice();
        let Some(pattern_options) = &program.pattern else {
            return operands;
        };
        if arguments.any(pattern_options).is_some() {
            return operands;
        }
        let is_sed = program.options.contains_key(&Role::Sed);
        // BSD's sed takes the suffix for backups as a separate word, as in `sed -i '' …`.
        if is_sed && arguments.has("-i") && operands.first() == Some(&Word::literal("")) {
            operands.split_off_first();
        }
        match operands.split_first() {
            // A word that may turn into several may hold paths too, so it is not skipped.
            Some((pattern, rest)) if !pattern.splits => {
                if is_sed {
                    self.sed(pattern);
                }
                rest
            }
            _ => operands,
        }
    }

    fn each_operand(&mut self, program: &Program, arguments: &Arguments, operands: &[Word]) {
        // The last role goes for all the remaining operands.
        let Some(last_role) = program.operands.last() else {
            return;
        };
        let scope = scope(program, arguments);
        let edits_in_place = arguments.any(&program.in_place).is_some();
        let saves_downloads =
            arguments.any(&program.saves).is_some() && arguments.any(&program.saves_not).is_none();
        for (index, word) in operands.iter().enumerate() {
            let role = *program.operands.get(index).unwrap_or(last_role);
            self.apply_role(program, role, word, scope);
            if role == Role::Read && edits_in_place {
                self.apply_role(program, Role::Write, word, scope);
            }
            if role == Role::Url && saves_downloads {
                let file = word.with_text(download_name(&word.text));
                self.add_path(&file, Access::WRITE);
            }
        }
    }

    /// Records what one word does in its role. `scope` applies if the word is a path.
    pub(super) fn apply_role(&mut self, program: &Program, role: Role, word: &Word, scope: Scope) {
        match role {
            Role::Read | Role::Search | Role::Write if is_standard_stream(word) => {}
            Role::Read => self.file_argument(program, word, Access::READ.with_scope(scope)),
            Role::Write => self.file_argument(program, word, Access::WRITE.with_scope(scope)),
            Role::Search => self.add_path(word, Access::READ.with_scope(scope)),
            Role::Outside if leaves_working_directory(word) => self.add_path(word, Access::READ),
            Role::Upload => self.upload(word),
            Role::Url => self.add_url(word, &word.text),
            Role::Address if word.known().contains("://") => self.add_url(word, &word.text),
            Role::Host => self.add_hosts(word),
            Role::Remote => {
                self.add_if_remote(word);
            }
            Role::Sed => self.sed(word),
            Role::Cwd => self.cwd = self.cwd.after_chdir(word),
            Role::Variable => self.assign_word(word),
            Role::Script => self.in_subshell(|shell| shell.script_word(word)),
            Role::Setting if !is_safe_setting(program, word) => {
                self.unknown(format_args!("the setting {word} may change what runs"));
            }
            // The word is harmless, or its role is one that the caller deals with.
            _ => {}
        }
    }

    fn file_argument(&mut self, program: &Program, word: &Word, access: Access) {
        // curl expands `{a,b}` and `[1-9]` by itself, and replaces `#1` with what they matched.
        let is_curl = program.options.contains_key(&Role::Upload);
        if is_curl && word.text.contains(['{', '[', '#']) {
            let reason = format!("{word} may stand for several files");
            self.found.add_unknown(access.unknown_kind(), reason);
        } else {
            self.add_path(word, access);
        }
    }

    /// Records the files that a patch writes. `patch` is `None` if the script does not hold it.
    fn apply_patch(&mut self, name: &str, patch: Option<&Word>) {
        let files = match patch {
            Some(patch) => patch::files(&patch.text),
            None => Vec::new(),
        };
        if files.is_empty() || patch.is_some_and(Word::is_computed) {
            let reason = format!("the patch that `{name}` applies is not known");
            self.found.add_unknown(Unknown::Write, reason);
        }
        for file in files {
            self.add_path(&Word::literal(file), Access::WRITE);
        }
    }
}

/// Whether a program, with these options, uses everything below the paths that it is given.
pub(super) fn scope(program: &Program, arguments: &Arguments) -> Scope {
    if arguments.any(&program.recursive).is_some() {
        Scope::Recursive
    } else {
        Scope::Itself
    }
}

/// The first of a program's modes that has a key for which `is_selected` is true.
fn find_mode(program: &Program, is_selected: impl Fn(&str) -> bool) -> Option<&Program> {
    let mut modes = program.modes.iter();
    let (_, mode) = modes.find(|(keys, _)| keys.split(' ').any(&is_selected))?;
    Some(mode)
}

/// Whether a word where a path belongs names no file. `-` stands for standard input or output.
fn is_standard_stream(word: &Word) -> bool {
    !word.is_computed() && matches!(word.text.as_str(), "-" | "")
}

fn leaves_working_directory(word: &Word) -> bool {
    let path = word.known();
    path.starts_with('/') || path.split('/').any(|name| name == "..")
}

/// The name of the file that `wget URL` or `curl -O URL` writes.
fn download_name(url: &str) -> &str {
    let path = url.split_once(['?', '#']).map_or(url, |(path, _)| path);
    match path.rsplit('/').next() {
        None | Some("") => DEFAULT_DOWNLOAD_NAME,
        Some(name) => name,
    }
}

/// Whether a setting, as in `git -c NAME=VALUE`, is one that the entry lists as running no code.
fn is_safe_setting(program: &Program, setting: &Word) -> bool {
    let given = setting.known().to_lowercase();
    program.safe_settings.iter().any(|safe| {
        let safe = safe.to_lowercase();
        // A setting that is listed with a value is safe only with exactly that value.
        let has_value = safe.contains('=') && !safe.ends_with('=');
        if has_value {
            given == safe && !setting.is_computed()
        } else {
            given.starts_with(&safe)
        }
    })
}
