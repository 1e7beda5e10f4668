//! Where a remote server is, and the HTTP client that reaches it.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use reqwest::Client;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use url::Url;

use crate::adapters::mcp::framing::Line;
use crate::io::http;

/// The headers that the protocol and HTTP need, besides all that start with `mcp-`.
const OWN_HEADERS: [&str; 6] = [
    "accept",
    "accept-encoding",
    "content-length",
    "content-type",
    "last-event-id",
    "transfer-encoding",
];

pub(crate) struct Endpoint {
    pub(super) url: Url,
    headers: HeaderMap,
    /// How long the server may stay silent about a request.
    pub(super) timeout: Duration,
}

impl Endpoint {
    /// Each of `headers` is `NAME=VARIABLE`. No error quotes the URL or a value, since either may
    /// hold a secret.
    pub(crate) fn new(url: &str, headers: &[String], timeout: Duration) -> Result<Self> {
        let url = Url::parse(url).context("--url is not a URL")?;
        ensure!(
            matches!(url.scheme(), "http" | "https"),
            "--url must start with https:// or http://."
        );
        Ok(Self {
            url,
            headers: headers
                .iter()
                .map(|header| from_environment(header))
                .collect::<Result<_>>()?,
            timeout,
        })
    }

    /// Whether headers would cross a network where anyone on the way can read them.
    pub(crate) fn exposes_headers(&self) -> bool {
        !self.headers.is_empty() && self.url.scheme() == "http" && !http::is_loopback(&self.url)
    }

    /// Whether a body quotes the last word of a header's value, such as the token after `Bearer`.
    pub(super) fn has_secret_in(&self, body: &Line) -> bool {
        let Line::Whole(body) = body else {
            return false;
        };
        let values = self.headers.values().map(HeaderValue::as_bytes);
        values
            .filter_map(|value| value.rsplit(|byte| *byte == b' ').next())
            .any(|secret| memchr::memmem::find(body, secret).is_some())
    }

    pub(super) fn client(&self) -> Result<Client> {
        http::client(&self.url, |builder| {
            builder.default_headers(self.headers.clone())
        })
    }
}

fn from_environment(option: &str) -> Result<(HeaderName, HeaderValue)> {
    let is_variable = |name: &str| {
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    let parts = option
        .split_once('=')
        .filter(|(_, variable)| is_variable(variable));
    let Some((Ok(name), variable)) =
        parts.map(|(name, variable)| (HeaderName::try_from(name), variable))
    else {
        bail!(
            "--header takes NAME=VARIABLE, as in Authorization=MY_TOKEN. \
             The value goes in that variable."
        );
    };
    ensure!(
        !name.as_str().starts_with("mcp-") && !OWN_HEADERS.contains(&name.as_str()),
        "callward sets the header {name} itself."
    );
    // What stands for the variable is not quoted, in case it is the value.
    let text = std::env::var(variable)
        .ok()
        .filter(|text| !text.trim().is_empty());
    let text = text.with_context(|| format!("The variable for the header {name} is not set."))?;
    let Ok(mut value) = HeaderValue::try_from(text.trim()) else {
        bail!("The variable for the header {name} holds a character that a header cannot.");
    };
    value.set_sensitive(true);
    Ok((name, value))
}
