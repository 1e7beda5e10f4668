//! `preset = "coding"`: the own tools of coding agents.

mod classes;
mod inline_code;
mod network;
mod programs;
mod routes;

use callward_matchers::{split, workspace_paths};
use callward_policy::{Error, Event, Facts};

use crate::call::{Check, arguments};
use crate::config::URL;
use crate::json::{Leaf, each_leaf};
use crate::link;
use crate::path::ArgumentPath;
use crate::question::Doubt;
use crate::tools::{Argument, Role};
pub(crate) use classes::Class;
use network::Reach;

#[derive(Clone, Copy)]
pub(crate) struct Coding {
    pub(crate) trusts_workspace: bool,
}

impl Coding {
    /// Whether this call may bring in what an outsider wrote.
    pub(crate) fn taints(self, class: Class, event: &Event) -> Result<bool, Error> {
        match class {
            Class::Inert | Class::Delegates => Ok(false),
            Class::Fetches
            | Class::FetchesFromPrompt
            | Class::Searches
            | Class::DelegatesFurther => Ok(true),
            Class::Files | Class::Shell if !self.trusts_workspace => Ok(true),
            // A result that does not say what its call was has no facts.
            Class::Files | Class::Shell if !has_call(event) => Ok(true),
            Class::Files => {
                let facts = event.facts()?;
                let paths = facts.reads.iter().chain(&facts.writes);
                Ok(!facts.unknown.is_empty() || !are_in_workspace(paths, event, &facts)?)
            }
            Class::Shell => shell_taints(event, &event.facts()?),
        }
    }

    /// Checks a call of this tool in a tainted session.
    pub(crate) fn check(
        self,
        class: Class,
        tool: &str,
        event: &Event,
        check: &mut Check,
    ) -> Result<(), Error> {
        match class {
            Class::Inert | Class::Delegates | Class::Searches | Class::Files => Ok(()),
            Class::DelegatesFurther => {
                check
                    .question
                    .add(Doubt::nested_agent(tool, &arguments(event)?));
                Ok(())
            }
            Class::Fetches => check.arguments(event, &[fetched("url")?]),
            Class::FetchesFromPrompt => check_prompt(event, check),
            Class::Shell => Reach::of(&event.facts()?).check(event, check),
        }
    }
}

fn has_call(event: &Event) -> bool {
    event.kind("/data/arguments").is_some() || event.kind("/request_data/arguments").is_some()
}

fn fetched(name: &str) -> Result<Argument, Error> {
    Ok(Argument {
        path: ArgumentPath::new(name)?,
        role: Role::Fetch,
        kind: URL.to_owned(),
    })
}

fn check_prompt(event: &Event, check: &mut Check) -> Result<(), Error> {
    check.arguments(event, &[fetched("url")?])?;
    for name in ["prompt", "query"] {
        let argument = fetched(name)?;
        let Some(json) = event.json(&format!("/data/arguments/{name}")) else {
            continue;
        };
        each_leaf(&json, &mut |(Leaf::Scalar(prompt) | Leaf::Key(prompt))| {
            for url in prompt.split_whitespace().flat_map(urls_in_word) {
                check.value(&argument, url);
            }
        })?;
    }
    Ok(())
}

/// Gemini CLI fetches the whole of a word that has a scheme, and its model may fetch any link.
fn urls_in_word(word: &str) -> Vec<&str> {
    let letters = |text: &str| text.chars().filter(|c| c.is_alphanumeric()).count();
    let mut urls: Vec<_> = link::find_all(word).collect();
    if word.contains("://") && urls.first().is_none_or(|url| letters(url) < letters(word)) {
        urls.push(word);
    }
    urls
}

/// A command taints if it may reach the network, or shows a file outside the workspace.
fn shell_taints(event: &Event, facts: &Facts) -> Result<bool, Error> {
    let reads_unknown_file = facts.unknown.iter().any(|why| why.starts_with("read:"));
    let shown = facts
        .reads
        .iter()
        .filter(|path| !facts.unshown.contains(path));
    Ok(reads_unknown_file
        || Reach::of(facts).is_plain_to_see()
        || !are_in_workspace(shown, event, facts)?)
}

/// The repository's other worktrees count as the workspace.
fn are_in_workspace<'a>(
    mut paths: impl Iterator<Item = &'a String>,
    event: &Event,
    facts: &Facts,
) -> Result<bool, Error> {
    let workspace = workspace_paths(event, facts)?;
    let tops = workspace.first().into_iter().chain(&facts.worktrees);
    let tops: Vec<_> = tops.map(|top| split(top)).collect();
    Ok(paths.all(|path| tops.iter().any(|top| split(path).starts_with(top))))
}
