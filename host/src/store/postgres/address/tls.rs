//! Turns the `ssl*` settings and the files in `~/.postgresql` into a TLS configuration.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::crypto::{CryptoProvider, ring};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::version::{TLS12, TLS13};
use rustls::{ClientConfig, SupportedProtocolVersion};
use tokio_postgres::config::SslNegotiation;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::certificate::{Certificate, public_key};
use super::servers::{Route, Server};
use super::settings::{Settings, in_home};
use super::verify::{Check, Verifier};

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

/// When TLS is used. What is checked is a matter of [`Trust`].
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    Allow,
    Prefer,
    Require,
}

enum Trust {
    AnyCertificate,
    File {
        path: PathBuf,
        checks_name: bool,
    },
    /// Anyone can get a certificate from a public authority, so with these roots the name is always checked.
    System(Arc<[Certificate]>),
}

/// The client's own certificate and key.
struct Identity {
    certificate: PathBuf,
    key: PathBuf,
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
        let is_direct = settings.text("sslnegotiation")? == Some("direct");
        if is_direct && mode != Some(Mode::Require) {
            let source = settings.source("sslnegotiation");
            return Err(format!(
                "`{source}` is `direct`, which needs an `sslmode` of `require` or stronger"
            ));
        }
        let Some(mode) = mode else { return Ok(None) };
        if servers
            .iter()
            .all(|server| server.route == Route::UnixSocket)
        {
            return Ok(None);
        }
        let lacks_name = |server: &Server| {
            matches!(
                server.route,
                Route::Fixed {
                    has_host_name: false,
                    ..
                }
            )
        };
        if sslmode == "verify-full" && servers.iter().any(lacks_name) {
            return Err(format!(
                "`verify-full` needs a host name beside `{}`",
                settings.source("hostaddr")
            ));
        }

        let tls = Self {
            mode,
            negotiation: if is_direct {
                SslNegotiation::Direct
            } else {
                SslNegotiation::Postgres
            },
            has_named_roots: settings.bytes("sslrootcert").is_some(),
            trust: Trust::from_settings(settings, sslmode)?,
            identity: Identity::from_settings(settings)?,
            versions,
            sends_host_name: settings.text("sslsni")? != Some("0"),
        };
        // A file that cannot be used is reported when the store is opened, and not by denied decisions.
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
            Some(identity) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(
                identity.load(&provider)?,
            ))),
            None => builder.with_no_client_auth(),
        };
        config.enable_sni = self.sends_host_name;
        if self.negotiation == SslNegotiation::Direct {
            config.alpn_protocols = vec![b"postgresql".to_vec()];
        }
        Ok(MakeRustlsConnect::new(config))
    }
}

fn sslmode(settings: &Settings) -> Result<&str, String> {
    let sslmode = settings.text("sslmode")?;
    if settings.text("sslrootcert")? != Some("system") {
        return Ok(sslmode.unwrap_or("prefer"));
    }
    if sslmode == Some("disable") {
        let (mode, roots) = (settings.source("sslmode"), settings.source("sslrootcert"));
        return Err(format!(
            "`{mode}` is `disable`, but `{roots}` is `system`, which means `verify-full`"
        ));
    }
    Ok("verify-full")
}

fn versions(settings: &Settings) -> Result<Vec<&'static SupportedProtocolVersion>, String> {
    let minor_version = |keyword| match settings
        .text(keyword)?
        .map(str::to_ascii_lowercase)
        .as_deref()
    {
        None => Ok(None),
        Some("tlsv1") => Ok(Some(0)),
        Some("tlsv1.1") => Ok(Some(1)),
        Some("tlsv1.2") => Ok(Some(2)),
        Some("tlsv1.3") => Ok(Some(3)),
        Some(_) => Err(format!(
            "`{}` is not one of: TLSv1, TLSv1.1, TLSv1.2, TLSv1.3",
            settings.source(keyword)
        )),
    };
    let lowest = minor_version("ssl_min_protocol_version")?.unwrap_or(2);
    let highest = minor_version("ssl_max_protocol_version")?.unwrap_or(3);
    let mut versions = Vec::new();
    for (minor, version) in [(3, &TLS13), (2, &TLS12)] {
        if (lowest..=highest).contains(&minor) {
            versions.push(version);
        }
    }
    if versions.is_empty() {
        return Err(format!(
            "`{}` is below TLSv1.2 or the minimum",
            settings.source("ssl_max_protocol_version")
        ));
    }
    Ok(versions)
}

