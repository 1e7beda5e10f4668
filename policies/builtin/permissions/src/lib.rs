//! The built-in policy that allows, asks about and denies commands, paths and URLs, from the event's facts.

mod hosts;
mod options;
mod paths;
mod rules;
mod shell;
mod verdict;

use callward_policy::{Command, ConfigError, Error, Event, Facts, Outcome, Phase, Policy, Verdict};
use serde::Deserialize;

use hosts::HostPattern;
use paths::{Bases, PathPattern, Reached};
use rules::{Lists, Rules};
use shell::ShellPattern;
use verdict::Part;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    default: Option<Outcome>,
    #[serde(default)]
    shell: Lists,
    #[serde(default)]
    read: Lists,
    #[serde(default)]
    write: Lists,
    #[serde(default)]
    fetch: Lists,
}

struct Permissions {
    default: Outcome,
    shell: Rules<ShellPattern>,
    read: Rules<PathPattern>,
    write: Rules<PathPattern>,
    fetch: Rules<HostPattern>,
}

impl Policy for Permissions {
    type Config = Config;
    const NAME: &str = "permissions";
    const VERSION: &str = "1.0.0";
    const PHASES: &[Phase] = &[Phase::ToolCall];

    fn configure(config: Config, _: &[Phase]) -> Result<Self, ConfigError> {
        let mut errors = Vec::new();
        let permissions = Self {
            default: config.default.unwrap_or(Outcome::Ask),
            shell: Rules::new("shell", config.shell, ShellPattern::new, &mut errors),
            read: Rules::new("read", config.read, PathPattern::new, &mut errors),
            write: Rules::new("write", config.write, PathPattern::new, &mut errors),
            fetch: Rules::new("fetch", config.fetch, HostPattern::new, &mut errors),
        };
        ConfigError::all(errors).map(|()| permissions)
    }

    /// Only those that refuse: a list of allowed commands would drown them.
    fn rules(&self) -> Vec<String> {
        [
            self.shell.refusing(),
            self.read.refusing(),
            self.write.refusing(),
            self.fetch.refusing(),
        ]
        .concat()
    }

    fn evaluate(&self, event: &Event) -> Result<Verdict, Error> {
        let facts = event.facts()?;
        let mut parts = Vec::new();
        for command in &facts.commands {
            let what = format!("Running `{}`", shown(command));
            let base = shell::base_name(&command.program);
            parts.push(self.shell.judge(what, self.default, |pattern, widely| {
                pattern.matches(command, &base, widely)
            }));
        }
        let has_paths = !(facts.reads.is_empty() && facts.writes.is_empty());
        let bases = if has_paths {
            Bases::of(event, &facts)?
        } else {
            Bases::default()
        };
        for (verb, rules, paths) in [
            ("Reading", &self.read, &facts.reads),
            ("Writing", &self.write, &facts.writes),
        ] {
            for path in paths {
                let reached = Reached::new(path, &facts);
                let what = format!(
                    "{verb} {}`{path}`",
                    if reached.is_recursive { "all of " } else { "" }
                );
                parts.push(rules.judge(what, self.default, |pattern, widely| {
                    pattern.matches(&reached, &bases, widely)
                }));
            }
        }
        for url in &facts.urls {
            let what = format!("Fetching `{}://{}{}`", url.scheme, url.host, url.path);
            parts.push(
                self.fetch
                    .judge(what, self.default, |pattern, _| pattern.matches(&url.host)),
            );
        }
        let doubts = facts
            .unknown
            .iter()
            .filter(|unknown| self.might_refuse(unknown, &facts, &bases));
        parts.extend(doubts.map(|unknown| Part::unknown(unknown, self.default.max(Outcome::Ask))));
        Ok(verdict::strictest(&parts))
    }
}

impl Permissions {
    fn might_refuse(&self, unknown: &str, facts: &Facts, bases: &Bases) -> bool {
        let has_rules = match unknown.split_once(": ") {
            Some(("script", file)) if self.vouches_for(file, facts, bases) => return false,
            Some(("read", _)) => !self.read.refusing().is_empty(),
            Some(("write", _)) => !self.write.refusing().is_empty(),
            Some(("url", _)) => !self.fetch.refusing().is_empty(),
            _ => !self.rules().is_empty(),
        };
        has_rules || self.default > Outcome::Allow
    }

    /// An allow rule that names a script, as `bash scripts/test.sh` does, takes what is in it on trust.
    fn vouches_for(&self, script: &str, facts: &Facts, bases: &Bases) -> bool {
        let is_shell = |program: &str| {
            program.to_lowercase().contains("sh") || matches!(program, "." | "source")
        };
        let runs_it = |command: &&Command| {
            is_shell(&command.program) && command.args.iter().any(|word| word == script)
        };
        let mut running = facts.commands.iter().filter(runs_it);
        let is_named = |command| {
            self.shell
                .allowing()
                .any(|pattern| pattern.allows_by_name(command, script))
        };
        let is_that_file = script.starts_with('/') || bases.is_from_workspace(script, facts);
        is_that_file && running.clone().next().is_some() && running.all(is_named)
    }
}

fn shown(command: &Command) -> String {
    let line = [&command.program]
        .into_iter()
        .chain(&command.args)
        .map(String::as_str)
        .collect::<Vec<_>>()
        .join(" ");
    line.chars()
        .take(300)
        .chain(line.chars().nth(300).map(|_| '…'))
        .collect()
}

callward_policy::export_policy!(Permissions);
