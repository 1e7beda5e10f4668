//! The same rules in each native engine, from JSON text to a verdict.

use anyhow::{Result, anyhow, ensure};
use cedar_policy::{Authorizer, Context, Decision, Entities, EntityUid, PolicySet, Request};
use regorus::languages::rego::compiler::Compiler;
use regorus::rvm::RegoVM;

use crate::table::Work;
use crate::timing::{Engine, compare, engine, ours};
use crate::work::{self, ALLOWED, RULES_PER_TOOL, TOOLS};

const INTERPRETER: &str = "regorus";
const MACHINE: &str = "regorus, on its virtual machine";

/// One condition for refusing a call, in each language.
struct Refusal {
    rego: String,
    cedar: String,
    cel: String,
}

pub(crate) fn allowlist() -> Result<()> {
    let refusal = Refusal {
        rego: format!("not regex.match(`{ALLOWED}`, input.data.name)"),
        // Cedar has no regexes.
        cedar: r#"!(["read_file", "list_issues"].contains(context.data.name) || context.data.name like "search_*")"#
            .into(),
        cel: format!("!event.data.name.matches('{ALLOWED}')"),
    };
    beside_peers(
        &Work::new("A tool allowlist by regex, JSON text to a recorded decision")
            .at_most(0.6, INTERPRETER)
            .at_most(0.6, MACHINE),
        &work::allowlist(),
        &[refusal],
        &work::mixed_calls("s"),
    )
}

pub(crate) fn many_rules() -> Result<()> {
    let refusal = |tool, rule| {
        let limit = work::refused_limit(tool, rule);
        let both = |event| {
            format!(
                r#"{event}.data.name == "tool_{tool}" && {event}.data.arguments.limit == {limit}"#
            )
        };
        Refusal {
            rego: both("input").replace(" &&", ";"),
            cedar: both("context"),
            cel: both("event"),
        }
    };
    let refusals: Vec<_> = (0..TOOLS)
        .flat_map(|tool| (0..RULES_PER_TOOL).map(move |rule| refusal(tool, rule)))
        .collect();
    let files = (0..TOOLS).map(work::rules_for).collect();
    beside_peers(
        &Work::new("100 rules over 20 tools"),
        &files,
        &refusals,
        &work::calls_of_each_tool(),
    )
}

fn beside_peers(
    work: &Work,
    files: &work::Files,
    refusals: &[Refusal],
    events: &[String],
) -> Result<()> {
    let host = work::host(files)?;
    let built: Vec<_> = events
        .iter()
        .map(|text| cedar_request(&cedar_scope()?, text))
        .collect::<Result<_>>()?;
    let mut engines = vec![ours("callward", &host, events)];
    engines.extend(regorus(refusals, events)?);
    engines.push(cel(refusals, events)?);
    let judge = cedar(refusals)?;
    let scope = cedar_scope()?;
    engines.push(engine("Cedar", events, move |text| {
        judge(&cedar_request(&scope, text)?)
    }));
    engines.push(engine(
        "Cedar, on a request that is already built",
        &built,
        cedar(refusals)?,
    ));
    compare(work, events.len(), engines)
}

/// Its interpreter, and its virtual machine.
fn regorus<'a>(refusals: &[Refusal], events: &'a [String]) -> Result<[Engine<'a>; 2]> {
    const RULE: &str = "data.tools.deny";
    let rules: String = refusals
        .iter()
        .map(|refusal| format!("deny if {{ {} }}\n", refusal.rego))
        .collect();
    let mut interpreter = regorus::Engine::new();
    interpreter.add_policy(
        "tools.rego".to_owned(),
        format!("package tools\ndefault deny := false\n{rules}"),
    )?;
    let mut machine = RegoVM::new();
    machine.load_program(Compiler::compile_from_policy(
        &interpreter.compile_with_entrypoint(&RULE.into())?,
        &[RULE],
    )?);
    Ok([
        engine(INTERPRETER, events, move |text| {
            interpreter.set_input_json(text)?;
            Ok(!*interpreter.eval_rule(RULE.to_owned())?.as_bool()?)
        }),
        engine(MACHINE, events, move |text| {
            machine.set_input(regorus::Value::from_json_str(text)?);
            Ok(!*machine.execute_entry_point_by_index(0)?.as_bool()?)
        }),
    ])
}

fn cel<'a>(refusals: &[Refusal], events: &'a [String]) -> Result<Engine<'a>> {
    let compile = |refusal: &Refusal| {
        cel::Program::compile(&refusal.cel).map_err(|errors| anyhow!("{errors}"))
    };
    let programs = refusals.iter().map(compile).collect::<Result<Vec<_>>>()?;
    let root = cel::Context::default();
    Ok(engine("The `cel` crate", events, move |text| {
        let mut context = root.new_inner_scope();
        context.add_variable("event", serde_json::from_str::<serde_json::Value>(text)?)?;
        for program in &programs {
            if program.execute(&context)? == true.into() {
                return Ok(false);
            }
        }
        Ok(true)
    }))
}

fn cedar(refusals: &[Refusal]) -> Result<impl Fn(&Request) -> Result<bool> + use<>> {
    let forbid = |refusal: &Refusal| {
        format!(
            "forbid(principal, action, resource) when {{ {} }};\n",
            refusal.cedar
        )
    };
    let policies: PolicySet = (refusals.iter().map(forbid).collect::<String>()
        + "permit(principal, action, resource);")
        .parse()?;
    let authorizer = Authorizer::new();
    let entities = Entities::empty();
    Ok(move |request: &Request| {
        let response = authorizer.is_authorized(request, &policies, &entities);
        ensure!(
            response.diagnostics().errors().next().is_none(),
            "{response:?}"
        );
        Ok(response.decision() == Decision::Allow)
    })
}

fn cedar_scope() -> Result<[EntityUid; 3]> {
    Ok([
        r#"Agent::"a""#.parse()?,
        r#"Action::"call""#.parse()?,
        r#"Tool::"t""#.parse()?,
    ])
}

fn cedar_request(scope: &[EntityUid; 3], event: &str) -> Result<Request> {
    let [principal, action, resource] = scope.clone();
    Ok(Request::new(
        principal,
        action,
        resource,
        Context::from_json_str(event, None)?,
        None,
    )?)
}
