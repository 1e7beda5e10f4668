//! Puts the hook into a runtime's settings, takes it out, and finds where it is.
//!
//! [`json`] and [`plugin`] edit the two forms of file, and [`command`] is what they hold.
//! [`installed`] reads them back, and [`obstacles`] says what keeps a hook from running.

mod command;
mod installed;
pub(super) mod json;
mod obstacles;
mod plugin;
pub(super) mod saving;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use callward_plumbing::folders;

use super::runtime::Form;
use super::{Runtime, Scope, runtimes};
pub(crate) use command::HookCommand;
pub(super) use installed::Entry;
pub(crate) use installed::{Installed, installed_folders, installed_store};
pub(crate) use obstacles::{Obstacle, duplicates, is_private_to_owner};
pub(super) use obstacles::{json_settings, project_files, repository_top};

/// How long the runtime is told to wait for the hook. The hook's own timeout is well below this.
pub(super) const RUNTIME_TIMEOUT: Duration = Duration::from_secs(60);
/// The message that an entry gives when the command is missing or crashes.
pub(super) const DID_NOT_RUN: &str =
    "callward did not run, so this is blocked. The user must install it, or take its hook out.";

/// The runtime's file for a scope. That of a project is relative.
pub(crate) fn path(runtime: &Runtime, scope: Scope) -> Result<PathBuf> {
    let format = &runtime.settings;
    match scope {
        Scope::System => Ok(format.system_file.into()),
        Scope::Project => Ok(format.project_file.into()),
        Scope::User => {
            let folder = user_folder(runtime)
                .context("There is no home folder. Name the file with --settings.")?;
            Ok(folder.join(format.user_file))
        }
    }
}

/// The folder of the user's own settings.
pub(super) fn user_folder(runtime: &Runtime) -> Option<PathBuf> {
    let usual = || Some(std::env::home_dir()?.join(runtime.settings.user_folder.usual));
    moved_folder(runtime).or_else(usual)
}

fn moved_folder(runtime: &Runtime) -> Option<PathBuf> {
    let folder = &runtime.settings.user_folder;
    Some(folders::from_variable(folder.variable)?.join(folder.moved))
}

/// The user's files that decide whether a hook runs, where the environment has moved them.
pub(crate) fn moved_files() -> Vec<PathBuf> {
    let mut files = Vec::new();
    for runtime in runtimes::ALL {
        if let Some(folder) = moved_folder(runtime) {
            files.push(folder.join(runtime.settings.user_file));
            let others = runtime.settings.other_user_files;
            files.extend(others.iter().map(|name| folder.join(name)));
        }
    }
    files
}

/// Adds the hook to a file, in the place of any earlier callward hook. All else is kept.
pub(crate) fn install(path: &Path, command: &HookCommand) -> Result<()> {
    let format = &command.runtime.settings;
    let text = match &format.form {
        Form::Json(form) => json::with_hook(path, form, command)?,
        Form::Plugin(template) => plugin::text(path, template, command)?,
    };
    saving::save(path, &text, command.readers)?;
    if command.scope == Scope::System {
        (format.after_system_install)(path)?;
    }
    Ok(())
}

/// Takes the hook out of a file, and returns whether it was there. If not, nothing is written.
pub(crate) fn uninstall(runtime: &Runtime, scope: Scope, path: &Path) -> Result<bool> {
    let was_installed = match &runtime.settings.form {
        Form::Json(form) => json::remove_hook(path, form, runtime)?,
        Form::Plugin(_) => plugin::remove(path, runtime)?,
    };
    if scope == Scope::System {
        (runtime.settings.after_system_uninstall)(path)?;
    }
    Ok(was_installed)
}
