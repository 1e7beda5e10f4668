//! The reasons for not following a script, or a part of one.

/// Why a script, or a part of one, is not followed. The message goes into `unknown`.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub(super) enum Unfollowed {
    #[error("it does not parse as a shell command")]
    Unparsable,
    #[error("it uses syntax that shells read in different ways")]
    Ambiguous,
    #[error("it expands a variable in a way that can run code")]
    RunsCode,
    #[error("it has an escape that is not plain text")]
    BinaryEscape,
    #[error("it is too long or too complex to follow")]
    TooComplex,
    #[error("it nests too deeply")]
    TooDeep,
    #[error("the parser failed on it")]
    ParserFailed,
}

impl Unfollowed {
    /// Whether the analysis ran into a limit of its own, so that commands which the script plainly
    /// has may be missing from the facts.
    pub(super) fn cuts_facts_short(self) -> bool {
        match self {
            Self::Unparsable | Self::Ambiguous | Self::RunsCode | Self::BinaryEscape => false,
            Self::TooComplex | Self::TooDeep | Self::ParserFailed => true,
        }
    }
}
