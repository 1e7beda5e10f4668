//! Tells what a policy is written in, and so which component runs it and with what configuration.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::document::{Document, child_pointer};
use super::files::{File, PolicyFiles, SourceFile};
use super::language::{self, CEL, Interpreter};
use super::settings::Settings;
use super::{Problem, data, text};
use crate::event::json;
use crate::sandbox::{Builtin, ConfigProblem, Wasm};

/// Why a policy did not load. It is empty if the policy's [`Document`] holds the reason already.
pub(super) type Problems = Vec<Problem>;

/// A policy as the operator wrote it.
pub(super) struct Definition<'a> {
    pub(super) name: &'a str,
    pub(super) files: &'a PolicyFiles,
    /// The path of [`PolicyFiles::main`].
    pub(super) path: &'a Path,
    /// Its `NAME.toml`, which is empty if it has none.
    pub(super) document: &'a Document,
    pub(super) settings: &'a Settings,
}

/// Where a policy's logic is.
pub(super) enum Source<'a> {
    /// A file that is a component.
    Component(&'a File),
    /// A file of text, which a built-in interprets.
    Text {
        interpreter: &'static Interpreter,
        file: &'a File,
        text: Arc<str>,
    },
    /// The `[[rules]]` of its settings, which are in CEL.
    Rules(&'a [Value]),
    /// The built-in that its settings name.
    Builtin(&'static Builtin),
}

impl Source<'_> {
    /// Whether the code that runs is callward's own. Other code is trusted with less by default.
    pub(super) fn is_trusted(&self) -> bool {
        !matches!(self, Self::Component(_))
    }
}

impl<'a> Definition<'a> {
    /// Finds the policy's one source, and checks that its settings suit that source.
    pub(super) fn source(&self) -> Result<Source<'a>, Problems> {
        self.refuse_two_sources()?;
        let source_file = self.files.sources().next();
        self.refuse_pin_without_effect(source_file)?;
        let Some(SourceFile { language, file }) = source_file else {
            return self.source_in_settings();
        };
        match language.interpreter {
            Some(interpreter) => Ok(Source::Text {
                interpreter,
                file,
                text: text::decode(file).map_err(|problem| vec![problem])?,
            }),
            None => {
                self.check_pin(file)?;
                Ok(Source::Component(file))
            }
        }
    }

    fn refuse_two_sources(&self) -> Result<(), Problems> {
        let mut sources = Vec::new();
        for source_file in self.files.sources() {
            sources.push(format!("a .{} file", source_file.language.extension));
        }
        if self.document.has("/rules") {
            sources.push("[[rules]]".to_owned());
        }
        if self.document.has("/builtin") {
            sources.push("`builtin`".to_owned());
        }
        if let [first, second, ..] = sources.as_slice() {
            let message = format!("the policy `{}` has both {first} and {second}", self.name);
            let problem = Problem::in_file(self.path, message).with_help("give each its own name");
            return Err(vec![problem]);
        }
        Ok(())
    }

    /// Only a component's file can be pinned.
    fn refuse_pin_without_effect(&self, source_file: Option<SourceFile>) -> Result<(), Problems> {
        let is_component = source_file.is_some_and(|file| file.language.interpreter.is_none());
        if self.document.has("/sha256") && !is_component {
            let message = "`sha256` pins a .wasm file, and this policy has none";
            return self.refuse("/sha256", message, "remove it");
        }
        Ok(())
    }

    fn check_pin(&self, file: &File) -> Result<(), Problems> {
        if let Some(pin) = &self.settings.sha256
            && *pin != file.digest
        {
            let message = format!(
                "`sha256` does not match {}, whose digest is {}",
                file.path.display(),
                file.digest
            );
            let help = "if you trust the new file, pin that digest";
            return self.refuse("/sha256", &message, help);
        }
        Ok(())
    }

    /// The source of a policy whose only file is `NAME.toml`.
    fn source_in_settings(&self) -> Result<Source<'a>, Problems> {
        if let Some(builtin) = self.settings.builtin {
            return Ok(Source::Builtin(builtin));
        }
        if let Some(rules) = &self.settings.rules {
            if !self.document.has("/on") {
                let message = "[[rules]] need `on`, to say in which phases";
                return self.refuse("/rules", message, r#"add on = ["tool_call"] at the top"#);
            }
            return Ok(Source::Rules(rules));
        }
        if !self.document.problems.is_empty() {
            // `builtin` or `rules` may be what was mistyped, so a second problem would mislead.
            return Err(Problems::new());
        }
        let files = language::file_names(self.name, &language::extensions());
        let help = format!(
            "add [[rules]] or `builtin` to it, or put {files} beside it; \
             in a project, run `callward build` first"
        );
        self.refuse("", "these settings belong to no policy", &help)
    }

    /// The component that runs the source.
    pub(super) fn wasm(&self, source: &Source<'a>) -> Wasm<'a> {
        match source {
            Source::Component(file) => Wasm::File {
                name: self.name,
                bytes: &file.bytes,
                digest: &file.digest,
            },
            Source::Text { interpreter, .. } => Wasm::Builtin(&interpreter.component),
            Source::Rules(_) => Wasm::Builtin(&CEL.component),
            Source::Builtin(builtin) => Wasm::Builtin(builtin),
        }
    }

    /// Reads its data files, by their keys.
    pub(super) fn data(&self) -> Result<Map<String, Value>, Problems> {
        let mut values = Map::new();
        let mut problems = Problems::new();
        for (key, file) in &self.files.data {
            match data::read(file) {
                Ok(value) => {
                    values.insert(key.clone(), value);
                }
                Err(problem) => problems.push(problem),
            }
        }
        if problems.is_empty() {
            Ok(values)
        } else {
            Err(problems)
        }
    }

    /// What that component is configured with, given the policy's [`data`](Self::data).
    pub(super) fn config(&self, source: &Source, data: Map<String, Value>) -> Value {
        let mut config = data;
        config.extend(self.settings.config.clone());
        let logic = match source {
            Source::Text {
                interpreter, text, ..
            } => (interpreter.text_key, json!(&**text)),
            Source::Rules(rules) => ("rules", json!(rules)),
            Source::Component(_) | Source::Builtin(_) => return config.into(),
        };
        json::object([logic, ("config", config.into())])
    }

    /// Traces problems that the component found in that configuration back to the operator's files.
    pub(super) fn locate_all(&self, source: &Source, found: Vec<ConfigProblem>) -> Vec<Problem> {
        found
            .into_iter()
            .map(|problem| self.locate(source, problem))
            .collect()
    }

    pub(super) fn locate(&self, source: &Source, problem: ConfigProblem) -> Problem {
        let ConfigProblem {
            message,
            pointer,
            span,
            help,
        } = problem;
        let help = help.as_deref().unwrap_or("");
        let pointer = match source {
            Source::Text { file, text, .. } if !pointer.starts_with("/config") => {
                let problem = Problem::in_file(&file.path, message).with_help(help);
                return problem.at(text, span.unwrap_or(0..0));
            }
            Source::Text { .. } | Source::Rules(_) => pointer,
            Source::Component(_) | Source::Builtin(_) => format!("/config{pointer}"),
        };
        if self.files.settings().is_none() {
            let help = format!("its settings go in {}.toml, under [config]", self.name);
            return Problem::in_file(self.path, message).with_help(help);
        }
        for (key, file) in &self.files.data {
            match pointer.strip_prefix(&child_pointer("/config", key)) {
                Some("") => {
                    let pointer = child_pointer("/data", key);
                    return self.document.problem(&pointer, None, &message, help);
                }
                Some(within) if within.starts_with('/') => {
                    let message = format!("at {within}: {message}");
                    return Problem::in_file(&file.path, message).with_help(help);
                }
                _ => {}
            }
        }
        self.document.problem(&pointer, span, &message, help)
    }

    /// Fails with a problem at the setting that `pointer` names.
    pub(super) fn refuse<T>(
        &self,
        pointer: &str,
        message: &str,
        help: &str,
    ) -> Result<T, Problems> {
        Err(vec![self.document.problem(pointer, None, message, help)])
    }
}
