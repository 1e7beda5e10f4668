//! Loads one policy from its files.

use std::path::Path;
use std::sync::Arc;

use callward_secrets::Personal;
use serde::Deserialize;
use serde_json::{Value, json};

use super::document::Document;
use super::files::{File, PolicyFiles};
use super::settings::{Mode, Settings};
use super::{Problem, text};
use crate::event::{Phase, Tool, ToolPattern};
use crate::fault::{Fault, shorten};
use crate::mask::OperatorText;
use crate::sandbox::{
    Builtin, Compiled, Compiler, ConfigProblem, Configured, Description, Isolation, Loading,
    Refusal, Sandbox, Unusable,
};
use crate::state::Owner;

pub(crate) struct Policy {
    /// Its name, and whose state it keeps.
    pub(crate) owner: Owner,
    pub(crate) phases: Vec<Phase>,
    pub(super) tools: Option<Vec<ToolPattern>>,
    pub(crate) fail_open: Vec<Phase>,
    pub(crate) is_monitor: bool,
    pub(crate) may_rewrite: bool,
    /// The labels that it may set. `None` is any.
    pub(crate) labels: Option<Vec<String>>,
    pub(crate) sandbox: Sandbox,
    pub(super) rules: Vec<String>,
    pub(super) warnings: Vec<Problem>,
    /// The personal data that it looks for, if it is the `secrets` built-in. The log must not keep what it stops.
    pub(super) personal: Vec<Personal>,
    pub(super) description: Description,
    pub(super) compiled: Arc<Compiled>,
    /// What it was loaded from: see [`PolicyFiles::digests`].
    pub(crate) files: String,
    /// Of its files and its component.
    pub(super) digest: String,
}

