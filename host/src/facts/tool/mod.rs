//! Reads the arguments of a tool call that the catalogue says hold commands, paths and URLs.

mod arguments;
mod commands;
mod files;
mod rewriting;
mod searches;

use std::path::PathBuf;

use super::found::{Found, Unknown};
use super::{Wrappers, paths, urls};
use crate::catalogue::{Entry, Names, Roles};
use crate::event::json::{Node, Object};

/// The most URLs that are taken from one piece of running text.
const MAX_URLS_IN_TEXT: usize = 10_000;

/// Adds all the facts of one call to `found`.
pub(super) fn examine(
    roles: &Roles,
    arguments: Option<Object>,
    wrappers: &Wrappers,
    found: &mut Found,
) {
    for entry in &roles.entries {
        if let Some(reason) = &entry.unknown {
            found.add_unknown(Unknown::Command, reason);
        }
    }
    let mut call = Call {
        arguments,
        wrappers,
        found,
    };
    for cwd in call.working_directories(&roles.cwds) {
        call.found.cwd = cwd;
        for entry in &roles.entries {
            if call.is_for_a_namesake(entry) {
                continue;
            }
            call.require_one(entry);
            call.add_commands(entry);
            call.add_paths(entry);
            call.add_searches(entry);
            call.add_urls(entry);
        }
    }
}

/// A tool call that is being examined.
struct Call<'a, 'f> {
    arguments: Option<Object<'a>>,
    wrappers: &'a Wrappers,
    found: &'f mut Found,
}

impl Call<'_, '_> {
    /// Each folder that the call may run in, without repeats. `None` is an unknown folder.
    fn working_directories(&mut self, alternatives: &[Names]) -> Vec<Option<PathBuf>> {
        let mut folders = Vec::new();
        for names in alternatives {
            let folder = self.working_directory(names);
            if !folders.contains(&folder) {
                folders.push(folder);
            }
        }
        folders
    }

    /// Starts in the turn's working directory, and enters each folder that these arguments name.
    fn working_directory(&mut self, names: &Names) -> Option<PathBuf> {
        let mut cwd = self.found.cwd.clone();
        for name in self.all_texts(names, Unknown::Command) {
            let folder = self.expand_home(name);
            cwd = folder.and_then(|folder| paths::absolute(cwd.as_deref(), folder));
        }
        cwd
    }

    fn add_urls(&mut self, entry: &Entry) {
        for url in self.all_texts(&entry.urls, Unknown::Url) {
            self.found.add_url(url);
        }
        for text in self.all_texts(&entry.urls_in, Unknown::Url) {
            if urls::find_all(text).next().is_none() {
                let reason = "the text holds no whole URL";
                self.found.add_unknown(Unknown::Url, reason);
            }
            self.add_urls_in_text(text);
        }
        for text in self.all_texts(&entry.quirks.mentions, Unknown::Url) {
            self.add_urls_in_text(text);
        }
        for name in entry.quirks.url_objects.iter() {
            for object in self.values(&name.key) {
                if let Some(url) = object.get("url").and_then(Node::as_str) {
                    self.found.add_url(url);
                } else {
                    let reason = format!("the call has no `url` in `{}`", name.key);
                    self.found.add_unknown(Unknown::Url, reason);
                }
            }
        }
    }

    fn add_urls_in_text(&mut self, text: &str) {
        let mut urls = urls::find_all(text);
        for url in urls.by_ref().take(MAX_URLS_IN_TEXT) {
            self.found.add_url(url);
        }
        if urls.next().is_some() {
            self.found.cut_short("the text holds too many URLs to list");
        }
    }
}
