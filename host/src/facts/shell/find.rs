//! Follows `find [OPTION…] [START…] [EXPRESSION]`, whose expression can write and run things.

use std::iter::Peekable;
use std::slice;

use super::{Folders, Shell, Word};
use crate::facts::found::Access;

/// The tests that take one word. That word is skipped, or it might be taken for an action.
const TESTS_WITH_VALUE: &str = "
    -name -iname -path -ipath -wholename -regex -iregex -lname -type -xtype -maxdepth -mindepth
    -mtime -mmin -atime -amin -ctime -cmin -newer -newermt -size -user -group -perm -printf -links
    -inum -samefile";
/// In the command of `-exec`, this stands for each file that is found.
const PLACEHOLDER: &str = "{}";

/// The arguments that have not been read yet.
type Args<'a> = Peekable<slice::Iter<'a, Word>>;

impl Shell<'_> {
    pub(super) fn find(&mut self, args: &[Word]) {
        let mut args = args.iter().peekable();
        skip_options(&mut args);

        let mut starts = Vec::new();
        while let Some(start) = args.next_if(|word| !word.text.starts_with(['-', '(', '!'])) {
            self.add_path(start, Access::READ);
            starts.push(start.clone());
        }
        // A word that turns into several may hold actions too.
        if starts.iter().any(|start| start.splits) {
            self.unknown("the words that `find` is given are computed");
        }
        if starts.is_empty() {
            starts.push(Word::literal("."));
        }
        self.find_expression(&starts, args);
    }

    fn find_expression(&mut self, starts: &[Word], mut args: Args) {
        while let Some(word) = args.next() {
            match word.text.as_str() {
                "-delete" => {
                    for start in starts {
                        self.add_path(start, Access::WRITE.recursive());
                    }
                }
                "-fprint" | "-fprint0" | "-fprintf" | "-fls" => {
                    if let Some(file) = args.next() {
                        self.add_path(file, Access::WRITE);
                    }
                }
                "-exec" | "-ok" => {
                    let command = take_command(&mut args);
                    self.in_subshell(|shell| shell.run(&command, None));
                }
                // These run the command in the folder of each file that is found.
                "-execdir" | "-okdir" => {
                    let command = take_command(&mut args);
                    self.in_subshell(|shell| {
                        shell.cwd = Folders::unknown();
                        shell.run(&command, None);
                    });
                }
                test if takes_value(test) => {
                    // A value that may turn into several words is left to be reported below.
                    args.next_if(|value| !value.splits);
                }
                text if word.is_computed() || text == "-files0-from" => {
                    self.unknown(format!("`find` is given {word}, which may be anything"));
                }
                _ => {}
            }
        }
    }
}

/// Skips the options that come before the starting points.
fn skip_options(args: &mut Args) {
    while let Some(option) = args.next_if(|word| is_option(&word.text)) {
        if option.text == "-D" {
            args.next();
        }
    }
}

fn is_option(word: &str) -> bool {
    matches!(word, "-H" | "-L" | "-P" | "-E" | "-D" | "--") || word.starts_with("-O")
}

fn takes_value(test: &str) -> bool {
    let mut tests = TESTS_WITH_VALUE.split_whitespace();
    tests.any(|known| known == test)
}

/// Takes the command of an `-exec`, which ends at `;` or at `{} +`.
fn take_command(args: &mut Args) -> Vec<Word> {
    let mut command = Vec::<Word>::new();
    for word in args {
        let follows_placeholder = command.last().is_some_and(|last| last.text == PLACEHOLDER);
        if word.text == ";" || (word.text == "+" && follows_placeholder) {
            break;
        }
        command.push(word.with_placeholder(PLACEHOLDER));
    }
    command
}
