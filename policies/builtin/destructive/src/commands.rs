//! Judges one command: by its patterns, its verbs, its HTTP request and the text that it runs.

use callward_commands::{Arguments, Invocation, Match};
use callward_policy::{Command, Error};

use crate::findings::Subject;
use crate::http::Request;
use crate::prepared::{self, Launch, Prepared};
use crate::table::{self, Notation, OTHER_VERB_RULES, RULES, Rule, Usage};
use crate::{Inquiry, conditions, dry_run, text, verbs};

/// Launchers and code are followed through this many levels.
const MAX_DEPTH: usize = 16;

/// Where a command or a text was found.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    /// How many launchers and texts hold it.
    depth: usize,
    /// Whether it is in a program's code, where the host has not looked for paths.
    pub(crate) is_in_code: bool,
    /// Whether it runs on another host or in a container.
    pub(crate) is_remote: bool,
    /// Whether the word that names its program may be something else, such as a subcommand.
    may_be_no_program: bool,
}

impl Origin {
    pub(crate) const FACTS: Self = Self {
        depth: 0,
        is_in_code: false,
        is_remote: false,
        may_be_no_program: false,
    };

    /// The origin of what is found in code that has this origin.
    pub(crate) fn in_code(self) -> Self {
        Self {
            depth: self.depth + 1,
            is_in_code: true,
            may_be_no_program: true,
            ..self
        }
    }

    /// The same origin, but remote if this says so.
    pub(crate) fn or_remote(mut self, is_remote: bool) -> Self {
        self.is_remote |= is_remote;
        self
    }

    pub(crate) fn check_depth(self) -> Result<(), Error> {
        if self.depth > MAX_DEPTH {
            return Err(format!("its commands are nested more than {MAX_DEPTH} deep").into());
        }
        Ok(())
    }
}

pub(crate) fn judge(inquiry: &mut Inquiry, given: &Command, origin: Origin) -> Result<(), Error> {
    origin.check_depth()?;
    let origin = origin.or_remote(given.remote);
    let prepared = Prepared::new(given);
    let invocation = Invocation::new(&prepared.command);
    let arguments = invocation.arguments();
    let judged = Judged {
        given,
        prepared: &prepared,
        invocation: &invocation,
        arguments: &arguments,
        origin,
    };
    judged.by_patterns(inquiry)?;
    judged.by_verbs(inquiry)?;
    judged.by_request(inquiry)?;

    let launch = prepared.usages.launch(given);
    judged.by_text(inquiry, launch.as_ref())?;
    if let Some(launched) = launch.and_then(|launch| launch.launched) {
        // An interpreter's operand is a script. That of `yarn` may be a subcommand of its own.
        let is_interpreter = prepared.usages.iter().any(|it| it.notation.is_some());
        let origin = Origin {
            depth: origin.depth + 1,
            may_be_no_program: !is_interpreter && !launched.program.contains(['.', '/']),
            ..origin
        };
        judge(inquiry, &launched, origin)?;
    } else if !origin.may_be_no_program
        && !judged.verb_rules().is_empty()
        && let Some(wrapped) = prepared::wrapped(given)
    {
        let origin = Origin {
            depth: origin.depth + 1,
            may_be_no_program: true,
            ..origin
        };
        judge(inquiry, &wrapped, origin)?;
    }
    Ok(())
}

/// A command, in each of the forms that the rules need.
pub(crate) struct Judged<'a> {
    pub(crate) given: &'a Command,
    pub(crate) prepared: &'a Prepared,
    pub(crate) invocation: &'a Invocation<'a>,
    pub(crate) arguments: &'a Arguments<'a>,
    pub(crate) origin: Origin,
}

