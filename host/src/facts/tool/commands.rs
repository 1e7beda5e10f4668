//! The commands that a tool runs.

use super::Call;
use super::arguments::strings;
use crate::catalogue::Entry;
use crate::event::json::Node;
use crate::facts::found::Unknown;
use crate::facts::shell::Shell;

/// The keys that end or abandon the line in a terminal, and add nothing to it.
const LINE_ENDING_KEYS: [&str; 3] = ["Enter", "C-m", "C-c"];

impl Call<'_, '_> {
    pub(super) fn add_commands(&mut self, entry: &Entry) {
        for name in entry.command.iter() {
            for value in self.text_values(name, Unknown::Command) {
                let mut shell = Shell::new(self.found, self.wrappers);
                // A string is a script for a shell. A list is a program and its arguments.
                match value.as_str() {
                    Some(script) => shell.script(script),
                    None => shell.run_words(&strings(value)),
                }
            }
        }
        for name in entry.quirks.keys.iter() {
            if !self.values(&name.key).into_iter().all(only_ends_line) {
                let reason = "the keys may change the command, or leave it for a later call to end";
                self.found.add_unknown(Unknown::Command, reason);
            }
        }
        for code in self.all_texts(&entry.quirks.code, Unknown::Command) {
            self.add_code(code);
        }
    }

    /// Lists a program as the command that would run it, such as `python3 -c CODE`.
    fn add_code(&mut self, code: &str) {
        let mut languages = self.all_strings("language");
        if languages.is_empty() {
            languages.push("python".to_owned());
        }
        for language in languages {
            let (program, option) = match language.as_str() {
                "python" | "python3" | "py" => ("python3", "-c"),
                "javascript" | "js" | "node" | "nodejs" | "typescript" | "ts" => ("node", "-e"),
                "bash" | "sh" | "shell" => ("bash", "-c"),
                _ => {
                    let reason = format!("the code is in `{language}`");
                    self.found.add_unknown(Unknown::Command, reason);
                    continue;
                }
            };
            Shell::new(self.found, self.wrappers).run_words(&[program, option, code]);
        }
    }

    /// The strings in an argument, in lower case.
    fn all_strings(&self, name: &str) -> Vec<String> {
        let texts = self.values(name).into_iter().flat_map(strings);
        texts.map(str::to_lowercase).collect()
    }
}

/// Whether these are the names of one or more keys, which all end the line.
fn only_ends_line(keys: Node) -> bool {
    let Some(keys) = keys.as_str() else {
        return false;
    };
    let mut keys = keys.split_whitespace().peekable();
    keys.peek().is_some() && keys.all(|key| LINE_ENDING_KEYS.contains(&key))
}
