//! The languages that a policy's file can be written in.
//!
//! A policy is the files that share one name: at most one in a language of [`LANGUAGES`], and
//! perhaps `NAME.toml` with its settings. Whatever the language, what runs is a component in the
//! sandbox. A `.wasm` file is that component. A file in any other language is text, which is given
//! to a built-in [`Interpreter`] as its configuration.
//!
//! `docs/architecture.md` says how to add a language.

use crate::sandbox::{Builtin, embed};

/// A kind of file that holds a policy's logic.
pub(super) struct Language {
    /// In lower case, and without the dot.
    pub(super) extension: &'static str,
    /// What runs the file's text. `None` if the file is itself a component.
    pub(super) interpreter: Option<&'static Interpreter>,
}

/// A built-in component that runs the policies of one language.
pub(super) struct Interpreter {
    /// The language's name, for messages.
    pub(super) language: &'static str,
    pub(super) component: Builtin,
    /// The key of the component's configuration that holds the file's text.
    pub(super) text_key: &'static str,
    /// The help for an operator who gives such a policy a `[config]` table, which it cannot take.
    pub(super) no_config_help: &'static str,
}

/// Every language. If a policy has files in several, messages name them in this order.
pub(super) static LANGUAGES: &[Language] = &[
    Language {
        extension: "wasm",
        interpreter: None,
    },
    Language {
        extension: "cel",
        interpreter: Some(&CEL),
    },
];

/// This stands apart from the table because it also runs the `[[rules]]` of a `.toml` file.
pub(super) static CEL: Interpreter = Interpreter {
    language: "CEL",
    component: embed!("cel"),
    text_key: "expression",
    no_config_help: "write the values into the expression",
};

/// The extension of every language, in alphabetical order.
pub(super) fn extensions() -> Vec<&'static str> {
    let mut extensions: Vec<_> = LANGUAGES.iter().map(|entry| entry.extension).collect();
    extensions.sort_unstable();
    extensions
}

/// Lists the files that `stem` could have, for a message: `a.cel, a.wasm or a.toml`.
pub(super) fn file_names(stem: &str, extensions: &[&str]) -> String {
    let mut names = String::new();
    for (index, extension) in extensions.iter().enumerate() {
        if index > 0 {
            let is_last = index + 1 == extensions.len();
            names += if is_last { " or " } else { ", " };
        }
        names += &format!("{stem}.{extension}");
    }
    names
}
