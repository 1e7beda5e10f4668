//! Patterns for the host of a URL.

use std::net::{IpAddr, Ipv6Addr};

use crate::rules::Match;

pub(crate) enum HostPattern {
    Exact(String),
    /// Ends with this, which is empty for `*`.
    Below(String),
}

impl HostPattern {
    pub(crate) fn new(text: &str) -> Result<Self, &'static str> {
        let text = text.trim_end_matches('.').to_ascii_lowercase();
        if let Ok(address) = text.trim_matches(['[', ']']).parse::<Ipv6Addr>() {
            return Ok(Self::Exact(match address.to_canonical() {
                IpAddr::V4(address) => address.to_string(),
                IpAddr::V6(address) => format!("[{address}]"),
            }));
        }
        let is_label = |label: &str| {
            !label.is_empty()
                && label
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        };
        match text.strip_prefix("*.") {
            _ if text == "*" => Ok(Self::Below(String::new())),
            _ if !text.is_ascii() => {
                Err("write the name in its ASCII form, which starts with xn--")
            }
            Some(domain) if domain.split('.').all(is_label) => {
                Ok(Self::Below(format!(".{domain}")))
            }
            None if text.split('.').all(is_label) => Ok(Self::Exact(text)),
            _ => Err(
                "write a host alone, with no scheme, port or path: `example.com`, `*.example.com` or `*`",
            ),
        }
    }

    pub(crate) fn matches(&self, host: &str) -> Match {
        match self {
            Self::Exact(name) => host == name,
            Self::Below(ending) => host.ends_with(ending),
        }
        .into()
    }
}
