//! A policy's own folder of sources, in one of five languages.

mod toolchain;

use std::path::Path;

use clap::ValueEnum;

pub(crate) use toolchain::build;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Language {
    Cel,
    Rust,
    #[value(alias = "py")]
    Python,
    #[value(alias = "javascript")]
    Js,
    C,
}

/// Pairs of a path in the project and the file of this package that goes there.
macro_rules! files {
    ($($to:literal <- $from:literal,)*) => { &[$(($to, include_str!(concat!("../../../", $from))),)*] };
}

type Files = &'static [(&'static str, &'static str)];

const WASM: Files = files! {
    "policies/@NAME@.toml" <- "templates/settings.toml",
    "policies/@NAME@.test.toml" <- "templates/scenarios.toml",
    "wit/policy.wit" <- "embedded/wit/policy.wit",
    ".gitignore" <- "templates/gitignore",
};

const CEL: Files = files! {
    "policies/@NAME@.toml" <- "templates/cel/rules.toml",
    "policies/@NAME@.test.toml" <- "templates/scenarios.toml",
};

const RUST: Files = files! {
    "Cargo.toml" <- "templates/rust/Cargo.toml.in",
    "src/lib.rs" <- "templates/rust/lib.rs",
    "sdk/Cargo.toml" <- "templates/rust/sdk.toml.in",
    "sdk/wit/policy.wit" <- "embedded/wit/policy.wit",
    "sdk/src/config.rs" <- "embedded/rust/config.rs",
    "sdk/src/event.rs" <- "embedded/rust/event.rs",
    "sdk/src/facts.rs" <- "embedded/rust/facts.rs",
    "sdk/src/lib.rs" <- "embedded/rust/lib.rs",
    "sdk/src/verdict.rs" <- "embedded/rust/verdict.rs",
    "sdk/src/wasm.rs" <- "embedded/rust/wasm.rs",
};

const PYTHON: Files = files! {
    "policy.py" <- "templates/python/policy.py",
    "test_policy.py" <- "templates/python/test_policy.py",
    "callward_policy/__init__.py" <- "embedded/python/callward_policy/__init__.py",
    "callward_policy/_component.py" <- "embedded/python/callward_policy/_component.py",
    "callward_policy/_event.py" <- "embedded/python/callward_policy/_event.py",
    "callward_policy/_policy.py" <- "embedded/python/callward_policy/_policy.py",
    "callward_policy/_verdict.py" <- "embedded/python/callward_policy/_verdict.py",
    "callward_policy/py.typed" <- "embedded/python/callward_policy/py.typed",
};

const JS: Files = files! {
    "package.json" <- "templates/js/package.json.in",
    "policy.js" <- "templates/js/policy.js",
    "policy.test.js" <- "templates/js/policy.test.js",
    "callward-policy/bundle.js" <- "embedded/js/bundle.js",
    "callward-policy/component.js" <- "embedded/js/component.js",
    "callward-policy/index.js" <- "embedded/js/index.js",
    "callward-policy/index.d.ts" <- "embedded/js/index.d.ts",
};

const C: Files = files! {
    "policy.c" <- "templates/c/policy.c",
    "test.c" <- "templates/c/test.c",
    "sdk/callward_policy.h" <- "embedded/c/callward_policy.h",
    "sdk/component.c" <- "embedded/c/component.c",
    "sdk/internal.h" <- "embedded/c/internal.h",
    "sdk/json.c" <- "embedded/c/json.c",
    "sdk/native.c" <- "embedded/c/native.c",
    "sdk/policy.c" <- "embedded/c/policy.c",
};

impl Language {
    /// The language of a project that exists.
    pub(crate) fn of(folder: &Path) -> Option<Self> {
        [Self::Rust, Self::Python, Self::Js, Self::C]
            .into_iter()
            .find(|language| {
                folder
                    .join(if *language == Self::Rust {
                        "Cargo.toml"
                    } else {
                        language.main_file()
                    })
                    .is_file()
            })
    }

    pub(crate) fn main_file(self) -> &'static str {
        match self {
            Self::Cel => "policies/@NAME@.toml",
            Self::Rust => "src/lib.rs",
            Self::Python => "policy.py",
            Self::Js => "policy.js",
            Self::C => "policy.c",
        }
    }

    /// The command that runs its unit tests, natively.
    pub(crate) fn unit_tests(self) -> Option<&'static str> {
        match self {
            Self::Cel => None,
            Self::Rust => Some("cargo test"),
            Self::Python => Some("pytest"),
            Self::Js => Some("node --test"),
            Self::C => Some("cc -Isdk test.c policy.c sdk/*.c -o unit-test && ./unit-test"),
        }
    }

    /// The files of a new project. The SDK is copied in, so that nothing has to be fetched from a registry.
    pub(crate) fn files(self, name: &str) -> Vec<(String, String)> {
        let (own, shared): (Files, Files) = match self {
            Self::Cel => (CEL, &[]),
            Self::Rust => (RUST, WASM),
            Self::Python => (PYTHON, WASM),
            Self::Js => (JS, WASM),
            Self::C => (C, WASM),
        };
        let fill = |text: &str| {
            text.replace("@NAME@", name)
                .replace("@VERSION@", env!("CARGO_PKG_VERSION"))
        };
        let is_wanted = |(path, _): &&(&str, _)| self != Self::Rust || !path.starts_with("wit/");
        own.iter()
            .chain(shared)
            .filter(is_wanted)
            .map(|(path, text)| (fill(path), fill(text)))
            .collect()
    }
}
