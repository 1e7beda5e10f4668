//! Decides whether to trust a server's certificate.
//!
//! webpki finds and checks the chain wherever it can. It follows the web's rules, and so refuses
//! two kinds of certificate that PostgreSQL's manual tells people to make: X.509 v1, and one that
//! is marked as an authority. Those go through [`Chain::find_plain`], which refuses whatever it
//! cannot check.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, ServerName, SignatureVerificationAlgorithm, UnixTime};
use rustls::{
    CertificateError, DigitallySignedStruct, Error, OtherError, PeerMisbehaved, SignatureScheme,
};
use webpki::{EndEntityCert, KeyUsage, anchor_from_trusted_cert};

use super::certificate::{Certificate, check_signature, public_key};

/// The same limit as webpki's. It also ends a chain that loops.
const MAX_INTERMEDIATES: usize = 6;

#[derive(Debug)]
pub(super) struct Verifier {
    /// With `None`, any certificate will do. The server must still hold that certificate's key,
    /// which channel binding relies on.
    pub(super) check: Option<Check>,
    pub(super) algorithms: WebPkiSupportedAlgorithms,
}

#[derive(Debug)]
pub(super) struct Check {
    pub(super) roots: Arc<[Certificate]>,
    pub(super) checks_name: bool,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        server: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(check) = &self.check else {
            return Ok(ServerCertVerified::assertion());
        };
        let server = Certificate::parse(server).map_err(|_| CertificateError::BadEncoding)?;
        server.check_may_serve(now)?;

        let intermediates = Certificate::parse_readable(intermediates);
        let is_its_own_root =
            server.is_self_issued() && check.roots.iter().any(|root| root.der == server.der);
        let issuers = if is_its_own_root {
            Vec::new()
        } else {
            let algorithms = self.algorithms.all;
            Chain::new(&server, &intermediates, &check.roots, algorithms, now).find()?
        };

        if check.checks_name {
            let is_for_host = server
                .is_for_host(&host.to_str(), &issuers)
                .map_err(|_| CertificateError::BadEncoding)?;
            if !is_for_host {
                return Err(CertificateError::NotValidForName.into());
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        server: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        // rustls has no counterpart for TLS 1.2 that takes a bare key.
        let mut offered = self.algorithms.mapping.iter();
        let Some((_, algorithms)) = offered.find(|(scheme, _)| *scheme == signed.scheme) else {
            return Err(PeerMisbehaved::SignedHandshakeWithUnadvertisedSigScheme.into());
        };
        let algorithms = algorithms.iter().copied();
        check_signature(server, algorithms, message, signed.signature())?;
        Ok(HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        server: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature_with_raw_key(message, &public_key(server)?, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

/// The search for a chain from a server's certificate to a root.
struct Chain<'a> {
    server: &'a Certificate,
    intermediates: Vec<&'a Certificate>,
    roots: Vec<&'a Certificate>,
    algorithms: &'static [&'static dyn SignatureVerificationAlgorithm],
    now: UnixTime,
}

impl<'a> Chain<'a> {
    /// Keeps only the intermediates and roots that are current, and may sign for servers.
    ///
    /// webpki takes a root as just a name and a key, and would not check its dates and purposes.
    fn new(
        server: &'a Certificate,
        intermediates: &'a [Certificate],
        roots: &'a [Certificate],
        algorithms: &'static [&'static dyn SignatureVerificationAlgorithm],
        now: UnixTime,
    ) -> Self {
        let intermediates = intermediates.iter().filter(|each| each.is_authority(now));
        let roots = roots.iter().filter(|root| root.is_usable_root(now));
        Self {
            server,
            intermediates: intermediates.collect(),
            roots: roots.collect(),
            algorithms,
            now,
        }
    }

    /// Returns the issuers, from the server's own to the root.
    fn find(&self) -> Result<Vec<&'a Certificate>, CertificateError> {
        let found = match self.find_with_webpki() {
            Err(webpki::Error::UnsupportedCertVersion | webpki::Error::CaUsedAsEndEntity) => {
                self.find_plain()
            }
            found => found,
        };
        let issuers = found.map_err(certificate_error)?;
        check_path_limits(&issuers).map_err(certificate_error)?;
        Ok(issuers)
    }

    fn find_with_webpki(&self) -> Result<Vec<&'a Certificate>, webpki::Error> {
        // Each anchor has the same index as the root that it was made from.
        let mut anchors = Vec::new();
        let mut roots = Vec::new();
        for root in &self.roots {
            if let Ok(anchor) = anchor_from_trusted_cert(&root.der) {
                anchors.push(anchor);
                roots.push(*root);
            }
        }
        let intermediates = self.intermediates.iter().map(|issuer| issuer.der.clone());
        let intermediates: Vec<_> = intermediates.collect();
        let server = EndEntityCert::try_from(&self.server.der)?;
        let path = server.verify_for_usage(
            self.algorithms,
            &anchors,
            &intermediates,
            self.now,
            KeyUsage::server_auth(),
            None,
            None,
        )?;

        let mut issuers = Vec::new();
        for used in path.intermediate_certificates() {
            let mut candidates = self.intermediates.iter();
            let issuer = candidates.find(|issuer| issuer.der == used.der());
            issuers.push(*issuer.ok_or(webpki::Error::UnknownIssuer)?);
        }
        let root_index = anchors.iter().position(|anchor| anchor == path.anchor());
        let root = root_index.and_then(|index| roots.get(index));
        issuers.push(*root.ok_or(webpki::Error::UnknownIssuer)?);
        Ok(issuers)
    }

    /// Follows signatures up to a root, without going back to try another way.
    fn find_plain(&self) -> Result<Vec<&'a Certificate>, webpki::Error> {
        let mut issuers = Vec::new();
        let mut subject = self.server;
        while issuers.len() <= MAX_INTERMEDIATES {
            if subject.has_unknown_critical_extension() {
                return Err(webpki::Error::UnsupportedCriticalExtension);
            }
            // Only webpki applies name constraints, so an issuer that has them is of no use here.
            let signed_it = |issuer: &&Certificate| {
                !issuer.has_name_constraints() && subject.is_signed_by(issuer, self.algorithms)
            };
            if let Some(root) = self.roots.iter().copied().find(signed_it) {
                issuers.push(root);
                return Ok(issuers);
            }
            subject = self
                .intermediates
                .iter()
                .copied()
                .find(signed_it)
                .ok_or(webpki::Error::UnknownIssuer)?;
            issuers.push(subject);
        }
        Err(webpki::Error::UnknownIssuer)
    }
}

/// Checks that no issuer has more authorities below it than it allows.
fn check_path_limits(issuers: &[&Certificate]) -> Result<(), webpki::Error> {
    for (authorities_below, issuer) in issuers.iter().enumerate() {
        if let Some(limit) = issuer.path_limit()
            && authorities_below > limit
        {
            return Err(webpki::Error::PathLenConstraintViolated);
        }
    }
    Ok(())
}

fn certificate_error(error: webpki::Error) -> CertificateError {
    match error {
        webpki::Error::UnknownIssuer => CertificateError::UnknownIssuer,
        other => CertificateError::Other(OtherError(Arc::new(other))),
    }
}
