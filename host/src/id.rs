//! The id of a record, and the revision that it names. Both are held inline, since each decision copies them.

use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::time::Instant;

/// Hexadecimal digits.
#[derive(Clone, Copy)]
pub(crate) struct Digits<const N: usize>([u8; N]);

pub(crate) type RecordId = Digits<16>;
pub(crate) type Revision = Digits<32>;

impl<const N: usize> Digits<N> {
    /// The first digits of these bytes.
    pub(crate) fn of(bytes: &[u8]) -> Self {
        let mut digits = [b'0'; N];
        hex::encode_to_slice(bytes.get(..N / 2).unwrap_or_default(), &mut digits)
            .unwrap_or_default();
        Self(digits)
    }

    pub(crate) fn as_str(&self) -> &str {
        str::from_utf8(&self.0).unwrap_or_default()
    }
}

impl RecordId {
    /// It must be unique but need not be secret, which spares each decision the system's generator.
    pub(crate) fn new(now: Instant) -> Self {
        // Each hasher has a new random key. The time tells a forked child's from its parent's.
        Self::of(&RandomState::new().hash_one(now).to_be_bytes())
    }
}

impl<const N: usize> fmt::Debug for Digits<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

/// Random bytes in hexadecimal, for an id.
pub(crate) fn random_id<const BYTES: usize>() -> String {
    hex::encode(random::<BYTES>())
}

pub(crate) fn random<const BYTES: usize>() -> [u8; BYTES] {
    let mut bytes = [0; BYTES];
    if getrandom::fill(&mut bytes).is_err() {
        // The standard library seeds its hashers in a way of its own, and gives each a new key.
        bytes.fill_with(|| RandomState::new().hash_one(Instant::now()) as u8);
    }
    bytes
}
