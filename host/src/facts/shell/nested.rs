//! Scripts within a script: `sh -c`, a shell's here-document, `source` and `trap`.

use std::path::Path;

use super::{Dialect, Folders, Shell, Word};
use crate::facts::found::{About, Access};
use crate::facts::paths;

/// Options that change neither how a script is read nor what it can reach.
const PLAIN_LETTERS: &str = "ceuxvlsnCE";
const PLAIN_NAMES: [&str; 9] = [
    "pipefail",
    "errexit",
    "nounset",
    "xtrace",
    "errtrace",
    "--norc",
    "--noprofile",
    "--login",
    "--posix",
];

impl Shell<'_> {
    pub(super) fn nested_shell(&mut self, name: &str, words: &[Word], input: Option<&Word>) {
        let (mut letters, mut words) = (String::new(), words.iter().peekable());
        while let Some(word) = words.next_if(|word| word.text.starts_with(['-', '+'])) {
            let is_plain = match word.text.as_str() {
                "-" | "--" => break,
                "--version" | "--help" => return,
                long if long.starts_with("--") => {
                    words.next_if(|_| matches!(long, "--rcfile" | "--init-file"));
                    PLAIN_NAMES.contains(&long)
                }
                short => short.chars().skip(1).fold(true, |is_plain, letter| {
                    letters.push(letter);
                    let value = words.next_if(|_| matches!(letter, 'o' | 'O'));
                    is_plain
                        && value.map_or(PLAIN_LETTERS.contains(letter), |value| {
                            PLAIN_NAMES.contains(&value.text.as_str())
                        })
                }),
            };
            if !is_plain {
                self.unknown(format_args!(
                    "the option {word} changes how `{name}` reads its script"
                ));
            }
        }
        let script = match (words.next(), input) {
            (Some(script), _) if letters.contains('c') => script,
            (Some(file), _) if !letters.contains('s') => return self.script_file(file),
            (_, Some(script)) if !letters.contains('c') => script,
            _ => return self.unknown(format_args!("`{name}` runs a script that it is handed")),
        };
        self.apart(|shell| shell.script_word(script));
        // `sh` may be bash, or a shell to which these mean something else.
        if name.ends_with("sh") && !matches!(name, "bash" | "zsh") {
            if script.text.contains("$'") && script.text.contains("\\'") {
                self.unknown("it uses quotes that shells read in different ways");
            }
            if ["((", "&>", "[["]
                .iter()
                .any(|sign| script.text.replace("$((", "").contains(sign))
            {
                self.apart(|shell| shell.script_in(Dialect::Posix, &script.text));
            }
        }
    }

    /// Of a computed script, the part that is written out is still followed.
    pub(super) fn script_word(&mut self, script: &Word) {
        if script.is_computed() {
            self.unknown(format_args!("the script {script} is computed"));
        }
        if script.text.contains(char::is_whitespace) || !script.is_computed() {
            self.script(&script.text);
        }
    }

    /// The file runs in this shell, so it may leave it anywhere. The operator who allows it vouches for that.
    pub(super) fn source(&mut self, words: &[Word]) {
        words
            .iter()
            .find(|word| word.text != "--")
            .into_iter()
            .for_each(|file| self.script_file(file));
    }

    /// The script runs later, from wherever the shell is by then.
    pub(super) fn trap(&mut self, words: &[Word]) {
        if let Some(script) = words
            .iter()
            .find(|word| !word.text.starts_with('-'))
            .filter(|_| words.len() > 1)
        {
            self.apart(|shell| {
                shell.cwd.add(Folders::one(None));
                shell.script_word(script);
            });
        }
    }

    fn script_file(&mut self, file: &Word) {
        let is_stream = paths::is_device(Path::new(&file.text));
        let is_written = |folder: Option<&Path>| {
            self.found
                .is_written(&folder.unwrap_or(Path::new("/")).join(&file.text))
        };
        if file.is_computed() || is_stream || self.cwd.iter().any(is_written) {
            self.unknown(format_args!("the script in {file} is not known"));
        } else {
            self.found.unknown(About::Script, &file.text);
        }
        self.path(file, Access::READ);
    }
}
