//! The command that a runtime runs for each event, as it is written into settings and read back.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::saving::Readers;
use crate::adapters::hook::{Runtime, Scope, Setup};
use crate::open;

/// What a project's hook runs. Each machine finds it on its own `PATH`.
const PROGRAM_NAME: &str = "callward";

pub(crate) struct HookCommand {
    pub(super) runtime: &'static Runtime,
    pub(crate) scope: Scope,
    pub(super) readers: Readers,
    pub(crate) program: String,
    pub(crate) arguments: Vec<String>,
}

impl HookCommand {
    /// The command that gives a hook this setup, in whatever folder the runtime runs it.
    pub(crate) fn new(runtime: &'static Runtime, setup: &Setup) -> Result<Self> {
        let mut arguments = vec!["hook".to_owned(), runtime.name.to_owned()];
        arguments.extend(setup.scope.flag().map(str::to_owned));
        let folders = setup.folders.iter().map(|folder| ("--policies", folder));
        for (option, location) in folders.chain(setup.store.iter().map(|store| ("--store", store)))
        {
            arguments.push(option.to_owned());
            arguments.push(text(&as_written(location, setup.project.as_deref())?)?);
        }
        if setup.is_unattended {
            arguments.push("--unattended".to_owned());
        }
        let program = match setup.scope {
            Scope::Project => PROGRAM_NAME.to_owned(),
            Scope::System | Scope::User => text(&crate::own_path()?)?,
        };
        let readers = match setup.scope {
            Scope::System => Readers::Everyone,
            _ if setup.store.as_deref().is_some_and(open::has_password) => Readers::OwnerIfNew,
            _ => Readers::AsUsual,
        };
        Ok(Self {
            runtime,
            scope: setup.scope,
            readers,
            program,
            arguments,
        })
    }

    /// The command as one line for a POSIX shell.
    pub(crate) fn shell_line(&self) -> String {
        let words = std::iter::once(&self.program).chain(&self.arguments);
        let quoted: Vec<_> = words.map(|word| shell_quoted(word)).collect();
        quoted.join(" ")
    }
}

/// The program and the options of a command line, if it runs `callward hook RUNTIME`.
pub(super) fn parse(words: &[String], runtime: &Runtime) -> Option<(String, Vec<String>)> {
    let is_callward = |program: &str| {
        let name = program.rsplit(['/', '\\']).next();
        name.is_some_and(|name| name.starts_with(PROGRAM_NAME))
    };
    let start = words.windows(3).position(|three| {
        matches!(three, [program, hook, name]
            if is_callward(program) && hook == "hook" && name == runtime.name)
    })?;
    let options = words
        .iter()
        .skip(start + 3)
        .take_while(|word| *word != "||");
    Some((words.get(start)?.clone(), options.cloned().collect()))
}

/// A URL as it is, and a path in full. In a project's settings, a path is from the project or from
/// `~` if it can be, so that it holds on other machines.
fn as_written(location: &Path, project: Option<&Path>) -> Result<PathBuf> {
    if open::is_url(location) {
        return Ok(location.to_owned());
    }
    let full: PathBuf = std::path::absolute(location)?.components().collect();
    let Some(project) = project else {
        return Ok(full);
    };
    // The current folder is known only by its real path.
    for path in [Some(full.clone()), full.canonicalize().ok()]
        .into_iter()
        .flatten()
    {
        if let Ok(inside) = path.strip_prefix(project) {
            return Ok(Path::new(".").join(inside));
        }
    }
    match std::env::home_dir().map(|home| full.strip_prefix(home)) {
        Some(Ok(inside)) => Ok(Path::new("~").join(inside)),
        _ => Ok(full),
    }
}

fn text(path: &Path) -> Result<String> {
    let text = path.to_str();
    Ok(text
        .context("A path is not UTF-8, so it cannot go into the settings.")?
        .to_owned())
}

fn shell_quoted(word: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/._-".contains(&byte);
    if !word.is_empty() && word.bytes().all(is_plain) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}
