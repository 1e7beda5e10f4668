//! Follows the words that name another machine, or a file to send to one.

use super::{Shell, Word};
use crate::facts::found::{Access, Unknown};
use crate::facts::urls;

/// In a value of curl's, the name of a field ends at the first of these.
const FIELD_NAME_ENDS: [char; 4] = ['=', '@', ':', '{'];
/// After that name, each of these introduces a file to send.
const FILE_MARKERS: [&str; 3] = ["@", "=@", "=<"];
/// Later in the value, each of these introduces a file of headers to send.
const HEADER_FILE_MARKERS: [&str; 2] = [";headers=@", ";headers=<"];

impl Shell<'_> {
    /// Records `url`, which was taken from `word`.
    ///
    /// A URL whose host is written out is known well enough, even if its path is computed.
    pub(super) fn add_url(&mut self, word: &Word, url: &str) {
        let is_host_known = match word.known().split_once("://") {
            Some((_, rest)) => rest.contains(['/', '?', '#']),
            None => false,
        };
        let is_file = word.known().starts_with("file:");
        if word.is_computed() && (!is_host_known || is_file || word.splits) {
            let reason = format!("the URL {word} is computed");
            self.found.add_unknown(Unknown::Url, reason);
        }
        // curl expands `{a,b}` and `[1-9]` by itself.
        if url.starts_with("file:") && url.contains(['{', '[']) {
            let reason = format!("{word} may stand for several files");
            self.found.add_unknown(Unknown::Read, reason);
        }
        if is_host_known || !word.is_computed() {
            self.found.add_url(url);
        }
    }

    /// Records a host, or several with commas between them, as `ssh -J` takes.
    pub(super) fn add_hosts(&mut self, word: &Word) {
        for host in word.text.split(',') {
            if host.contains("://") {
                self.add_url(word, host);
            } else {
                self.add_url(word, &format!("ssh://{host}"));
            }
        }
    }

    /// Records an operand of git, scp or rsync if it names another machine, and returns whether it
    /// does.
    pub(super) fn add_if_remote(&mut self, word: &Word) -> bool {
        let url = urls::remote(word.known());
        if word.text.starts_with("ext::") {
            // git runs the rest of such a remote as a command.
            self.unknown(format_args!("the remote {word} is a command"));
        } else if let Some(url) = &url {
            if word.text.contains("://") {
                self.add_url(word, &word.text);
            } else {
                self.found.add_url(url);
            }
        } else if word.is_computed() && !word.known().contains('/') {
            // The computed part may yet turn it into `host:path`.
            let reason = format!("{word} is computed");
            self.found.add_unknown(Unknown::Url, reason);
        }
        url.is_some()
    }

    /// Records the files in a value of curl's, such as that of `--data` or `--form`.
    ///
    /// The forms are `@file`, `name@file`, `name=@file,other`, `name=<file` and
    /// `name=text;headers=@file`.
    pub(super) fn upload(&mut self, word: &Word) {
        for files in file_lists(word) {
            // Attributes such as `;type=text/plain` may follow the names.
            let text = files.text.as_str();
            let names = text.split_once(';').map_or(text, |(names, _)| names);
            for name in names.split(',') {
                let name = name.trim_matches('"');
                if name != "-" {
                    self.add_path(&files.with_text(name), Access::READ);
                }
            }
        }
        if word.computed_from == Some(0) {
            let reason = format!("{word} may name a file to send");
            self.found.add_unknown(Unknown::Read, reason);
        }
        // In the format of `--write-out`, this sends the output to a file.
        if word.text.contains("%output{") {
            let reason = format!("{word} may name a file to write");
            self.found.add_unknown(Unknown::Write, reason);
        }
    }
}

/// For each marker in the known part of a word that introduces files, the rest of the word.
fn file_lists(word: &Word) -> Vec<Word> {
    let known = word.known();
    let after_name = known.trim_start_matches(|c| !FIELD_NAME_ENDS.contains(&c));
    let mut markers = FILE_MARKERS.iter();
    let content = markers.find_map(|marker| after_name.strip_prefix(marker));
    let headers = HEADER_FILE_MARKERS
        .iter()
        .filter_map(|marker| after_name.split_once(marker))
        .map(|(_, rest)| rest);
    content
        .into_iter()
        .chain(headers)
        .filter_map(|rest| word.after(known.len() - rest.len()))
        .collect()
}
