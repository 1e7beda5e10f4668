//! Applies the table of programs to one command's words.

use std::path::Path;

use super::{Shell, Word};
use crate::facts::found::{About, Access};
use crate::facts::patch;
use crate::facts::programs::{Argument, Arguments, Program, Role};

impl Shell<'_> {
    pub(super) fn operands(
        &mut self,
        name: &str,
        program: &Program,
        words: &[Word],
        input: Option<&Word>,
    ) {
        let arguments = Arguments::of(program, words);
        self.check_options(name, program, &arguments);
        let by_option = |names: &str| {
            names
                .split(' ')
                .any(|option| option.starts_with('-') && arguments.has(option))
        };
        if let Some((_, mode)) = program.modes.iter().find(|(names, _)| by_option(names)) {
            return self.operands(name, mode, words, input);
        }
        let is_recursive = arguments.any(&program.recursive).is_some();
        if let Some(option) = arguments.any(&program.follows).filter(|_| is_recursive) {
            self.found.unknown(
                About::Read,
                format_args!("`{name} {option}` follows the links in a folder"),
            );
        }
        self.values(program, &arguments);

        let mut operands = arguments.operands.as_slice();
        let by_name = |names: &str| {
            operands
                .first()
                .is_some_and(|first| names.split(' ').any(|name| name == first.text))
        };
        if let Some((_, mode)) = program.modes.iter().find(|(names, _)| by_name(names)) {
            let rest = operands.get(1..).unwrap_or_default();
            return if mode.is_wrapper() {
                self.wrapper(name, mode, rest, input)
            } else {
                self.operands(name, mode, rest, input)
            };
        }
        if program
            .pattern
            .as_ref()
            .is_some_and(|options| arguments.any(options).is_none())
        {
            let is_sed = program.options.contains_key(&Role::Sed);
            // BSD's sed takes the ending of a backup's name as a word of its own.
            if is_sed && arguments.has("-i") && operands.first() == Some(&Word::literal("")) {
                operands.split_off_first();
            }
            if operands.first().is_some_and(|first| !first.splits) {
                operands
                    .split_off_first()
                    .filter(|_| is_sed)
                    .into_iter()
                    .for_each(|script| self.sed(script));
            }
        }
        match program.operands.first() {
            Some(&role @ (Role::Copy | Role::Move)) => {
                self.copy(program, &arguments, role, is_recursive)
            }
            Some(Role::Search) if operands.is_empty() && is_recursive => {
                self.path(&Word::literal("."), Access::READ.recursive(true))
            }
            _ => self.each_operand(program, &arguments, operands, is_recursive),
        }
        if program.writes_here {
            self.path(
                arguments.value(Role::Into).unwrap_or(&Word::literal(".")),
                Access::WRITE.recursive(true),
            );
        }
        if program.patches {
            let given = operands.first().filter(|_| program.operands.is_empty());
            self.patch(
                name,
                given
                    .or(input
                        .filter(|_| operands.is_empty() && arguments.value(Role::Read).is_none())),
            );
        }
        self.has_made_links |= arguments.any(&program.links).is_some();
    }

    /// A folder that an option names counts for the operands, and not for the other options.
    fn values(&mut self, program: &Program, arguments: &Arguments) {
        let (folders, values): (Vec<_>, Vec<_>) = arguments
            .values
            .iter()
            .partition(|value| value.role == Role::Cwd);
        values
            .into_iter()
            .for_each(|Argument { role, word }| self.use_word(program, *role, word, false));
        for Argument { word, .. } in folders {
            let entered = self.cwd.changed_to(word);
            // tar's folder counts only for the operands that follow it.
            if program.bundled && arguments.moves_midway {
                self.cwd.add(entered)
            } else {
                self.cwd = entered
            }
        }
    }

    pub(super) fn check_options(&mut self, name: &str, program: &Program, arguments: &Arguments) {
        match arguments.any(&program.unknown) {
            Some("*") => self.unknown(format_args!("what `{name}` does cannot be followed")),
            Some(option) => self.unknown(format_args!(
                "what `{name} {option}` does cannot be followed"
            )),
            None => {}
        }
    }

    fn each_operand(
        &mut self,
        program: &Program,
        arguments: &Arguments,
        operands: &[Word],
        is_recursive: bool,
    ) {
        let roles = program
            .operands
            .iter()
            .chain(program.operands.last().into_iter().cycle());
        for (word, &role) in operands.iter().zip(roles) {
            self.use_word(program, role, word, is_recursive);
            if role == Role::Read && arguments.any(&program.in_place).is_some() {
                self.use_word(program, Role::Write, word, is_recursive);
            }
            if role == Role::Url
                && arguments.any(&program.saves).is_some()
                && arguments.any(&program.saves_not).is_none()
            {
                let path = word.text.split(['?', '#']).next().unwrap_or_default();
                let file = path
                    .rsplit('/')
                    .next()
                    .filter(|file| !file.is_empty())
                    .unwrap_or("index.html");
                self.path(
                    &Word {
                        text: file.to_owned(),
                        ..word.clone()
                    },
                    Access::WRITE,
                );
            }
        }
    }

    pub(super) fn use_word(
        &mut self,
        program: &Program,
        role: Role,
        word: &Word,
        is_recursive: bool,
    ) {
        match role {
            Role::Read | Role::Search | Role::Write
                if matches!(word.text.as_str(), "-" | "") && !word.is_computed() => {}
            // curl spells out braces by itself, and fills in `#1` from them.
            Role::Read | Role::Write
                if program.options.contains_key(&Role::Upload)
                    && word.text.contains(['{', '[', '#']) =>
            {
                let about = if role == Role::Read {
                    About::Read
                } else {
                    About::Write
                };
                self.found
                    .unknown(about, format_args!("{word} may stand for several files"));
            }
            Role::Read | Role::Search => self.path(word, Access::READ.recursive(is_recursive)),
            Role::Outside
                if word.known().starts_with('/')
                    || word.known().split('/').any(|name| name == "..") =>
            {
                self.path(word, Access::READ)
            }
            Role::Write => self.path(word, Access::WRITE.recursive(is_recursive)),
            Role::Upload => self.upload(word),
            Role::Url => self.url(word, &word.text),
            Role::Host => self.hosts(word),
            Role::Remote => drop(self.remote(word)),
            Role::Address if word.known().contains("://") => self.url(word, &word.text),
            Role::Sed => self.sed(word),
            Role::Cwd => self.cwd = self.cwd.changed_to(word),
            Role::Variable => self.variable(word),
            Role::Script => self.apart(|shell| shell.script_word(word)),
            Role::Setting
                if !program
                    .safe_settings
                    .iter()
                    .any(|safe| is_setting(word, safe)) =>
            {
                self.unknown(format_args!("the setting {word} may change what runs"));
            }
            _ => {}
        }
    }

    fn copy(&mut self, program: &Program, arguments: &Arguments, role: Role, is_recursive: bool) {
        let here = Word::literal(".");
        let (destination, sources) =
            match (arguments.value(Role::Into), arguments.operands.split_last()) {
                (Some(folder), _) => (folder, arguments.operands.as_slice()),
                (None, Some((only, []))) if program.links.has("*") || only.splits => {
                    (&here, arguments.operands.as_slice())
                }
                (None, Some(both)) => both,
                (None, None) => return,
            };
        let can_be_remote = program.options.contains_key(&Role::Script)
            || program.options.contains_key(&Role::Host);
        let is_sent = can_be_remote && self.remote(destination);
        let is_folder = |folder: Option<&Path>| {
            folder
                .unwrap_or(Path::new("/"))
                .join(&destination.text)
                .is_dir()
        };
        let is_surely_into =
            sources.len() > 1 || destination.text.ends_with('/') || self.cwd.iter().all(is_folder);
        for source in sources {
            if !(can_be_remote && self.remote(source)) {
                self.path(source, Access::READ.recursive(is_recursive));
            }
            if role == Role::Move || arguments.any(&program.in_place).is_some() {
                self.path(source, Access::WRITE.recursive(is_recursive));
            }
            let is_file = |folder: Option<&Path>| {
                folder
                    .unwrap_or(Path::new("/"))
                    .join(&source.text)
                    .is_file()
            };
            let access = Access::WRITE.recursive(is_recursive && !self.cwd.iter().all(is_file));
            // `dir/` and `dir/.` copy what is in the folder, and `-T` takes the destination for the new name.
            let name = source
                .text
                .rsplit(['/', ':'])
                .next()
                .filter(|name| !matches!(*name, "" | "." | ".."));
            let inside = Word {
                text: format!("{}/{}", destination.text, name.unwrap_or(".")),
                computed_from: destination
                    .computed_from
                    .or(source.computed_from.map(|_| 0)),
                splits: false,
            };
            let is_renamed =
                !is_surely_into || arguments.has("-T") || arguments.has("--no-target-directory");
            // The call itself may have made the destination a folder.
            let may_be_into = is_surely_into
                || self
                    .cwd
                    .iter()
                    .flatten()
                    .any(|folder| self.found.is_written(&folder.join(&destination.text)));
            let written = [
                is_renamed.then_some(destination),
                may_be_into.then_some(&inside),
            ];
            written
                .into_iter()
                .flatten()
                .filter(|_| !is_sent)
                .for_each(|path| self.path(path, access));
        }
    }

    fn patch(&mut self, name: &str, text: Option<&Word>) {
        let files = text
            .map(|text| patch::files(&text.text))
            .unwrap_or_default();
        if files.is_empty() || text.is_some_and(Word::is_computed) {
            self.found.unknown(
                About::Write,
                format_args!("the patch that `{name}` applies is not known"),
            );
        }
        files
            .into_iter()
            .for_each(|file| self.path(&Word::literal(file), Access::WRITE));
    }
}

/// A safe setting that has a value is safe with that value only.
fn is_setting(word: &Word, safe: &str) -> bool {
    let (given, safe) = (word.known().to_lowercase(), safe.to_lowercase());
    if safe.contains('=') && !safe.ends_with('=') {
        given == safe && !word.is_computed()
    } else {
        given.starts_with(&safe)
    }
}
