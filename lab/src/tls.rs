//! Throwaway certificate authorities, and clients that trust them.

use std::sync::Arc;

use anyhow::Result;
use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use tokio_rustls::TlsAcceptor;

use crate::json::base64;

/// Tells the lab's own requests from the providers'.
pub const USER_AGENT: &str = "openshift-agent-lab";

pub struct Authority {
    pub pem: String,
    issuer: Issuer<'static, KeyPair>,
}

impl Authority {
    pub fn new(name: &str) -> Result<Self> {
        let key = KeyPair::generate()?;
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, name);
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        Ok(Self { pem: params.self_signed(&key)?.pem(), issuer: Issuer::new(params, key) })
    }

    /// A server certificate and its key, in PEM.
    pub fn issue(&self, names: &[&str]) -> Result<(String, String)> {
        let key = KeyPair::generate()?;
        let mut params = CertificateParams::new(names.iter().map(ToString::to_string).collect::<Vec<_>>())?;
        params.use_authority_key_identifier_extension = true;
        Ok((params.signed_by(&key, &self.issuer)?.pem(), key.serialize_pem()))
    }

    pub fn acceptor(&self, names: &[&str]) -> Result<TlsAcceptor> {
        Ok(self.server_config(names)?.into())
    }

    pub fn server_config(&self, names: &[&str]) -> Result<Arc<rustls::ServerConfig>> {
        let (certificate, key) = self.issue(names)?;
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let builder = rustls::ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        let config = builder.with_no_client_auth().with_single_cert(
            vec![CertificateDer::from_pem_slice(certificate.as_bytes())?],
            PrivateKeyDer::from_pem_slice(key.as_bytes())?,
        )?;
        Ok(Arc::new(config))
    }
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
