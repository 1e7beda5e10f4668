//! Translates the policies in an omnigent `config.yaml`.

mod builtins;

use anyhow::{Result, ensure};
use serde_json::{Map, Value, json};

use builtins::Translation;

#[derive(Default)]
pub(crate) struct Imported {
    pub(crate) files: Vec<(String, String)>,
    pub(crate) translated: Vec<String>,
    /// Each policy's name, and why.
    pub(crate) left: Vec<(String, String)>,
    pub(crate) notes: Vec<String>,
}

const CEL_DIFFERS: &str = "In omnigent, a CEL expression that fails or yields no verdict allows. Here it denies. \
    Guard fields that may be missing with has(), and phases with event.type.";

pub(crate) fn translate(config: &Value) -> Result<Imported> {
    let mut policies = Vec::new();
    for section in ["/guardrails/policies", "/policies"]
        .iter()
        .filter_map(|pointer| config.pointer(pointer))
    {
        ensure!(
            section.is_object() || section.is_null(),
            "`policies` must map each policy's name to its settings."
        );
        policies.extend(section.as_object().into_iter().flatten());
    }
    ensure!(
        !policies.is_empty(),
        "The file has no `guardrails.policies` and no `policies`."
    );

    let mut imported = Imported::default();
    imported.notes.push(CEL_DIFFERS.to_owned());
    for (name, policy) in policies {
        match files_of(policy, config, &mut imported.notes).and_then(check_loads) {
            Ok(files) => {
                let stem = imported.free_name(name);
                imported.files.extend(
                    files
                        .into_iter()
                        .map(|(ending, text)| (format!("{stem}.{ending}"), text)),
                );
                imported.translated.push(name.clone());
            }
            Err(why) => imported.left.push((name.clone(), why)),
        }
    }
    let seconds = config
        .pointer("/guardrails/ask_timeout")
        .and_then(Value::as_u64)
        .filter(|seconds| *seconds > 0);
    imported.files.push((
        "callward.toml".to_owned(),
        format!(
            "ask_timeout = \"{}s\"\nstrict = true\n",
            seconds.unwrap_or(86_400)
        ),
    ));
    imported.notes.sort();
    imported.notes.dedup();
    Ok(imported)
}

impl Imported {
    /// A policy's name comes from the file, and must not become a path or the name of another file.
    fn free_name(&self, name: &str) -> String {
        let mut stem: String = name
            .chars()
            .take(100)
            .map(|c| {
                if c.is_alphanumeric() || c == '-' {
                    c
                } else {
                    '_'
                }
            })
            .collect();
        let is_taken = |stem: &str| {
            self.files.iter().any(|(file, _)| {
                file.to_lowercase()
                    .starts_with(&format!("{}.", stem.to_lowercase()))
            })
        };
        while stem.is_empty() || stem.eq_ignore_ascii_case("callward") || is_taken(&stem) {
            stem.push('_');
        }
        stem
    }
}

/// Each file's ending and text.
type Files = Vec<(&'static str, String)>;

/// The last is the policy. Any before it must load too: wrapping an expression hides it from the checks.
fn files_of(policy: &Value, config: &Value, notes: &mut Vec<String>) -> Result<Vec<Files>, String> {
    let given = |pointers: &[&str]| {
        pointers
            .iter()
            .find_map(|pointer| policy.pointer(pointer).filter(|value| !value.is_null()))
    };
    let handler = given(&["/function/path", "/function", "/handler"])
        .and_then(Value::as_str)
        .ok_or("it names no function")?;
    let arguments = given(&["/function/arguments", "/factory_params"])
        .map_or(Some(Map::new()), |given| given.as_object().cloned());
    let condition = given(&["/condition"])
        .map(|labels| condition(labels, config))
        .transpose()?
        .filter(|test| !test.is_empty());
    if given(&["/on"]).is_some() {
        notes.push(
            "omnigent ignores `on`, so it is left out. Here `on` works: add it to the policy's .toml file.".to_owned(),
        );
    }
    if given(&["/ask_timeout"]).is_some() {
        notes.push(
            "A policy's own `ask_timeout` is left out. The one in callward.toml goes for all."
                .to_owned(),
        );
    }
    let (bare, whole) = match builtins::translate(
        handler,
        arguments.ok_or("its arguments are not a map")?,
        notes,
    )? {
        Translation::Settings(_) if condition.is_some() => {
            return Err("a built-in policy cannot take a `condition`".to_owned());
        }
        Translation::Settings(settings) => {
            return Ok(vec![vec![(
                "toml",
                toml::to_string(&settings).map_err(|error| error.to_string())?,
            )]]);
        }
        Translation::Expression { text, reason: None } => (text.clone(), text),
        Translation::Expression {
            text,
            reason: Some(reason),
        } => {
            let with_reason = format!(
                "cel.bind(verdict, (\n{text}\n), type(verdict) == map && has(verdict.result) && !has(verdict.reason) ? {{\n  \
                 \"result\": verdict.result,\n  \"reason\": {},\n  \"state_updates\": verdict.?state_updates.orValue([])\n}} : verdict)",
                json!(reason)
            );
            (text, with_reason)
        }
    };
    if bare.contains("session_state") {
        notes.push(
            "In omnigent all policies share one session_state. Here each has its own: share through labels.".to_owned(),
        );
    }
    let whole = condition.map_or_else(
        || whole.clone(),
        |test| format!("!({test}) ? {{}} : (\n{whole}\n)"),
    );
    Ok([bare, whole].map(|text| vec![("cel", text + "\n")]).into())
}

/// Every label must have one of its values.
fn condition(labels: &Value, config: &Value) -> Result<String, String> {
    let text = |value: &Value| {
        value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned)
    };
    let test = |(name, wanted): (&String, &Value)| {
        let wanted: Vec<_> = wanted
            .as_array()
            .map_or(std::slice::from_ref(wanted), Vec::as_slice)
            .iter()
            .map(text)
            .collect();
        let declared = config
            .pointer("/guardrails/labels")
            .and_then(|labels| labels.get(name));
        let initial = declared.and_then(|label| {
            if label.is_object() {
                label.get("initial")
            } else {
                Some(label)
            }
        });
        format!(
            "event.context.labels[?{}].orValue({}) in {}",
            json!(name),
            json!(initial.map(text).unwrap_or_default()),
            json!(wanted)
        )
    };
    Ok(labels
        .as_object()
        .ok_or("its `condition` is not a map")?
        .iter()
        .map(test)
        .collect::<Vec<_>>()
        .join(" && "))
}

fn check_loads(mut candidates: Vec<Files>) -> Result<Files, String> {
    for files in &candidates {
        let folder = tempfile::tempdir().map_err(|error| error.to_string())?;
        for (ending, text) in files {
            std::fs::write(folder.path().join("policy").with_extension(ending), text)
                .map_err(|error| error.to_string())?;
        }
        let problem = |error: callward::LoadError| {
            error
                .problems()
                .iter()
                .map(|problem| problem.message())
                .collect::<Vec<_>>()
                .join("; ")
        };
        crate::open::builder(folder.path())
            .load()
            .map_err(problem)?;
    }
    Ok(candidates.pop().unwrap_or_default())
}
