//! The types of the event's own fields, and the slips that they show.

use std::fmt;

use callward_policy::{ConfigError, Phase};

use crate::suggest::{did_you_mean, one_of};

/// A key that a runtime may have added counts as a slip only if it is at least this long, and one
/// edit away from one of the host's.
const MIN_MISSPELT_BYTES: usize = 5;

/// What is known of a value before any event.
#[derive(Clone, Copy)]
pub enum Type {
    /// Nothing.
    Any,
    /// `true` or `false`.
    Bool,
    /// A whole number.
    Int,
    /// A number that may have a fraction.
    Double,
    /// A string.
    Text,
    /// A timestamp in CEL. In other languages it is a string.
    Time,
    /// A list of these.
    List(&'static Type),
    /// A map from any keys to these.
    Map(&'static Type),
    /// A map whose keys are known.
    Record(&'static Record),
    /// The event's `data`, whose type follows from the phase.
    Payload,
}

/// The keys of a map that the host makes.
pub struct Record {
    /// Each key, and the type of its value.
    pub fields: &'static [(&'static str, Type)],
    /// The field that is meant where the whole map is taken for a string.
    name_field: Option<&'static str>,
    other_keys: OtherKeys,
}

#[derive(Clone, Copy, PartialEq)]
enum OtherKeys {
    Never,
    /// A runtime can add its own, and seldom does.
    Rare,
    Common,
}

const fn closed(fields: &'static [(&'static str, Type)], name: Option<&'static str>) -> Record {
    Record {
        fields,
        name_field: name,
        other_keys: OtherKeys::Never,
    }
}

const fn open(fields: &'static [(&'static str, Type)], other_keys: OtherKeys) -> Record {
    Record {
        fields,
        name_field: None,
        other_keys,
    }
}

const TEXTS: Type = Type::List(&Type::Text);
const ANY_MAP: Type = Type::Map(&Type::Any);

/// The whole event.
pub const EVENT: Record = closed(
    &[
        ("type", Type::Text),
        ("data", Type::Payload),
        ("context", Type::Record(&CONTEXT)),
        ("call_id", Type::Text),
        ("time", Type::Time),
        ("session_state", ANY_MAP),
        ("tool", Type::Record(&TOOL)),
        ("target", Type::Text),
        ("facts", Type::Record(&FACTS)),
        ("request_data", Type::Record(&CALL)),
        ("attachments", Type::Any),
    ],
    None,
);

/// The event's `tool`.
pub const TOOL: Record = closed(
    &[("name", Type::Text), ("server", Type::Text)],
    Some("name"),
);

/// The event's `facts`.
pub const FACTS: Record = closed(
    &[
        ("commands", Type::List(&Type::Record(&COMMAND))),
        ("wrappers", Type::List(&Type::Record(&COMMAND))),
        ("reads", TEXTS),
        ("writes", TEXTS),
        ("recursive", TEXTS),
        ("removes", TEXTS),
        ("unpacks", TEXTS),
        ("unshown", TEXTS),
        ("links", Type::List(&Type::Record(&LINK))),
        ("worktrees", TEXTS),
        ("urls", Type::List(&Type::Record(&URL))),
        ("unknown", TEXTS),
        ("assumptions", Type::List(&Type::Record(&ASSUMPTION))),
    ],
    None,
);

const COMMAND: Record = closed(
    &[
        ("program", Type::Text),
        ("args", TEXTS),
        ("computed", Type::List(&Type::Int)),
        ("remote", Type::Bool),
        ("input", Type::Text),
    ],
    Some("program"),
);

const LINK: Record = closed(
    &[("path", Type::Text), ("target", Type::Text)],
    Some("path"),
);

const URL: Record = closed(
    &[
        ("scheme", Type::Text),
        ("host", Type::Text),
        ("port", Type::Int),
        ("path", Type::Text),
    ],
    Some("host"),
);

const ASSUMPTION: Record = closed(
    &[
        ("kind", Type::Text),
        ("path", Type::Text),
        ("unknown", Type::Text),
    ],
    Some("kind"),
);

const CONTEXT: Record = open(
    &[
        ("session", Type::Text),
        ("turn", Type::Text),
        ("agents", TEXTS),
        ("interactive", Type::Bool),
        ("background", Type::Bool),
        ("actor", Type::Record(&ACTOR)),
        ("workspace", Type::Text),
        ("cwd", Type::Text),
        ("home", Type::Text),
        ("model", Type::Text),
        ("harness", Type::Text),
        ("usage", ANY_MAP),
        ("labels", Type::Map(&Type::Text)),
    ],
    OtherKeys::Common,
);

const ACTOR: Record = Record {
    name_field: Some("run_as"),
    ..open(
        &[("run_as", Type::Text), ("client_id", Type::Text)],
        OtherKeys::Common,
    )
};

const CALL: Record = open(
    &[
        ("name", Type::Text),
        ("server", Type::Text),
        ("arguments", ANY_MAP),
    ],
    OtherKeys::Rare,
);

const CALL_OR_RESULT: Record = open(
    &[
        ("name", Type::Text),
        ("server", Type::Text),
        ("arguments", ANY_MAP),
        ("result", Type::Any),
        ("is_error", Type::Bool),
    ],
    OtherKeys::Rare,
);

/// How a key is written.
#[derive(Clone, Copy, PartialEq)]
pub enum Written {
    /// `map.key`
    AfterDot,
    /// `map["key"]`, which is how an author says that a runtime adds this key.
    InBrackets,
}

