//! Where a call of a shell reaches, and the question about it.

use std::collections::BTreeSet;

use callward_commands::Invocation;
use callward_policy::{Command, Error, Event, Facts};
use serde_json::value::RawValue;

use super::programs::{SET_VARIABLES, is_listed};
use super::routes::{Route, routes};
use crate::allow::Allow;
use crate::call::{Check, arguments};
use crate::json::Node;
use crate::link::{self, Link};
use crate::memory::{Approval, Claim};
use crate::question::{Doubt, Wording, rule_name, shown};
use crate::secret;

/// The entries of `unknown` that start with one of these may hide the network.
const HIDING: [&str; 3] = ["command:", SCRIPT, "url:"];
/// The script's name follows.
const SCRIPT: &str = "script: ";

/// The arguments that do not change what runs. An agent words them anew when it tries again.
const IGNORED_ARGUMENTS: [&str; 7] = [
    "description",
    "justification",
    "timeout",
    "timeout_ms",
    "yield_time_ms",
    "max_output_tokens",
    "initial_wait",
];

pub(super) struct Reach<'a> {
    facts: &'a Facts,
    hosts: BTreeSet<String>,
    /// The commands whose host cannot be told, each with its program and subcommand.
    unnamed: Vec<(&'a Command, String)>,
    /// Why the call may do more than the facts say.
    unknown: Vec<&'a str>,
}

impl<'a> Reach<'a> {
    pub(super) fn of(facts: &'a Facts) -> Self {
        let unknown = facts.unknown.iter().map(String::as_str);
        let mut reach = Self {
            facts,
            hosts: facts.urls.iter().map(|url| url.host.clone()).collect(),
            unnamed: Vec::new(),
            unknown: unknown.filter(|why| may_hide_network(why, facts)).collect(),
        };
        for command in &facts.commands {
            for route in routes(command) {
                match route {
                    Route::Unnamed(name) => reach.unnamed.push((command, name)),
                    Route::Host(host) => reach.hosts.extend([host]),
                }
            }
        }
        reach
    }

    /// Whether it may reach the network by more than a script. A clean session's scripts are taken
    /// to be the user's, and where they lie is judged apart.
    pub(super) fn is_plain_to_see(&self) -> bool {
        let is_script = |why: &&str| why.starts_with(SCRIPT) && is_assumed(why, self.facts);
        !self.hosts.is_empty() || !self.unnamed.is_empty() || !self.unknown.iter().all(is_script)
    }

    pub(super) fn check(mut self, event: &Event, check: &mut Check) -> Result<(), Error> {
        if self.topic().is_none() {
            return Ok(());
        }
        let call = whole_call(event)?;
        self.drop_allowed(check.allow, &call);
        let Some(topic) = self.topic() else {
            return Ok(());
        };
        // A yes is to this very call. One to reading from a host is none to sending it a file, and
        // a pipe, a variable or the folder can each change what a command sends, or where.
        let can_be_approved = self.unknown.is_empty() && !secret::is_in(&call);
        if can_be_approved
            && check
                .memory
                .knows(Claim::Approved(Approval::Command, "", &call))
        {
            return Ok(());
        }
        check.question.add(Doubt {
            topic: format!("network: {topic}"),
            rule: rule_name("network", &call),
            wording: self.wording(),
            approval: can_be_approved.then(|| (Approval::Command, String::new(), call)),
        });
        Ok(())
    }

    fn drop_allowed(&mut self, allow: &Allow, call: &str) {
        self.hosts.retain(|host| !allow.has_host(host));

        if self.may_be_redirected(allow, call) {
            return;
        }
        let is_allowed = |command: &Command| {
            command.computed.is_empty() && allow.has_command(&Invocation::new(command))
        };
        self.unnamed.retain(|(command, _)| !is_allowed(command));

        let facts = self.facts;
        let is_allowed_script = |why: &str| {
            let name = why.strip_prefix(SCRIPT).filter(|_| is_assumed(why, facts));
            let runs_it = |command: &&Command| {
                name.is_some() && command.args.first().map(String::as_str) == name
            };
            facts.commands.iter().filter(runs_it).any(is_allowed)
        };
        self.unknown.retain(|why| !is_allowed_script(why));
    }

