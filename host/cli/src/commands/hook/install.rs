//! `callward hook install` and `uninstall`

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;

use crate::adapters::hook::settings::{self, HookCommand, Installed, Obstacle};
use crate::adapters::hook::{Options, Runtime, Scope, ScopeFlags, Setup, judge};
use crate::io::problems;
use crate::io::terminal::{self, GREEN, Safe, YELLOW};
use crate::open;

/// The folder that the machine's hook uses if it is there.
const SYSTEM_FOLDER: &str = "/etc/callward/policies";

/// The settings file to edit.
#[derive(Args)]
pub(super) struct Target {
    runtime: &'static Runtime,
    #[command(flatten)]
    scope: ScopeFlags,
    /// Edit this file
    #[arg(long, value_name = "FILE", conflicts_with = "project")]
    settings: Option<PathBuf>,
}

impl Target {
    pub(super) fn install(&self, options: &Options) -> Result<()> {
        let start = std::env::current_dir().context("Cannot find the current folder")?;
        let path = self.path()?;
        let setup = self.setup(options, &start)?;
        // The machine's hook may use each user's own folder, of which the installer needs none.
        if setup.scope != Scope::System || !setup.folders.is_empty() {
            try_out(&setup)?;
        }

        let read = || Installed::read(self.runtime, setup.scope, start.join(&path));
        let earlier = read().and_then(|hook| hook.setup(&start));
        settings::install(&path, &HookCommand::new(self.runtime, &setup)?)?;
        terminal::note(format_args!(
            "{GREEN}Installed{GREEN:#} in {}. Start {} again to use it. \
             `callward status` shows whether it is in force.",
            Safe(path.display()),
            self.runtime.title,
        ));

        let mut obstacles = cautions(&setup)?;
        obstacles.extend(earlier.and_then(|earlier| dropped_options(&earlier, &setup)));
        if let Some(hook) = read() {
            obstacles.extend(hook.obstacles(&start));
        }
        obstacles.extend(settings::duplicates(&Installed::all(self.runtime, &start)));
        for Obstacle {
            problem, remedy, ..
        } in obstacles
        {
            terminal::note(format_args!(
                "{YELLOW}{}{YELLOW:#} {}",
                Safe(problem),
                Safe(remedy)
            ));
        }
        Ok(())
    }

    pub(super) fn uninstall(&self) -> Result<()> {
        let path = self.path()?;
        let was_installed = settings::uninstall(self.runtime, self.scope()?, &path)?;
        let path = Safe(path.display());
        if was_installed {
            terminal::note(format_args!("Removed the hook from {path}."));
        } else {
            terminal::note(format_args!("There is no callward hook in {path}."));
        }
        Ok(())
    }

    fn scope(&self) -> Result<Scope> {
        if self.settings == Some(settings::path(self.runtime, Scope::System)?) {
            return Ok(Scope::System);
        }
        Ok(self.scope.scope())
    }

    fn path(&self) -> Result<PathBuf> {
        match &self.settings {
            Some(path) => Ok(path.clone()),
            None => settings::path(self.runtime, self.scope()?),
        }
    }

    fn setup(&self, options: &Options, start: &Path) -> Result<Setup> {
        let scope = self.scope()?;
        let mut setup = Setup {
            scope,
            folders: options.named_folders(),
            store: options.named_store(),
            project: (scope == Scope::Project).then(|| start.to_owned()),
            is_unattended: options.unattended,
        };
        if setup.folders.is_empty() {
            // If a shared hook names no folder, each user's own is used.
            let if_there = |folder: &str| Some(PathBuf::from(folder)).filter(|path| path.exists());
            setup.folders = match scope {
                Scope::User => setup.folders()?,
                Scope::Project => Vec::from_iter(if_there(open::LOCAL_FOLDER)),
                Scope::System => Vec::from_iter(if_there(SYSTEM_FOLDER)),
            };
        }
        Ok(setup)
    }
}

/// A hook that cannot load would block everything. Loading also warms the cache.
fn try_out(setup: &Setup) -> Result<()> {
    let mut builder = judge::host_builder(setup)?;
    // Each user has a store of their own, unless one is named.
    if setup.scope != Scope::System || setup.store.as_deref().is_some_and(open::is_url) {
        builder = builder.store(open::store(&setup.store()?)?);
    }
    problems::warn(&builder.load()?.status());
    Ok(())
}

/// The warning for what the hook that is replaced had, and the new one lacks.
fn dropped_options(earlier: &Setup, new: &Setup) -> Option<Obstacle> {
    let options = [
        (
            "another --policies",
            earlier.folders.len() > new.folders.len(),
        ),
        ("--store", earlier.store.is_some() && new.store.is_none()),
        ("--unattended", earlier.is_unattended && !new.is_unattended),
    ];
    let dropped = options.into_iter().filter(|(_, is_dropped)| *is_dropped);
    let names: Vec<_> = dropped.map(|(name, _)| name).collect();
    let problem = format!("The hook that this replaces had {}.", names.join(" and "));
    let remedy = "To keep that, install it again with every option.";
    (!names.is_empty()).then(|| Obstacle::warning(problem, remedy))
}

/// What may go wrong with this setup for other people.
fn cautions(setup: &Setup) -> Result<Vec<Obstacle>> {
    let mut found = Vec::new();
    if setup.store.as_deref().is_some_and(open::has_password) {
        found.push(Obstacle::warning(
            "The store's password is now in that file.",
            "Keep it in ~/.pgpass instead, and install the hook again with a URL that has none.",
        ));
    }
    if setup.scope != Scope::User && setup.folders.is_empty() {
        found.push(Obstacle::warning(
            "The hook uses each user's own folder, and blocks every step of a user who has none.",
            "To share one, install it again with --policies.",
        ));
    }
    if setup.scope == Scope::System {
        let files = setup
            .folders
            .iter()
            .flat_map(walkdir::WalkDir::new)
            .flatten();
        let mut needed = files
            .map(walkdir::DirEntry::into_path)
            .chain([crate::own_path()?]);
        if let Some(path) = needed.find(|path| settings::is_private_to_owner(path)) {
            found.push(Obstacle::warning(
                format!(
                    "Other users cannot read {}, so the hook blocks their every step.",
                    path.display()
                ),
                format!(
                    "Keep the program in /usr/local/bin and the policies in {SYSTEM_FOLDER}, \
                     readable by all, and install it again."
                ),
            ));
        }
    }
    Ok(found)
}