impl Judged<'_> {
    fn by_patterns(&self, inquiry: &mut Inquiry) -> Result<(), Error> {
        let Some(program) = self.prepared.program else {
            return Ok(());
        };
        for &(number, rest) in program.patterns {
            if self.has_operands_of(rest)
                && let Some(rule) = RULES.get(number)
                && table::pattern(program.name, rest)?.matches_widely(self.invocation) == Match::Yes
            {
                self.add(inquiry, rule, None)?;
            }
        }
        Ok(())
    }

    /// A quick test that spares parsing most patterns: their plain words must be in the command.
    fn has_operands_of(&self, pattern: &str) -> bool {
        let is_plain = |word: &&str| !word.starts_with('-') && !word.contains(['*', '?', '[']);
        let mut wanted = pattern.split_ascii_whitespace().filter(is_plain);
        wanted.all(|word| self.prepared.command.args.iter().any(|it| it == word))
    }

    /// The rules that the usual verbs come under. Most programs that a table names have none.
    fn verb_rules(&self) -> &'static [usize] {
        match self.prepared.program {
            Some(program) => program.verb_rules,
            None if self.origin.may_be_no_program => &[],
            None if verbs::is_harmless_program(&self.prepared.command.program) => &[],
            None => OTHER_VERB_RULES,
        }
    }

    fn by_verbs(&self, inquiry: &mut Inquiry) -> Result<(), Error> {
        let command = &self.prepared.command;
        let numbers = self.verb_rules();
        if numbers.is_empty() {
            return Ok(());
        }
        let is_other = self.prepared.program.is_none();
        if verbs::is_in_arguments(&command.args, self.arguments)
            || (is_other && verbs::is_in_name(&command.program))
        {
            for rule in numbers.iter().filter_map(|&number| RULES.get(number)) {
                self.add(inquiry, rule, None)?;
            }
        }
        Ok(())
    }

    fn by_request(&self, inquiry: &mut Inquiry) -> Result<(), Error> {
        let Some(request) = Request::of(self.prepared, self.arguments) else {
            return Ok(());
        };
        for rule in RULES {
            if !request.matches(rule)? {
                continue;
            }
            let hosts = request.hosts();
            if hosts.is_empty() {
                self.add(inquiry, rule, None)?;
            }
            for host in hosts {
                self.add(inquiry, rule, Some(host))?;
            }
        }
        self.by_body(inquiry, &request)
    }

    /// Judges the SQL that a request sends. It is the server that runs it.
    fn by_body(&self, inquiry: &mut Inquiry, request: &Request) -> Result<(), Error> {
        let Some(notation) = Notation::named("sql") else {
            return Ok(());
        };
        let mut runners = request.hosts();
        if runners.is_empty() {
            runners.push(&self.prepared.command.program);
        }
        for sql in request.sql(&self.given.input) {
            for runner in &runners {
                text::judge(inquiry, &sql, notation, runner, self.origin)?;
            }
        }
        Ok(())
    }

    /// Judges the SQL or code in its words and its input.
    fn by_text(&self, inquiry: &mut Inquiry, launch: Option<&Launch>) -> Result<(), Error> {
        let usages = &self.prepared.usages;
        let Some(notation) = usages.iter().find_map(|usage| usage.notation) else {
            return Ok(());
        };
        // An interpreter hands `--dry-run` to its code, which may ignore it.
        let can_rehearse = |usage: &Usage| usage.notation.is_some() && !usage.dry_run.is_empty();
        if usages.iter().any(can_rehearse) && dry_run::rehearses(self.prepared, self.arguments) {
            return Ok(());
        }
        let operands = self.arguments.operands.iter().map(|it| it.word.text);
        let joined;
        let mut texts = Vec::new();
        if let Some(launch) = launch {
            texts.extend_from_slice(&launch.code);
        } else if usages.iter().any(|usage| usage.joins_operands) {
            joined = Vec::from_iter(operands).join(" ");
            texts.push(&joined);
        } else {
            let values = self.arguments.options.iter().filter_map(|it| it.value);
            texts.extend(values.map(|value| value.text).chain(operands));
        }
        let input_is_data = match launch {
            Some(launch) => !launch.code.is_empty() || launch.launched.is_some(),
            None => usages.iter().any(|usage| usage.input_is_data),
        };
        if !input_is_data {
            texts.push(&self.given.input);
        }
        let database = self.arguments.operands.first();
        if database.is_some_and(|it| text::sql::stays_in_memory(it.word.text, &texts)) {
            return Ok(());
        }
        // The programs whose words are commands, such as `ansible`, run them elsewhere.
        let origin = self.origin.or_remote(matches!(notation, Notation::Shell));
        let runner = &self.prepared.command.program;
        for text in texts {
            text::judge(inquiry, text, notation, runner, origin)?;
        }
        Ok(())
    }

    /// Notes a match, if the rule's conditions hold and none of its exceptions does.
    fn add(&self, inquiry: &mut Inquiry, rule: &Rule, host: Option<&str>) -> Result<(), Error> {
        if !conditions::hold(rule, self, inquiry.places)? {
            return Ok(());
        }
        let subject = Subject {
            shown: &Invocation::new(self.given).to_string(),
            scope: host.or(rule.is_shared.then_some(&self.prepared.command.program)),
            is_in_code: self.origin.is_in_code,
            is_remote: self.origin.is_remote,
        };
        inquiry.findings.add(rule, &subject);
        Ok(())
    }
}
