//! What one X.509 certificate says.
//!
//! An extension that is repeated or cannot be read makes the whole certificate unreadable.

use std::fs;
use std::net::IpAddr;
use std::path::Path;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{
    CertificateDer, SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer, UnixTime,
};
use rustls::{CertificateError, Error};
use webpki::RawPublicKeyEntity;
use x509_cert::der::oid::AssociatedOid;
use x509_cert::der::oid::db::rfc4519::COMMON_NAME;
use x509_cert::der::oid::db::rfc5280::ID_KP_SERVER_AUTH;
use x509_cert::der::{self, AnyRef, Decode, Encode};
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{
    BasicConstraints, ExtendedKeyUsage, KeyUsage, NameConstraints, SubjectAltName,
};
use x509_cert::{TbsCertificate, Version};

#[derive(Debug)]
pub(super) struct Certificate {
    pub(super) der: CertificateDer<'static>,
    fields: TbsCertificate,
    basic_constraints: Option<BasicConstraints>,
    key_usage: Option<KeyUsage>,
    extended_key_usage: Option<ExtendedKeyUsage>,
    signature: Signature,
}

/// The issuer's signature, and the exact bytes that it covers.
#[derive(Debug)]
struct Signature {
    message: Vec<u8>,
    algorithm: Vec<u8>,
    value: Vec<u8>,
}

impl Certificate {
    pub(super) fn parse(der: &CertificateDer<'_>) -> der::Result<Self> {
        let parsed = x509_cert::Certificate::from_der(der)?;
        let fields = parsed.tbs_certificate;
        let parts = Vec::<AnyRef<'_>>::from_der(der)?;
        let [message, algorithm, _signature] = parts.as_slice() else {
            return Err(der::ErrorKind::Failed.into());
        };
        let value = parsed.signature.as_bytes().ok_or(der::ErrorKind::Failed)?;
        if fields.signature != parsed.signature_algorithm {
            return Err(der::ErrorKind::Failed.into());
        }
        Ok(Self {
            der: der.clone().into_owned(),
            basic_constraints: extension(&fields)?,
            key_usage: extension(&fields)?,
            extended_key_usage: extension(&fields)?,
            fields,
            signature: Signature {
                message: message.to_der()?,
                algorithm: algorithm.value().to_vec(),
                value: value.to_vec(),
            },
        })
    }

