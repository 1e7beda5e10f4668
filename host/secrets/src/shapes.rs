//! Credentials that can be told by their shape.

use std::ops::Range;

use crate::{Finding, Kind, is_word_byte, part, skip, tail};

pub(crate) const MIN_TOKEN_BYTES: usize = 15;

/// The prefix, the least number of characters after it, and whose it is.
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

/// Tokens in parts joined by dots: the prefix, the number of parts, the least length, and whose it is.
const DOTTED: &[(&str, usize, usize, &str)] = &[
    ("eyJ", 3, 30, "JSON web token"),
    ("SG.", 3, 60, "SendGrid key"),
    ("hvs.", 2, 28, "Vault token"),
    ("ya29.", 2, 30, "Google access token"),
];

/// Adds the credential that starts at this word, if one does.
pub(crate) fn at(text: &str, word: Range<usize>, found: &mut Vec<Finding>) {
    let mut add = |range, name| {
        found.push(Finding {
            range,
            kind: Kind::Token(name),
        })
    };
    match part(text, word.clone()) {
        "-----BEGIN" => private_key(text, word.end).for_each(|line| add(line, "private key")),
        _ if tail(text, word.end).starts_with(b"://") => {
            if let Some(password) = url_password(text, word.end + 3) {
                add(password, "password in a URL");
            }
        }
        letters => {
            if let Some((end, name)) = prefixed(letters)
                .map(|name| (word.end, name))
                .or_else(|| dotted(text, &word))
            {
                add(word.start..end, name);
            }
        }
    }
}

fn prefixed(word: &str) -> Option<&'static str> {
    if word.len() < MIN_TOKEN_BYTES {
        return None;
    }
    if word.len() == 20
        && (word.starts_with("AKIA") || word.starts_with("ASIA"))
        && word
            .bytes()
            .all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit())
    {
        return Some("AWS access key");
    }
    PREFIXES.iter().find_map(|&(prefix, least, name)| {
        let body = word
            .strip_prefix(prefix)
            .filter(|body| body.len() >= least)?;
        // Not an identifier such as `sk-learn-model-selection-guide`.
        let is_words = body.contains(['-', '_'])
            && body
                .bytes()
                .all(|byte| !byte.is_ascii_digit() && !byte.is_ascii_uppercase());
        (!is_words).then_some(name)
    })
}

fn dotted(text: &str, word: &Range<usize>) -> Option<(usize, &'static str)> {
    if tail(text, word.end).first() != Some(&b'.') {
        return None;
    }
    let &(_, parts, least, name) = DOTTED
        .iter()
        .find(|(prefix, ..)| tail(text, word.start).starts_with(prefix.as_bytes()))?;
    let end = (1..parts).try_fold(word.end, |end, _| {
        tail(text, end)
            .starts_with(b".")
            .then(|| skip(text, end + 1, is_word_byte))
    })?;
    (end - word.start >= least).then_some((end, name))
}

/// The password in `user:password@host`.
fn url_password(text: &str, start: usize) -> Option<Range<usize>> {
    let end = skip(text, start, |byte| {
        byte.is_ascii_graphic() && !b"/\\?#\"'`;|&<>()".contains(&byte)
    });
    let (user, _) = part(text, start..end).rsplit_once('@')?;
    let (name, password) = user.split_once(':')?;
    let is_literal = !password.is_empty() && !password.starts_with('$') && password != crate::MASK;
    is_literal.then(|| start + name.len() + 1..start + user.len())
}

/// The lines of a PEM private key, whose header continues at `from`.
fn private_key(text: &str, from: usize) -> impl Iterator<Item = Range<usize>> {
    let label_end = skip(text, from, |byte| byte.is_ascii_uppercase() || byte == b' ');
    let is_key = part(text, from..label_end).contains("PRIVATE KEY");
    let mut end = skip(text, label_end, |byte| byte == b'-');
    std::iter::from_fn(move || {
        let mut start = skip(text, end, |byte| byte.is_ascii_whitespace());
        for header in ["Proc-Type:", "DEK-Info:", "Version:", "Comment:"] {
            if tail(text, start).starts_with(header.as_bytes()) {
                start = skip(text, skip(text, start, |byte| byte != b'\n'), |byte| {
                    byte.is_ascii_whitespace()
                });
            }
        }
        end = skip(text, start, |byte| {
            byte.is_ascii_alphanumeric() || b"+/=".contains(&byte)
        });
        // A short line could be a command, unless it is the key's last.
        let is_last = tail(text, end).trim_ascii_start().starts_with(b"-----END");
        let line = part(text, start..end);
        let is_encoded = line.len() >= 40
            || (is_last
                && line
                    .bytes()
                    .any(|byte| byte.is_ascii_uppercase() || byte == b'='));
        (is_key && is_encoded).then_some(start..end)
    })
}
