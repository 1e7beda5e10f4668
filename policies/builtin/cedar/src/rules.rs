//! Parses the file's policies, which are callward's rules, and decides by them.

use std::collections::BTreeSet;
use std::ops::Range;

use callward_languages::rule_names::{self, MAX_BYTES};
use callward_policy::{ConfigError, Outcome, Verdict};
use cedar_policy::{AuthorizationError, Authorizer, Effect, Entities, Policy, PolicySet, Request};
use cedar_policy_core::ast;
use miette::Diagnostic;

const MAX_QUOTED_CHARS: usize = 160;

pub(crate) struct Rules {
    text: String,
    /// In the order of the file.
    rules: Vec<Rule>,
    // Cedar says only which forbids hold, if any does. An ASK needs to know of the permits too.
    forbids: PolicySet,
    permits: PolicySet,
}

pub(crate) struct Rule {
    pub(crate) name: String,
    pub(crate) policy: Policy,
    /// Where it is in the file.
    pub(crate) span: Range<usize>,
    outcome: Outcome,
    reason: Option<String>,
}

impl Rules {
    pub(crate) fn parse(text: String) -> Result<Self, ConfigError> {
        let set: PolicySet = text
            .parse()
            .map_err(|errors| syntax_error(&errors, &text))?;
        if set.num_of_templates() > 0 {
            let start = text
                .find("?principal")
                .or(text.find("?resource"))
                .unwrap_or(0);
            let error = ConfigError::new("nothing links this template, so it would never hold");
            return Err(error
                .span(start..start + 1)
                .help("write an entity in place of the slot"));
        }
        if set.is_empty() {
            return Err(
                ConfigError::new("there is no policy").help("write one, or remove this file")
            );
        }
        let mut policies: Vec<_> = set.policies().collect();
        policies.sort_by_key(|policy| span_of(policy).start);

        let mut parsed = Self {
            text,
            rules: Vec::new(),
            forbids: PolicySet::new(),
            permits: PolicySet::new(),
        };
        let mut names = BTreeSet::new();
        let mut errors = Vec::new();
        for policy in policies {
            let added = Rule::of(policy, &mut names).and_then(|rule| parsed.add(rule));
            errors.extend(added.err().map(|error| error.span(span_of(policy))));
        }
        ConfigError::all(errors)?;
        Ok(parsed)
    }

