//! Finds the folders of policies that a command uses.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use callward::HostBuilder;
use callward_plumbing::folders;
use clap::Args;

use crate::adapters::hook;

/// The folder that most commands use if the current folder has it.
pub(crate) const LOCAL_FOLDER: &str = "policies";

#[derive(Args, Clone, Default)]
pub(crate) struct Policies {
    /// A folder of policies. Each further one can only tighten those before it
    /// [default: $CALLWARD_POLICIES, ./policies or this user's own]
    #[arg(long, short, value_name = "DIR")]
    pub(crate) policies: Vec<PathBuf>,
}

impl Policies {
    /// The folders that the option names, or else the environment. There may be none.
    pub(crate) fn named(&self) -> Vec<PathBuf> {
        if !self.policies.is_empty() {
            return self.policies.clone();
        }
        let Some(list) = folders::from_variable("CALLWARD_POLICIES") else {
            return Vec::new();
        };
        let folders = std::env::split_paths(&list);
        folders.filter(|path| path != Path::new("")).collect()
    }

    /// The folders that are named, or else the first of these that there is: `./policies`, the
    /// user's own, and those of an installed hook.
    pub(crate) fn folders(&self) -> Result<Vec<PathBuf>> {
        let named = self.named();
        if !named.is_empty() {
            return Ok(named);
        }
        // A folder that is there and cannot be read must be reported, and not passed over.
        if Path::new(LOCAL_FOLDER).symlink_metadata().is_ok() {
            return Ok(vec![LOCAL_FOLDER.into()]);
        }
        let own = user_folder()?;
        if own.symlink_metadata().is_ok() {
            return Ok(vec![own]);
        }
        match hook::settings::installed_folders() {
            Some(folders) => Ok(folders),
            None => bail!(
                "There is no folder `{LOCAL_FOLDER}` here, and none at {}. \
                 Make one with `callward init`, or name one with --policies.",
                own.display()
            ),
        }
    }

    pub(crate) fn builder(&self) -> Result<HostBuilder> {
        super::builder(&self.folders()?)
    }
}

/// Where `init` makes the user's own folder, and where a hook looks for it.
pub(crate) fn user_folder() -> Result<PathBuf> {
    let config = folders::config_home()
        .context("There is no home folder to look for policies in. Name a folder.")?;
    Ok(config.join("callward/policies"))
}