impl Record {
    /// The keys, in order.
    pub fn keys(&self) -> Vec<&'static str> {
        self.fields.iter().map(|(key, _)| *key).collect()
    }

    fn field(&self, name: &str, key: &str, written: Written) -> Result<Type, ConfigError> {
        if let Some((_, found)) = self.fields.iter().find(|(known, _)| *known == key) {
            return Ok(*found);
        }
        let keys = self.keys();
        let is_one_edit_from = |known: &&str| strsim::osa_distance(known, key) == 1;
        let is_slip = match self.other_keys {
            OtherKeys::Never => true,
            _ if written == Written::InBrackets => false,
            OtherKeys::Rare => true,
            OtherKeys::Common => {
                key.len() >= MIN_MISSPELT_BYTES && keys.iter().any(is_one_edit_from)
            }
        };
        if !is_slip {
            return Ok(Type::Any);
        }
        let mut help = one_of(key, &keys);
        if self.other_keys != OtherKeys::Never {
            help += &format!(" (if your runtime adds this key, write `{name}[\"{key}\"]`)");
        }
        Err(ConfigError::new(format!("`{name}` has no field `{key}`")).help(&help))
    }
}

impl Type {
    /// The type of one key of the value that is written `name`, in a policy of these phases.
    ///
    /// # Errors
    ///
    /// If the value is unlikely ever to have that key.
    pub fn field(
        self,
        name: &str,
        key: &str,
        written: Written,
        phases: &[Phase],
    ) -> Result<Self, ConfigError> {
        let found = match self {
            Self::Any | Self::Payload => Self::Any,
            Self::Map(values) => *values,
            Self::Record(record) => record.field(name, key, written)?,
            _ => {
                let error = ConfigError::new(format!("`{name}` is {self}, so it has no `{key}`"));
                return Err(match self {
                    Self::List(_) => error.help("look at each of its items"),
                    _ => error,
                });
            }
        };
        let is_of_tool = |phase: &Phase| matches!(phase, Phase::ToolCall | Phase::ToolResult);
        Ok(match found {
            Self::Payload if phases.iter().all(is_of_tool) => Self::Record(&CALL_OR_RESULT),
            Self::Payload => Self::Any,
            other => other,
        })
    }

    /// The type of a list whose items are all of this type.
    pub fn list(self) -> Self {
        match self {
            Self::Bool => Self::List(&Self::Bool),
            Self::Text => TEXTS,
            _ => Self::List(&Self::Any),
        }
    }

    /// Whether values of the two types can never be equal.
    pub fn differs_from(self, other: Self) -> bool {
        match (self, other) {
            (Self::Any | Self::Payload, _) | (_, Self::Any | Self::Payload) => false,
            (Self::Int | Self::Double, Self::Int | Self::Double) => false,
            (Self::Map(_) | Self::Record(_), Self::Map(_) | Self::Record(_)) => false,
            _ => std::mem::discriminant(&self) != std::mem::discriminant(&other),
        }
    }

    /// The field that is meant where a value of this type is taken for a string.
    pub fn name_field(self) -> Option<&'static str> {
        match self {
            Self::Record(record) => record.name_field,
            _ => None,
        }
    }
}

/// With its article, as in "a list".
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Any | Self::Payload => "a value",
            Self::Bool => "a boolean",
            Self::Int => "an int",
            Self::Double => "a double",
            Self::Text => "a string",
            Self::Time => "a timestamp",
            Self::List(_) => "a list",
            Self::Map(_) | Self::Record(_) => "a map",
        })
    }
}

/// The warning for comparing what is written `name` with a value that it can never equal.
pub fn never_equal(name: &str, own: Type, other: Type) -> ConfigError {
    let error = ConfigError::new(format!("`{name}` is {own}, so it never equals {other}"));
    match (own.name_field(), own) {
        (Some(field), _) => error.help(&format!("did you mean `{name}.{field}`?")),
        (None, Type::List(_)) => error.help("to look for an item in it, use `in`"),
        (None, Type::Time) => error.help("write a time as `timestamp(\"2026-01-31T09:00:00Z\")`"),
        (None, _) => error.help("compare it with a value of its own type"),
    }
}

/// The warning for looking in the list `name` for a value that none of its items can equal.
pub fn never_an_item(name: &str, item: Type, sought: Type) -> ConfigError {
    let message = format!("each item of `{name}` is {item}, so {sought} is never in it");
    let error = ConfigError::new(message);
    match item.name_field() {
        Some(field) => error.help(&format!("compare the `{field}` of each item")),
        None => error.help("look for a value of the items' own type"),
    }
}

/// The mistake of reading a key that the operator's settings lack. `name` is the map that lacks it.
pub fn not_configured(name: &str, key: &str, keys: &[&str]) -> ConfigError {
    let help = did_you_mean(key, keys).unwrap_or_else(|| {
        "add it under [config] or [data], in the policy's .toml file".to_owned()
    });
    ConfigError::new(format!("`{name}` has no key `{key}`")).help(&help)
}

/// The warning for a key of `[config]` or `[data]` that the policy never reads.
pub fn never_read(variable: &str, key: &str) -> ConfigError {
    ConfigError::new(format!("the policy never reads `{variable}.{key}`"))
        .at(&crate::pointer(&["config", key]))
        .help("remove it, or correct its name")
}

/// The warning for comparing the event's field at these keys with a text that it never holds.
pub fn never_holds_text(keys: &[&str], text: &str) -> Option<ConfigError> {
    let is_qualified = text
        .strip_prefix("mcp__")
        .is_some_and(|rest| rest.contains("__"));
    (keys == ["tool", "name"] && is_qualified).then(|| {
        ConfigError::new("`tool.name` is the tool's own name, without `mcp__` and its server")
            .help("compare `tool.server` too, or `target`, which is the name as it was given")
    })
}
