//! `callward hook`

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use clap::builder::PossibleValue;
use clap::error::ErrorKind;
use clap::{ArgMatches, Args, Command, FromArgMatches, Subcommand, ValueEnum};

use crate::adapters::hook::settings::{self, HookCommand, SettingsFile};
use crate::adapters::hook::{Options, Runtime, answer, judge, runtimes};
use crate::io::terminal::{self, GREEN, Safe, YELLOW};
use crate::open;

/// This is below the shortest of the runtimes' own default timeouts, which is 30 s.
const DEFAULT_TIMEOUT: &str = "25s";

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
        target: Target,
        #[command(flatten)]
        options: Options,
    },
    /// Take the hook out of a runtime's settings
    Uninstall(Target),
    #[command(flatten)]
    Answer(Answer),
}

/// The settings file to edit.
#[derive(Args)]
struct Target {
    runtime: &'static Runtime,
    /// Edit the settings of the project in this folder, and not the user's
    #[arg(long)]
    project: bool,
    /// Edit this file
    #[arg(long, value_name = "FILE", conflicts_with = "project")]
    settings: Option<PathBuf>,
}

/// `callward hook RUNTIME`. There is one such subcommand for each of [`runtimes::ALL`].
struct Answer {
    runtime: &'static Runtime,
    arguments: AnswerArguments,
}

#[derive(Args)]
struct AnswerArguments {
    #[command(flatten)]
    options: Options,
    /// Block if there is no decision by then. Keep it below the runtime's own limit
    #[arg(long, value_name = "TIME", default_value = DEFAULT_TIMEOUT)]
    #[arg(value_parser = humantime::parse_duration)]
    timeout: Duration,
}

impl Hook {
    /// Returns the exit status.
    pub(super) fn run(self) -> Result<u8> {
        match self.action {
            Action::Install { target, options } => install(&target, &options).map(|()| 0),
            Action::Uninstall(target) => uninstall(&target).map(|()| 0),
            Action::Answer(Answer { runtime, arguments }) => {
                Ok(answer::run(runtime, arguments.options, arguments.timeout))
            }
        }
    }
}

impl Target {
    fn path(&self) -> Result<PathBuf> {
        match &self.settings {
            Some(path) => Ok(path.clone()),
            None if self.project => Ok(settings::project_path(self.runtime)),
            None => settings::user_path(self.runtime),
        }
    }
}

fn install(target: &Target, options: &Options) -> Result<()> {
    // A hook whose folder does not load would block everything. Loading also warms the cache.
    judge::load_host(options)?;
    let command = hook_command(target.runtime, options)?;
    let path = target.path()?;
    let mut file = SettingsFile::read(target.runtime, &path)?;
    file.install(&command)?;

    terminal::note(format_args!(
        "{GREEN}Installed{GREEN:#} in {}. Start the agent again to use it.",
        Safe(path.display())
    ));
    if let Some(step) = &target.runtime.settings.manual_step {
        terminal::note(format_args!(
            "{YELLOW}{}{YELLOW:#} {}",
            step.warning, step.advice
        ));
    }
    if file.disables_hooks() {
        terminal::note(format_args!(
            "{YELLOW}It will not run{YELLOW:#} while that file has disableAllHooks."
        ));
    }
    Ok(())
}

/// The command to install. Its paths are absolute, since the runtime may run it in any folder.
fn hook_command(runtime: &Runtime, options: &Options) -> Result<HookCommand> {
    let mut words = vec!["--policies".to_owned(), absolute(&options.policies)?];
    if let Some(store) = &options.store.store {
        words.push("--store".to_owned());
        words.push(absolute(store)?);
    }
    if options.unattended {
        words.push("--unattended".to_owned());
    }
    let program = absolute(&crate::own_path()?)?;
    Ok(HookCommand::new(program, runtime, words))
}

/// A path made absolute, or a URL as it is.
fn absolute(location: &Path) -> Result<String> {
    let location = if open::is_url(location) {
        location.to_owned()
    } else {
        std::path::absolute(location)?
    };
    let text = location
        .to_str()
        .context("A path is not UTF-8, so it cannot go into the settings.")?;
    Ok(text.to_owned())
}

fn uninstall(target: &Target) -> Result<()> {
    let path = target.path()?;
    let was_installed = SettingsFile::read(target.runtime, &path)?.uninstall()?;
    let path = Safe(path.display());
    if was_installed {
        terminal::note(format_args!("Removed the hook from {path}."));
    } else {
        terminal::note(format_args!("There is no callward hook in {path}."));
    }
    Ok(())
}

// Clap derives the next three traits only for an enum, which would be a second list of runtimes.

impl ValueEnum for &'static Runtime {
    fn value_variants<'a>() -> &'a [Self] {
        runtimes::ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.name))
    }
}

impl Subcommand for Answer {
    fn augment_subcommands(hook: Command) -> Command {
        hook.subcommands(runtimes::ALL.iter().map(|runtime| {
            AnswerArguments::augment_args(Command::new(runtime.name)).about(runtime.about)
        }))
    }

    fn augment_subcommands_for_update(hook: Command) -> Command {
        Self::augment_subcommands(hook)
    }

    fn has_subcommand(name: &str) -> bool {
        runtimes::named(name).is_some()
    }
}

impl FromArgMatches for Answer {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let Some((name, arguments)) = matches.subcommand() else {
            return Err(clap::Error::new(ErrorKind::MissingSubcommand));
        };
        let Some(runtime) = runtimes::named(name) else {
            return Err(clap::Error::new(ErrorKind::InvalidSubcommand));
        };
        let arguments = AnswerArguments::from_arg_matches(arguments)?;
        Ok(Self { runtime, arguments })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}
