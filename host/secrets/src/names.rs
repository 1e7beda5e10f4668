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
const NOT_SECRET: &[&str] = &["pagetoken", "nexttoken", "continuationtoken", "progresstoken", "eostoken", "padtoken"];

/// Whether a key, header, variable or flag with this name holds a credential.
///
/// Only the end counts: `GITHUB_TOKEN` does, while `max_tokens` and `password_file` do not.
pub fn is_credential_name(name: &str) -> bool {
    let name = name.trim_end_matches(|c: char| !c.is_ascii_alphabetic());
    let ends_with = |ending: &&str| {
        let mut letters = name.bytes().rev().filter(u8::is_ascii_alphanumeric);
        ending.bytes().rev().all(|wanted| letters.next().is_some_and(|letter| letter.to_ascii_lowercase() == wanted))
    };
    if ENDINGS.iter().any(ends_with) {
        return !NOT_SECRET.iter().any(ends_with);
    }
    name != "PWD"
        && name != "PASS"
        && LAST_WORDS.iter().filter(|word| ends_with(word)).any(|word| {
            match name.as_bytes().split_at_checked(name.len() - word.len()) {
                Some(([.., before], [first, ..])) => {
                    !before.is_ascii_alphanumeric() || (before.is_ascii_lowercase() && first.is_ascii_uppercase())
                }
                _ => true,
            }
        })
}
