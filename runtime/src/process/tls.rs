//! TLS for the manager's servers. It follows the certificate files, and on OpenShift the cluster's TLS profile.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use axum_server::tls_rustls::RustlsConfig;
use openshift_agent_api::foreign::openshift::{API_SERVER_CRD, ApiServer, ApiServerSpec};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{CipherSuite, ServerConfig};

use crate::cache::no_index;
use crate::hub::{Hub, WatchScope};

/// The kubelet swaps a mounted Secret's files through links, which file watches miss.
const CHECK_EVERY: Duration = Duration::from_secs(1);

/// The TLS 1.2 suites that we can offer, under OpenSSL's names, which OpenShift uses.
const SUITES: [(&str, CipherSuite); 6] = [
    ("ECDHE-ECDSA-AES128-GCM-SHA256", CipherSuite::TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256),
    ("ECDHE-RSA-AES128-GCM-SHA256", CipherSuite::TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256),
    ("ECDHE-ECDSA-AES256-GCM-SHA384", CipherSuite::TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384),
    ("ECDHE-RSA-AES256-GCM-SHA384", CipherSuite::TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384),
    ("ECDHE-ECDSA-CHACHA20-POLY1305", CipherSuite::TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256),
    ("ECDHE-RSA-CHACHA20-POLY1305", CipherSuite::TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256),
];

/// TLS 1.3 is always on, with all its suites, as in OpenShift's own servers. A profile chooses what TLS 1.2 gets.
fn tls12_suites(cluster: Option<&ApiServerSpec>) -> Vec<CipherSuite> {
    let honoured = cluster.filter(|spec| !matches!(spec.tls_adherence.as_str(), "" | "LegacyAdheringComponentsOnly"));
    let profile = honoured.and_then(|spec| spec.tls_security_profile.as_ref());
    let allows = |name: &str| match profile.map(|profile| (profile.type_.as_str(), &profile.custom)) {
        Some(("Modern", _)) => false,
        Some(("Custom", Some(custom))) => {
            custom.min_tls_version != "VersionTLS13" && custom.ciphers.iter().any(|it| it == name)
        }
        _ => true,
    };
    SUITES.iter().filter(|(name, _)| allows(name)).map(|(_, suite)| *suite).collect()
}

/// A certificate chain and its key, as PEM.
#[derive(Clone, PartialEq)]
struct ServingCertificate(Vec<u8>, Vec<u8>);

fn server_config(
    identity: &ServingCertificate,
    tls12: &[CipherSuite],
    http2: bool,
) -> anyhow::Result<Arc<ServerConfig>> {
    let chain =
        CertificateDer::pem_slice_iter(&identity.0).collect::<Result<Vec<_>, _>>().context("tls.crt is not PEM")?;
    ensure!(!chain.is_empty(), "tls.crt holds no certificate");
    let key = PrivateKeyDer::from_pem_slice(&identity.1).ok().context("tls.key holds no private key")?;
    let mut reconciler = rustls::crypto::aws_lc_rs::default_provider();
    reconciler.cipher_suites.retain(|suite| suite.tls13().is_some() || tls12.contains(&suite.suite()));
    let versions = if tls12.is_empty() { &[&rustls::version::TLS13] } else { rustls::ALL_VERSIONS };
    let builder = ServerConfig::builder_with_provider(reconciler.into()).with_protocol_versions(versions)?;
    let mut config = builder.with_no_client_auth().with_single_cert(chain, key)?;
    config.alpn_protocols = http2.then(|| b"h2".to_vec()).into_iter().chain([b"http/1.1".to_vec()]).collect();
    Ok(Arc::new(config))
}

/// The settings of one server. Without a directory, and until its files appear, the certificate is self-signed.
pub(crate) fn follow(hub: Arc<Hub>, directory: Option<PathBuf>, http2: bool) -> anyhow::Result<RustlsConfig> {
    let made = rcgen::generate_simple_self_signed(["localhost".to_owned()])?;
    let mut identity = ServingCertificate(made.cert.pem().into(), made.signing_key.serialize_pem().into());
    let config = RustlsConfig::from_config(server_config(&identity, &tls12_suites(None), http2)?);
    let served = config.clone();
    tokio::spawn(async move {
        let (mut profiles, mut applied, mut complaint) = (None, None, None);
        loop {
            if profiles.is_none() && hub.crds.has(API_SERVER_CRD) {
                profiles = Some(hub.cache::<ApiServer>(WatchScope::Cluster, no_index));
            }
            let cluster = profiles.as_ref().and_then(|profiles| profiles.peek("", "cluster").ok().flatten());
            let suites = tls12_suites(cluster.as_ref().map(|cluster| &cluster.spec));
            // The two files are not replaced in one step. Until they fit together, the last good pair stays.
            let loaded = directory.as_ref().map(|directory| {
                let read = |name| {
                    std::fs::read(directory.join(name))
                        .with_context(|| format!("cannot read {}", directory.join(name).display()))
                };
                let found = ServingCertificate(read("tls.crt")?, read("tls.key")?);
                if found != identity {
                    server_config(&found, &suites, http2)?;
                    identity = found;
                }
                anyhow::Ok(())
            });
            let failure = loaded.and_then(Result::err).map(|error| format!("{error:#}"));
            if let Some(failure) = failure.as_ref().filter(|_| failure != complaint) {
                tracing::warn!("the webhook's certificate is not loaded: {failure}");
            }
            complaint = failure;
            let wanted = Some((identity.clone(), suites.clone()));
            if wanted != applied
                && let Ok(new) = server_config(&identity, &suites, http2)
            {
                served.reload_from_config(new);
                applied = wanted;
            }
            tokio::time::sleep(CHECK_EVERY).await;
        }
    });
    Ok(config)
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn the_profile_counts_only_where_the_cluster_asks_for_adherence() {
        let custom = |version| json!({"type": "Custom", "custom": {"minTLSVersion": version, "ciphers": ["AES128-SHA", SUITES[1].0]}});
        for (adherence, profile, count) in [
            ("", json!({"type": "Modern"}), 6),
            ("LegacyAdheringComponentsOnly", json!({"type": "Modern"}), 6),
            ("StrictAllComponents", json!({"type": "Modern"}), 0),
            ("StrictAllComponents", json!({"type": "Old"}), 6),
            ("StrictAllComponents", json!(null), 6),
            ("SomethingNewer", custom("VersionTLS11"), 1),
            ("StrictAllComponents", custom("VersionTLS13"), 0),
        ] {
            let spec =
                serde_json::from_value(json!({"tlsAdherence": adherence, "tlsSecurityProfile": profile})).unwrap();
            assert_eq!(tls12_suites(Some(&spec)).len(), count, "{adherence} {profile}");
        }
    }
}