    /// Parses possible issuers, and skips unreadable ones. That can only refuse more servers.
    pub(super) fn parse_readable(all: &[CertificateDer<'_>]) -> Vec<Self> {
        all.iter().filter_map(|der| Self::parse(der).ok()).collect()
    }

    /// Checks the dates and the stated purposes of a server's own certificate.
    pub(super) fn check_may_serve(&self, now: UnixTime) -> Result<(), CertificateError> {
        self.check_dates(now)?;
        let suits_tls = |usage: KeyUsage| {
            usage.digital_signature() || usage.key_encipherment() || usage.key_agreement()
        };
        if self.key_usage.is_none_or(suits_tls) && self.is_for_servers() {
            Ok(())
        } else {
            Err(CertificateError::InvalidPurpose)
        }
    }

    /// Whether this is a current authority for servers.
    pub(super) fn is_authority(&self, now: UnixTime) -> bool {
        let constraints = self.basic_constraints.as_ref();
        constraints.is_some_and(|constraints| constraints.ca) && self.may_sign(now)
    }

    /// Whether this trusted certificate can vouch for others.
    ///
    /// As in OpenSSL, a root may lack basic constraints if it states its key usage, or if it is a
    /// self-issued X.509 v1 certificate.
    pub(super) fn is_usable_root(&self, now: UnixTime) -> bool {
        let is_authority = match &self.basic_constraints {
            Some(constraints) => constraints.ca,
            None => {
                self.key_usage.is_some()
                    || (self.fields.version == Version::V1 && self.is_self_issued())
            }
        };
        is_authority && self.may_sign(now)
    }

    fn may_sign(&self, now: UnixTime) -> bool {
        self.check_dates(now).is_ok()
            && self.key_usage.is_none_or(|usage| usage.key_cert_sign())
            && self.is_for_servers()
    }

    fn is_for_servers(&self) -> bool {
        self.extended_key_usage
            .as_ref()
            .is_none_or(|usage| usage.0.contains(&ID_KP_SERVER_AUTH))
    }

    fn check_dates(&self, now: UnixTime) -> Result<(), CertificateError> {
        let validity = &self.fields.validity;
        if now.as_secs() < validity.not_before.to_unix_duration().as_secs() {
            return Err(CertificateError::NotValidYet);
        }
        if now.as_secs() > validity.not_after.to_unix_duration().as_secs() {
            return Err(CertificateError::Expired);
        }
        Ok(())
    }

    pub(super) fn is_self_issued(&self) -> bool {
        self.fields.issuer == self.fields.subject
    }

    /// How many authorities may stand between this one and a server, if it sets a limit.
    pub(super) fn path_limit(&self) -> Option<usize> {
        self.basic_constraints
            .as_ref()?
            .path_len_constraint
            .map(usize::from)
    }

    pub(super) fn has_name_constraints(&self) -> bool {
        self.fields
            .extensions
            .iter()
            .flatten()
            .any(|extension| extension.extn_id == NameConstraints::OID)
    }

    /// Whether it insists on an extension that this file does not apply.
    pub(super) fn has_unknown_critical_extension(&self) -> bool {
        let known = [
            BasicConstraints::OID,
            KeyUsage::OID,
            ExtendedKeyUsage::OID,
            SubjectAltName::OID,
        ];
        self.fields
            .extensions
            .iter()
            .flatten()
            .any(|extension| extension.critical && !known.contains(&extension.extn_id))
    }

    pub(super) fn is_signed_by(
        &self,
        issuer: &Self,
        algorithms: &[&dyn SignatureVerificationAlgorithm],
    ) -> bool {
        let Signature {
            message,
            algorithm,
            value,
        } = &self.signature;
        let candidates = algorithms
            .iter()
            .copied()
            .filter(|candidate| *candidate.signature_alg_id() == **algorithm);
        self.fields.issuer == issuer.fields.subject
            && check_signature(&issuer.der, candidates, message, value).is_ok()
    }

    /// Whether it is for `host`, by libpq's rules.
    ///
    /// Name constraints are only ever checked against alternative names of the right type. So if
    /// any issuer has them, neither the common name nor an address written as a DNS name counts.
    pub(super) fn is_for_host(&self, host: &str, issuers: &[&Self]) -> der::Result<bool> {
        let mut dns_names = Vec::new();
        let mut addresses = Vec::new();
        let alternative_names = extension::<SubjectAltName>(&self.fields)?;
        for name in alternative_names.iter().flat_map(|names| &names.0) {
            match name {
                GeneralName::DnsName(name) => dns_names.push(name.as_bytes()),
                GeneralName::IpAddress(address) => addresses.push(address.as_bytes()),
                _ => {}
            }
        }
        let is_constrained = issuers.iter().any(|issuer| issuer.has_name_constraints());

        let Some(octets) = address_octets(host) else {
            let is_host = |name: &[u8]| matches_dns_name(name, host);
            if dns_names.is_empty() {
                return Ok(!is_constrained && self.common_name().is_some_and(is_host));
            }
            return Ok(dns_names.into_iter().any(is_host));
        };
        if addresses.contains(&octets.as_slice()) {
            return Ok(true);
        }
        let is_host = |name: &[u8]| name.eq_ignore_ascii_case(host.as_bytes());
        let is_in_dns_name = dns_names.into_iter().any(is_host);
        let is_in_common_name = addresses.is_empty() && self.common_name().is_some_and(is_host);
        Ok(!is_constrained && (is_in_dns_name || is_in_common_name))
    }

    /// The first common name of its subject.
    fn common_name(&self) -> Option<&[u8]> {
        let mut attributes = self.fields.subject.0.iter().flat_map(|part| part.0.iter());
        let name = attributes.find(|attribute| attribute.oid == COMMON_NAME)?;
        Some(name.value.value())
    }
}

/// Reads the certificates in the file that the setting `keyword` names. There is at least one.
pub(super) fn read_pem_file(
    path: &Path,
    keyword: &str,
) -> Result<Vec<CertificateDer<'static>>, String> {
    let file = format!("the `{keyword}` file {}", path.display());
    let content = fs::read(path).map_err(|error| format!("{file} cannot be read: {error}"))?;
    match CertificateDer::pem_slice_iter(&content).collect::<Result<Vec<_>, _>>() {
        Ok(certificates) if !certificates.is_empty() => Ok(certificates),
        _ => Err(format!("{file} does not hold certificates in PEM format")),
    }
}

/// The host as a certificate would hold it, if it is an IP address and not a name.
fn address_octets(host: &str) -> Option<Vec<u8>> {
    match host.parse().ok()? {
        IpAddr::V4(address) => Some(address.octets().to_vec()),
        IpAddr::V6(address) => Some(address.octets().to_vec()),
    }
}

fn extension<'a, T: Decode<'a> + AssociatedOid>(
    fields: &'a TbsCertificate,
) -> der::Result<Option<T>> {
    Ok(fields.get::<T>()?.map(|(_is_critical, value)| value))
}

/// A leading `*.` stands for exactly one label.
fn matches_dns_name(pattern: &[u8], host: &str) -> bool {
    let host = host.strip_suffix('.').unwrap_or(host);
    match (pattern.strip_prefix(b"*."), host.split_once('.')) {
        (Some(domain), Some((_label, host_domain))) => {
            domain.eq_ignore_ascii_case(host_domain.as_bytes())
        }
        (Some(_), None) => false,
        (None, _) => pattern.eq_ignore_ascii_case(host.as_bytes()),
    }
}

/// The key in a certificate of any version.
///
/// webpki reads X.509 v1 only as a trust anchor, so this asks for one. That trusts nothing.
pub(super) fn public_key(
    certificate: &CertificateDer<'_>,
) -> Result<SubjectPublicKeyInfoDer<'static>, Error> {
    let anchor =
        webpki::anchor_from_trusted_cert(certificate).map_err(|_| CertificateError::BadEncoding)?;
    Ok(webpki::spki_for_anchor(&anchor))
}

/// Checks that the key in `signer` signed `message`, with any of the algorithms.
pub(super) fn check_signature<'a>(
    signer: &CertificateDer<'_>,
    mut algorithms: impl Iterator<Item = &'a dyn SignatureVerificationAlgorithm>,
    message: &[u8],
    signature: &[u8],
) -> Result<(), Error> {
    let key = public_key(signer)?;
    let key = RawPublicKeyEntity::try_from(&key).map_err(|_| CertificateError::BadEncoding)?;
    if algorithms.any(|algorithm| key.verify_signature(algorithm, message, signature).is_ok()) {
        Ok(())
    } else {
        Err(CertificateError::BadSignature.into())
    }
}
