//! Credentials that can be told by their shape.

use std::ops::Range;

use crate::finding::{Finding, Kind, MASK};
use crate::text::{bytes_from, is_word_byte, skip_while, slice};

/// No token that is one word is shorter than this.
pub(crate) const MIN_TOKEN_BYTES: usize = 15;

/// Tokens that are one word: the prefix, the fewest characters after it, and the token's name.
const PREFIXES: &[(&str, usize, &str)] = &[
    ("AGE-SECRET-KEY-", 40, "age key"),
    ("AIza", 35, "Google API key"),
    ("GOCSPX-", 20, "Google client secret"),
    ("dckr_pat_", 20, "Docker token"),
    ("dop_v1_", 40, "DigitalOcean token"),
    ("gho_", 20, "GitHub token"),
    ("ghp_", 20, "GitHub token"),
    ("ghr_", 20, "GitHub token"),
    ("ghs_", 20, "GitHub token"),
    ("ghu_", 20, "GitHub token"),
    ("github_pat_", 22, "GitHub token"),
    ("glpat-", 20, "GitLab token"),
    ("gsk_", 40, "Groq key"),
    ("hf_", 30, "Hugging Face token"),
    ("npm_", 36, "npm token"),
    ("pypi-", 50, "PyPI token"),
    ("rk_live_", 16, "Stripe key"),
    ("shpat_", 32, "Shopify token"),
    ("sk-", 20, "API key"),
    ("sk_live_", 16, "Stripe key"),
    ("sk_test_", 16, "Stripe key"),
    ("whsec_", 24, "Stripe webhook secret"),
    ("xapp-", 20, "Slack token"),
    ("xoxa-", 10, "Slack token"),
    ("xoxb-", 10, "Slack token"),
    ("xoxp-", 10, "Slack token"),
    ("xoxr-", 10, "Slack token"),
    ("xoxs-", 10, "Slack token"),
];

/// A token made of several words, joined by dots.
struct Dotted {
    prefix: &'static str,
    parts: usize,
    min_bytes: usize,
    name: &'static str,
}

const DOTTED: &[Dotted] = &[
    Dotted {
        prefix: "eyJ",
        parts: 3,
        min_bytes: 30,
        name: "JSON web token",
    },
    Dotted {
        prefix: "SG.",
        parts: 3,
        min_bytes: 60,
        name: "SendGrid key",
    },
    Dotted {
        prefix: "hvs.",
        parts: 2,
        min_bytes: 28,
        name: "Vault token",
    },
    Dotted {
        prefix: "ya29.",
        parts: 2,
        min_bytes: 30,
        name: "Google access token",
    },
];

const AWS_KEY_BYTES: usize = 20;

const SCHEME_SEPARATOR: &[u8] = b"://";

/// The characters that end the `user:password@host` of a URL, or the shell word that holds it.
const ENDS_AUTHORITY: &[u8] = b"/\\?#\"'`;|&<>()";

/// The lines that may come between a private key's first line and its data, in their order.
const PEM_HEADERS: &[&str] = &["Proc-Type:", "DEK-Info:", "Version:", "Comment:"];

/// A shorter line inside a private key could be a command, so it is masked only if it is the last.
const MIN_PEM_LINE_BYTES: usize = 40;

/// Adds the credential that starts at this word, if one does.
pub(crate) fn find_at(text: &str, word: Range<usize>, found: &mut Vec<Finding>) {
    let spelling = slice(text, word.clone());
    if spelling == "-----BEGIN" {
        find_private_key(text, word.end, found);
    } else if bytes_from(text, word.end).starts_with(SCHEME_SEPARATOR) {
        found.extend(url_password(text, word.end + SCHEME_SEPARATOR.len()));
    } else if let Some(name) = prefixed_token_name(spelling) {
        found.push(token(word, name));
    } else if let Some(finding) = dotted_token(text, word) {
        found.push(finding);
    }
}

fn token(range: Range<usize>, name: &'static str) -> Finding {
    Finding {
        range,
        kind: Kind::Token(name),
    }
}

