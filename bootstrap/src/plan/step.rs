//! What a plan can ask for.

use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::api::certificates::v1::CertificateSigningRequest;
use k8s_openapi::api::core::v1::{Secret, Taint};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::api::ApiResource;
use openshift_agent_api::config::OpenshiftAssistedConfig;
use openshift_agent_api::foreign::assisted::NmStateConfig;
use openshift_agent_api::foreign::capi::Machine;
use openshift_agent_api::foreign::metal3::{BareMetalHost, Metal3Machine};
use openshift_agent_installer::host::HostChange;
use openshift_agent_runtime::write::Write;

#[derive(Debug, PartialEq)]
pub enum Step {
    Config(Write<OpenshiftAssistedConfig>),
    Machine(Write<Machine>),
    Secret(Write<Secret>),
    Metal3Machine(ApiResource, Write<Metal3Machine>),
    AddMetal3Condition {
        resource: ApiResource,
        machine: Arc<Metal3Machine>,
        list: &'static str,
        condition: Condition,
    },
    BareMetalHost(Write<BareMetalHost>),
    NmStateConfig(Write<NmStateConfig>),
    Installer(HostChange),
    Csr(CsrAction),
    /// Stops the steps after it unless the API server confirms that the install has not started. The control plane
    /// records the start first and lists the Machines afterwards, so one of the two always sees the other.
    ConfirmDiscovering {
        control_plane: String,
    },
    /// Deletes the Node of this name, unless a Machine has it. A cluster that does not answer holds nothing up.
    RemoveUnlinkedNode(String),
    LinkNode {
        labels: BTreeMap<String, String>,
        provider_id: Option<String>,
        /// The whole list, with the version of the Node that it was made from.
        taints: Option<(Vec<Taint>, Option<String>)>,
    },
}

#[derive(Debug, PartialEq)]
pub enum CsrAction {
    Approve(Box<CertificateSigningRequest>),
    Renew(Box<CertificateSigningRequest>),
    Label(BTreeMap<String, String>),
}
