//! Which names suggest that their value is a credential.

/// Endings of a name, in lower case and without punctuation.
const ENDINGS: &[&str] = &[
    "password",
    "passwords",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "credential",
    "credentials",
    "authorization",
    "cookie",
    "apikey",
    "accesskey",
    "accountkey",
    "authkey",
    "encryptionkey",
    "masterkey",
    "privatekey",
    "secretkey",
    "secretkeybase",
    "sessionkey",
    "signingkey",
    "subscriptionkey",
    "oauth2bearer",
];

/// These end ordinary words too, so they count only as a word of their own.
const LAST_WORDS: &[&str] = &["auth", "pass", "pwd", "sig"];

/// Tokens that are cursors or parts of text.
const NOT_SECRET: &[&str] = &[
    "pagetoken",
    "nexttoken",
    "continuationtoken",
    "progresstoken",
    "eostoken",
    "padtoken",
];

/// Whether a key, header, variable or flag with this name holds a credential.
///
/// Only the end counts: `GITHUB_TOKEN` does, while `max_tokens` and `password_file` do not.
pub fn is_credential_name(name: &str) -> bool {
    let name = name.trim_end_matches(|c: char| !c.is_ascii_alphabetic());
    if !may_end_so(name) {
        return false;
    }
    let ends_with = |ending: &&str| {
        let mut letters = name.bytes().rev().filter(u8::is_ascii_alphanumeric);
        ending.bytes().rev().all(|wanted| {
            letters
                .next()
                .is_some_and(|letter| letter.to_ascii_lowercase() == wanted)
        })
    };
    if ENDINGS.iter().any(ends_with) {
        return !NOT_SECRET.iter().any(ends_with);
    }
    name != "PWD"
        && name != "PASS"
        && LAST_WORDS
            .iter()
            .filter(|word| ends_with(word))
            .any(
                |word| match name.as_bytes().split_at_checked(name.len() - word.len()) {
                    Some(([.., before], [first, ..])) => {
                        !before.is_ascii_alphanumeric()
                            || (before.is_ascii_lowercase() && first.is_ascii_uppercase())
                    }
                    _ => true,
                },
            )
}

/// Whether its last two letters are those of some ending. Few names' are.
fn may_end_so(name: &str) -> bool {
    const PAIRS: [u32; 32] = with_last_pairs(with_last_pairs([0; 32], ENDINGS), LAST_WORDS);
    let mut letters = name.bytes().rev().filter(u8::is_ascii_alphanumeric);
    let row = letters
        .next()
        .and_then(|last| PAIRS.get(usize::from(last % 32)));
    row.zip(letters.next())
        .is_some_and(|(row, before)| row & (1 << (before % 32)) != 0)
}

#[allow(clippy::indexing_slicing, reason = "it runs at compile time")]
const fn with_last_pairs(mut pairs: [u32; 32], mut words: &[&str]) -> [u32; 32] {
    while let [word, rest @ ..] = words {
        if let [.., before, last] = word.as_bytes() {
            pairs[(*last % 32) as usize] |= 1 << (*before % 32);
        }
        words = rest;
    }
    pairs
}
