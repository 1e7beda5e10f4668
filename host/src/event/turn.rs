//! The context that a call is judged in.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Map, Value, json};

use super::json::{self, Entries, must_be};
use crate::fault::Fault;

const TEXT_KEYS: [&str; 5] = ["workspace", "cwd", "home", "model", "harness"];
const OBJECT_KEYS: [&str; 3] = ["actor", "usage", "labels"];

/// Who is acting, where, and whether anyone can answer a question.
///
/// A turn is a value, and there is no current turn. Clone it into a task, or send it to another
/// process: it serialises as an event's `context`. It stays valid after the turn has ended.
///
/// ```
/// use callward::Turn;
///
/// let turn = Turn::unattended("nightly-42").with_agent("lead").with_actor("ci@example.com");
/// let child = turn.child("worker").background();
/// assert_eq!(child.agents(), ["lead", "worker"]);
/// assert!(!child.is_interactive());
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Turn(Arc<Context>);

#[derive(Clone, Debug, Default, PartialEq)]
struct Context {
    session: String,
    id: String,
    agents: Vec<String>,
    interactive: bool,
    background: bool,
    /// The other keys that were given.
    rest: Map<String, Value>,
    /// Why [`Turn::with`] was refused. Every event of the turn is then denied.
    fault: Option<Fault>,
}

impl Turn {
    /// A turn in which a person can be asked. `session` names the whole tree of agents.
    pub fn interactive(session: &str) -> Self {
        Self(Arc::new(Context {
            session: session.to_owned(),
            interactive: true,
            ..Context::default()
        }))
    }

    /// A turn in which nobody can answer. An ASK that no remembered answer covers is denied at once.
    pub fn unattended(session: &str) -> Self {
        Self(Arc::new(Context {
            session: session.to_owned(),
            ..Context::default()
        }))
    }

    /// The turn of an agent that this one starts. It keeps everything else, unattended included.
    #[must_use]
    pub fn child(&self, agent: &str) -> Self {
        self.clone().change(|context| {
            // A parent with no name still counts, so that a policy can tell its child from it.
            if context.agents.is_empty() {
                context.agents.push("root".to_owned());
            }
            context.agents.push(agent.to_owned());
        })
    }

    /// The same turn, for work that runs apart from it.
    #[must_use]
    pub fn background(&self) -> Self {
        self.clone().change(|context| context.background = true)
    }

    /// Names this turn within its session.
    #[must_use]
    pub fn with_id(self, id: &str) -> Self {
        self.change(|context| context.id = id.to_owned())
    }

    /// Names the acting agent. Use [`child`](Self::child) for an agent that it starts.
    #[must_use]
    pub fn with_agent(self, name: &str) -> Self {
        self.change(|context| {
            context.agents.pop();
            context.agents.push(name.to_owned());
        })
    }

    /// Says on whose behalf the agent acts: `context.actor.run_as`.
    #[must_use]
    pub fn with_actor(self, run_as: &str) -> Self {
        let mut actor = self.object("actor").cloned().unwrap_or_default();
        actor.insert("run_as".to_owned(), run_as.into());
        self.with("actor", actor.into())
    }

    /// Sets the project's folder, which is also the working directory unless one is set.
    #[must_use]
    pub fn with_workspace(self, folder: impl AsRef<Path>) -> Self {
        let turn = self.with("workspace", folder.as_ref().to_string_lossy().into());
        if turn.text("cwd").is_empty() {
            turn.with_cwd(folder)
        } else {
            turn
        }
    }

    /// Sets the folder that relative paths start from.
    #[must_use]
    pub fn with_cwd(self, folder: impl AsRef<Path>) -> Self {
        self.with("cwd", folder.as_ref().to_string_lossy().into())
    }

    /// Sets any key of `context`, such as `home`, `model`, `usage`, `labels` or one of your own.
    ///
    /// If a documented key gets a value of the wrong type, the turn's events are denied as `invalid_event`.
    #[must_use]
    pub fn with(self, key: &str, value: Value) -> Self {
        self.change(|context| {
            if let Err(fault) =
                json::bounded(value, 2).and_then(|(value, _)| context.set(key.into(), value))
            {
                context.fault = Some(fault);
            }
        })
    }

    /// The session, or empty if there is none.
    pub fn session(&self) -> &str {
        &self.0.session
    }

    /// The turn's name within its session, or empty.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// The chain of agents from the root to the caller.
    pub fn agents(&self) -> &[String] {
        &self.0.agents
    }

    /// Whether a person can be asked.
    pub fn is_interactive(&self) -> bool {
        self.0.interactive
    }

    /// Whether the work runs apart from the turn that started it.
    pub fn is_background(&self) -> bool {
        self.0.background
    }

    /// Who the actor is: its `run_as`, or else its `client_id`, or empty.
    pub fn actor(&self) -> &str {
        let name = |key| {
            self.object("actor")?
                .get(key)?
                .as_str()
                .filter(|name| !name.is_empty())
        };
        name("run_as")
            .or_else(|| name("client_id"))
            .unwrap_or_default()
    }

    pub(crate) fn text(&self, key: &str) -> &str {
        self.0
            .rest
            .get(key)
            .and_then(Value::as_str)
            .unwrap_or_default()
    }

    pub(crate) fn object(&self, key: &str) -> Option<&Map<String, Value>> {
        self.0.rest.get(key)?.as_object()
    }