/// What kind of token the word is, if it has a known prefix.
fn prefixed_token_name(word: &str) -> Option<&'static str> {
    if word.len() < MIN_TOKEN_BYTES {
        return None;
    }
    if is_aws_key(word) {
        return Some("AWS access key");
    }
    for &(prefix, min_body_bytes, name) in PREFIXES {
        if let Some(body) = word.strip_prefix(prefix)
            && body.len() >= min_body_bytes
            && !is_identifier(body)
        {
            return Some(name);
        }
    }
    None
}

fn is_aws_key(word: &str) -> bool {
    word.len() == AWS_KEY_BYTES
        && (word.starts_with("AKIA") || word.starts_with("ASIA"))
        && word.bytes().all(is_capital_or_digit)
}

/// Whether this is several words in lower case, like the end of `sk-learn-model-selection-guide`.
fn is_identifier(body: &str) -> bool {
    body.contains(['-', '_']) && !body.bytes().any(is_capital_or_digit)
}

fn is_capital_or_digit(byte: u8) -> bool {
    byte.is_ascii_uppercase() || byte.is_ascii_digit()
}

/// The token of several parts whose first part is this word.
fn dotted_token(text: &str, word: Range<usize>) -> Option<Finding> {
    let is_dot_at = |offset| bytes_from(text, offset).starts_with(b".");
    if !is_dot_at(word.end) {
        return None;
    }
    let rest = bytes_from(text, word.start);
    let shape = DOTTED
        .iter()
        .find(|shape| rest.starts_with(shape.prefix.as_bytes()))?;
    let mut end = word.end;
    for _ in 1..shape.parts {
        if !is_dot_at(end) {
            return None;
        }
        end = skip_while(text, end + 1, is_word_byte);
    }
    if end - word.start < shape.min_bytes {
        return None;
    }
    Some(token(word.start..end, shape.name))
}

/// The password in the `user:password@host` that starts at this offset.
fn url_password(text: &str, start: usize) -> Option<Finding> {
    let end = skip_while(text, start, |byte| {
        byte.is_ascii_graphic() && !ENDS_AUTHORITY.contains(&byte)
    });
    let (user_info, _host) = slice(text, start..end).rsplit_once('@')?;
    let (_user, password) = user_info.split_once(':')?;
    if password.is_empty() || password.starts_with('$') || password == MASK {
        return None;
    }
    let password_end = start + user_info.len();
    let range = password_end - password.len()..password_end;
    Some(token(range, "password in a URL"))
}

/// Adds each line of data in a PEM private key. `label_start` is just past its `-----BEGIN`.
fn find_private_key(text: &str, label_start: usize, found: &mut Vec<Finding>) {
    let label_end = skip_while(text, label_start, |byte| {
        byte.is_ascii_uppercase() || byte == b' '
    });
    if !slice(text, label_start..label_end).contains("PRIVATE KEY") {
        return;
    }
    let mut offset = skip_while(text, label_end, |byte| byte == b'-');
    while let Some(line) = next_key_line(text, offset) {
        offset = line.end;
        found.push(token(line, "private key"));
    }
}

/// The line of base64 that follows this offset, after any header lines.
fn next_key_line(text: &str, offset: usize) -> Option<Range<usize>> {
    let skip_white_space = |offset| skip_while(text, offset, |byte| byte.is_ascii_whitespace());
    let mut start = skip_white_space(offset);
    for header in PEM_HEADERS {
        if bytes_from(text, start).starts_with(header.as_bytes()) {
            let line_end = skip_while(text, start, |byte| byte != b'\n');
            start = skip_white_space(line_end);
        }
    }
    let end = skip_while(text, start, |byte| {
        byte.is_ascii_alphanumeric() || b"+/=".contains(&byte)
    });
    let line = slice(text, start..end);
    let is_last = bytes_from(text, skip_white_space(end)).starts_with(b"-----END");
    let looks_encoded = line.contains(|c: char| c.is_ascii_uppercase() || c == '=');
    if line.len() >= MIN_PEM_LINE_BYTES || (is_last && looks_encoded) {
        Some(start..end)
    } else {
        None
    }
}
