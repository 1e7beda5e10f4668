//! What keeps an installed hook from guarding, as far as that is alike in every runtime.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::json::Document;
use super::{Entry, Installed};
use crate::adapters::hook::Scope;
use crate::adapters::hook::runtime::EventKind;
use crate::io::facts::quote;
use crate::io::terminal;

/// Something that is wrong with a guard, and what to do about it.
pub(crate) struct Obstacle {
    pub(crate) problem: String,
    pub(crate) remedy: String,
    /// Whether the guard is not in force because of it. If not, it is a warning.
    pub(crate) is_fatal: bool,
    /// Whether it is that the runtime does not trust the hook or the folder.
    pub(crate) is_about_trust: bool,
}

impl Obstacle {
    pub(crate) fn fatal(problem: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self {
            problem: problem.into(),
            remedy: remedy.into(),
            is_fatal: true,
            is_about_trust: false,
        }
    }

    pub(crate) fn warning(problem: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self {
            is_fatal: false,
            ..Self::fatal(problem, remedy)
        }
    }

    pub(crate) fn about_trust(self) -> Self {
        Self {
            is_about_trust: true,
            ..self
        }
    }

    /// A setting in a file turns the hook off.
    pub(crate) fn switch(hook: &Installed, setting: &str, file: &Path) -> Self {
        let problem = format!("`{setting}` in {} turns the hook off.", file.display());
        let mut remedy = "Remove that setting.".to_owned();
        if hook.scope != Scope::System {
            remedy += &format!(
                " A project's settings cannot turn off a hook from \
                 `sudo callward hook install {} --system`.",
                hook.runtime.name
            );
        }
        Self::fatal(problem, remedy)
    }

    /// For a runtime that takes its file of hooks only as plain UTF-8.
    pub(crate) fn of_encoding(hook: &Installed) -> Option<Self> {
        let bytes = std::fs::read(&hook.file).ok()?;
        let problem = format!(
            "{} starts with a byte order mark, so {} skips it.",
            hook.file.display(),
            hook.runtime.title
        );
        let is_plain = bytes.trim_ascii_start().starts_with(b"{");
        (!is_plain).then(|| Self::fatal(problem, "Save it as UTF-8, with no such mark."))
    }
}

impl Installed {
    /// All that is wrong with the hook itself, for a session that starts in the folder `start`.
    pub(crate) fn obstacles(&self, start: &Path) -> Vec<Obstacle> {
        let file = self.file.display();
        if let Some(error) = &self.error {
            let problem = format!(
                "{error:#}. {} then runs no hook from it.",
                self.runtime.title
            );
            return vec![Obstacle::fatal(
                problem,
                "Mend the file, or let this user read it.",
            )];
        }
        let mut found = self.flaws_of_entries(start);
        if self.scope == Scope::System && is_private_to_owner(&self.file) {
            let problem = format!("Other users cannot read {file}, so they are not guarded.");
            let remedy = format!(
                "Run `sudo chmod a+r {}`, and let them into its folder.",
                quote(&file.to_string())
            );
            found.push(Obstacle::fatal(problem, remedy));
        }
        if let Some(project) = self.project()
            && project != start
            && !self.runtime.settings.reaches_subfolders
        {
            let title = self.runtime.title;
            let problem = format!("{title} does not read {file} when it starts in a subfolder.");
            found.push(Obstacle::fatal(
                problem,
                format!("Start it in {}.", project.display()),
            ));
        }
        found.extend((self.runtime.settings.obstacles)(self, start));
        found
    }

    pub(crate) fn advice_to_reinstall(&self) -> String {
        format!("Install it again, with `{}`.", self.command_to("install"))
    }

