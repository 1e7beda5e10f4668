//! The settings of the whole folder, in `callward.toml`.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use callward_secrets::Personal;
use serde_json::{Map, Value};
use smol_str::SmolStr;

use super::Problem;
use super::document::{Document, child_pointer};
use super::files::File;
use crate::catalogue::{Catalogue, Entry};
use crate::event::ToolPattern;
use crate::facts::Wrappers;
use crate::store::Tenant;
use crate::verdict::Verdict;

const DEFAULT_ASK_TIMEOUT: Duration = Duration::from_secs(3600);
const MAX_NAMESPACE_BYTES: usize = 64;
const NAMESPACE_HELP: &str = "write 1 to 64 ASCII letters, digits, `-`, `_` and `.`";
const VERDICT_HELP: &str = r#"write "allow", "ask" or "deny""#;

pub(crate) struct HostSettings {
    /// Decides a tool call on which every policy abstains.
    pub(crate) default: Verdict,
    ask_timeout: Option<Duration>,
    /// The time limit of a whole decision, if the operator set one.
    pub(crate) timeout: Option<Duration>,
    pub(crate) catalogue: Arc<Catalogue>,
    pub(crate) wrappers: Arc<Wrappers>,
    pub(crate) tenant: Tenant,
    /// The labels that the runtime gives, so that a policy which reads one gets no warning.
    pub(super) runtime_labels: Vec<String>,
    /// Whether a warning stops the folder from loading.
    pub(super) is_strict: bool,
    /// How long records are kept. `None` means for ever.
    pub(crate) retention: Option<Duration>,
}

impl HostSettings {
    /// Reads the file, if there is one. A setting that is absent gets its default. So does one
    /// that is wrong, but that also adds to `problems`, and so the folder will not load.
    pub(super) fn read(file: Option<&File>, problems: &mut Vec<Problem>) -> Self {
        let mut document = match Document::parse(file) {
            Ok(document) => document,
            Err(problem) => {
                problems.push(problem);
                Document::default()
            }
        };
        let settings = Self {
            default: document
                .take_with("default", VERDICT_HELP, str::parse)
                .unwrap_or(Verdict::Allow),
            ask_timeout: document.take_duration("ask_timeout"),
            timeout: document.take_duration("timeout"),
            catalogue: Arc::new(take_catalogue(&mut document)),
            wrappers: Arc::new(document.take("wrappers").unwrap_or_default()),
            tenant: take_tenant(&mut document),
            runtime_labels: document.take("labels").unwrap_or_default(),
            is_strict: document.take("strict").unwrap_or(false),
            retention: document.take_duration("retention"),
        };
        document.refuse_the_rest();
        problems.append(&mut document.problems);
        settings
    }

    /// Takes on those of a later folder's settings that hold for a whole decision, where they are
    /// stricter.
    pub(super) fn tighten_by(&mut self, later: &Self) {
        self.mask_also(&later.tenant.personal);
        if let Some(timeout) = later.ask_timeout {
            self.ask_timeout = Some(timeout.min(self.ask_timeout()));
        }
    }

    /// A warning for each setting that is given here, and that only a first folder can make.
    pub(super) fn only_for_first_folder(&self, file: &Path) -> Vec<Problem> {
        let settings = [
            ("namespace", !self.tenant.namespace.is_empty()),
            ("retention", self.retention.is_some()),
        ];
        let mut warnings = Vec::new();
        for (key, is_given) in settings {
            if is_given {
                let message = format!("`{key}` has no effect in a folder that is not the first");
                warnings.push(Problem::in_file(file, message).with_help("set it in the first"));
            }
        }
        warnings
    }

    /// How long an ASK waits for its answer.
    pub(crate) fn ask_timeout(&self) -> Duration {
        self.ask_timeout.unwrap_or(DEFAULT_ASK_TIMEOUT)
    }

    /// Adds to the kinds of personal data that the log masks.
    pub(super) fn mask_also(&mut self, kinds: &[Personal]) {
        for kind in kinds {
            if !self.tenant.personal.contains(kind) {
                self.tenant.personal.push(*kind);
            }
        }
    }
}

fn take_tenant(document: &mut Document) -> Tenant {
    let namespace = document.take_with("namespace", NAMESPACE_HELP, parse_namespace);
    Tenant {
        namespace: namespace.unwrap_or_default(),
        partition: SmolStr::default(),
        personal: document.take("personal").unwrap_or_default(),
    }
}

fn parse_namespace(name: &str) -> Result<SmolStr, String> {
    let is_plain = name
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    if is_plain && (1..=MAX_NAMESPACE_BYTES).contains(&name.len()) {
        Ok(name.into())
    } else {
        Err(format!("`{name}` cannot be a namespace"))
    }
}

/// Takes the `[tools.NAME]` tables.
fn take_catalogue(document: &mut Document) -> Catalogue {
    let tables: Map<String, Value> = document.take("tools").unwrap_or_default();
    let mut tools = Vec::new();
    for (name, table) in tables {
        let pointer = child_pointer("/tools", &name);
        let Some(entry) = document.deserialize::<Entry>(&pointer, table) else {
            continue;
        };
        match entry.check().and_then(|()| ToolPattern::new(&name)) {
            Ok(pattern) => tools.push((pattern, entry)),
            Err(message) => document.refuse(&pointer, &message, ""),
        }
    }
    Catalogue { tools }
}
