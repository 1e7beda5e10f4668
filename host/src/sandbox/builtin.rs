//! The components that ship inside the host. Their sources are in `policies/builtin`.

#[derive(Debug, PartialEq)]
pub(crate) struct Builtin {
    pub(crate) name: &'static str,
    pub(super) bytes: &'static [u8],
    /// Its digest, and then that of its sources.
    digests: &'static str,
}

macro_rules! builtin {
    ($name:literal) => {
        Builtin {
            name: $name,
            bytes: include_bytes!(concat!("../../builtin/", $name, ".wasm")),
            digests: include_str!(concat!("../../builtin/", $name, ".digests")),
        }
    };
}

static CEL: Builtin = builtin!("cel");

/// Those that `builtin = "…"` can name.
static NAMED: [Builtin; 3] = [
    builtin!("limits"),
    builtin!("permissions"),
    builtin!("secrets"),
];

impl Builtin {
    pub(super) fn digest(&self) -> &str {
        self.digests.split_whitespace().next().unwrap_or_default()
    }

    pub(crate) fn cel() -> &'static Self {
        &CEL
    }

    pub(crate) fn named() -> &'static [Self] {
        &NAMED
    }
}