    fn flaws_of_entries(&self, start: &Path) -> Vec<Obstacle> {
        let remedy = self.advice_to_reinstall();
        let mut found = Vec::new();
        for &(event, kind) in self.runtime.input.events {
            let own: Vec<_> = self
                .entries
                .iter()
                .filter(|entry| entry.event == event)
                .collect();
            let is_for_all =
                |matcher: Option<&str>| matches!(matcher, None | Some("" | "*" | ".*"));
            if !own.iter().any(|entry| is_for_all(entry.matcher.as_deref())) {
                let problem = format!("The hook does not run on every `{event}`.");
                found.push(Obstacle {
                    // An entry from an earlier release lacks this one, and guards all the rest.
                    is_fatal: kind != EventKind::SkillCommand,
                    ..Obstacle::fatal(problem, &remedy)
                });
            } else if own.len() > 1 {
                let problem = format!("The hook is a duplicate: it is listed twice for `{event}`.");
                found.push(Obstacle::warning(problem, &remedy));
            }
        }
        let is_async = |entry: &Entry| entry.fields.get("async") == Some(&Value::Bool(true));
        if self.entries.iter().any(is_async) {
            let problem = "The hook is `async`, so nothing waits for its answer.";
            found.push(Obstacle::fatal(problem, &remedy));
        }
        if self.setup(start).is_none() {
            let problem = "The hook's options are wrong, so it blocks every step.";
            found.push(Obstacle::fatal(problem, &remedy));
        }
        if let Some(entry) = self.entries.iter().find(|entry| !can_run(&entry.program)) {
            let problem = format!(
                "`{}` is not found, so the hook blocks every step.",
                entry.program
            );
            found.push(match self.scope {
                Scope::Project => Obstacle::fatal(problem, "Put callward on the PATH."),
                Scope::System | Scope::User => Obstacle::fatal(problem, &remedy),
            });
        }
        found
    }
}

/// The warning for a runtime that has more than one hook.
pub(crate) fn duplicates(hooks: &[Installed]) -> Option<Obstacle> {
    let [_, .., last] = hooks else {
        return None;
    };
    let files: Vec<_> = hooks.iter().map(|hook| hook.file.clone()).collect();
    Some(Obstacle::warning(
        format!(
            "There are duplicate hooks, in {}. Each judges and logs every step, \
             and if two change one, the runtime keeps only one change.",
            terminal::paths(&files)
        ),
        format!(
            "If that is not meant, run `{}`. One hook can take --policies more than once.",
            last.command_to("uninstall")
        ),
    ))
}

/// Whether there is a program at this path, or of this name on the `PATH`.
fn can_run(program: &str) -> bool {
    const RUNNABLE: u32 = 0o111;
    let is_program = |path: &Path| path.is_file() && has_any_mode(path, RUNNABLE);
    if program.contains(std::path::is_separator) {
        return is_program(Path::new(program));
    }
    let search = std::env::var_os("PATH").unwrap_or_default();
    let name = format!("{program}{}", std::env::consts::EXE_SUFFIX);
    std::env::split_paths(&search).any(|folder| is_program(&folder.join(&name)))
}

/// Whether users in general cannot read this path, or cannot get to it.
pub(crate) fn is_private_to_owner(path: &Path) -> bool {
    const OTHERS_READ: u32 = 0o004;
    const OTHERS_ENTER: u32 = 0o001;
    let Ok(path) = path.canonicalize() else {
        return false;
    };
    let mut above = path.ancestors().skip(1);
    !has_any_mode(&path, OTHERS_READ) || above.any(|folder| !has_any_mode(folder, OTHERS_ENTER))
}

#[cfg(unix)]
fn has_any_mode(path: &Path, bits: u32) -> bool {
    use std::os::unix::fs::MetadataExt;
    path.metadata()
        .is_ok_and(|metadata| metadata.mode() & bits != 0)
}

#[cfg(not(unix))]
fn has_any_mode(_: &Path, _: u32) -> bool {
    true
}

/// The top of the repository that holds `start`, or else `start` itself.
pub(crate) fn repository_top(start: &Path) -> &Path {
    let top = start.ancestors().find(|above| above.join(".git").exists());
    top.unwrap_or(start)
}

/// The files of this name in `start` and in each folder above it in its repository, nearest first.
pub(crate) fn project_files(start: &Path, name: &str) -> Vec<PathBuf> {
    let top = repository_top(start);
    let folders = start.ancestors().take_while(|above| above.starts_with(top));
    let files = folders.map(|folder| folder.join(name));
    files.filter(|file| file.exists()).collect()
}

/// The settings in a file of JSON. One that cannot be read has none, for the runtime too.
pub(crate) fn json_settings(file: &Path) -> Value {
    Document::read(file, true)
        .map(|document| document.value())
        .unwrap_or_default()
}