    /// The keys that were given, beside the five that have methods of their own.
    pub(crate) fn given(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.0.rest.iter().map(|(key, value)| (key.as_str(), value))
    }

    /// One key of `context` as a policy sees it: the documented ones always have a value.
    pub(crate) fn get(&self, key: &str) -> Option<Cow<'_, Value>> {
        let made = match (key, self.0.rest.get(key)) {
            (_, Some(given)) => return Some(Cow::Borrowed(given)),
            ("session", _) => json!(self.0.session),
            ("turn", _) => json!(self.0.id),
            ("agents", _) => json!(self.0.agents),
            ("interactive", _) => json!(self.0.interactive),
            ("background", _) => json!(self.0.background),
            _ if TEXT_KEYS.contains(&key) => json!(""),
            _ if OBJECT_KEYS.contains(&key) => json!({}),
            _ => return None,
        };
        Some(Cow::Owned(made))
    }

    /// Every key that [`get`](Self::get) has a value for, some of them twice.
    pub(crate) fn keys(&self) -> impl Iterator<Item = &str> {
        let core = ["session", "turn", "agents", "interactive", "background"];
        core.into_iter()
            .chain(TEXT_KEYS)
            .chain(OBJECT_KEYS)
            .chain(self.0.rest.keys().map(String::as_str))
    }

    pub(crate) fn from_context(context: Entries) -> Result<Self, Fault> {
        let mut turn = Context {
            interactive: true,
            ..Context::default()
        };
        context
            .into_iter()
            .try_for_each(|(key, value)| turn.set(key, value))?;
        Ok(Self(Arc::new(turn)))
    }

    /// About the size of its JSON, unless it is malformed.
    pub(crate) fn checked_size(&self) -> Result<usize, Fault> {
        let core = self.0.session.len()
            + self.0.id.len()
            + self.0.agents.iter().map(String::len).sum::<usize>();
        let size = self.0.rest.values().try_fold(core, |sum, value| {
            Ok::<_, Fault>(sum + json::measure(value, 2)?)
        })?;
        self.0.fault.clone().map_or(Ok(size), Err)
    }

    fn change(mut self, change: impl FnOnce(&mut Context)) -> Self {
        change(Arc::make_mut(&mut self.0));
        self
    }
}

impl Context {
    fn set(&mut self, key: Cow<str>, mut value: Value) -> Result<(), Fault> {
        let wrong = |kind| Err(must_be(&format!("context.{key}"), kind));
        match (&*key, &mut value) {
            ("session" | "turn" | "agents" | "interactive" | "background", Value::Null) => {}
            ("session", Value::String(text)) => self.session = std::mem::take(text),
            ("turn", Value::String(text)) => self.id = std::mem::take(text),
            ("interactive", Value::Bool(flag)) => self.interactive = *flag,
            ("background", Value::Bool(flag)) => self.background = *flag,
            ("agents", names) => match serde_json::from_value(names.take()) {
                Ok(names) => self.agents = names,
                Err(_) => return wrong("a list of strings"),
            },
            ("session" | "turn", _) => return wrong("a string"),
            ("interactive" | "background", _) => return wrong("true or false"),
            (name, Value::Null) if TEXT_KEYS.contains(&name) || OBJECT_KEYS.contains(&name) => {
                drop(self.rest.remove(name))
            }
            (name, given) if TEXT_KEYS.contains(&name) && !given.is_string() => {
                return wrong("a string");
            }
            (name, given) if OBJECT_KEYS.contains(&name) => {
                let Value::Object(entries) = given else {
                    return wrong("an object");
                };
                entries.retain(|_, entry| !entry.is_null());
                let must_be_text = |inner: &str| {
                    name == "labels" || (name == "actor" && matches!(inner, "run_as" | "client_id"))
                };
                if let Some((inner, _)) = entries
                    .iter()
                    .find(|(inner, entry)| must_be_text(inner) && !entry.is_string())
                {
                    return Err(must_be(
                        &format!("context.{key}.{}", crate::fault::shorten(inner.clone(), 64)),
                        "a string",
                    ));
                }
                self.rest.insert(key.into_owned(), value);
            }
            _ => drop(self.rest.insert(key.into_owned(), value)),
        }
        Ok(())
    }
}

impl Serialize for Turn {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if let Some(fault) = &self.0.fault {
            return Err(serde::ser::Error::custom(fault));
        }
        let mut map = serializer.serialize_map(Some(5 + self.0.rest.len()))?;
        map.serialize_entry("session", &self.0.session)?;
        map.serialize_entry("turn", &self.0.id)?;
        map.serialize_entry("agents", &self.0.agents)?;
        map.serialize_entry("interactive", &self.0.interactive)?;
        map.serialize_entry("background", &self.0.background)?;
        self.0
            .rest
            .iter()
            .try_for_each(|(key, value)| map.serialize_entry(key, value))?;
        map.end()
    }
}

/// `interactive` is required: whoever makes a turn must say whether anyone can answer.
impl<'de> Deserialize<'de> for Turn {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let context = Map::deserialize(deserializer)?;
        if context.get("interactive").is_none_or(Value::is_null) {
            return Err(serde::de::Error::missing_field("interactive"));
        }
        Self::from_context(
            context
                .into_iter()
                .map(|(key, value)| (key.into(), value))
                .collect(),
        )
        .map_err(serde::de::Error::custom)
    }
}
