//! `callward init`

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, bail};
use callward_plumbing::folders::literal_pattern;
use clap::Args;

use crate::adapters::hook::runtimes;
use crate::io::facts::quote;
use crate::io::files::{self, NewFile};
use crate::io::terminal::{self, GREEN, Safe};
use crate::open::{self, Policies};

/// Pairs the name of each file of the starter folder with its text.
macro_rules! starter {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../embedded/starter/", $name)))),*]
    };
}

const STARTER: [(&str, &str); 11] = starter!(
    "callward.toml",
    "destructive.toml",
    "env-files.toml",
    "flow.toml",
    "limits.toml",
    "permissions.toml",
    "protect.toml",
    "secrets-in-calls.toml",
    "secrets-in-prompts.toml",
    "secrets-in-results.toml",
    "starter.test.toml"
);

/// The start of each list in `protect.toml` that a store which is named is added to.
const STORE_LISTS: [&str; 2] = ["read.deny = [\n", "write.deny = [\n"];

#[derive(Args)]
pub(crate) struct Init {
    /// The folder to make [default: $CALLWARD_POLICIES, or this user's own, in ~/.config/callward]
    folder: Option<PathBuf>,
    /// An SQLite file to keep agents away from, besides the store that is in use
    #[arg(long, short, value_name = "STORE")]
    store: Option<PathBuf>,
}

impl Init {
    pub(super) fn run(self) -> Result<()> {
        let folder = self.folder()?;
        files::write_new(&folder, &self.files()?)?;
        let option = match &self.folder {
            Some(folder) => format!(" --policies {}", quote(&folder.to_string_lossy())),
            None => String::new(),
        };
        let runtimes: Vec<_> = runtimes::ALL.iter().map(|runtime| runtime.name).collect();
        writeln!(
            terminal::out(),
            "{GREEN}Made{GREEN:#} {folder}. Guard a coding agent with it:\n\n  \
             callward hook install RUNTIME{option}\n\n\
             RUNTIME is one of {runtimes}. \
             To change the rules, start with permissions.toml, and check your edits with:\n\n  \
             callward test{option}",
            folder = Safe(folder.display()),
            option = Safe(option),
            runtimes = runtimes.join(", "),
        )?;
        Ok(())
    }

    fn folder(&self) -> Result<PathBuf> {
        if let Some(folder) = &self.folder {
            return Ok(folder.clone());
        }
        match Policies::default().named().as_slice() {
            [] => open::user_folder(),
            [only] => Ok(only.clone()),
            _ => bail!("CALLWARD_POLICIES names several folders. Say which one to make."),
        }
    }

    fn files(&self) -> Result<Vec<NewFile>> {
        let store_line = self.store_line()?;
        let mut files = Vec::new();
        for (name, text) in STARTER {
            let mut text = text.to_owned();
            if name == "protect.toml" {
                for list in STORE_LISTS {
                    text = text.replace(list, &format!("{list}{store_line}"));
                }
            }
            files.push(NewFile {
                path: name.to_owned(),
                text,
            });
        }
        Ok(files)
    }

    /// An item of a TOML list that matches the store which is named, or else nothing.
    fn store_line(&self) -> Result<String> {
        let Some(store) = self.store.as_deref().filter(|store| !open::is_url(store)) else {
            return Ok(String::new());
        };
        // The star also covers SQLite's side files.
        let pattern = literal_pattern(&std::path::absolute(store)?) + "*";
        Ok(format!("    {},\n", toml::Value::from(pattern)))
    }
}
