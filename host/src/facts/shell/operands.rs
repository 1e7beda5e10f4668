//! Applies the table of programs to one command's words.

use std::path::Path;

use super::{Shell, Word};
use crate::facts::found::{About, Access};
use crate::facts::programs::{Argument, Arguments, Program, Role};
use crate::facts::{patch, urls};

impl Shell<'_> {
    pub(super) fn operands(&mut self, name: &str, program: &Program, words: &[Word], input: Option<&Word>) {
        let arguments = Arguments::of(program, words);
        self.check_options(name, program, &arguments);
        let by_option = |names: &str| names.split(' ').any(|option| option.starts_with('-') && arguments.has(option));
        if let Some((_, mode)) = program.modes.iter().find(|(names, _)| by_option(names)) {
            return self.operands(name, mode, words, input);
        }
        let is_recursive = arguments.any(&program.recursive).is_some();
        // A folder that an option names counts for the operands, and not for the other options.
        let (folders, values): (Vec<_>, Vec<_>) = arguments.values.iter().partition(|value| value.role == Role::Cwd);
        let early = values.into_iter().chain(folders).filter(|value| value.role != Role::Into);
        early.for_each(|Argument { role, word }| self.use_word(program, *role, word, false));

        let mut operands = arguments.operands.as_slice();
        let by_name =
            |names: &str| operands.first().is_some_and(|first| names.split(' ').any(|name| name == first.text));
        if let Some((_, mode)) = program.modes.iter().find(|(names, _)| by_name(names)) {
            return self.operands(name, mode, operands.get(1..).unwrap_or_default(), input);
        }
        if program.pattern.as_ref().is_some_and(|options| arguments.any(options).is_none())
            && operands.first().is_some_and(|first| !first.splits)
        {
            operands.split_off_first();
        }
        match program.operands.first() {
            Some(&role @ (Role::Copy | Role::Move)) => self.copy(program, &arguments, role, is_recursive),
            Some(Role::Search) if operands.is_empty() && is_recursive => {
                self.path(&Word::literal("."), Access::READ.recursive(true))
            }
            _ => self.each_operand(program, &arguments, operands, is_recursive),
        }
        if program.writes_here {
            self.path(&Word::literal("."), Access::WRITE.recursive(true));
        }
        if program.patches {
            self.patch(
                name,
                operands
                    .first()
                    .filter(|_| program.operands.is_empty())
                    .or(input.filter(|_| operands.is_empty() && arguments.value(Role::Read).is_none())),
            );
        }
        self.has_made_links |= program.links;
    }

    pub(super) fn check_options(&mut self, name: &str, program: &Program, arguments: &Arguments) {
        match arguments.any(&program.unknown) {
            Some("*") => self.unknown(format_args!("what `{name}` does cannot be followed")),
            Some(option) => self.unknown(format_args!("what `{name} {option}` does cannot be followed")),
            None => {}
        }
    }

    fn each_operand(&mut self, program: &Program, arguments: &Arguments, operands: &[Word], is_recursive: bool) {
        let roles = program.operands.iter().chain(program.operands.last().into_iter().cycle());
        for (word, &role) in operands.iter().zip(roles) {
            self.use_word(program, role, word, is_recursive);
            if role == Role::Read && arguments.any(&program.in_place).is_some() {
                self.use_word(program, Role::Write, word, is_recursive);
            }
            if role == Role::Url && arguments.any(&program.saves).is_some() {
                let path = word.text.split(['?', '#']).next().unwrap_or_default();
                let file = path.rsplit('/').next().filter(|file| !file.is_empty()).unwrap_or("index.html");
                self.path(&Word { text: file.to_owned(), ..word.clone() }, Access::WRITE);
            }
        }
    }

    pub(super) fn use_word(&mut self, program: &Program, role: Role, word: &Word, is_recursive: bool) {
        match role {
            Role::Read | Role::Search | Role::Write
                if matches!(word.text.as_str(), "-" | "") && !word.is_computed() => {}
            Role::Read | Role::Search => self.path(word, Access::READ.recursive(is_recursive)),
            Role::Write => self.path(word, Access::WRITE.recursive(is_recursive)),
            Role::Upload => self.upload(word),
            Role::Url => self.url(word, &word.text),
            Role::Host => self
                .url(word, &if word.text.contains("://") { word.text.clone() } else { format!("ssh://{}", word.text) }),
            Role::Remote => drop(self.remote(word)),
            Role::Cwd => self.cwd = self.cwd.changed_to(word),
            Role::Variable => self.variable(word),
            Role::Script => self.apart(|shell| shell.script_word(word)),
            Role::Setting if !program.safe_settings.iter().any(|safe| is_setting(word, safe)) => {
                self.unknown(format_args!("the setting {word} may change what runs"));
            }
            _ => {}
        }
    }

    fn copy(&mut self, program: &Program, arguments: &Arguments, role: Role, is_recursive: bool) {
        let here = Word::literal(".");
        let (destination, sources) = match (arguments.value(Role::Into), arguments.operands.split_last()) {
            (Some(folder), _) => (folder, arguments.operands.as_slice()),
            (None, Some((only, []))) if program.links || only.splits => (&here, arguments.operands.as_slice()),
            (None, Some(both)) => both,
            (None, None) => return,
        };
        let can_be_remote = program.options.contains_key(&Role::Script) || program.options.contains_key(&Role::Host);
        let is_sent = can_be_remote && self.remote(destination);
        let is_folder = |folder: Option<&Path>| folder.unwrap_or(Path::new("/")).join(&destination.text).is_dir();
        let is_surely_into = sources.len() > 1 || destination.text.ends_with('/') || self.cwd.iter().all(is_folder);
        for source in sources {
            if !(can_be_remote && self.remote(source)) {
                self.path(source, Access::READ.recursive(is_recursive));
            }
            if role == Role::Move {
                self.path(source, Access::WRITE.recursive(is_recursive));
            }
            let is_file = |folder: Option<&Path>| folder.unwrap_or(Path::new("/")).join(&source.text).is_file();
            let access = Access::WRITE.recursive(is_recursive && !self.cwd.iter().all(is_file));
            // `dir/` and `dir/.` copy what is in the folder, and `-T` takes the destination for the new name.
            let name = source.text.rsplit(['/', ':']).next().filter(|name| !matches!(*name, "" | "." | ".."));
            let inside = Word {
                text: format!("{}/{}", destination.text, name.unwrap_or(".")),
                computed_from: destination.computed_from.or(source.computed_from.map(|_| 0)),
                splits: false,
            };
            let is_renamed = !is_surely_into || arguments.has("-T") || arguments.has("--no-target-directory");
            // The call itself may have made the destination a folder.
            let may_be_into = is_surely_into
                || self.cwd.iter().flatten().any(|folder| self.found.is_written(&folder.join(&destination.text)));
            let written = [is_renamed.then_some(destination), may_be_into.then_some(&inside)];
            written.into_iter().flatten().filter(|_| !is_sent).for_each(|path| self.path(path, access));
        }
    }

    /// Notes it if it names another machine, and says whether it does.
    fn remote(&mut self, word: &Word) -> bool {
        let url = urls::remote(word.known());
        match &url {
            _ if word.text.starts_with("ext::") => self.unknown(format_args!("the remote {word} is a command")),
            Some(_) if word.text.contains("://") => self.url(word, &word.text),
            Some(url) => self.found.url(url),
            None if word.is_computed() && !word.known().contains('/') => {
                self.found.unknown(About::Url, format_args!("{word} is computed"))
            }
            None => {}
        }
        url.is_some()
    }

    /// A URL whose host is written out is known well enough, though its path is computed.
    fn url(&mut self, word: &Word, url: &str) {
        let has_host = word.known().split_once("://").is_some_and(|(_, rest)| rest.contains('/'));
        if word.is_computed() && (word.splits || !has_host || word.known().starts_with("file:")) {
            self.found.unknown(About::Url, format_args!("the URL {word} is computed"));
        }
        if has_host || !word.is_computed() {
            self.found.url(url);
        }
    }

    /// `@file`, `name=@file`, `name=<file` and `name@file`.
    fn upload(&mut self, word: &Word) {
        let is_name = |c: char| c.is_alphanumeric() || "-_[]".contains(c);
        let rest = word.known().trim_start_matches(is_name);
        let file = ["@", "=@", "=<"].iter().find_map(|sign| rest.strip_prefix(sign));
        match file.and_then(|file| word.after(word.known().len() - file.len())) {
            Some(file) if file.text == "-" => {}
            Some(file) => {
                let name = file.text.split(';').next().unwrap_or_default().trim_matches('"');
                self.path(&Word { text: name.to_owned(), ..file.clone() }, Access::READ);
            }
            None if word.computed_from == Some(0) => {
                self.found.unknown(About::Read, format_args!("{word} may name a file to send"))
            }
            None => {}
        }
    }

    fn patch(&mut self, name: &str, text: Option<&Word>) {
        let files = text.map(|text| patch::files(&text.text)).unwrap_or_default();
        if files.is_empty() || text.is_some_and(Word::is_computed) {
            self.found.unknown(About::Write, format_args!("the patch that `{name}` applies is not known"));
        }
        files.into_iter().for_each(|file| self.path(&Word::literal(file), Access::WRITE));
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
