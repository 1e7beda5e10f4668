//! The components that ship inside the host. Their sources are in `policies/builtin`.
//!
//! `docs/architecture.md` says how to add one. A built-in that interprets a policy language is
//! listed in `folder/language.rs`, and not here.

/// Makes the [`Builtin`] whose files are `host/builtin/NAME.wasm` and `NAME.digests`.
macro_rules! embed {
    ($name:literal) => {
        $crate::sandbox::Builtin {
            name: $name,
            bytes: include_bytes!(concat!(
                env!("CARGO_MANIFEST_DIR"),
                "/builtin/",
                $name,
                ".wasm"
            )),
            digests: include_str!(concat!(
                env!("CARGO_MANIFEST_DIR"),
                "/builtin/",
                $name,
                ".digests"
            )),
        }
    };
}
pub(crate) use embed;

/// The built-ins that a policy's settings can name.
static POLICIES: &[Builtin] = &[
    embed!("destructive"),
    embed!("flow"),
    embed!("limits"),
    embed!("permissions"),
    embed!("secrets"),
];

/// A component that ships inside the host. It runs in the same sandbox as any other.
pub(crate) struct Builtin {
    pub(crate) name: &'static str,
    pub(crate) bytes: &'static [u8],
    /// The digest of `bytes`, and then that of its sources, with white space between.
    pub(crate) digests: &'static str,
}

impl Builtin {
    /// The one that `builtin = "NAME"` stands for.
    pub(crate) fn named(name: &str) -> Option<&'static Self> {
        POLICIES.iter().find(|builtin| builtin.name == name)
    }

    /// Every one that [`named`](Self::named) knows.
    pub(crate) fn all() -> impl Iterator<Item = &'static Self> {
        POLICIES.iter()
    }

    /// Every name that [`named`](Self::named) knows.
    pub(crate) fn names() -> Vec<&'static str> {
        POLICIES.iter().map(|builtin| builtin.name).collect()
    }

    /// The SHA-256 of its bytes. It is read from a file, to save hashing megabytes at each start.
    #[expect(
        clippy::expect_used,
        reason = "the file is part of the build, and a test checks it against the component"
    )]
    pub(crate) fn digest(&self) -> &str {
        let first = self.digests.split_whitespace().next();
        first.expect("a built-in's digests start with that of its component")
    }
}
