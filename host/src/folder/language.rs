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
    pub(super) component: Builtin,
    /// The key of the component's configuration that holds the file's text. The operator's
    /// `[config]` and `[data]` are together under the key `config`.
    pub(super) text_key: &'static str,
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
    #[cfg(feature = "rego")]
    Language {
        extension: "rego",
        interpreter: Some(&Interpreter {
            component: embed!("rego"),
            text_key: "module",
        }),
    },
    #[cfg(feature = "cedar")]
    Language {
        extension: "cedar",
        interpreter: Some(&Interpreter {
            component: embed!("cedar"),
            text_key: "policies",
        }),
    },
];

/// The languages that a build may lack. Each has a cargo feature that is named for its extension.
pub(super) const OPTIONAL: [&str; 2] = ["rego", "cedar"];

/// This stands apart from the table because it also runs the `[[rules]]` of a `.toml` file.
pub(super) static CEL: Interpreter = Interpreter {
    component: embed!("cel"),
    text_key: "expression",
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

/// The component of each language that has an interpreter.
pub(super) fn interpreters() -> impl Iterator<Item = &'static Builtin> {
    let interpreters = LANGUAGES.iter().filter_map(|entry| entry.interpreter);
    interpreters.map(|interpreter| &interpreter.component)
}
