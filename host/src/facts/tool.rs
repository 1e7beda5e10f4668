//! Reads the arguments that the catalogue says hold commands, paths and URLs.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::found::{About, Access, Found};
use super::shell::Shell;
use super::{Wrappers, patch, paths, urls};
use crate::catalogue::{Entry, Names, Roles, is_same_name};

const MAX_URLS_IN_TEXT: usize = 10_000;

struct Call<'a, 'f> {
    arguments: Option<&'a Map<String, Value>>,
    found: &'f mut Found,
}

pub(super) fn examine(
    roles: &Roles,
    arguments: Option<&Map<String, Value>>,
    wrappers: &Wrappers,
    found: &mut Found,
) {
    for why in roles
        .entries
        .iter()
        .filter_map(|entry| entry.unknown.as_ref())
    {
        found.unknown(About::Command, why);
    }
    let mut call = Call { arguments, found };
    let mut folders = Vec::new();
    for names in &roles.cwds {
        let folder = call.folder(names);
        if !folders.contains(&folder) {
            folders.push(folder);
        }
    }
    for folder in folders {
        call.found.cwd = folder;
        for entry in &roles.entries {
            examine_entry(entry, wrappers, &mut call);
        }
    }
}

fn examine_entry(entry: &Entry, wrappers: &Wrappers, call: &mut Call) {
    for name in &entry.command.0 {
        let words = call
            .texts(&Names(vec![name.clone()]), About::Command)
            .concat();
        let given = call.argument(&name.key);
        let mut shell = Shell::new(call.found, wrappers);
        match given {
            Some(Value::String(script)) => shell.script(script),
            _ => shell.run_words(&words),
        }
    }

    for (names, access) in [(&entry.reads, Access::READ), (&entry.writes, Access::WRITE)] {
        call.texts(names, access.about())
            .concat()
            .into_iter()
            .for_each(|name| call.path(name, access));
    }
    for (names, access) in [
        (&entry.searches, Access::READ),
        (&entry.moves, Access::READ),
        (&entry.moves, Access::WRITE),
    ] {
        call.texts(names, access.about())
            .concat()
            .into_iter()
            .for_each(|name| call.path(name, access.recursive(true)));
    }
    if !entry.searches.0.is_empty() && call.texts(&entry.searches, About::Read).concat().is_empty()
    {
        call.path(".", Access::READ.recursive(true));
    }
    for pattern in call.texts(&entry.globs, About::Read).concat() {
        call.glob(entry, pattern);
    }
    for text in call.texts(&entry.patch, About::Write).concat() {
        let files = patch::files(text);
        if files.is_empty() {
            call.found.unknown(About::Write, "the patch names no file");
        }
        files
            .into_iter()
            .for_each(|name| call.path(name, Access::WRITE));
    }

    call.texts(&entry.urls, About::Url)
        .concat()
        .into_iter()
        .for_each(|url| call.found.url(url));
    for text in call.texts(&entry.urls_in, About::Url).concat() {
        if urls::within(text).next().is_none() {
            call.found
                .unknown(About::Url, "the text holds no whole URL");
        }
        let mut urls = urls::within(text);
        urls.by_ref()
            .take(MAX_URLS_IN_TEXT)
            .for_each(|url| call.found.url(url));
        if urls.next().is_some() {
            call.found.cut_short("the text holds too many URLs to list");
        }
    }
}

impl<'a> Call<'a, '_> {
    /// Another entry, or the tool's schema, may have given it another spelling.
    fn argument(&self, name: &str) -> Option<&'a Value> {
        self.arguments?
            .iter()
            .find(|(key, _)| is_same_name(key, name))
            .map(|(_, value)| value)
    }

    /// The working directory that these arguments lead to, if it is known.
    fn folder(&mut self, names: &Names) -> Option<PathBuf> {
        let mut cwd = self.found.cwd.clone();
        for name in self.texts(names, About::Command).concat() {
            let start = cwd.unwrap_or_default();
            cwd = self
                .expand(name)
                .map(|folder| start.join(folder))
                .filter(|folder| folder.is_absolute());
        }
        cwd
    }

    /// Each argument's text, or its list of texts.
    fn texts(&mut self, names: &Names, about: About) -> Vec<Vec<&'a str>> {
        let mut all = Vec::new();
        for name in &names.0 {
            let texts = match self.argument(&name.key) {
                None if name.optional => continue,
                Some(Value::String(text)) if text.is_empty() && name.optional => continue,
                Some(Value::String(text)) => Some(vec![text.as_str()]),
                Some(Value::Array(items)) if !items.is_empty() => {
                    items.iter().map(Value::as_str).collect()
                }
                _ => None,
            };
            match texts {
                Some(texts) => all.push(texts),
                None => self.found.unknown(
                    about,
                    format_args!("the call has no text in `{}`", name.key),
                ),
            }
        }
        all
    }

    fn path(&mut self, name: &str, access: Access) {
        if name
            .get(..7)
            .is_some_and(|scheme| scheme.eq_ignore_ascii_case("file://"))
            && let Some(file) = urls::parse(name).file
        {
            return self.found.path(None, &file, access);
        }
        let (Some(path), cwd) = (self.expand(name), self.found.cwd.clone()) else {
            return self.found.unknown(
                access.about(),
                format_args!("the folder in `{name}` is not known"),
            );
        };
        self.found
            .path(cwd.as_deref(), &path.to_string_lossy(), access);
        // Many tools take `..` out of the text before the system sees it, which differs after a link.
        let whole = cwd.unwrap_or_default().join(path);
        if name.contains("..") && whole.is_absolute() {
            self.found
                .path(None, &paths::tidy(&whole).to_string_lossy(), access);
        }
    }

    /// A pattern that leaves the folder that it is given reads the one that it starts with.
    fn glob(&mut self, entry: &Entry, pattern: &str) {
        let (fixed, rest) =
            pattern.split_at(pattern.find(['*', '?', '[', '{']).unwrap_or(pattern.len()));
        if rest.contains("..") || rest.contains("{/") || rest.contains(",/") {
            self.found.unknown(
                About::Read,
                format_args!("the pattern `{pattern}` may lead anywhere"),
            );
        }
        if fixed.starts_with(['/', '~']) || fixed.split('/').any(|name| name == "..") {
            let folder = fixed
                .get(..=fixed.rfind('/').unwrap_or(fixed.len()))
                .unwrap_or(fixed);
            let given = self
                .texts(&entry.reads, About::Read)
                .concat()
                .pop()
                .filter(|_| !fixed.starts_with('~'));
            self.path(
                &Path::new(given.unwrap_or_default())
                    .join(folder)
                    .to_string_lossy(),
                Access::READ,
            );
        }
    }

    fn expand(&self, name: &str) -> Option<PathBuf> {
        match name.split_once('/').unwrap_or((name, "")) {
            ("~" | "$HOME" | "${HOME}", rest) => {
                Some(self.found.home.as_ref()?.join(rest.trim_start_matches('/')))
            }
            (user, rest) if user.starts_with('~') && !rest.is_empty() => None,
            _ => Some(Path::new(name).to_owned()),
        }
    }
}