    fn add(&mut self, rule: Rule) -> Result<(), ConfigError> {
        let set = match rule.policy.effect() {
            Effect::Permit => &mut self.permits,
            Effect::Forbid => &mut self.forbids,
        };
        set.add(rule.policy.clone())
            .map_err(|error| ConfigError::new(error.to_string()))?;
        self.rules.push(rule);
        Ok(())
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    pub(crate) fn each(&self) -> impl Iterator<Item = &Rule> {
        self.rules.iter()
    }

    pub(crate) fn decide(&self, request: &Request, entities: &Entities) -> Result<Verdict, String> {
        let forbids = self.holding(&self.forbids, request, entities)?;
        let permits = self.holding(&self.permits, request, entities)?;
        if let Some(denying) = forbids.iter().find(|rule| rule.outcome == Outcome::Deny) {
            return Ok(denying.verdict());
        }
        // A person's yes must not let through what no `permit` does.
        if permits.is_empty() && !self.permits.is_empty() {
            let (Some(principal), Some(action)) = (request.principal(), request.action()) else {
                return Err("the request is not whole".to_owned());
            };
            return Ok(Verdict::deny(format!(
                "No `permit` lets {principal} do this {action}."
            )));
        }
        let Some(first) = forbids.first().or(permits.first()) else {
            return Ok(Verdict::abstain());
        };
        let mut verdict = first.verdict();
        if forbids.len() > 1 {
            for rule in forbids {
                verdict = verdict.name_rule(&rule.name, rule.reason.clone());
            }
        }
        Ok(verdict)
    }

    /// The rules of a set that hold. Cedar would skip one that fails, and here that is an error.
    fn holding(
        &self,
        set: &PolicySet,
        request: &Request,
        entities: &Entities,
    ) -> Result<Vec<&Rule>, String> {
        let response = Authorizer::new().is_authorized(request, set, entities);
        let diagnostics = response.diagnostics();
        if let Some(error) = diagnostics
            .errors()
            .min_by_key(|error| first_label(*error).map(|span| span.start))
        {
            return Err(self.explain(error));
        }
        let ids: BTreeSet<_> = diagnostics.reason().collect();
        Ok(self
            .each()
            .filter(|rule| ids.contains(rule.policy.id()))
            .collect())
    }

    fn explain(&self, error: &AuthorizationError) -> String {
        let AuthorizationError::PolicyEvaluationError(error) = error;
        let cause = error.inner();
        let message = cause.to_string();
        let help = if message.contains("got decimal") {
            "; a number with a fraction is a decimal, which has `.lessThan(decimal(\"1.5\"))` and the like"
        } else if message.contains("does not have the attribute") {
            "; test for it with `has`"
        } else {
            ""
        };
        let rule = self
            .each()
            .find(|rule| rule.policy.id() == error.policy_id());
        let Some(span) = first_label(cause).or(rule.map(|rule| rule.span.clone())) else {
            return message + help;
        };
        let line = self
            .text
            .get(..span.start)
            .unwrap_or("")
            .matches('\n')
            .count()
            + 1;
        let words: Vec<_> = self
            .text
            .get(span)
            .unwrap_or("")
            .split_whitespace()
            .collect();
        let quote: String = words.join(" ").chars().take(MAX_QUOTED_CHARS).collect();
        format!("line {line}, at `{quote}`: {message}{help}")
    }
}

impl Rule {
    /// `names` are those of the rules before it.
    fn of(policy: &Policy, names: &mut BTreeSet<String>) -> Result<Self, ConfigError> {
        let question = policy.annotation("ask");
        let outcome = match (policy.effect(), question) {
            (Effect::Forbid, None) => Outcome::Deny,
            (Effect::Forbid, Some(_)) => Outcome::Ask,
            (Effect::Permit, None) => Outcome::Allow,
            (Effect::Permit, Some(_)) => {
                let error = ConfigError::new("`@ask` on a `permit` would not ask");
                return Err(error.help("keep the `permit`, and add a `forbid` that has the `@ask`"));
            }
        };
        let name = match (policy.annotation("id"), question) {
            (Some(id), _) => id.to_owned(),
            // Cedar numbers the policies. An answer must not pass to another when one is added.
            (None, Some(_)) => question_name(policy, names),
            (None, None) => policy.id().to_string(),
        };
        if name.is_empty() || name.len() > MAX_BYTES {
            return Err(ConfigError::new(format!(
                "an `@id` must be 1 to {MAX_BYTES} bytes long"
            )));
        }
        if !names.insert(name.clone()) {
            let error = ConfigError::new(format!("two policies are named `{name}`"));
            return Err(error.help("give each its own `@id(\"…\")`"));
        }
        let reason = question
            .filter(|text| !text.is_empty())
            .or(policy.annotation("reason"));
        Ok(Self {
            name,
            policy: policy.clone(),
            span: span_of(policy),
            outcome,
            reason: reason.map(str::to_owned),
        })
    }

    fn verdict(&self) -> Verdict {
        let mut verdict = Verdict::new(self.outcome).rule(&self.name);
        verdict.reason = self.reason.clone();
        verdict
    }
}

/// Names a question for its words, or for its whole policy if an earlier one has the same words.
fn question_name(policy: &Policy, taken: &BTreeSet<String>) -> String {
    let name_for = |text: &str| rule_names::with_subject("ask", &text.into());
    match policy
        .annotation("ask")
        .filter(|text| !text.is_empty())
        .map(name_for)
    {
        Some(name) if !taken.contains(&name) => name,
        _ => name_for(
            &policy
                .to_string()
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" "),
        ),
    }
}

fn span_of(policy: &Policy) -> Range<usize> {
    let tree: &ast::Policy = policy.as_ref();
    tree.loc()
        .map_or(0..0, |location| location.start()..location.end())
}

fn first_label(error: &dyn Diagnostic) -> Option<Range<usize>> {
    let label = error.labels()?.next()?;
    Some(label.offset()..label.offset() + label.len())
}

/// Explains the first error only, since the rest mostly follow from it.
fn syntax_error(errors: &dyn Diagnostic, text: &str) -> ConfigError {
    let last = text.trim_end().len().saturating_sub(1);
    let span = first_label(errors).unwrap_or(0..0);
    let error = ConfigError::new(errors.to_string())
        .span(span.start.min(last)..span.end.max(span.start + 1));
    let expected = errors
        .labels()
        .and_then(|mut labels| Some(labels.next()?.label()?.to_owned()));
    match errors.help().map(|help| help.to_string()).or(expected) {
        Some(help) => error.help(&help),
        None => error,
    }
}
