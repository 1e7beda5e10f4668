//! `callward hook`

mod install;

use std::path::PathBuf;

use anyhow::Result;
use clap::builder::PossibleValue;
use clap::error::ErrorKind;
use clap::{ArgMatches, Args, Command, FromArgMatches, Subcommand, ValueEnum};

use crate::SUCCEEDED;
use crate::adapters::hook::{HookArguments, Options, Runtime, answer, compiling, runtimes};
use install::Target;

#[derive(Args)]
#[command(after_help = "\
Examples:
  callward init
  callward hook install claude-code
  callward hook install codex --project --policies policies
  sudo callward hook install gemini --system --policies /etc/callward/policies")]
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
    /// Fill the cache for a hook that found it cold. It is not part of the interface
    #[command(hide = true)]
    Compile { folders: Vec<PathBuf> },
    #[command(flatten)]
    Answer(Answer),
}

/// `callward hook RUNTIME`. There is one such subcommand for each of [`runtimes::ALL`].
struct Answer {
    runtime: &'static Runtime,
    arguments: HookArguments,
}

impl Hook {
    /// Returns the exit status.
    pub(super) fn run(self) -> Result<u8> {
        match self.action {
            Action::Answer(Answer { runtime, arguments }) => {
                return Ok(answer::run(runtime, &arguments));
            }
            Action::Install { target, options } => target.install(&options)?,
            Action::Uninstall(target) => target.uninstall()?,
            Action::Compile { folders } => compiling::fill_cache(folders)?,
        }
        Ok(SUCCEEDED)
    }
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
            let about = format!("Answer one event of {}, from standard input", runtime.title);
            HookArguments::augment_args(Command::new(runtime.name)).about(about)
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
        let arguments = HookArguments::from_arg_matches(arguments)?;
        Ok(Self { runtime, arguments })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}
