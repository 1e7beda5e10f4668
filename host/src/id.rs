//! Short hexadecimal names, and the system's random bytes that new ones are drawn from.

use std::fmt;

use crate::fault::{Fault, may_fail};
use crate::verdict::Cause;

/// `N` hexadecimal digits. They are held inline, since each decision copies them.
#[derive(Clone, Copy)]
pub(crate) struct HexId<const N: usize>([u8; N]);

/// Names one record of the audit log.
pub(crate) type RecordId = HexId<16>;

/// Names one version of a policies folder: the start of the digest of all that was loaded.
pub(crate) type Revision = HexId<32>;

impl<const N: usize> HexId<N> {
    /// Stands in where there is nothing to name.
    pub(crate) const ZERO: Self = Self([b'0'; N]);

    /// The first `N` digits of these bytes, padded with zeros.
    pub(crate) fn of(bytes: &[u8]) -> Self {
        let mut id = Self::ZERO;
        for (digit, encoded) in id.0.iter_mut().zip(hex::encode(bytes).bytes()) {
            *digit = encoded;
        }
        id
    }

    #[expect(clippy::expect_used, reason = "it holds only hexadecimal digits")]
    pub(crate) fn as_str(&self) -> &str {
        str::from_utf8(&self.0).expect("hexadecimal digits are ASCII")
    }
}

impl RecordId {
    pub(crate) fn random() -> Result<Self, NoRandomness> {
        Ok(Self::of(&random_bytes::<8>()?))
    }
}

impl<const N: usize> fmt::Debug for HexId<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

/// The system's random generator failed. There is no fallback, since ids and keys rely on it.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("the system gave no random bytes: {0}")]
pub(crate) struct NoRandomness(getrandom::Error);

/// With no id, a decision cannot be committed with its record.
impl From<NoRandomness> for Fault {
    fn from(error: NoRandomness) -> Self {
        let message = format!("No id could be made for the record: {error}.");
        Self::of_host(Cause::StoreUnavailable, message)
    }
}

/// `N` bytes from the system's random generator.
pub(crate) fn random_bytes<const N: usize>() -> Result<[u8; N], NoRandomness> {
    may_fail("drawing random bytes", || {
        NoRandomness(getrandom::Error::UNEXPECTED)
    })?;
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(NoRandomness)?;
    Ok(bytes)
}
