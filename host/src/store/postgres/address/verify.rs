//! Decides whether to trust a server's certificate.
//!
//! webpki finds and checks the chain wherever it can. It follows the web's rules, and so refuses two kinds of
//! certificate that PostgreSQL's manual tells people to make: X.509 v1, and one that is marked as an authority.
//! Those go through [`Chain::find_plain`], which refuses whatever it cannot check.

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
    /// With `None` any certificate will do. The server must still hold its key, which channel binding relies on.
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
        let Some(Check { roots, checks_name }) = &self.check else {
            return Ok(ServerCertVerified::assertion());
        };
        let server = Certificate::parse(server).map_err(|_| CertificateError::BadEncoding)?;
        server.check_may_serve(now)?;

        let intermediates = Certificate::parse_readable(intermediates);
        let is_its_own_root =
            server.is_self_issued() && roots.iter().any(|root| root.der == server.der);
        let issuers = if is_its_own_root {
            Vec::new()
        } else {
            // webpki takes a root as a name and a key, so its dates and purposes are checked here.
            let chain = Chain {
                server: &server,
                intermediates: intermediates
                    .iter()
                    .filter(|issuer| issuer.is_authority(now))
                    .collect(),
                roots: roots
                    .iter()
                    .filter(|root| root.is_usable_root(now))
                    .collect(),
                algorithms: self.algorithms.all,
            };
            chain.find(now)?
        };

        if *checks_name {
            let is_constrained = issuers.iter().any(|issuer| issuer.has_name_constraints());
            if !server
                .is_for_host(&host.to_str(), is_constrained)
                .map_err(|_| CertificateError::BadEncoding)?
            {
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
        let offered = self
            .algorithms
            .mapping
            .iter()
            .find(|(scheme, _)| *scheme == signed.scheme);
        let (_, algorithms) =
            offered.ok_or(PeerMisbehaved::SignedHandshakeWithUnadvertisedSigScheme)?;
        check_signature(
            server,
            algorithms.iter().copied(),
            message,
            signed.signature(),
        )?;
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

/// The search for a chain. Every intermediate and root in it is current and may sign certificates for servers.
struct Chain<'a> {
    server: &'a Certificate,
    intermediates: Vec<&'a Certificate>,
    roots: Vec<&'a Certificate>,
    algorithms: &'static [&'static dyn SignatureVerificationAlgorithm],
}

impl<'a> Chain<'a> {
    /// Returns the issuers, from the server's own to the root.
    fn find(&self, now: UnixTime) -> Result<Vec<&'a Certificate>, CertificateError> {
        let issuers = match self.find_with_webpki(now) {
            Err(webpki::Error::UnsupportedCertVersion | webpki::Error::CaUsedAsEndEntity) => {
                self.find_plain()
            }
            result => result,
        };
        issuers
            .and_then(check_path_limits)
            .map_err(|error| match error {
                webpki::Error::UnknownIssuer => CertificateError::UnknownIssuer,
                other => CertificateError::Other(OtherError(Arc::new(other))),
            })
    }

    fn find_with_webpki(&self, now: UnixTime) -> Result<Vec<&'a Certificate>, webpki::Error> {
        let (anchors, roots): (Vec<_>, Vec<_>) = self
            .roots
            .iter()
            .filter_map(|root| Some((anchor_from_trusted_cert(&root.der).ok()?, *root)))
            .unzip();
        let intermediates: Vec<_> = self
            .intermediates
            .iter()
            .map(|issuer| issuer.der.clone())
            .collect();
        let server = EndEntityCert::try_from(&self.server.der)?;
        let usage = KeyUsage::server_auth();
        let path = server.verify_for_usage(
            self.algorithms,
            &anchors,
            &intermediates,
            now,
            usage,
            None,
            None,
        )?;

        let mut issuers = Vec::new();
        for used in path.intermediate_certificates() {
            let issuer = self
                .intermediates
                .iter()
                .find(|issuer| issuer.der == used.der());
            issuers.push(*issuer.ok_or(webpki::Error::UnknownIssuer)?);
        }
        let root = anchors
            .iter()
            .zip(roots)
            .find(|(anchor, _)| *anchor == path.anchor());
        issuers.push(root.ok_or(webpki::Error::UnknownIssuer)?.1);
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
            // Only webpki applies name constraints, so an issuer that has them cannot be used here.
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

fn check_path_limits(issuers: Vec<&Certificate>) -> Result<Vec<&Certificate>, webpki::Error> {
    for (authorities_below, issuer) in issuers.iter().enumerate() {
        if issuer
            .path_limit()
            .is_some_and(|limit| authorities_below > limit)
        {
            return Err(webpki::Error::PathLenConstraintViolated);
        }
    }
    Ok(issuers)
}
