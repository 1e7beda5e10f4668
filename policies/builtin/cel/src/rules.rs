//! Judging an event by a list of rules.
//!
//! The first rule that matches decides. If it asks, the verdict also names each later rule that
//! would have stopped the call, so that a remembered yes to the first does not get past them.

use std::collections::BTreeSet;

use callward_languages::rule_names;
use callward_policy::{ConfigError, Outcome, Phase, Verdict};

use crate::config::Rule;
use crate::program::{Compiler, Program, Yields};
use crate::run::{Failure, Run};
use crate::verdict;

/// Added to the name of a later rule whose condition fails with an error.
const UNCHECKED_SUFFIX: &str = " (not checked)";

pub(crate) struct CompiledRule {
    pub(crate) name: String,
    when: Program,
    outcome: Outcome,
    reason: Option<String>,
    computed_reason: Option<Program>,
    subject: Option<Program>,
}

/// The verdict of the first rule that matches, if any does. An error in a rule up to that one is
/// an error of the whole policy.
pub(crate) fn first_match(rules: &[CompiledRule], run: &Run) -> Result<Option<Verdict>, String> {
    let mut remaining = rules.iter();
    while let Some(rule) = remaining.next() {
        let matches = rule.matches(run);
        if !matches.map_err(|failure| format!("rule `{}`: {}", rule.name, run.explain(failure)))? {
            continue;
        }
        let verdict = match rule.outcome {
            Outcome::Ask => ask(rule, remaining.as_slice(), run),
            _ => rule.verdict(run),
        };
        return match verdict {
            // `fail_open` would let an error through, and this rule has objected already.
            Err(error) if rule.can_stop() && is_after_the_effect(run.event.phase()) => {
                Ok(Some(Verdict::deny(error).rule(&rule.name)))
            }
            verdict => verdict.map(Some),
        };
    }
    Ok(None)
}

fn is_after_the_effect(phase: Phase) -> bool {
    matches!(
        phase,
        Phase::ToolResult | Phase::LlmResponse | Phase::Response
    )
}

/// The ASK of `first`, which also names each later rule that needs an answer of its own.
fn ask(first: &CompiledRule, later: &[CompiledRule], run: &Run) -> Result<Verdict, String> {
    let mut verdict = first.verdict(run)?;
    let mut questions = first.questions(run, verdict.reason.clone())?;
    for rule in later {
        match (rule.matches(run), rule.outcome) {
            (Ok(false), _) => {}
            (Ok(true), Outcome::Ask) => questions.extend(rule.questions(run, rule.reason(run)?)?),
            // A rule that denies everything else is left out, since it tells no two calls apart.
            (Ok(true), Outcome::Deny) if !rule.when.is_always_true() || rule.subject.is_some() => {
                questions.extend(rule.questions(run, Some(rule.override_reason(run)?))?);
                break;
            }
            (Ok(true), _) => break,
            // The first rule may be there to catch what this one cannot read, so the error does not
            // deny. It asks instead, under a name that a yes to the rule itself does not cover.
            (Err(failure), Outcome::Ask | Outcome::Deny) => {
                let error = run.explain(failure);
                let reason = format!("The rule `{}` cannot be checked: {error}", rule.name);
                let name = rule_names::with_suffix(&rule.name, UNCHECKED_SUFFIX);
                questions.push((name, Some(reason)));
            }
            (Err(_), Outcome::Allow | Outcome::Abstain) => {}
        }
    }
    if questions.len() > 1 || first.subject.is_some() {
        verdict.rules = questions;
    }
    Ok(verdict)
}

impl CompiledRule {
    /// Compiles the rule that has this index in the list.
    pub(crate) fn new(
        rule: Rule,
        index: usize,
        compiler: &mut Compiler,
    ) -> Result<Self, ConfigError> {
        let mut compile = |key: &str, text: &str, yields| {
            compiler.compile(text, yields, &format!("/rules/{index}/{key}"))
        };
        let when = compile("when", &rule.when, Yields::Condition)?;
        let computed_reason = rule
            .reason_expression
            .map(|text| compile("reason_expression", &text, Yields::Reason))
            .transpose()?;
        let subject = rule
            .subject_expression
            .map(|text| compile("subject_expression", &text, Yields::Subject))
            .transpose()?;
        Ok(Self {
            name: rule.name,
            when,
            outcome: rule.result,
            reason: rule.reason,
            computed_reason,
            subject,
        })
    }

    fn can_stop(&self) -> bool {
        matches!(self.outcome, Outcome::Ask | Outcome::Deny)
    }

    fn matches(&self, run: &Run) -> Result<bool, Failure<'_>> {
        run.execute(&self.when, verdict::condition)
    }

    fn verdict(&self, run: &Run) -> Result<Verdict, String> {
        let mut verdict = Verdict::new(self.outcome).rule(&self.name);
        verdict.reason = self.reason(run)?;
        Ok(verdict)
    }

    fn reason(&self, run: &Run) -> Result<Option<String>, String> {
        let Some(program) = &self.computed_reason else {
            return Ok(self.reason.clone());
        };
        match run.execute(program, verdict::reason) {
            Ok(reason) => Ok(Some(reason)),
            Err(failure) => Err(self.error_in("reason_expression", run, failure)),
        }
    }

    /// What the rule asks: one question under its own name, or one about each of its subjects.
    fn questions(
        &self,
        run: &Run,
        reason: Option<String>,
    ) -> Result<Vec<(String, Option<String>)>, String> {
        let Some(program) = &self.subject else {
            return Ok(vec![(self.name.clone(), reason)]);
        };
        let subjects = run
            .execute(program, verdict::subjects)
            .map_err(|failure| self.error_in("subject_expression", run, failure))?;
        let name = |subject| rule_names::with_subject(&self.name, subject);
        let names: BTreeSet<_> = subjects.iter().map(name).collect();
        Ok(names
            .into_iter()
            .map(|name| (name, reason.clone()))
            .collect())
    }

    fn error_in(&self, key: &str, run: &Run, failure: Failure) -> String {
        format!(
            "rule `{}`, in its `{key}`: {}",
            self.name,
            run.explain(failure)
        )
    }

    /// Tells the person who is asked that a yes also gets past this rule, which denies.
    fn override_reason(&self, run: &Run) -> Result<String, String> {
        let warning = format!(
            "A yes overrides the rule `{}`, which denies this.",
            self.name
        );
        Ok(match self.reason(run)? {
            Some(reason) => format!("{warning} {reason}"),
            None => warning,
        })
    }
}
