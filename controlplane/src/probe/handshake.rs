//! Reads a server's certificate. The handshake ends there, so nothing is trusted and nothing is sent.

use std::sync::{Arc, OnceLock};

use http::Uri;
use hyper_util::rt::TokioIo;
use openshift_agent_connect::dial::{Stream, dial, proxy_from_environment};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, SignatureScheme};
use tokio_rustls::TlsConnector;
use tower::BoxError;

/// `None` if the server's certificate is for other names. It goes through `HTTPS_PROXY`, as calls to a cluster do.
pub async fn certificate_for(name: &str, address: &str) -> Result<Option<CertificateDer<'static>>, BoxError> {
    let (name, target) = (ServerName::try_from(name.to_owned())?, format!("https://{address}").parse::<Uri>()?);
    let proxy = proxy_from_environment(&target);
    let certificate = shake_hands(dial(target, proxy).await?, &name).await?;
    let is_for_name = rustls::client::verify_server_name(&ParsedCertificate::try_from(&certificate)?, &name).is_ok();
    Ok(is_for_name.then_some(certificate))
}

/// kube-apiserver picks its certificate by the name that it is asked for, at a VIP too.
async fn shake_hands(stream: Stream, name: &ServerName<'static>) -> Result<CertificateDer<'static>, BoxError> {
    let builder = ClientConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()));
    let schemes = aws_lc_rs::default_provider().signature_verification_algorithms.supported_schemes();
    let recorder = Arc::new(Recorder { schemes, certificate: OnceLock::new() });
    let config = builder
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(recorder.clone())
        .with_no_client_auth();
    let refusal = TlsConnector::from(Arc::new(config)).connect(name.clone(), TokioIo::new(stream)).await.err();
    recorder.certificate.get().cloned().ok_or_else(|| refusal.map_or("it showed no certificate".into(), Into::into))
}

/// Notes the certificate, and refuses it.
#[derive(Debug)]
struct Recorder {
    schemes: Vec<SignatureScheme>,
    certificate: OnceLock<CertificateDer<'static>>,
}

fn refuse<T>() -> Result<T, rustls::Error> {
    Err(CertificateError::UnknownIssuer.into())
}

impl ServerCertVerifier for Recorder {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        self.certificate.get_or_init(|| certificate.clone().into_owned());
        refuse()
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        refuse()
    }

    fn verify_tls13_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        refuse()
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.schemes.clone()
    }
}
