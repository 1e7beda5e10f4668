//! The built-in policy that allows, asks about and denies tools, commands, paths and URLs.
//!
//! It judges the tool, and each command, path and URL in the event's facts, by the `Rules` of its
//! kind. The call gets the strictest outcome.

mod config;
mod hosts;
mod paths;
mod pattern;
mod rule;
mod rules;
mod shell;
mod tools;
mod trust;
mod verdict;

use std::collections::BTreeSet;

use callward_commands::{CommandPattern, Invocation};
use callward_matchers::{HostPattern, ToolsPattern};
use callward_policy::{
    Command, ConfigError, Error, Event, Facts, Outcome, Phase, Policy, Tool, Verdict,
};

use config::Config;
use paths::{Bases, Contents, Look, PathPattern, Reached};
use pattern::Finding;
use rule::Rule;
use rules::Rules;
use trust::Trust;
use verdict::{Action, Part};

/// What all the parts of one call are judged with.
struct Call<'a> {
    facts: &'a Facts,
    bases: &'a Bases,
    /// The outcome for a part that no rule matches.
    default: Outcome,
}

impl<'a> Call<'a> {
    fn invocation(&self, command: &'a Command) -> Invocation<'a> {
        Invocation::new(command)
            .with_home(self.bases.given_home())
            .with_removes(&self.facts.removes)
    }

    /// A path as patterns see it. In a trusted worktree, they start from that worktree.
    fn reached(&self, path: &'a str) -> Reached<'a> {
        Reached::new(path, self.facts, self.bases.for_path(path))
    }

    /// A path in a worktree is refused by a rule that matches from the worktree, and by one such as
    /// `../other/**` that matches from the workspace.
    fn judge_from_other_base(
        &self,
        rules: &Rules<PathPattern>,
        text: &str,
        judged: &Reached,
        action: Action,
    ) -> Option<Part> {
        let mut path = Reached::new(text, self.facts, self.bases.other_for_path(text)?);
        path.contents = judged.contents;
        rules.judge_by_refusals(&path, action, |_| true)
    }
}

struct Permissions {
    /// The outcome for whatever no rule matches.
    default: Outcome,
    shell: Rules<CommandPattern>,
    read: Rules<PathPattern>,
    write: Rules<PathPattern>,
    fetch: Rules<HostPattern>,
    tools: Rules<ToolsPattern>,
    trust: Trust,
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
            shell: Rules::new("shell", config.shell, &mut errors),
            read: Rules::new("read", config.read, &mut errors),
            write: Rules::new("write", config.write, &mut errors),
            fetch: Rules::new("fetch", config.fetch, &mut errors),
            tools: Rules::new("tools", config.tools, &mut errors),
            trust: Trust::new(&config.trust, &mut errors),
        };
        ConfigError::all(errors)?;
        Ok(permissions)
    }

    /// Only the rules that ask or deny, which a long list of allowed commands would bury.
    fn rules(&self) -> Vec<String> {
        let names = self.refusing_rules().chain(self.tools.refusing());
        names.map(str::to_owned).collect()
    }

    fn evaluate(&self, event: &Event) -> Result<Verdict, Error> {
        let facts = event.facts()?;
        let call = Call {
            facts: &facts,
            bases: &Bases::of(event, &facts, self.trust.worktrees)?,
            default: self.default_for(event.tool()),
        };

        let mut parts = Vec::from_iter(event.tool().and_then(|tool| self.judge_tool(tool)));
        for command in &facts.commands {
            let command = call.invocation(command);
            let action = format_args!("Running {command}");
            parts.push(self.shell.judge(&command, action, call.default));
        }
        for wrapper in &facts.wrappers {
            let wrapper = call.invocation(wrapper);
            let action = format_args!("Running {wrapper}");
            let names_it = |pattern: &CommandPattern| pattern.is_for_wrapper(&wrapper);
            parts.extend(self.shell.judge_by_refusals(&wrapper, action, names_it));
        }
        parts.extend(self.judge_reads(&call, event));
        parts.extend(self.judge_writes(&call));
        for url in &facts.urls {
            let action = format_args!("Fetching `{}://{}{}`", url.scheme, url.host, url.path);
            parts.push(self.fetch.judge(url, action, call.default));
        }
        let explained = self.trust.explained(&facts, call.bases);
        for unknown in &facts.unknown {
            if !explained.contains(unknown.as_str()) && self.might_refuse(unknown, &call) {
                parts.push(Part::unknown(unknown, call.default.max(Outcome::Ask)));
            }
        }
        Ok(verdict::strictest(&parts))
    }
}

