//! One simple command: lists it, or opens it if it only runs another.

use super::{Shell, Word};
use crate::facts::Command;
use crate::facts::programs::{Arguments, Program, Role};

/// A program in any other folder may be anything, whatever its name.
const SYSTEM_FOLDERS: [&str; 4] = ["/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin"];

impl Shell<'_> {
    /// `input` is the text of its standard input, if the script holds that.
    pub(super) fn run(&mut self, words: &[Word], input: Option<&Word>) {
        let Some((first, rest)) = words.split_first() else {
            return;
        };
        if let Err(why) = self
            .work
            .spend(words.iter().map(|word| word.text.len() + 32).sum())
        {
            return self.give_up(why);
        }
        if first.is_computed()
            || (first.text.contains(['*', '?', '[']) && first.text != "[")
            || first.text.starts_with('=')
        {
            self.unknown(format_args!("the program {first} is computed"));
        }
        // The function may not have been defined by then, so the program of that name counts too.
        let after_function = self.functions.get(&first.text).cloned().map(|body| {
            let before = self.cwd.clone();
            self.deeper(|shell| shell.compound(&body.0, body.1.as_ref()));
            std::mem::replace(&mut self.cwd, before)
        });
        let (folder, file) = first
            .text
            .rsplit_once('/')
            .map_or((None, first.text.as_str()), |(folder, file)| {
                (Some(folder), file)
            });
        let name = file.to_lowercase().trim_end_matches(".exe").to_owned();
        let is_genuine =
            name == file && folder.is_none_or(|folder| SYSTEM_FOLDERS.contains(&folder));
        let (count, wrappers) = (self.found.commands_seen(), self.wrappers);
        let program = wrappers.program(&name);
        let is_shell = matches!(
            name.as_str(),
            "sh" | "bash" | "dash" | "ash" | "ksh" | "mksh" | "zsh" | "rbash"
        );
        let may_be_replaced = is_genuine
            && (is_shell || program.is_some_and(|program| program.is_wrapper() && !program.keep));
        if !may_be_replaced {
            self.list_command(words);
        }
        self.deeper(|shell| match (name.as_str(), program) {
            _ if is_shell => shell.nested_shell(&name, rest, input),
            ("cd" | "pushd" | "popd", _) if first.text == name => shell.change_folder(&name, rest),
            ("source" | ".", _) => shell.source(rest),
            ("trap", _) => shell.trap(rest),
            ("find", _) => shell.find(rest),
            ("let", _) => shell.arithmetic(&Word::joined(rest).text),
            ("test" | "[", _) if rest.iter().any(|word| word.text == "-v") => {
                shell.arithmetic(&Word::joined(rest).text)
            }
            ("eval" | "command" | "builtin", Some(program)) if first.text == name => {
                shell.wrapper(&name, program, rest, input)
            }
            (_, Some(program)) if program.is_wrapper() => {
                shell.apart(|shell| shell.wrapper(&name, program, rest, input))
            }
            (_, Some(program)) => shell.apart(|shell| shell.operands(&name, program, rest, input)),
            (_, None) => {}
        });
        after_function
            .into_iter()
            .for_each(|folders| self.cwd.add(folders));
        if self.found.commands_seen() == count {
            self.list_command(words);
        }
    }

    fn list_command(&mut self, words: &[Word]) {
        let Some((first, rest)) = words.split_first() else {
            return;
        };
        let given: Vec<_> = rest.iter().filter(|word| **word != Word::more()).collect();
        let computed = given
            .iter()
            .enumerate()
            .filter(|(_, word)| word.is_computed())
            .map(|(place, _)| place);
        self.found.command(Command {
            program: first.text.clone(),
            computed: computed
                .chain(rest.iter().any(|word| word.splits).then_some(given.len()))
                .collect(),
            args: given.iter().map(|word| word.text.clone()).collect(),
        });
    }

    pub(super) fn wrapper(
        &mut self,
        name: &str,
        program: &Program,
        words: &[Word],
        input: Option<&Word>,
    ) {
        let arguments = Arguments::of(program, words);
        let is_about_itself =
            matches!(words, [only] if matches!(only.text.as_str(), "--version" | "--help"));
        if is_about_itself || arguments.any(&program.inert).is_some() {
            return;
        }
        self.check_options(name, program, &arguments);
        if let Some(option) = &arguments.unlisted {
            self.unknown(format_args!(
                "the option `{option}` of `{name}` is not known"
            ));
        }
        let mut rest = arguments.operands.as_slice();
        for &role in program
            .operands
            .iter()
            .take_while(|role| !matches!(role, Role::Command | Role::Script))
        {
            rest.split_off_first()
                .into_iter()
                .for_each(|word| self.use_word(program, role, word, false));
        }
        while let Some(assignment) = rest
            .first()
            .filter(|word| program.assignments && word.known().contains('='))
        {
            self.variable(assignment);
            rest.split_off_first();
        }
        if words
            .iter()
            .take(words.len() - rest.len())
            .any(|word| word.splits)
        {
            self.unknown(format_args!(
                "the words that `{name}` is given are computed"
            ));
        }
        // `env -S` and `flock FILE -c` take a script, and the former adds its operands to it.
        let option_script = arguments
            .value(Role::Script)
            .map(|script| [std::slice::from_ref(script), rest].concat());
        let values = arguments
            .values
            .iter()
            .filter(|value| value.role != Role::Script);
        values.for_each(|value| self.use_word(program, value.role, &value.word, false));
        match (option_script, rest) {
            (Some(script), _) if name == "env" => self.script_word(&Word::joined(
                &[&[Word::literal("env")], &script[..]].concat(),
            )),
            (Some(script), _) => self.script_word(&Word::joined(&script)),
            (None, [option, script]) if option.text == "-c" => self.script_word(script),
            _ if program.operands.contains(&Role::Script) => self.script_word(&Word::joined(rest)),
            _ if name == "xargs" => self.run(&with_input(&arguments, rest), None),
            _ => self.run(rest, input),
        }
    }
}

/// The command that `xargs` runs: what it reads takes the place of a placeholder, or else is added.
fn with_input(arguments: &Arguments, words: &[Word]) -> Vec<Word> {
    let usual = (arguments.has("-i") || arguments.has("--replace")).then_some("{}");
    match arguments
        .value(Role::Placeholder)
        .map(|word| word.known())
        .or(usual)
    {
        _ if words.is_empty() => Vec::new(),
        Some(placeholder) => words
            .iter()
            .map(|word| word.clone().filled_in_at(placeholder))
            .collect(),
        None => [words, &[Word::more()]].concat(),
    }
}
