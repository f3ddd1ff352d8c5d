//! What stands for the ID of a cluster that shows us only its certificate.

use base64::Engine;
use k8s_openapi::api::core::v1::Secret;
use openshift_agent_api::stored::fingerprint::short_hash;
use openshift_agent_runtime::workload;
use x509_parser::prelude::{ParsedExtension, Pem, X509Certificate, X509Name, parse_x509_certificate};

/// Each install makes its own. It lasts ten years, and the API's certificate only a month.
const SIGNER: &str = "kube-apiserver-lb-signer";

fn is_signer(name: &X509Name) -> bool {
    name.iter_common_name().any(|name| name.as_str() == Ok(SIGNER))
}

fn id_of_key(identifier: &[u8]) -> String {
    format!("ca-{}", short_hash(identifier))
}

pub fn is_of_a_ca(id: &str) -> bool {
    id.starts_with("ca-")
}

/// Any other CA may sign for the next cluster too, and consent to wipe this one must not hold for that.
pub fn id_of(certificate: &[u8]) -> String {
    let of_issuer = |parsed: &X509Certificate| {
        parsed.extensions().iter().find_map(|extension| match extension.parsed_extension() {
            ParsedExtension::AuthorityKeyIdentifier(key) => Some(id_of_key(key.key_identifier.as_ref()?.0)),
            _ => None,
        })
    };
    let parsed = parse_x509_certificate(certificate).ok().filter(|(_, parsed)| is_signer(parsed.issuer()));
    parsed
        .and_then(|(_, parsed)| of_issuer(&parsed))
        .unwrap_or_else(|| format!("certificate-{}", short_hash(certificate)))
}

/// The same for the clusters that a kubeconfig trusts.
pub fn ids_in(secret: &Secret) -> Vec<String> {
    let clusters = workload::parse(workload::kubeconfig(secret).unwrap_or_default()).map(|parsed| parsed.clusters);
    let bundles = clusters.into_iter().flatten().filter_map(|named| named.cluster?.certificate_authority_data);
    let bundles = bundles.filter_map(|bundle| base64::prelude::BASE64_STANDARD.decode(bundle).ok());
    let of_signer = |pem: Pem| {
        let signer = pem.parse_x509().ok().filter(|parsed| is_signer(parsed.subject()))?;
        signer.extensions().iter().find_map(|extension| match extension.parsed_extension() {
            ParsedExtension::SubjectKeyIdentifier(key) => Some(id_of_key(key.0)),
            _ => None,
        })
    };
    let in_bundle =
        |bundle: Vec<u8>| Vec::from_iter(Pem::iter_from_buffer(&bundle).map_while(Result::ok).filter_map(of_signer));
    bundles.flat_map(in_bundle).collect()
}

#[cfg(test)]
mod tests {
    use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair};

    use super::*;

    /// A kubeconfig that trusts a new CA of this name, and the IDs of two certificates that it has signed.
    fn cluster(signer: &str) -> (Secret, [String; 2]) {
        let (key, mut authority) = (KeyPair::generate().unwrap(), CertificateParams::default());
        authority.distinguished_name.push(DnType::CommonName, signer);
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let bundle = base64::prelude::BASE64_STANDARD.encode(authority.self_signed(&key).unwrap().pem());
        let kubeconfig = format!("clusters: [{{name: c, cluster: {{certificate-authority-data: {bundle}}}}}]");
        let issuer = Issuer::new(authority, key);
        let ids = [(); 2].map(|()| {
            let mut server = CertificateParams::new(["api.edge.example.com".to_owned()]).unwrap();
            server.use_authority_key_identifier_extension = true;
            id_of(server.signed_by(&KeyPair::generate().unwrap(), &issuer).unwrap().der())
        });
        (openshift_agent_runtime::secrets::secret(Default::default(), "", [("value", kubeconfig.as_bytes())]), ids)
    }

    #[test]
    fn the_id_outlasts_a_renewal_and_the_next_cluster_has_another() {
        let (kubeconfig, [first, renewed]) = cluster(SIGNER);
        assert_eq!((&first, ids_in(&kubeconfig)), (&renewed, vec![first.clone()]));
        assert_ne!(cluster(SIGNER).1[0], first);
    }

    #[test]
    fn a_companys_ca_does_not_stand_for_a_cluster() {
        let (kubeconfig, [one, another]) = cluster("Example Corp");
        assert_ne!(one, another);
        assert_eq!(ids_in(&kubeconfig), [""; 0]);
    }
}
