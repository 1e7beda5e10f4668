//! The list of the components that are committed to this repository.
//!
//! `docs/architecture.md` says how to add a built-in policy.

/// A component, and what it is built from. Paths start at the repository's root.
pub(crate) struct Component {
    /// The cargo package that builds it.
    pub(crate) package: &'static str,
    /// Its own folder, and the sources of each crate in this repository that it depends on, apart
    /// from the [`COMMON_SOURCES`]. A test fails if one of these changes without a rebuild.
    pub(crate) sources: &'static [&'static str],
    /// Where it is committed. Its digests are beside it, in a file that ends in `.digests`.
    pub(crate) output: &'static str,
}

/// What every component is built from.
pub(crate) const COMMON_SOURCES: &[&str] =
    &["wit", "guest-sdk/rust/src", "guest-sdk/rust/Cargo.toml"];

/// The packages that are built by themselves. Cargo gives all that it builds together the same
/// features, and theirs would change the others: Cedar's, for one, how JSON's keys are ordered.
pub(crate) const BUILT_APART: &[&str] = &["callward-cedar", "callward-rego"];

pub(crate) const COMPONENTS: &[Component] = &[
    Component {
        package: "callward-cedar",
        sources: &["policies/builtin/cedar", "policies/builtin/languages"],
        output: "host/builtin/cedar.wasm",
    },
    Component {
        package: "callward-cel",
        sources: &["policies/builtin/cel", "policies/builtin/languages"],
        output: "host/builtin/cel.wasm",
    },
    Component {
        package: "callward-destructive",
        sources: &[
            "policies/builtin/destructive",
            "policies/builtin/commands",
            "host/patterns",
        ],
        output: "host/builtin/destructive.wasm",
    },
    Component {
        package: "callward-flow",
        sources: &[
            "policies/builtin/flow",
            "policies/builtin/commands",
            "policies/builtin/matchers",
            "host/patterns",
            "host/secrets/src",
        ],
        output: "host/builtin/flow.wasm",
    },
    Component {
        package: "callward-limits",
        sources: &[
            "policies/builtin/limits",
            "policies/builtin/matchers",
            "host/patterns",
        ],
        output: "host/builtin/limits.wasm",
    },
    Component {
        package: "callward-permissions",
        sources: &[
            "policies/builtin/permissions",
            "policies/builtin/commands",
            "policies/builtin/matchers",
            "host/patterns",
        ],
        output: "host/builtin/permissions.wasm",
    },
    Component {
        package: "callward-rego",
        sources: &["policies/builtin/rego", "policies/builtin/languages"],
        output: "host/builtin/rego.wasm",
    },
    Component {
        package: "callward-secrets-policy",
        sources: &["policies/builtin/secrets", "host/secrets/src"],
        output: "host/builtin/secrets.wasm",
    },
    // This one is no built-in. It is the example policy in Rust, which the tests load.
    Component {
        package: "refund-guard",
        sources: &["policies/examples/rust"],
        output: "tests/fixtures/refund-guard.wasm",
    },
];
