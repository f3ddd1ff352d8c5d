//! Reads a server's certificate. The handshake ends there, so nothing is trusted and nothing is sent.

use std::sync::{Arc, OnceLock};

use http::Uri;
use hyper_rustls::HttpsConnectorBuilder;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, SignatureScheme};
use rustls_platform_verifier::ConfigVerifierExt;
use tokio_rustls::TlsConnector;
use tower::{BoxError, Service, ServiceExt};

/// `None` if the server's certificate is for other names. It goes through `HTTPS_PROXY`, as calls to a cluster do.
pub async fn certificate_for(name: &str, address: &str) -> Result<Option<CertificateDer<'static>>, BoxError> {
    let (name, target) = (ServerName::try_from(name.to_owned())?, format!("https://{address}").parse::<Uri>()?);
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    let certificate = match Matcher::from_env().intercept(&target) {
        None => shake_hands(tcp, target, &name).await?,
        Some(proxy) if proxy.uri().scheme_str() == Some("https") => {
            let tls = HttpsConnectorBuilder::new().with_tls_config(ClientConfig::with_platform_verifier()?);
            shake_hands(tunnel(&proxy, tls.https_only().enable_http1().wrap_connector(tcp)), target, &name).await?
        }
        Some(proxy) => shake_hands(tunnel(&proxy, tcp), target, &name).await?,
    };
    let is_for_name = rustls::client::verify_server_name(&ParsedCertificate::try_from(&certificate)?, &name).is_ok();
    Ok(is_for_name.then_some(certificate))
}

fn tunnel<C>(proxy: &Intercept, connector: C) -> Tunnel<C> {
    proxy.basic_auth().into_iter().cloned().fold(Tunnel::new(proxy.uri().clone(), connector), Tunnel::with_auth)
}

/// kube-apiserver picks its certificate by the name that it is asked for, at a VIP too.
async fn shake_hands<C>(
    connector: C,
    target: Uri,
    name: &ServerName<'static>,
) -> Result<CertificateDer<'static>, BoxError>
where
    C: Service<Uri, Error: Into<BoxError>, Response: hyper::rt::Read + hyper::rt::Write + Unpin>,
{
    let stream = TokioIo::new(connector.oneshot(target).await.map_err(Into::into)?);
    let builder = ClientConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()));
    let schemes = aws_lc_rs::default_provider().signature_verification_algorithms.supported_schemes();
    let recorder = Arc::new(Recorder { schemes, certificate: OnceLock::new() });
    let config = builder
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(recorder.clone())
        .with_no_client_auth();
    let refusal = TlsConnector::from(Arc::new(config)).connect(name.clone(), stream).await.err();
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
