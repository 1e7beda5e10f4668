//! Which roots a server's certificate is checked against, from `sslrootcert` and `sslmode`.

use std::path::PathBuf;
use std::sync::Arc;

use super::certificate::{Certificate, read_pem_file};
use super::settings::{Settings, in_home};
use super::verify::Check;

pub(super) enum Trust {
    AnyCertificate,
    File {
        path: PathBuf,
        checks_name: bool,
    },
    /// Anyone can get a certificate from a public authority, so the name is always checked.
    System(Arc<[Certificate]>),
}

impl Trust {
    pub(super) fn from_settings(settings: &Settings, sslmode: &str) -> Result<Self, String> {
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
            let message =
                "~/.postgresql/root.crl exists, and callward does not support revocation lists";
            return Err(message.to_owned());
        }
        let Some(path) = file else {
            return Ok(Self::system());
        };
        let checks_name = sslmode == "verify-full";
        Ok(Self::File { path, checks_name })
    }

    /// A root that cannot be read is left out, which can only refuse more servers.
    fn system() -> Self {
        let roots = rustls_native_certs::load_native_certs().certs;
        Self::System(Certificate::parse_readable(&roots).into())
    }

    /// What to check, with the roots as they are now. `None` means that any certificate will do.
    pub(super) fn load(&self) -> Result<Option<Check>, String> {
        match self {
            Self::AnyCertificate => Ok(None),
            Self::System(roots) => Ok(Some(Check {
                roots: Arc::clone(roots),
                checks_name: true,
            })),
            Self::File { path, checks_name } => {
                let roots = read_pem_file(path, "sslrootcert")?;
                Ok(Some(Check {
                    roots: Certificate::parse_readable(&roots).into(),
                    checks_name: *checks_name,
                }))
            }
        }
    }
}
