//! Turns the `ssl*` settings and the files in `~/.postgresql` into a TLS configuration.

use std::sync::Arc;

use rustls::crypto::ring;
use rustls::sign::SingleCertAndKey;
use rustls::version::{TLS12, TLS13};
use rustls::{ClientConfig, SupportedProtocolVersion};
use tokio_postgres::config::SslNegotiation;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::identity::Identity;
use super::servers::{Route, Server};
use super::settings::Settings;
use super::trust::Trust;
use super::verify::Verifier;

/// Names the protocol in a handshake that starts without PostgreSQL's own request for TLS.
const ALPN_PROTOCOL: &[u8] = b"postgresql";

pub(super) struct Tls {
    pub(super) mode: Mode,
    pub(super) negotiation: SslNegotiation,
    /// Whether `sslrootcert` was set, as opposed to a default being used.
    pub(super) has_named_roots: bool,
    trust: Trust,
    identity: Option<Identity>,
    versions: Vec<&'static SupportedProtocolVersion>,
    sends_host_name: bool,
}

/// When TLS is used. [`Trust`] says what is checked then.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    /// Only if the server refuses clear text.
    Allow,
    /// If the server has it.
    Prefer,
    /// Always.
    Require,
}

/// The versions of TLS that libpq's settings can name, oldest first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Version {
    Tls10,
    Tls11,
    Tls12,
    Tls13,
}

impl Tls {
    /// Returns `None` if no connection will use TLS. No file is read then.
    pub(super) fn from_settings(
        settings: &Settings,
        servers: &[Server],
    ) -> Result<Option<Self>, String> {
        let sslmode = sslmode(settings)?;
        let versions = versions(settings)?;
        let mode = match sslmode {
            "disable" => None,
            "allow" => Some(Mode::Allow),
            "prefer" => Some(Mode::Prefer),
            _ => Some(Mode::Require),
        };
        let negotiation = negotiation(settings, mode)?;
        let Some(mode) = mode else { return Ok(None) };
        let is_socket = |server: &Server| server.route == Route::UnixSocket;
        if servers.iter().all(is_socket) {
            return Ok(None);
        }
        if sslmode == "verify-full" && servers.iter().any(Server::has_only_an_address) {
            let source = settings.source("hostaddr");
            return Err(format!("`verify-full` needs a host name beside `{source}`"));
        }

        let tls = Self {
            mode,
            negotiation,
            has_named_roots: settings.bytes("sslrootcert").is_some(),
            trust: Trust::from_settings(settings, sslmode)?,
            identity: Identity::from_settings(settings)?,
            versions,
            sends_host_name: settings.text("sslsni")? != Some("0"),
        };
        // This reports a file that cannot be used now, and not later by denied decisions.
        tls.connector()?;
        Ok(Some(tls))
    }

    /// Reads the files again, so that a renewed certificate is used without a restart.
    pub(super) fn connector(&self) -> Result<MakeRustlsConnect, String> {
        #[allow(
            deprecated,
            reason = "the other provider takes several times as long to build"
        )]
        let provider = Arc::new(ring::default_provider());
        let verifier = Verifier {
            check: self.trust.load()?,
            algorithms: provider.signature_verification_algorithms,
        };
        let builder = ClientConfig::builder_with_provider(Arc::clone(&provider))
            .with_protocol_versions(&self.versions)
            .map_err(|error| format!("TLS cannot be set up: {error}"))?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let mut config = match &self.identity {
            Some(identity) => {
                let resolver = SingleCertAndKey::from(identity.load(&provider)?);
                builder.with_client_cert_resolver(Arc::new(resolver))
            }
            None => builder.with_no_client_auth(),
        };
        config.enable_sni = self.sends_host_name;
        if self.negotiation == SslNegotiation::Direct {
            config.alpn_protocols = vec![ALPN_PROTOCOL.to_vec()];
        }
        Ok(MakeRustlsConnect::new(config))
    }
}

/// The `sslmode` in force, which `sslrootcert=system` raises to `verify-full`.
fn sslmode(settings: &Settings) -> Result<&str, String> {
    let sslmode = settings.text("sslmode")?;
    if settings.text("sslrootcert")? != Some("system") {
        return Ok(sslmode.unwrap_or("prefer"));
    }
    if sslmode == Some("disable") {
        let mode = settings.source("sslmode");
        let roots = settings.source("sslrootcert");
        return Err(format!(
            "`{mode}` is `disable`, but `{roots}` is `system`, which means `verify-full`"
        ));
    }
    Ok("verify-full")
}

fn negotiation(settings: &Settings, mode: Option<Mode>) -> Result<SslNegotiation, String> {
    if settings.text("sslnegotiation")? != Some("direct") {
        return Ok(SslNegotiation::Postgres);
    }
    if mode != Some(Mode::Require) {
        let why = "is `direct`, which needs an `sslmode` of `require` or stronger";
        return Err(settings.problem("sslnegotiation", why));
    }
    Ok(SslNegotiation::Direct)
}

/// The versions that rustls has and that the settings allow, newest first.
fn versions(settings: &Settings) -> Result<Vec<&'static SupportedProtocolVersion>, String> {
    let oldest = version(settings, "ssl_min_protocol_version")?.unwrap_or(Version::Tls12);
    let newest = version(settings, "ssl_max_protocol_version")?.unwrap_or(Version::Tls13);
    let mut versions = Vec::new();
    for (version, supported) in [(Version::Tls13, &TLS13), (Version::Tls12, &TLS12)] {
        if (oldest..=newest).contains(&version) {
            versions.push(supported);
        }
    }
    if versions.is_empty() {
        let why = "is below TLSv1.2 or the minimum";
        return Err(settings.problem("ssl_max_protocol_version", why));
    }
    Ok(versions)
}

fn version(settings: &Settings, keyword: &'static str) -> Result<Option<Version>, String> {
    let Some(name) = settings.text(keyword)? else {
        return Ok(None);
    };
    match name.to_ascii_lowercase().as_str() {
        "tlsv1" => Ok(Some(Version::Tls10)),
        "tlsv1.1" => Ok(Some(Version::Tls11)),
        "tlsv1.2" => Ok(Some(Version::Tls12)),
        "tlsv1.3" => Ok(Some(Version::Tls13)),
        _ => Err(settings.problem(keyword, "is not one of: TLSv1, TLSv1.1, TLSv1.2, TLSv1.3")),
    }
}