impl Trust {
    fn from_settings(settings: &Settings, sslmode: &str) -> Result<Self, String> {
        // As in libpq, a file of roots is used in every mode, and not only in the two that verify.
        let file = match settings.text("sslrootcert")? {
            Some("system") => return Ok(Self::system()),
            Some(path) => Some(PathBuf::from(path)),
            None => in_home(".postgresql/root.crt").filter(|path| path.exists()),
        };
        if file.is_none() && !sslmode.starts_with("verify-") {
            return Ok(Self::AnyCertificate);
        }
        if in_home(".postgresql/root.crl").is_some_and(|path| path.exists()) {
            return Err(
                "~/.postgresql/root.crl exists, and callward does not support revocation lists"
                    .to_owned(),
            );
        }
        Ok(match file {
            Some(path) => Self::File {
                path,
                checks_name: sslmode == "verify-full",
            },
            None => Self::system(),
        })
    }

    /// A root that cannot be read is left out, which can only refuse more servers.
    fn system() -> Self {
        Self::System(
            Certificate::parse_readable(&rustls_native_certs::load_native_certs().certs).into(),
        )
    }

    fn load(&self) -> Result<Option<Check>, String> {
        match self {
            Self::AnyCertificate => Ok(None),
            Self::System(roots) => Ok(Some(Check {
                roots: Arc::clone(roots),
                checks_name: true,
            })),
            Self::File { path, checks_name } => {
                let roots = Certificate::parse_readable(&read_certificates(path, "sslrootcert")?);
                Ok(Some(Check {
                    roots: roots.into(),
                    checks_name: *checks_name,
                }))
            }
        }
    }
}

impl Identity {
    /// As in libpq, a certificate file that does not exist means that no certificate is sent.
    fn from_settings(settings: &Settings) -> Result<Option<Self>, String> {
        if settings.text("sslcertmode")? == Some("disable") {
            return Ok(None);
        }
        let certificate = settings.path_or_in_home("sslcert", ".postgresql/postgresql.crt")?;
        let Some(certificate) = certificate.filter(|path| path.exists()) else {
            return Ok(None);
        };
        let key = settings.path_or_in_home("sslkey", ".postgresql/postgresql.key")?;
        Ok(Some(Self {
            certificate,
            key: key.ok_or("`sslcert` needs an `sslkey`")?,
        }))
    }

    fn load(&self, provider: &CryptoProvider) -> Result<CertifiedKey, String> {
        let chain = read_certificates(&self.certificate, "sslcert")?;
        let unusable = |why: &str| format!("the `sslkey` file {} {why}", self.key.display());
        let unreadable = |error| unusable(&format!("cannot be read: {error}"));
        if is_exposed(&fs::metadata(&self.key).map_err(unreadable)?) {
            return Err(unusable(
                "is open to other users; use `chmod 600`, or `chmod 640` if root owns it",
            ));
        }
        let content = fs::read(&self.key).map_err(unreadable)?;
        // The parsers' own errors are left out, because they can quote the key.
        let key = PrivateKeyDer::from_pem_slice(&content)
            .ok()
            .or_else(|| PrivateKeyDer::try_from(content).ok());
        let key = key.and_then(|key| provider.key_provider.load_private_key(key).ok());
        let key =
            key.ok_or_else(|| unusable("is encrypted, or holds no key that callward supports"))?;
        // rustls can compare the two, but refuses an X.509 v1 certificate in doing so.
        if key.public_key()
            != chain
                .first()
                .and_then(|certificate| public_key(certificate).ok())
        {
            return Err(unusable("does not match the certificate in `sslcert`"));
        }
        Ok(CertifiedKey::new(chain, key))
    }
}

/// libpq's rule: only the owner may have access to a key, except that root may let a group read it.
#[cfg(unix)]
fn is_exposed(key: &fs::Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    let forbidden = if key.uid() == 0 { 0o037 } else { 0o077 };
    key.mode() & forbidden != 0
}

#[cfg(not(unix))]
fn is_exposed(_: &fs::Metadata) -> bool {
    false
}

fn read_certificates(path: &Path, keyword: &str) -> Result<Vec<CertificateDer<'static>>, String> {
    let file = format!("the `{keyword}` file {}", path.display());
    let content = fs::read(path).map_err(|error| format!("{file} cannot be read: {error}"))?;
    match CertificateDer::pem_slice_iter(&content).collect::<Result<Vec<_>, _>>() {
        Ok(certificates) if !certificates.is_empty() => Ok(certificates),
        _ => Err(format!("{file} does not hold certificates in PEM format")),
    }
}
