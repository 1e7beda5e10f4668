//! Where people reach the console, which decides the `Host`, `Origin` and cookie that it takes.

use std::net::SocketAddr;

use anyhow::{Context, Result, ensure};
use url::Url;

use crate::io::time;

/// As long as a sign-in lasts.
const COOKIE_SECONDS: u64 = 30 * time::DAY;

pub(crate) struct Address {
    /// The origins that the console answers at. The first is the one that links use.
    origins: Vec<String>,
    cookie_name: String,
    is_public: bool,
}

/// The secret is in the fragment, which a browser sends to no server, proxy or log.
pub(crate) fn sign_in_link(console_url: &str, invitation: &str) -> String {
    format!("{console_url}/sign-in#{invitation}")
}

impl Address {
    pub(crate) fn loopback(socket: SocketAddr) -> Self {
        let port = socket.port();
        let origins = [
            format!("http://{socket}"),
            format!("http://localhost:{port}"),
        ];
        // A browser leaves out the default port.
        let shortened = |origin: &String| origin.trim_end_matches(":80").to_owned();
        Self {
            origins: origins.iter().map(shortened).collect(),
            // A cookie belongs to a host, so two consoles there need two names.
            cookie_name: format!("callward-{port}"),
            is_public: false,
        }
    }

    pub(crate) fn public(url: &str) -> Result<Self> {
        let url = Url::parse(url).ok().filter(|url| url.scheme() == "https");
        let url = url.context("--public-url must be a URL that starts with https://.")?;
        let origin = url.origin().ascii_serialization();
        ensure!(
            url.as_str() == format!("{origin}/"),
            "--public-url takes only a host and a port, such as {origin}. \
             The console needs an origin of its own."
        );
        Ok(Self {
            origins: vec![origin],
            cookie_name: "__Host-callward".to_owned(),
            is_public: true,
        })
    }

    /// Its URL, with no `/` at the end.
    pub(crate) fn url(&self) -> &str {
        self.origins.first().map_or("", String::as_str)
    }

    /// The origin that a `Host` header names, if that is the console's.
    pub(super) fn origin_of(&self, host: &str) -> Option<&str> {
        let named = if self.is_public {
            format!("https://{}", host.trim_end_matches(":443"))
        } else {
            format!("http://{host}")
        };
        let mut origins = self.origins.iter().map(String::as_str);
        origins.find(|origin| origin.eq_ignore_ascii_case(&named))
    }

    /// The token in a `Cookie` header.
    pub(super) fn token_in<'a>(&self, cookies: &'a str) -> Option<&'a str> {
        let value_of = |cookie: &'a str| {
            cookie
                .trim()
                .strip_prefix(&self.cookie_name)?
                .strip_prefix('=')
        };
        cookies.split(';').find_map(value_of)
    }

    /// The `Set-Cookie` header that keeps a token, or with `None` removes it.
    ///
    /// On loopback the browser shares a machine with the agent, so it is not told to keep the
    /// cookie after it closes.
    pub(super) fn cookie(&self, token: Option<&str>) -> String {
        let name = &self.cookie_name;
        let value = token.unwrap_or("");
        let mut cookie = format!("{name}={value}; Path=/; HttpOnly; SameSite=Strict");
        if self.is_public {
            cookie += "; Secure";
        }
        if token.is_none() {
            cookie += "; Max-Age=0";
        } else if self.is_public {
            cookie += &format!("; Max-Age={COOKIE_SECONDS}");
        }
        cookie
    }
}
