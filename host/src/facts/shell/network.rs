//! The words that name another machine, or a file to send to one.

use super::{Shell, Word};
use crate::facts::found::{About, Access};
use crate::facts::urls;

impl Shell<'_> {
    /// Notes it if it names another machine, and says whether it does.
    pub(super) fn remote(&mut self, word: &Word) -> bool {
        let url = urls::remote(word.known());
        match &url {
            _ if word.text.starts_with("ext::") => {
                self.unknown(format_args!("the remote {word} is a command"))
            }
            Some(_) if word.text.contains("://") => self.url(word, &word.text),
            Some(url) => self.found.url(url),
            None if word.is_computed() && !word.known().contains('/') => self
                .found
                .unknown(About::Url, format_args!("{word} is computed")),
            None => {}
        }
        url.is_some()
    }

    /// A URL whose host is written out is known well enough, though its path is computed.
    pub(super) fn url(&mut self, word: &Word, url: &str) {
        let has_host = word
            .known()
            .split_once("://")
            .is_some_and(|(_, rest)| rest.contains(['/', '?', '#']));
        if word.is_computed() && (word.splits || !has_host || word.known().starts_with("file:")) {
            self.found
                .unknown(About::Url, format_args!("the URL {word} is computed"));
        }
        if url.starts_with("file:") && url.contains(['{', '[']) {
            self.found.unknown(
                About::Read,
                format_args!("{word} may stand for several files"),
            );
        }
        if has_host || !word.is_computed() {
            self.found.url(url);
        }
    }

    /// A host, or several with commas between, as ssh takes its jumps.
    pub(super) fn hosts(&mut self, word: &Word) {
        for host in word.text.split(',') {
            self.url(
                word,
                &if host.contains("://") {
                    host.to_owned()
                } else {
                    format!("ssh://{host}")
                },
            );
        }
    }

    /// `@file`, `name=@file,other`, `name=<file`, `name@file` and `name=text;headers=@file`.
    pub(super) fn upload(&mut self, word: &Word) {
        let rest = word.known().trim_start_matches(|c| !"=@:{".contains(c));
        let file = ["@", "=@", "=<"]
            .iter()
            .find_map(|sign| rest.strip_prefix(sign));
        let headers = [";headers=@", ";headers=<"]
            .iter()
            .filter_map(|sign| Some(rest.split_once(sign)?.1));
        for file in file
            .into_iter()
            .chain(headers)
            .filter_map(|file| word.after(word.known().len() - file.len()))
        {
            let names = file
                .text
                .split(';')
                .next()
                .unwrap_or_default()
                .split(',')
                .map(|name| name.trim_matches('"'));
            for name in names.filter(|name| *name != "-") {
                self.path(
                    &Word {
                        text: name.to_owned(),
                        ..file.clone()
                    },
                    Access::READ,
                );
            }
        }
        if word.computed_from == Some(0) {
            self.found
                .unknown(About::Read, format_args!("{word} may name a file to send"));
        }
        if word.text.contains("%output{") {
            self.found.unknown(
                About::Write,
                format_args!("{word} may name a file to write"),
            );
        }
    }
}
