//! Patterns for the host of a URL.

use std::net::{IpAddr, Ipv6Addr};

const ASCII_HELP: &str = "write the name in its ASCII form, which starts with xn--";
const FORM_HELP: &str =
    "write a host alone, with no scheme, port or path: `example.com`, `*.example.com` or `*`";

/// A pattern, in the form in which the facts give a host.
pub enum HostPattern {
    /// `*`
    Any,
    /// One name or address.
    Exact(String),
    /// `*.example.com`, held as the ending `.example.com`.
    Below(String),
}

impl HostPattern {
    /// Parses a pattern.
    ///
    /// # Errors
    ///
    /// Gives help on how to write one, if the text is not a pattern.
    pub fn new(text: &str) -> Result<Self, String> {
        let text = text.trim_end_matches('.').to_ascii_lowercase();
        if text == "*" {
            return Ok(Self::Any);
        }
        if let Ok(address) = text.trim_matches(['[', ']']).parse::<Ipv6Addr>() {
            return Ok(Self::Exact(match address.to_canonical() {
                IpAddr::V4(address) => address.to_string(),
                IpAddr::V6(address) => format!("[{address}]"),
            }));
        }
        if !text.is_ascii() {
            return Err(ASCII_HELP.to_owned());
        }
        match text.strip_prefix("*.") {
            Some(domain) if is_domain(domain) => Ok(Self::Below(format!(".{domain}"))),
            None if is_domain(&text) => Ok(Self::Exact(text)),
            _ => Err(FORM_HELP.to_owned()),
        }
    }

    /// Whether it covers a host, which must be in lower case.
    pub fn matches(&self, host: &str) -> bool {
        match self {
            Self::Any => true,
            Self::Exact(exact) => host == exact,
            Self::Below(ending) => host.ends_with(ending),
        }
    }
}

/// Whether a text has only the characters of a domain name, and no empty label.
pub fn is_domain(text: &str) -> bool {
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '-' | '_');
    text.split('.')
        .all(|label| !label.is_empty() && label.chars().all(is_allowed))
}
