//! The context in which an event is judged.

use std::path::Path;
use std::sync::Arc;

use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_json::{Map, Value, json};

use super::context::{ACTOR_NAME_KEYS, CORE_KEYS, Context, OBJECT_KEYS, TEXT_KEYS};
use super::json::{self, CONTEXT_VALUE_DEPTH, Held};
use crate::fault::Fault;

/// The name that an agent without one gets when it starts a child.
const UNNAMED_ROOT: &str = "root";

/// The context of an agent's work: who is acting, where, and whether anyone can answer a question.
///
/// Every [`Event`](crate::Event) belongs to a turn, and policies read it as `event.context`. Start
/// with [`Turn::interactive`] or [`Turn::unattended`], and add what you know with the `with_`
/// methods.
///
/// A turn is a plain value, and there is no "current" turn. Clone it into a task, which is cheap,
/// or serialise it and send it to another process. It stays valid after the turn itself has ended.
///
/// # Serialisation
///
/// A turn is serialised as the `context` object of an event's JSON form. Serialising fails if
/// [`Turn::with`] was given a bad value. Deserialising fails if a documented key has the wrong
/// type, or if `interactive` is missing: whoever makes a turn must say whether anyone can answer.
///
/// # Examples
///
/// ```
/// use callward::Turn;
///
/// let turn = Turn::unattended("nightly-42")
///     .with_agent("lead")
///     .with_actor("ci@example.com")
///     .with_workspace("/srv/app");
///
/// let child = turn.child("worker").background();
/// assert_eq!(child.agents(), ["lead", "worker"]);
/// assert!(!child.is_interactive());
///
/// // Nothing is lost on the way to another process.
/// let json = serde_json::to_string(&child)?;
/// assert_eq!(serde_json::from_str::<Turn>(&json)?, child);
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Turn(Arc<Context>);

impl Turn {
    /// Creates a turn in which a person can be asked.
    ///
    /// `session` names the conversation, including all the agents that it starts.
    pub fn interactive(session: &str) -> Self {
        Self::unattended(session).edit(|context| context.interactive = true)
    }

    /// Creates a turn in which nobody can answer, such as a scheduled job.
    ///
    /// An ASK that no remembered answer covers is then denied at once, and does not wait. `session`
    /// is as for [`Turn::interactive`].
    pub fn unattended(session: &str) -> Self {
        Self(Arc::new(Context {
            session: session.to_owned(),
            interactive: false,
            ..Context::default()
        }))
    }

    /// Returns the turn of an agent that this turn's agent starts.
    ///
    /// `agent` is appended to [`Turn::agents`]. If the parent has no name it is called `root`, so
    /// that a policy can still tell the child from it. Everything else is inherited, so the child
    /// of an unattended turn is unattended too.
    #[must_use]
    pub fn child(&self, agent: &str) -> Self {
        self.clone().edit(|context| {
            if context.agents.is_empty() {
                context.agents.push(UNNAMED_ROOT.to_owned());
            }
            context.agents.push(agent.to_owned());
        })
    }

    /// Returns the same turn, marked as work that runs in the background.
    ///
    /// Policies see this as `context.background`, which is false by default. It does not change
    /// whether a person can be asked.
    #[must_use]
    pub fn background(&self) -> Self {
        self.clone().edit(|context| context.background = true)
    }

    /// Names this turn within its session. Policies see it as `context.turn`, which is empty by
    /// default.
    #[must_use]
    pub fn with_id(self, id: &str) -> Self {
        self.edit(|context| context.id = id.to_owned())
    }

    /// Names the acting agent, which replaces the last of [`Turn::agents`].
    ///
    /// By default the agent has no name. Use [`Turn::child`] for an agent that it starts.
    #[must_use]
    pub fn with_agent(self, name: &str) -> Self {
        self.edit(|context| {
            context.agents.pop();
            context.agents.push(name.to_owned());
        })
    }

    /// Says on whose behalf the agent acts. Policies see it as `context.actor.run_as`.
    ///
    /// By default there is no actor. Any other keys of `context.actor` are kept.
    #[must_use]
    pub fn with_actor(self, run_as: &str) -> Self {
        let mut actor = self.object("actor").cloned().unwrap_or_default();
        actor.insert("run_as".to_owned(), run_as.into());
        self.with("actor", actor.into())
    }

    /// Sets the project's folder, which should be an absolute path. It also becomes the working
    /// directory, unless one has been set.
    ///
    /// By default neither is known, and a call with a relative path has unknown facts.
    #[must_use]
    pub fn with_workspace(self, folder: impl AsRef<Path>) -> Self {
        let turn = self.with("workspace", folder.as_ref().to_string_lossy().into());
        if turn.text("cwd").is_empty() {
            turn.with_cwd(folder)
        } else {
            turn
        }
    }

    /// Sets the working directory, which relative paths in tool calls start from.
    ///
    /// The default is the [workspace](Turn::with_workspace).
    #[must_use]
    pub fn with_cwd(self, folder: impl AsRef<Path>) -> Self {
        self.with("cwd", folder.as_ref().to_string_lossy().into())
    }

