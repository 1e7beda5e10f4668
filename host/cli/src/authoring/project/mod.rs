//! A policy's own folder of sources, and the files that a new one starts with.

mod existing;
mod sources;
mod stamp;
mod toolchain;

use clap::ValueEnum;

use crate::io::files::NewFile;
pub(crate) use existing::Project;
pub(crate) use stamp::{Stamp, refuse_stale};
pub(crate) use toolchain::{Compilation, build};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Language {
    Cel,
    Rego,
    Cedar,
    Rust,
    #[value(alias = "py")]
    Python,
    #[value(alias = "javascript")]
    Js,
    #[value(alias = "typescript")]
    Ts,
    #[value(alias = "golang")]
    Go,
    C,
}

/// A file of a new project. `@NAME@` and `@VERSION@` are filled in, in its path and in its text.
struct Template {
    path: &'static str,
    text: &'static str,
}

/// Lists templates, each as its path in the project and the file of this package that goes there.
macro_rules! templates {
    ($($to:literal <- $from:literal,)*) => {
        &[$(Template { path: $to, text: include_str!(concat!("../../../", $from)) },)*]
    };
}

/// What the project of every compiled language has.
const COMPILED: &[Template] = templates! {
    "policies/@NAME@.toml" <- "templates/settings.toml",
    "policies/@NAME@.test.toml" <- "templates/scenarios.toml",
    ".gitignore" <- "templates/gitignore",
};

/// The contract with the host. A Rust project has it inside its SDK instead.
const WIT: &[Template] = templates! {
    "wit/policy.wit" <- "embedded/wit/policy.wit",
};

const CEL: &[Template] = templates! {
    "policies/@NAME@.toml" <- "templates/cel/rules.toml",
    "policies/@NAME@.test.toml" <- "templates/scenarios.toml",
};

const REGO: &[Template] = templates! {
    "policies/@NAME@.rego" <- "templates/rego/policy.rego",
    "policies/@NAME@.toml" <- "templates/rego/settings.toml",
    "policies/@NAME@.test.toml" <- "templates/rego/scenarios.toml",
};

const CEDAR: &[Template] = templates! {
    "policies/@NAME@.cedar" <- "templates/cedar/policy.cedar",
    "policies/@NAME@.toml" <- "templates/cedar/settings.toml",
    "policies/@NAME@.test.toml" <- "templates/scenarios.toml",
};

const RUST: &[Template] = templates! {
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

const PYTHON: &[Template] = templates! {
    "policy.py" <- "templates/python/policy.py",
    "test_policy.py" <- "templates/python/test_policy.py",
    "callward_policy/__init__.py" <- "embedded/python/callward_policy/__init__.py",
    "callward_policy/_bundle.py" <- "embedded/python/callward_policy/_bundle.py",
    "callward_policy/_component.py" <- "embedded/python/callward_policy/_component.py",
    "callward_policy/_event.py" <- "embedded/python/callward_policy/_event.py",
    "callward_policy/_policy.py" <- "embedded/python/callward_policy/_policy.py",
    "callward_policy/_verdict.py" <- "embedded/python/callward_policy/_verdict.py",
    "callward_policy/py.typed" <- "embedded/python/callward_policy/py.typed",
};

const JS: &[Template] = templates! {
    "package.json" <- "templates/js/package.json.in",
    "policy.js" <- "templates/js/policy.js",
    "policy.test.js" <- "templates/js/policy.test.js",
};

const TS: &[Template] = templates! {
    "package.json" <- "templates/ts/package.json.in",
    "tsconfig.json" <- "templates/ts/tsconfig.json.in",
    "policy.ts" <- "templates/ts/policy.ts",
    "policy.test.ts" <- "templates/ts/policy.test.ts",
};

const JS_SDK: &[Template] = templates! {
    "callward-policy/bundle.js" <- "embedded/js/bundle.js",
    "callward-policy/component.js" <- "embedded/js/component.js",
    "callward-policy/index.js" <- "embedded/js/index.js",
    "callward-policy/index.d.ts" <- "embedded/js/index.d.ts",
};

const GO: &[Template] = templates! {
    "go.mod" <- "templates/go/go.mod.in",
    "policy.go" <- "templates/go/policy.go",
    "policy_test.go" <- "templates/go/policy_test.go",
    "sdk/go.mod" <- "embedded/go/go.mod",
    "sdk/component_wasip1.go" <- "embedded/go/component_wasip1.go",
    "sdk/event.go" <- "embedded/go/event.go",
    "sdk/facts.go" <- "embedded/go/facts.go",
    "sdk/fake.go" <- "embedded/go/fake.go",
    "sdk/memory_wasip1.go" <- "embedded/go/memory_wasip1.go",
    "sdk/policy.go" <- "embedded/go/policy.go",
    "sdk/verdict.go" <- "embedded/go/verdict.go",
};

const C: &[Template] = templates! {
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
    /// The file that holds the logic of the policy `name`, in a new project.
    pub(crate) fn main_file(self, name: &str) -> String {
        let path = match self {
            Self::Cel => "policies/@NAME@.toml",
            Self::Rego => "policies/@NAME@.rego",
            Self::Cedar => "policies/@NAME@.cedar",
            Self::Rust => "src/lib.rs",
            Self::Python => "policy.py",
            Self::Js => "policy.js",
            Self::Ts => "policy.ts",
            Self::Go => "policy.go",
            Self::C => "policy.c",
        };
        fill_in(path, name)
    }

    /// What to run in a new project: its unit tests, its build, and then its scenarios.
    pub(crate) fn first_commands(self) -> Vec<&'static str> {
        let mut commands = match self {
            Self::Cel | Self::Rego | Self::Cedar => return vec!["callward test"],
            Self::Rust => vec!["cargo test"],
            Self::Python => vec!["pytest"],
            Self::Js => vec!["npm install", "node --test"],
            Self::Ts => vec!["npm install", "npm test"],
            Self::Go => vec!["go test"],
            Self::C => vec!["cc -Isdk test.c policy.c sdk/*.c -o unit-test && ./unit-test"],
        };
        commands.extend(["callward build", "callward test"]);
        commands
    }

    /// The files of a new project.
    ///
    /// The SDK is copied in, so that it does not have to be fetched from a registry.
    pub(crate) fn files(self, name: &str) -> Vec<NewFile> {
        let groups: &[&[Template]] = match self {
            Self::Cel => &[CEL],
            Self::Rego => &[REGO],
            Self::Cedar => &[CEDAR],
            Self::Rust => &[RUST, COMPILED],
            Self::Python => &[PYTHON, COMPILED, WIT],
            Self::Js => &[JS, JS_SDK, COMPILED, WIT],
            Self::Ts => &[TS, JS_SDK, COMPILED, WIT],
            Self::Go => &[GO, COMPILED, WIT],
            Self::C => &[C, COMPILED, WIT],
        };
        let mut files = Vec::new();
        for template in groups.iter().copied().flatten() {
            files.push(NewFile {
                path: fill_in(template.path, name),
                text: fill_in(template.text, name),
            });
        }
        files
    }
}

fn fill_in(template: &str, name: &str) -> String {
    template
        .replace("@NAME@", name)
        .replace("@VERSION@", env!("CARGO_PKG_VERSION"))
}
