//! Throwaway certificate authorities, and clients that trust them.

use std::sync::Arc;

use anyhow::Result;
use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair, PublicKeyData, SigningKey};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use tokio_rustls::TlsAcceptor;

use crate::json::base64;

/// Tells the lab's own requests from the providers'.
pub const USER_AGENT: &str = "openshift-agent-lab";

/// rcgen's default is P-384, whose handshakes take several times as long.
pub fn new_key() -> Result<KeyPair> {
    Ok(KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?)
}

pub struct Authority {
    pub pem: String,
    name: String,
    issuer: Issuer<'static, KeyPair>,
}

impl Authority {
    pub fn new(name: &str) -> Result<Self> {
        let key = new_key()?;
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, name);
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        Ok(Self { pem: params.self_signed(&key)?.pem(), name: name.to_owned(), issuer: Issuer::new(params, key) })
    }

    /// A server certificate and its key, in PEM.
    pub fn issue(&self, names: &[&str]) -> Result<(String, String)> {
        let key = new_key()?;
        let mut params = CertificateParams::new(names.iter().map(ToString::to_string).collect::<Vec<_>>())?;
        params.use_authority_key_identifier_extension = true;
        Ok((params.signed_by(&key, &self.issuer)?.pem(), key.serialize_pem()))
    }

    /// A client certificate of X.509 version 1, as `openssl x509 -req` can make, and its key. rcgen writes only version 3.
    pub fn issue_version_1(&self, group: &str) -> Result<(String, String)> {
        const ECDSA_WITH_SHA256: &[u8] = b"\x30\x0a\x06\x08\x2a\x86\x48\xce\x3d\x04\x03\x02";
        let der = |tag: u8, parts: &[&[u8]]| {
            let content = parts.concat();
            let length = match u16::try_from(content.len()).unwrap_or_default().to_be_bytes() {
                [0, low @ ..128] => vec![low],
                [0, low] => vec![0x81, low],
                [high, low] => vec![0x82, high, low],
            };
            [vec![tag], length, content].concat()
        };
        let attribute =
            |id: u8, text: &str| der(0x31, &[&der(0x30, &[&[6, 3, 0x55, 4, id], &der(0x0c, &[text.as_bytes()])])]);
        let (key, validity) = (new_key()?, [b"200101000000Z", b"491231000000Z"].map(|time| der(0x17, &[time])));
        let (issuer, subject) =
            (der(0x30, &[&attribute(3, &self.name)]), der(0x30, &[&attribute(10, group), &attribute(3, "user")]));
        let validity = der(0x30, &[&validity.concat()]);
        let body =
            der(0x30, &[&[2, 1, 1], ECDSA_WITH_SHA256, &issuer, &validity, &subject, &key.subject_public_key_info()]);
        let signature = der(3, &[&[0], &self.issuer.key().sign(&body)?]);
        let certificate = base64(der(0x30, &[&body, ECDSA_WITH_SHA256, &signature]));
        Ok((format!("-----BEGIN CERTIFICATE-----\n{certificate}\n-----END CERTIFICATE-----\n"), key.serialize_pem()))
    }

    pub fn acceptor(&self, names: &[&str]) -> Result<TlsAcceptor> {
        Ok(self.server_config(names)?.into())
    }

    pub fn server_config(&self, names: &[&str]) -> Result<Arc<rustls::ServerConfig>> {
        server_config(&self.issue(names)?)
    }
}

pub fn server_config((certificate, key): &(String, String)) -> Result<Arc<rustls::ServerConfig>> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let builder = rustls::ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    let config = builder.with_no_client_auth().with_single_cert(
        vec![CertificateDer::from_pem_slice(certificate.as_bytes())?],
        PrivateKeyDer::from_pem_slice(key.as_bytes())?,
    )?;
    Ok(Arc::new(config))
}

/// A server certificate and its key as `openssl req -x509` makes them: it signs itself, and says that it is a CA.
pub fn self_signed(name: &str, last_year: i32) -> Result<(String, String)> {
    let (key, mut params) = (new_key()?, CertificateParams::new([name.to_owned()])?);
    (params.is_ca, params.not_after) =
        (IsCa::Ca(BasicConstraints::Unconstrained), rcgen::date_time_ymd(last_year, 12, 31));
    Ok((params.self_signed(&key)?.pem(), key.serialize_pem()))
}

/// Trusts only `ca`, and ignores any proxy in the environment.
pub fn client_builder(ca: &str) -> Result<reqwest::ClientBuilder> {
    let roots = reqwest::Certificate::from_pem_bundle(ca.as_bytes())?;
    Ok(reqwest::Client::builder().no_proxy().tls_certs_only(roots).user_agent(USER_AGENT))
}

pub fn client(ca: &str) -> Result<reqwest::Client> {
    Ok(client_builder(ca)?.build()?)
}

pub fn kubeconfig(name: &str, server: &str, ca: &str, token: &str) -> String {
    let ca = base64(ca);
    format!(
        r#"apiVersion: v1
kind: Config
clusters:
- name: "{name}"
  cluster:
    server: {server}
    certificate-authority-data: {ca}
users:
- name: admin
  user:
    token: {token}
contexts:
- name: admin
  context:
    cluster: "{name}"
    user: admin
current-context: admin
"#
    )
}