    /// Sets any key of `context`: a documented one, or one of your own, which reaches policies as
    /// it is.
    ///
    /// | Key | Type |
    /// |---|---|
    /// | `session`, `turn`, `workspace`, `cwd`, `home`, `model`, `harness` | String |
    /// | `interactive`, `background` | Boolean |
    /// | `agents` | List of strings |
    /// | `actor`, `usage` | Object |
    /// | `labels` | Object of strings |
    ///
    /// This never fails. If a documented key is given a value of the wrong type, every event of
    /// the turn is denied with the cause [`Cause::InvalidEvent`](crate::Cause::InvalidEvent).
    ///
    /// # Examples
    ///
    /// ```
    /// use callward::Turn;
    /// use serde_json::json;
    ///
    /// let turn = Turn::interactive("session-1")
    ///     .with("home", json!("/home/op"))
    ///     .with("usage", json!({"total_cost_usd": 0.42}));
    /// assert_eq!(json!(turn)["home"], "/home/op");
    /// ```
    #[must_use]
    pub fn with(mut self, key: &str, value: Value) -> Self {
        let context = Arc::make_mut(&mut self.0);
        let outcome = json::bounded(value, CONTEXT_VALUE_DEPTH)
            .and_then(|(value, _)| context.set(key, value));
        if let Err(fault) = outcome {
            context.fault = Some(fault);
        }
        self
    }

    /// Returns the session's name, which is empty if there is none.
    pub fn session(&self) -> &str {
        &self.0.session
    }

    /// Returns the turn's name within its session, which is empty if there is none.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// Returns the chain of agents, from the root to the one that is acting. It is empty if no
    /// agent has been named.
    pub fn agents(&self) -> &[String] {
        &self.0.agents
    }

    /// Returns whether a person can be asked.
    pub fn is_interactive(&self) -> bool {
        self.0.interactive
    }

    /// Returns whether the work runs in the background of the turn that started it.
    pub fn is_background(&self) -> bool {
        self.0.background
    }

    /// Returns on whose behalf the agent acts: `context.actor.run_as`, or else
    /// `context.actor.client_id`. It is empty if neither is set.
    pub fn actor(&self) -> &str {
        let Some(actor) = self.object("actor") else {
            return "";
        };
        ACTOR_NAME_KEYS
            .iter()
            .filter_map(|key| actor.get(*key)?.as_str())
            .find(|name| !name.is_empty())
            .unwrap_or("")
    }

    /// The value of one of the [`TEXT_KEYS`], which is empty if it was not given.
    pub(crate) fn text(&self, key: &str) -> &str {
        self.0.other.get(key).and_then(Value::as_str).unwrap_or("")
    }

    /// The value of one of the [`OBJECT_KEYS`], if it was given.
    pub(crate) fn object(&self, key: &str) -> Option<&Map<String, Value>> {
        self.0.other.get(key)?.as_object()
    }

    /// The keys that were given, other than the [`CORE_KEYS`].
    pub(crate) fn given(&self) -> impl Iterator<Item = (&str, &Value)> {
        let entries = self.0.other.iter();
        entries.map(|(key, value)| (key.as_str(), value))
    }

    /// One key of `context` as a policy sees it. A documented key always has a value.
    pub(crate) fn get(&self, key: &str) -> Option<Held<'_>> {
        if let Some(given) = self.0.other.get(key) {
            return Some(Held::Borrowed(given.into()));
        }
        let value = match key {
            "session" => json!(self.0.session),
            "turn" => json!(self.0.id),
            "agents" => json!(self.0.agents),
            "interactive" => json!(self.0.interactive),
            "background" => json!(self.0.background),
            _ if TEXT_KEYS.contains(&key) => json!(""),
            _ if OBJECT_KEYS.contains(&key) => json!({}),
            _ => return None,
        };
        Some(Held::Small(value))
    }

    /// Every key that [`Turn::get`] has a value for. A documented key may come twice.
    pub(crate) fn keys(&self) -> impl Iterator<Item = &str> {
        CORE_KEYS
            .into_iter()
            .chain(TEXT_KEYS)
            .chain(OBJECT_KEYS)
            .chain(self.0.other.keys().map(String::as_str))
    }

    /// Reads the entries of an event's `context`. By default the turn is interactive.
    pub(crate) fn from_context(
        entries: impl IntoIterator<Item = (impl AsRef<str>, Value)>,
    ) -> Result<Self, Fault> {
        let mut context = Context {
            interactive: true,
            ..Context::default()
        };
        for (key, value) in entries {
            context.set(key.as_ref(), value)?;
        }
        Ok(Self(Arc::new(context)))
    }

    /// Roughly the size of its JSON. Fails if [`Turn::with`] was given a bad value.
    pub(crate) fn checked_size(&self) -> Result<usize, Fault> {
        let context = &*self.0;
        let mut size = context.session.len() + context.id.len();
        size += context.agents.iter().map(String::len).sum::<usize>();
        for value in context.other.values() {
            size += json::measure(value, CONTEXT_VALUE_DEPTH)?;
        }
        match &context.fault {
            Some(fault) => Err(fault.clone()),
            None => Ok(size),
        }
    }

    /// Changes this turn without affecting its clones.
    fn edit(mut self, edit: impl FnOnce(&mut Context)) -> Self {
        edit(Arc::make_mut(&mut self.0));
        self
    }
}

impl Serialize for Turn {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let context = &*self.0;
        if let Some(fault) = &context.fault {
            return Err(ser::Error::custom(fault));
        }
        let mut map = serializer.serialize_map(Some(CORE_KEYS.len() + context.other.len()))?;
        map.serialize_entry("session", &context.session)?;
        map.serialize_entry("turn", &context.id)?;
        map.serialize_entry("agents", &context.agents)?;
        map.serialize_entry("interactive", &context.interactive)?;
        map.serialize_entry("background", &context.background)?;
        for (key, value) in &context.other {
            map.serialize_entry(key, value)?;
        }
        map.end()
    }
}

impl<'de> Deserialize<'de> for Turn {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let context = Map::deserialize(deserializer)?;
        if context.get("interactive").is_none_or(Value::is_null) {
            return Err(de::Error::missing_field("interactive"));
        }
        Self::from_context(context).map_err(de::Error::custom)
    }
}
