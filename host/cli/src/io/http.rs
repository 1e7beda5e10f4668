//! The HTTP client that the MCP proxy and the console's notifications start from.

use std::time::Duration;

use anyhow::{Context, Result};
use reqwest::{Client, ClientBuilder, redirect, retry};
use url::{Host, Url};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Servers close an idle connection after about 5 s. A request that met such a close could not be
/// told from one that has arrived.
const IDLE_CONNECTION_TIME: Duration = Duration::from_secs(2);

pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// A client for one URL, with the further settings that `adjust` makes.
///
/// It never sends a request again, and so follows no redirect: a call may have run already.
pub(crate) fn client(
    url: &Url,
    adjust: impl FnOnce(ClientBuilder) -> ClientBuilder,
) -> Result<Client> {
    #[allow(
        deprecated,
        reason = "the other provider takes several times as long to build"
    )]
    let provider = rustls::crypto::ring::default_provider();
    // This fails only if there is a default already, which will do as well.
    drop(provider.install_default());
    let mut builder = Client::builder()
        .user_agent(concat!("callward/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none())
        .retry(retry::never())
        .connect_timeout(CONNECT_TIMEOUT)
        .pool_idle_timeout(IDLE_CONNECTION_TIME);
    if is_loopback(url) {
        builder = builder.no_proxy();
    }
    if is_loopback(url) && url.scheme() == "http" {
        // A machine with no certificates of its own can still reach it.
        builder = builder.tls_certs_only([]);
    }
    let advice = "No HTTP client could be set up. SSL_CERT_FILE can name certificates";
    adjust(builder).build().context(advice)
}
