//! Tells the host what a policy uses, for the checks that need the whole folder.
//!
//! A note goes out as a warning whose pointer starts with the note's kind. The host takes notes
//! only from a built-in interpreter, in `host/src/folder/usage.rs`.

use std::ops::Range;

use callward_policy::{ConfigError, warn};

/// The text at `pointer` reads this label.
pub fn reads_label(name: &str, pointer: &str, span: Range<usize>) {
    warn(
        ConfigError::new(name)
            .at(&format!("/reads-label{pointer}"))
            .span(span),
    );
}

/// The policy may set this label, or any label if its name is not known at load.
pub fn sets_label(name: Option<&str>) {
    warn(match name {
        Some(name) => ConfigError::new(name).at("/sets-label"),
        None => ConfigError::new("").at("/sets-any-label"),
    });
}

/// The policy reads the facts.
pub fn reads_facts() {
    warn(ConfigError::new("").at("/reads-facts"));
}

/// The warning for a policy that reads `facts`, as its language spells them, and never `unknown`.
///
/// A computed command, such as `$CMD -rf x`, is in no other list of the facts. Such a policy would
/// take it for a command that does nothing.
pub fn ignores_unknown(facts: &str, test: &str) -> ConfigError {
    let message = format!("this policy reads `{facts}` and never `{facts}.unknown`");
    ConfigError::new(message).help(&format!(
        "the facts lack what cannot be worked out, as in `$CMD -rf x`; \
         decide what becomes of a call where `{test}`"
    ))
}