    /// Whether a variable or an option may point an allowed command at another host.
    fn may_be_redirected(&self, allow: &Allow, call: &str) -> bool {
        let is_allowed = |link: &str| allow.has_host_of(&Link::new(link));
        let names_host =
            |word: &String| word.starts_with("--host") || !link::find_all(word).all(is_allowed);
        let Facts {
            commands, wrappers, ..
        } = self.facts;
        let mut scripts = wrappers
            .iter()
            .flat_map(|wrapper| wrapper.args.iter().chain([&wrapper.input]));
        has_assignment(call)
            || scripts.any(|script| has_assignment(script))
            || commands.iter().chain(wrappers).any(|command| {
                let sets_variables = is_listed(SET_VARIABLES, Invocation::new(command).name());
                sets_variables || command.args.iter().any(names_host)
            })
    }

    /// What the operator would have to allow. It is `None` if nothing is in doubt.
    fn topic(&self) -> Option<&str> {
        if !self.unknown.is_empty() {
            return Some("unknown");
        }
        let unnamed = self.unnamed.first().map(|(_, name)| name);
        self.hosts.first().or(unnamed).map(String::as_str)
    }

    fn wording(&self) -> Wording {
        let mut places = Vec::new();
        if let Some(why) = self.unknown.first() {
            places.push(format!("a host that cannot be told ({why})"));
        }
        for host in &self.hosts {
            places.push(format!("the host {}", shown(host)));
        }
        for (_, name) in &self.unnamed {
            places.push(format!("whichever host {} uses", shown(name)));
        }
        places.dedup();
        Wording {
            before: "The command may reach".to_owned(),
            value: places.join(", and ") + ".",
            after: "That is not in the policy's `allow`.",
        }
    }
}

/// The facts leave out the variables that a line sets. Quotes cannot hide one: they undo it.
fn has_assignment(line: &str) -> bool {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    line.match_indices('=').any(|(index, _)| {
        let before = line.split_at(index).0.trim_end_matches('+');
        let before_name = before.trim_end_matches(is_in_name);
        before_name.len() < before.len() && !before_name.ends_with('-')
    })
}

/// All that decides what the call runs, one part a line. Text stays as it is, to be masked.
fn whole_call(event: &Event) -> Result<String, Error> {
    let arguments = RawValue::from_string(arguments(event)?)?;
    let Node::Object(fields) = Node::of(&arguments)? else {
        return Ok(arguments.get().to_owned());
    };
    let mut lines = Vec::new();
    for (name, json) in fields {
        if !IGNORED_ARGUMENTS.contains(&name.as_str()) {
            lines.push(match Node::of(json)? {
                Node::Scalar(text) => format!("{name}: {text}"),
                _ => format!("{name}: {json}"),
            });
        }
    }
    let cwd = event
        .get::<String>("/context/cwd")?
        .filter(|cwd| !cwd.is_empty());
    let folder = cwd.or(event.get("/context/workspace")?);
    lines.extend(folder.map(|folder| format!("(in {folder})")));
    Ok(lines.join("\n"))
}

/// Where programs are looked up does not count, since no program is seen into anyway. Nor does
/// the script that sets up a Python environment.
fn may_hide_network(why: &str, facts: &Facts) -> bool {
    let is_harmless_if_assumed = !why.starts_with(SCRIPT) || why.ends_with("/bin/activate");
    HIDING.iter().any(|start| why.starts_with(start))
        && !(is_harmless_if_assumed && is_assumed(why, facts))
}

/// Whether this entry of `unknown` hides nothing, if code that was there before is trusted.
fn is_assumed(why: &str, facts: &Facts) -> bool {
    facts
        .assumptions
        .iter()
        .any(|assumption| assumption.unknown == why)
}
