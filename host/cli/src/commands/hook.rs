//! `callward hook`

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{Args, Subcommand};

use crate::adapters::hook::{self, Answering, Options, Runtime, settings};
use crate::io::terminal::{self, GREEN, Safe, YELLOW};
use crate::open;

#[derive(Args)]
#[command(after_help = "\
Example:
  callward init ~/.config/callward/policies
  callward hook install claude-code --policies ~/.config/callward/policies")]
pub(crate) struct Hook {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Add the hook to a runtime's settings, and warm the cache
    Install {
        #[command(flatten)]
        place: Place,
        #[command(flatten)]
        options: Options,
    },
    /// Take the hook out of a runtime's settings
    Uninstall(Place),
    /// Answer one event of Claude Code, from standard input
    ClaudeCode(Answering),
    /// Answer one event of Codex
    Codex(Answering),
    /// Answer one event of Gemini CLI
    Gemini(Answering),
}

#[derive(Args)]
struct Place {
    runtime: Runtime,
    /// Edit the settings of the project in this folder, and not the user's
    #[arg(long)]
    project: bool,
    /// Edit this file
    #[arg(long, value_name = "FILE", conflicts_with = "project")]
    settings: Option<PathBuf>,
}

impl Hook {
    pub(super) fn run(self) -> Result<u8> {
        match self.action {
            Action::Install { place, options } => install(&place, &options).map(|()| 0),
            Action::Uninstall(place) => uninstall(&place).map(|()| 0),
            Action::ClaudeCode(answering) => Ok(answering.run(Runtime::ClaudeCode)),
            Action::Codex(answering) => Ok(answering.run(Runtime::Codex)),
            Action::Gemini(answering) => Ok(answering.run(Runtime::Gemini)),
        }
    }
}

impl Place {
    fn path(&self) -> Result<PathBuf> {
        self.settings
            .clone()
            .map_or_else(|| settings::path(self.runtime, self.project), Ok)
    }
}

fn install(place: &Place, options: &Options) -> Result<()> {
    // A hook whose folder does not load would block everything.
    hook::load(options)?;
    let whole = |path: &Path| {
        let path = if open::is_url(path) {
            path.to_owned()
        } else {
            std::path::absolute(path)?
        };
        path.into_os_string()
            .into_string()
            .ok()
            .context("A path is not UTF-8, so it cannot go into the settings.")
    };
    let mut words = vec!["--policies".to_owned(), whole(&options.policies)?];
    if let Some(store) = &options.store.store {
        words.extend(["--store".to_owned(), whole(store)?]);
    }
    words.extend(options.unattended.then(|| "--unattended".to_owned()));
    let (entry, path) = (
        settings::entry(place.runtime, &whole(&crate::own_path()?)?, &words),
        place.path()?,
    );
    let (settings, _) = settings::edit(place.runtime, &path, Some(&entry))?;

    terminal::note(format_args!(
        "{GREEN}Installed{GREEN:#} in {}. Start the agent again to use it.",
        Safe(path.display())
    ));
    if place.runtime == Runtime::Codex {
        terminal::note(format_args!(
            "{YELLOW}Codex skips a new hook until you trust it.{YELLOW:#} Do that in its /hooks."
        ));
    }
    if settings.get("disableAllHooks") == Some(true) {
        terminal::note(format_args!(
            "{YELLOW}It will not run{YELLOW:#} while that file has disableAllHooks."
        ));
    }
    Ok(())
}

fn uninstall(place: &Place) -> Result<()> {
    let path = place.path()?;
    let (_, was_there) = settings::edit(place.runtime, &path, None)?;
    let done = if was_there {
        "Removed the hook from"
    } else {
        "There is no callward hook in"
    };
    terminal::note(format_args!("{done} {}.", Safe(path.display())));
    Ok(())
}
