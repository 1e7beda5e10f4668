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
//!         Ok(match event.argument::<f64>("amount")? {
//!             Some(amount) if amount > self.limit => Verdict::ask(format!("{amount} is a lot.")),
//!             _ => Verdict::abstain(),
//!         })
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

mod config;
mod event;
mod facts;
mod verdict;
#[cfg(target_family = "wasm")]
#[doc(hidden)]
pub mod wasm;

pub use config::{ConfigError, NoConfig};
pub use event::{Event, JsonKind, Phase, Tool, Turn};
pub use facts::{Command, Facts, Link, Url};
pub use serde_json::{Value, json};
pub use verdict::{Action, Outcome, StateUpdate, Verdict};

/// Why a policy could not judge an event. The host denies it, with the cause `policy_error`.
pub type Error = Box<dyn std::error::Error>;

/// A policy: configured once, then asked about events.
pub trait Policy: Sized + 'static {
    /// The operator's `[config]` table, or [`NoConfig`].
    ///
    /// Add `#[serde(deny_unknown_fields)]`, so that a misspelt setting stops the folder from loading.
    type Config: serde::de::DeserializeOwned;

    /// The policy's own name. Decisions name it by its file instead.
    const NAME: &'static str;

    /// The policy's version, such as `env!("CARGO_PKG_VERSION")`.
    const VERSION: &'static str = "0.0.0";

    /// The phases that it can judge.
    const PHASES: &'static [Phase];

    /// Checks the configuration. `phases` are those that the operator chose.
    fn configure(config: Self::Config, phases: &[Phase]) -> Result<Self, ConfigError>;

    /// Judges one event.
    fn evaluate(&self, event: &Event) -> Result<Verdict, Error>;

    /// The names that it gives to [`Verdict::rule`], so that tests can list those never reached.
    fn rules(&self) -> Vec<String> {
        Vec::new()
    }

    /// Configures the policy from JSON as the host would, for unit tests.
    fn from_config(config: Value) -> Result<Self, ConfigError> {
        Self::configure(config::parse(&config.to_string())?, Self::PHASES)
    }
}

/// Writes a line to the policy's output, which `callward eval --explain` shows.
pub fn log(message: &str) {
    #[cfg(target_family = "wasm")]
    wasm::host::log(message);
    #[cfg(not(target_family = "wasm"))]
    eprintln!("{message}");
}

/// Reports a likely mistake from [`Policy::configure`]. The folder still loads, unless the operator has set `strict`.
pub fn warn(warning: ConfigError) {
    #[cfg(target_family = "wasm")]
    for problem in warning.0 {
        wasm::host::warn(&problem.into());
    }
    #[cfg(not(target_family = "wasm"))]
    eprintln!("warning: {warning}");
}

/// Whose state the operator gave the policy: `"session"`, `"actor"` or `"global"`. In a unit test it is `"session"`.
pub fn state_scope() -> String {
    #[cfg(target_family = "wasm")]
    if let Some(json) = wasm::host::read("/settings/state") {
        return json.trim_matches('"').to_owned();
    }
    "session".to_owned()
}

/// Makes a [`Policy`] the one that this crate exports when it is built for Wasm.
#[macro_export]
macro_rules! export_policy {
    ($policy:ty) => {
        #[cfg(target_family = "wasm")]
        const _: () = {
            type Exported = $crate::wasm::Exported<$policy>;
    $crate::wasm::bindings::export!(Exported with_types_in $crate::wasm::bindings);
        };
        // Keeps a native build from reporting the policy as unused.
        #[cfg(not(target_family = "wasm"))]
        const _: fn($crate::Value) -> ::core::result::Result<$policy, $crate::ConfigError> =
            <$policy as $crate::Policy>::from_config;
    };
}
