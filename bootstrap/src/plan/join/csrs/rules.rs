//! What a kubelet's CSR must look like. An approved one is a node's whole identity.

use std::collections::BTreeSet;
use std::net::IpAddr;

use k8s_openapi::api::certificates::v1::CertificateSigningRequest;
use k8s_openapi::jiff::Timestamp;
use x509_parser::prelude::{FromDer, GeneralName, ParsedExtension, X509CertificationRequest};

const NODES: &str = "system:nodes";
const AUTHENTICATED: &str = "system:authenticated";
const BOOTSTRAPPER: &str = "system:serviceaccount:openshift-machine-config-operator:node-bootstrapper";
const BOOTSTRAPPER_GROUPS: [&str; 3] =
    ["system:serviceaccounts", "system:serviceaccounts:openshift-machine-config-operator", AUTHENTICATED];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    Client,
    Serving,
}

/// The host of a Machine that is joining now, or coming back.
pub struct JoiningNode<'a> {
    pub name: &'a str,
    /// A joining host's are from the installer's inventory, since a node writes those of its Node itself.
    pub addresses: &'a [IpAddr],
    /// When the Machine was made.
    pub since: Timestamp,
    /// Why it gets no client certificate, whatever the request.
    pub client_refusal: Option<&'static str>,
}

fn require(holds: bool, otherwise: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(otherwise) }
}

fn set(list: &Option<Vec<String>>) -> BTreeSet<&str> {
    list.iter().flatten().map(String::as_str).collect()
}

/// `None` if the request does not claim the joining Node's name. Otherwise its purpose, or the rule that it breaks.
pub fn check(request: &CertificateSigningRequest, joining: &JoiningNode) -> Option<Result<Purpose, &'static str>> {
    let (_, pem) = x509_parser::pem::parse_x509_pem(&request.spec.request.0).ok()?;
    let (_, content) = X509CertificationRequest::from_der(&pem.contents).ok()?;
    let user = format!("system:node:{}", joining.name);
    let is_named = |name: &_| x509_parser::x509::AttributeTypeAndValue::as_str(name).is_ok_and(|name| name == user);
    let claims_name = content.certification_request_info.subject.iter_common_name().any(is_named);
    claims_name.then(|| judge(request, &content, &user, joining))
}

fn judge(
    request: &CertificateSigningRequest,
    content: &X509CertificationRequest,
    user: &str,
    joining: &JoiningNode,
) -> Result<Purpose, &'static str> {
    let spec = &request.spec;
    let (purpose, requester, groups, usage): (_, _, &[&str], _) = match spec.signer_name.as_str() {
        "kubernetes.io/kube-apiserver-client-kubelet" => {
            (Purpose::Client, BOOTSTRAPPER, &BOOTSTRAPPER_GROUPS, "client auth")
        }
        "kubernetes.io/kubelet-serving" => (Purpose::Serving, user, &[NODES, AUTHENTICATED], "server auth"),
        _ => return Err("its signer is not one for kubelets"),
    };
    require(spec.username.as_deref() == Some(requester), "it comes from another user")?;
    require(set(&spec.groups) == groups.iter().copied().collect(), "its user is in other groups")?;
    let mut usages = set(&spec.usages);
    usages.remove("key encipherment");
    require(usages == ["digital signature", usage].into(), "it asks for other usages")?;
    require(content.verify_signature().is_ok(), "its signature does not verify")?;
    let subject = &content.certification_request_info.subject;
    let is_a_node = subject.iter_organization().any(|name| name.as_str().is_ok_and(|name| name == NODES));
    require(is_a_node && subject.iter_attributes().count() == 2, "its subject is not that of a node")?;
    let is_new = super::created(&request.metadata).is_some_and(|created| created >= joining.since);
    require(is_new, "it is older than the Machine")?;
    let names = alternative_names(content)?;
    match purpose {
        Purpose::Client => {
            require(names.is_empty(), "it has alternative names")?;
            joining.client_refusal.map_or(Ok(()), Err)?;
        }
        Purpose::Serving => {
            require(!names.is_empty(), "it has no alternative name")?;
            require(names.iter().all(|name| joining.owns(name)), "it has a name or address that is not the host's")?;
        }
    }
    Ok(purpose)
}

/// From every attribute and extension, since a signer may read another of several than we would.
fn alternative_names<'a>(content: &'a X509CertificationRequest) -> Result<Vec<&'a GeneralName<'a>>, &'static str> {
    use x509_parser::cri_attributes::ParsedCriAttribute;
    let mut names = Vec::new();
    for attribute in content.certification_request_info.iter_attributes() {
        let ParsedCriAttribute::ExtensionRequest(requested) = attribute.parsed_attribute() else {
            return Err("it has an attribute that no kubelet sends");
        };
        for extension in &requested.extensions {
            match extension.parsed_extension() {
                ParsedExtension::SubjectAlternativeName(found) => names.extend(&found.general_names),
                _ => return Err("it has an extension that no kubelet sends"),
            }
        }
    }
    Ok(names)
}

impl JoiningNode<'_> {
    fn owns(&self, name: &GeneralName) -> bool {
        match name {
            GeneralName::DNSName(name) => name.eq_ignore_ascii_case(self.name),
            GeneralName::IPAddress(bytes) => self.addresses.iter().any(|address| match address {
                IpAddr::V4(address) => address.octets() == **bytes,
                IpAddr::V6(address) => address.octets() == **bytes,
            }),
            _ => false,
        }
    }
}