/// What a policy is written in.
enum Source<'a> {
    Wasm(&'a File),
    Cel(&'a File, Arc<str>),
    Rules,
    Builtin(&'static Builtin),
}

impl Policy {
    pub(super) fn load(
        name: &str,
        files: &PolicyFiles,
        compiler: &Compiler,
        problems: &mut Vec<Problem>,
    ) -> Option<Self> {
        let parsed = files
            .toml
            .as_ref()
            .map(Document::parse)
            .transpose()
            .map_err(|problem| problems.push(problem));
        let mut document = parsed.ok()?.unwrap_or_default();
        let settings = Settings::read(&mut document);
        let main_file = [&files.wasm, &files.cel, &files.toml]
            .into_iter()
            .flatten()
            .next()?;
        let loader = Loader {
            name,
            files,
            path: &main_file.path,
            document: &document,
            settings,
        };
        let policy = loader
            .load(compiler)
            .map_err(|found| problems.extend(found));
        problems.append(&mut document.problems);
        policy.ok()
    }

    /// With no tool, or one that is not known, `tools` filters nothing out.
    pub(super) fn is_for(&self, tool: Option<&Tool>) -> bool {
        self.tools
            .as_ref()
            .zip(tool)
            .is_none_or(|(patterns, tool)| patterns.iter().any(|pattern| pattern.matches(tool)))
    }
}

impl OperatorText for Policy {
    fn has_text(&self, text: &str) -> bool {
        self.sandbox.config().contains(text) || self.rules.iter().any(|rule| rule.contains(text))
    }

    fn declares(&self, rule: &str) -> bool {
        self.rules.iter().any(|declared| declared == rule)
    }
}

struct Loader<'a> {
    name: &'a str,
    files: &'a PolicyFiles,
    path: &'a Path,
    document: &'a Document,
    settings: Settings,
}

/// It is empty if the document holds the reason already.
type Problems = Vec<Problem>;

impl<'a> Loader<'a> {
    fn load(self, compiler: &Compiler) -> Result<Policy, Problems> {
        let source = self.source()?;
        let compiled = self.compile(&source, compiler)?;
        let loading = Loading::start(
            Arc::clone(&compiled),
            self.settings.limits,
            self.settings.state,
        )
        .map_err(|fault| self.faulted("starting", fault))?;
        let description = loading.description.clone();
        let phases = self.phases(&description.phases)?;

        let is_foreign = matches!(source, Source::Wasm(_));
        let isolation = self.settings.isolation.unwrap_or(if is_foreign {
            Isolation::Fresh
        } else {
            Isolation::Reuse
        });
        let Configured {
            sandbox,
            rules,
            warnings,
        } = loading
            .configure(
                &self.config(&source),
                &phases,
                isolation,
                compiler.is_short_lived,
            )
            .map_err(|refusal| match refusal {
                Refusal::Fault(fault) => self.faulted("checking its configuration", fault),
                Refusal::Problems(found) if found.is_empty() => {
                    vec![Problem::in_file(self.path, "it refused its configuration")]
                }
                Refusal::Problems(found) => found
                    .into_iter()
                    .map(|problem| self.place(&source, problem))
                    .collect(),
            })?;

        let warnings = warnings
            .into_iter()
            .map(|warning| self.place(&source, warning))
            .collect();
        let personal = self.personal(&source)?;
        let Settings {
            tools,
            fail_open,
            mode,
            state,
            rewrite,
            labels,
            ..
        } = self.settings;
        Ok(Policy {
            owner: Owner {
                policy: self.name.into(),
                scope: state,
            },
            digest: Compiler::digest(
                format!("{} {}", compiled.digest, self.files.digests()).as_bytes(),
            ),
            files: self.files.digests(),
            is_monitor: mode == Mode::Monitor,
            may_rewrite: rewrite.unwrap_or(!is_foreign),
            labels: labels.or(is_foreign.then(Vec::new)),
            phases,
            tools,
            fail_open,
            sandbox,
            rules,
            warnings,
            personal,
            description,
            compiled,
        })
    }

    fn source(&self) -> Result<Source<'a>, Problems> {
        let (name, has) = (self.name, |key| self.document.has(key));
        let (wasm, cel) = (self.files.wasm.as_ref(), self.files.cel.as_ref());
        let given = [
            (wasm.is_some(), "a .wasm file"),
            (cel.is_some(), "a .cel file"),
            (has("/rules"), "[[rules]]"),
            (has("/builtin"), "`builtin`"),
        ];
        if let [first, second, ..] = given
            .iter()
            .filter(|(given, _)| *given)
            .map(|(_, what)| what)
            .collect::<Vec<_>>()
            .as_slice()
        {
            let problem = Problem::in_file(
                self.path,
                format!("the policy `{name}` has both {first} and {second}"),
            );
            return Err(vec![problem.with_help("give each its own name")]);
        }
        if has("/sha256") && wasm.is_none() {
            return self.refuse(
                "/sha256",
                "`sha256` pins a .wasm file, and this policy has none",
                "remove it",
            );
        }
        if has("/config") && (cel.is_some() || has("/rules")) {
            return self.refuse(
                "/config",
                "CEL takes no `config`",
                "write the values into the expression",
            );
        }
        match (wasm, cel, self.settings.builtin) {
            (Some(file), ..) => Ok(Source::Wasm(file)),
            (_, Some(file), _) => Ok(Source::Cel(
                file,
                text::decode(file).map_err(|problem| vec![problem])?,
            )),
            (.., Some(builtin)) => Ok(Source::Builtin(builtin)),
            _ if self.settings.rules.is_some() && has("/on") => Ok(Source::Rules),
            _ if self.settings.rules.is_some() => self.refuse(
                "/rules",
                "[[rules]] need `on`, to say in which phases",
                r#"add on = ["tool_call"] at the top"#,
            ),
            _ if !self.document.problems.is_empty() => Err(Vec::new()),
            _ => {
                let help = format!(
                    "add [[rules]] or `builtin` to it, or put {name}.cel or {name}.wasm beside it"
                );
                self.refuse("", "these settings belong to no policy", &help)
            }
        }
    }

    fn compile(&self, source: &Source, compiler: &Compiler) -> Result<Arc<Compiled>, Problems> {
        let compiled = match source {
            Source::Wasm(file)
                if self
                    .settings
                    .sha256
                    .as_ref()
                    .is_some_and(|pin| *pin != file.digest) =>
            {
                let message = format!(
                    "`sha256` does not match {}, whose digest is {}",
                    file.path.display(),
                    file.digest
                );
                return self.refuse(
                    "/sha256",
                    &message,
                    "if you trust the new file, pin that digest",
                );
            }
            Source::Wasm(file) => compiler.file(
                &format!("{}.wasm", self.name),
                &file.bytes,
                file.digest.clone(),
            ),
            Source::Builtin(builtin) => compiler.builtin(builtin),
            Source::Cel(..) | Source::Rules => compiler.builtin(Builtin::cel()),
        };
        compiled.map_err(|Unusable { message, help }| {
            vec![Problem::in_file(self.path, message).with_help(help)]
        })
    }

    fn phases(&self, declared: &[Phase]) -> Result<Vec<Phase>, Problems> {
        let Settings {
            on,
            tools,
            fail_open,
            ..
        } = &self.settings;
        let usual =
            |phase: &Phase| declared.contains(phase) && (tools.is_none() || phase.has_tool());
        let phases: Vec<_> = Phase::ALL
            .into_iter()
            .filter(|phase| on.as_ref().map_or(usual(phase), |on| on.contains(phase)))
            .collect();
        if let Some(phase) = phases.iter().find(|phase| !declared.contains(phase)) {
            let help = format!("it judges {}", Phase::list(declared));
            return self.refuse(
                "/on",
                &format!("`on` holds `{phase}`, which this component does not judge"),
                &help,
            );
        }
        if on.as_ref().is_some_and(Vec::is_empty) {
            return Err(Vec::new());
        }
        if tools.is_some() && !phases.iter().any(|phase| phase.has_tool()) {
            return self.refuse(
                "/tools",
                "`tools` has no effect in this policy's phases",
                r#"add "tool_call" to `on`"#,
            );
        }
        if phases.is_empty() {
            return Err(vec![Problem::in_file(
                self.path,
                "it declares no phase, so it would never run",
            )]);
        }
        match fail_open.iter().find(|phase| !phases.contains(phase)) {
            Some(phase) => self.refuse(
                "/fail_open",
                &format!("`fail_open` holds `{phase}`, which this policy does not judge"),
                "remove it",
            ),
            None => Ok(phases),
        }
    }

    fn personal(&self, source: &Source) -> Result<Vec<Personal>, Problems> {
        match (source, self.settings.config.get("personal")) {
            (
                Source::Builtin(Builtin {
                    name: "secrets", ..
                }),
                Some(kinds),
            ) => Vec::deserialize(kinds)
                .or_else(|error| self.refuse("/config/personal", &error.to_string(), "")),
            _ => Ok(Vec::new()),
        }
    }

    fn config(&self, source: &Source) -> Value {
        match source {
            Source::Cel(_, text) => json!({"expression": &**text}),
            Source::Rules => json!({"rules": self.settings.rules}),
            Source::Wasm(_) | Source::Builtin(_) => self.settings.config.clone().into(),
        }
    }

    /// Puts a component's complaint at its place in the operator's files.
    fn place(
        &self,
        source: &Source,
        ConfigProblem {
            message,
            pointer,
            span,
            help,
        }: ConfigProblem,
    ) -> Problem {
        let help = help.unwrap_or_default();
        match source {
            Source::Cel(file, text) => Problem::in_file(&file.path, message)
                .at(text, span.unwrap_or_default())
                .with_help(help),
            Source::Rules => self.document.problem(&pointer, span, &message, &help),
            _ if self.files.toml.is_some() => {
                self.document
                    .problem(&format!("/config{pointer}"), span, &message, &help)
            }
            _ => Problem::in_file(self.path, message).with_help(format!(
                "its settings go in {}.toml, under [config]",
                self.name
            )),
        }
    }

    fn faulted(&self, doing: &str, Fault { cause, message, .. }: Fault) -> Problems {
        vec![Problem::in_file(
            self.path,
            format!("{cause} while {doing}: {}", shorten(message, 2048)),
        )]
    }

    fn refuse<T>(&self, pointer: &str, message: &str, help: &str) -> Result<T, Problems> {
        Err(vec![self.document.problem(pointer, None, message, help)])
    }
}
