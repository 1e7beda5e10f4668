//! Write a callward policy in Rust: implement [`Policy`] and call [`export_policy!`].
//!
//! ```
//! use callward_policy::{ConfigError, Error, Event, Outcome, Phase, Policy, Verdict, json};
//!
//! #[derive(serde::Deserialize)]
//! #[serde(deny_unknown_fields)]
//! struct MaxAmount {
//!     limit: f64,
//! }
//!
//! impl Policy for MaxAmount {
//!     type Config = Self;
//!     const NAME: &str = "max-amount";
//!     const PHASES: &[Phase] = &[Phase::ToolCall];
//!
//!     fn configure(config: Self, _: &[Phase]) -> Result<Self, ConfigError> {
//!         Ok(config)
//!     }
//!
//!     fn evaluate(&self, event: &Event) -> Result<Verdict, Error> {
//!         if let Some(amount) = event.argument::<f64>("amount")?
//!             && amount > self.limit
//!         {
//!             return Ok(Verdict::ask(format!("{amount} is a lot.")));
//!         }
//!         Ok(Verdict::abstain())
//!     }
//! }
//!
//! callward_policy::export_policy!(MaxAmount);
//!
//! // The same code runs natively, in a plain unit test.
//! let policy = MaxAmount::from_config(json!({"limit": 100}))?;
//! let verdict = policy.evaluate(&Event::tool_call("pay", json!({"amount": 250})))?;
//! assert_eq!(verdict.outcome, Outcome::Ask);
//! # Ok::<(), Error>(())
//! ```
//!
//! `callward new NAME --lang rust` makes a project that is ready to build, and `callward build`
//! turns it into a WebAssembly component. The policy then runs in a sandbox, with no files, network
//! or environment.
//!
//! | Type | Role |
//! |---|---|
//! | [`Event`] | The step that is being judged. [`Facts`] says what a tool call would do. |
//! | [`Verdict`] | The policy's answer: an [`Outcome`], with a reason and any changes to state |
//! | [`ConfigError`] | A mistake in the operator's settings, shown at its line in their file |

mod config;
mod event;
mod facts;
mod verdict;
#[cfg(target_family = "wasm")]
#[doc(hidden)]
pub mod wasm;

pub use config::{ConfigError, NoConfig};
pub use event::{Event, JsonKind, Phase, Tool, Turn};
pub use facts::{Assumption, Command, Facts, Link, Url};
pub use serde_json::{Value, json};
pub use verdict::{Action, Outcome, StateUpdate, Verdict};

/// Why a policy could not judge an event.
///
/// The host denies the event, with the cause `policy_error` and this error's message. Any error
/// converts to it with `?`, and a string does with `.into()`.
pub type Error = Box<dyn std::error::Error>;

/// A policy: configured once, then asked about events.
///
/// The host may make many instances of a policy, and may evaluate one event more than once. So keep
/// what must last in the policy's state, with [`Verdict::set`], and not in a field or a static.
///
/// The [crate's documentation](crate) has an example.
pub trait Policy: Sized + 'static {
    /// The type that the operator's `[config]` table is read into, or [`NoConfig`].
    ///
    /// Add `#[serde(deny_unknown_fields)]`, so that a misspelt setting stops the folder from
    /// loading.
    type Config: serde::de::DeserializeOwned;

    /// The policy's own name, which `callward inspect` shows. Decisions use its file's name.
    const NAME: &'static str;

    /// The policy's version, such as `env!("CARGO_PKG_VERSION")`. The default is `"0.0.0"`.
    const VERSION: &'static str = "0.0.0";

    /// The phases that the policy can judge. The operator may choose fewer.
    const PHASES: &'static [Phase];

    /// Checks the configuration, and makes the policy from it.
    ///
    /// It is called at load, and again for each new instance. `phases` are those that the operator
    /// chose, so [`evaluate`](Self::evaluate) sees no others.
    ///
    /// # Errors
    ///
    /// An error stops the folder from loading. Use [`warn`] for what is only a likely mistake.
    fn configure(config: Self::Config, phases: &[Phase]) -> Result<Self, ConfigError>;

    /// Judges one event.
    ///
    /// # Errors
    ///
    /// An error denies the event, with the cause `policy_error`. A panic denies it too, with the
    /// cause `trap`.
    fn evaluate(&self, event: &Event) -> Result<Verdict, Error>;

    /// The names that the policy gives to [`Verdict::rule`].
    ///
    /// `callward test` lists those that no scenario reached. The default is no names.
    fn rules(&self) -> Vec<String> {
        Vec::new()
    }

    /// Configures the policy from JSON as the host would, with all of its phases. It is for unit
    /// tests.
    ///
    /// # Errors
    ///
    /// Fails if the JSON cannot be read as [`Config`](Self::Config), or if
    /// [`configure`](Self::configure) fails.
    fn from_config(config: Value) -> Result<Self, ConfigError> {
        let config = config::parse(&config.to_string())?;
        Self::configure(config, Self::PHASES)
    }
}

/// Writes a line to the policy's output, which `callward eval --explain` shows.
///
/// In a unit test the line goes to standard error.
pub fn log(message: &str) {
    #[cfg(target_family = "wasm")]
    wasm::host::log(message);
    #[cfg(not(target_family = "wasm"))]
    eprintln!("{message}");
}

/// Reports a likely mistake in the configuration. Call it from [`Policy::configure`].
///
/// The folder still loads, unless the operator has set `strict`. In a unit test the warning goes to
/// standard error.
pub fn warn(warning: ConfigError) {
    #[cfg(target_family = "wasm")]
    for problem in warning.0 {
        wasm::host::warn(&problem.into());
    }
    #[cfg(not(target_family = "wasm"))]
    eprintln!("warning: {warning}");
}

/// Whose state the operator gave the policy: `"session"`, `"actor"` or `"global"`.
///
/// It can be called from [`Policy::configure`] too. In a unit test it is always `"session"`.
pub fn state_scope() -> String {
    #[cfg(target_family = "wasm")]
    if let Some(json) = wasm::host::read("/settings/state") {
        return json.trim_matches('"').to_owned();
    }
    "session".to_owned()
}

/// One of the operator's settings for the policy, as it is written: `"mode"`, `"state_key"`,
/// `"state_ttl"` or `"tools"`. It is `None` if that is not set.
///
/// It can be called from [`Policy::configure`] too. In a unit test it is always `None`.
#[cfg_attr(not(target_family = "wasm"), expect(unused_variables))]
pub fn setting(name: &str) -> Option<Value> {
    #[cfg(target_family = "wasm")]
    if let Some(json) = wasm::host::read(&config::child("/settings", name)) {
        return json.parse().ok();
    }
    None
}

/// Makes a [`Policy`] the one that this crate exports when it is built for Wasm.
///
/// Call it once, outside any function: `callward_policy::export_policy!(MaxAmount);`. In a native
/// build it exports nothing, so unit tests need no other setup.
#[macro_export]
macro_rules! export_policy {
    ($policy:ty) => {
        #[cfg(target_family = "wasm")]
        const _: () = {
            type Exported = $crate::wasm::Exported<$policy>;
            $crate::wasm::bindings::export! { Exported with_types_in $crate::wasm::bindings }
        };
        // Keeps a native build from reporting the policy as unused.
        #[cfg(not(target_family = "wasm"))]
        const _: fn($crate::Value) -> ::core::result::Result<$policy, $crate::ConfigError> =
            <$policy as $crate::Policy>::from_config;
    };
}
