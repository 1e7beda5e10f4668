//! The client's own certificate and key, from `sslcert` and `sslkey`.

use std::fs;
use std::path::PathBuf;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use rustls::sign::CertifiedKey;

use super::certificate::{public_key, read_pem_file};
use super::settings::Settings;

pub(super) struct Identity {
    certificate: PathBuf,
    key: PathBuf,
}

impl Identity {
    /// As in libpq, a certificate file that does not exist means that no certificate is sent.
    pub(super) fn from_settings(settings: &Settings) -> Result<Option<Self>, String> {
        if settings.text("sslcertmode")? == Some("disable") {
            return Ok(None);
        }
        let certificate = settings.path_or_in_home("sslcert", ".postgresql/postgresql.crt")?;
        let Some(certificate) = certificate.filter(|path| path.exists()) else {
            return Ok(None);
        };
        let key = settings.path_or_in_home("sslkey", ".postgresql/postgresql.key")?;
        let key = key.ok_or("`sslcert` needs an `sslkey`")?;
        Ok(Some(Self { certificate, key }))
    }

    /// Reads both files, and checks that they belong together.
    pub(super) fn load(&self, provider: &CryptoProvider) -> Result<CertifiedKey, String> {
        let chain = read_pem_file(&self.certificate, "sslcert")?;
        let unusable = |why: &str| format!("the `sslkey` file {} {why}", self.key.display());
        let unreadable = |error| unusable(&format!("cannot be read: {error}"));

        let metadata = fs::metadata(&self.key).map_err(unreadable)?;
        if is_exposed(&metadata) {
            let why = "is open to other users; use `chmod 600`, or `chmod 640` if root owns it";
            return Err(unusable(why));
        }
        let content = fs::read(&self.key).map_err(unreadable)?;
        // The parsers' own errors are left out, because they can quote the key.
        let key = parse_key(content)
            .and_then(|key| provider.key_provider.load_private_key(key).ok())
            .ok_or_else(|| unusable("is encrypted, or holds no key that callward supports"))?;

        // rustls can compare the two, but refuses an X.509 v1 certificate in doing so.
        let certified_key = chain.first().and_then(|own| public_key(own).ok());
        if key.public_key() != certified_key {
            return Err(unusable("does not match the certificate in `sslcert`"));
        }
        Ok(CertifiedKey::new(chain, key))
    }
}

/// Reads a key in PEM or in DER.
fn parse_key(content: Vec<u8>) -> Option<PrivateKeyDer<'static>> {
    match PrivateKeyDer::from_pem_slice(&content) {
        Ok(key) => Some(key),
        Err(_) => PrivateKeyDer::try_from(content).ok(),
    }
}

/// By libpq's rule only the owner may have access to a key, but root may let a group read it.
#[cfg(unix)]
fn is_exposed(key: &fs::Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    const ROOT: u32 = 0;
    const GROUP_AND_OTHERS: u32 = 0o077;
    const GROUP_READ: u32 = 0o040;
    let forbidden = match key.uid() {
        ROOT => GROUP_AND_OTHERS & !GROUP_READ,
        _ => GROUP_AND_OTHERS,
    };
    key.mode() & forbidden != 0
}

#[cfg(not(unix))]
fn is_exposed(_: &fs::Metadata) -> bool {
    false
}
