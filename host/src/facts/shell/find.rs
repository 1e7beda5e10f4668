//! `find`, whose words are a language of their own.

use super::{Folders, Shell, Word};
use crate::facts::found::Access;

/// The tests that take one word, which could otherwise be taken for an action.
const WITH_VALUE: &str = "-name -iname -path -ipath -wholename -regex -iregex -lname -type -xtype -maxdepth -mindepth
    -mtime -mmin -atime -amin -ctime -cmin -newer -newermt -size -user -group -perm -printf -links -inum -samefile";

impl Shell<'_> {
    pub(super) fn find(&mut self, words: &[Word]) {
        let mut words = words.iter().peekable();
        let is_option = |word: &&Word| {
            matches!(word.text.as_str(), "-H" | "-L" | "-P" | "-E" | "-D" | "--")
                || word.text.starts_with("-O")
        };
        while let Some(option) = words.next_if(is_option) {
            words.next_if(|_| option.text == "-D");
        }
        let mut starts: Vec<_> =
            std::iter::from_fn(|| words.next_if(|word| !word.text.starts_with(['-', '(', '!'])))
                .cloned()
                .collect();
        starts
            .iter()
            .for_each(|start| self.path(start, Access::READ));
        if starts.iter().any(|start| start.splits) {
            self.unknown("the words that `find` is given are computed");
        }
        if starts.is_empty() {
            starts.push(Word::literal("."));
        }
        while let Some(word) = words.next() {
            match word.text.as_str() {
                "-delete" => starts
                    .iter()
                    .for_each(|start| self.path(start, Access::WRITE.recursive(true))),
                "-fprint" | "-fprint0" | "-fprintf" | "-fls" => words
                    .next()
                    .into_iter()
                    .for_each(|file| self.path(file, Access::WRITE)),
                action @ ("-exec" | "-ok" | "-execdir" | "-okdir") => {
                    let mut command = Vec::<Word>::new();
                    for word in words.by_ref() {
                        if word.text == ";"
                            || (word.text == "+"
                                && command.last().is_some_and(|last| last.text == "{}"))
                        {
                            break;
                        }
                        command.push(word.clone().filled_in_at("{}"));
                    }
                    self.apart(|shell| {
                        if action.ends_with("dir") {
                            shell.cwd = Folders::one(None);
                        }
                        shell.run(&command, None);
                    });
                }
                test if WITH_VALUE.split_whitespace().any(|known| known == test) => {
                    _ = words.next_if(|value| !value.splits)
                }
                text if word.is_computed() || text == "-files0-from" => self.unknown(format_args!(
                    "`find` is given {word}, which may be anything"
                )),
                _ => {}
            }
        }
    }
}