impl Permissions {
    /// A rule that allows the tool takes the place of the default.
    fn default_for(&self, tool: Option<&Tool>) -> Outcome {
        let is_allowed = |tool| {
            self.tools
                .allowing()
                .any(|rule| rule.matches(tool) == Finding::Yes)
        };
        if tool.is_some_and(is_allowed) {
            Outcome::Allow
        } else {
            self.default
        }
    }

    /// The tool is a part of the call only if a rule matches it.
    fn judge_tool(&self, tool: &Tool) -> Option<Part> {
        let separator = if tool.server.is_empty() { "" } else { "/" };
        let action = format_args!("Calling `{}{separator}{}`", tool.server, tool.name);
        let part = self.tools.judge(tool, action, Outcome::Abstain);
        (!part.abstains()).then_some(part)
    }

    fn judge_reads(&self, call: &Call, event: &Event) -> Vec<Part> {
        let look = Look::new(event, self.trust.large_folders);
        let unshown = BTreeSet::from_iter(&call.facts.unshown);
        let mut parts = Vec::new();
        for text in &call.facts.reads {
            let mut path = call.reached(text);
            path.contents = Contents::Present(&look);
            let action = format_args!("Reading {path}");
            if self.trust.unshown && unshown.contains(text) {
                parts.push(self.read.judge_leniently(&path, action, call.default));
            } else {
                parts.push(self.read.judge(&path, action, call.default));
                parts.extend(call.judge_from_other_base(&self.read, text, &path, action));
            }
        }
        parts
    }

    fn judge_writes(&self, call: &Call) -> Vec<Part> {
        let mut parts = Vec::new();
        for text in &call.facts.writes {
            let mut path = call.reached(text);
            if call.facts.unpacks.contains(text) && self.trust.covers_archive(text, call.bases) {
                path.contents = Contents::Trusted;
            }
            let action = format_args!("Writing {path}");
            parts.push(self.write.judge(&path, action, call.default));
            parts.extend(call.judge_from_other_base(&self.write, text, &path, action));
        }
        parts
    }

    /// The names of the rules that ask about or deny something in the facts.
    fn refusing_rules(&self) -> impl Iterator<Item = &str> {
        self.shell
            .refusing()
            .chain(self.read.refusing())
            .chain(self.write.refusing())
            .chain(self.fetch.refusing())
    }

    /// Whether this entry of the facts' `unknown` could hide something that would be refused.
    fn might_refuse(&self, unknown: &str, call: &Call) -> bool {
        let refusing_rule = match unknown.split_once(": ") {
            Some(("script", script)) if self.trusts_script(script, call) => return false,
            Some(("read", _)) => self.read.refusing().next(),
            Some(("write", _)) => self.write.refusing().next(),
            Some(("url", _)) => self.fetch.refusing().next(),
            _ => self.refusing_rules().next(),
        };
        refusing_rule.is_some() || call.default > Outcome::Allow
    }

    /// An allow rule that names a script, as `bash scripts/test.sh` does, trusts what is in it.
    /// Every command that runs the script must have such a rule.
    fn trusts_script(&self, script: &str, call: &Call) -> bool {
        // From another folder, the same relative path is another file.
        if !script.starts_with('/') && !call.bases.is_from_workspace(script, call.facts) {
            return false;
        }
        let mut is_run = false;
        for command in &call.facts.commands {
            if !may_be_shell(&command.program) || !command.args.iter().any(|word| word == script) {
                continue;
            }
            // On another host, the same path is another file.
            if command.remote {
                return false;
            }
            is_run = true;
            let command = call.invocation(command);
            let names_it = |rule: &Rule<CommandPattern>| {
                rule.pattern.allows_by_name(&command, script)
                    && rule.matches(&command) == Finding::Yes
            };
            if !self.shell.allowing().any(names_it) {
                return false;
            }
        }
        is_run
    }
}

fn may_be_shell(program: &str) -> bool {
    program.to_lowercase().contains("sh") || matches!(program, "." | "source")
}

callward_policy::export_policy!(Permissions);
