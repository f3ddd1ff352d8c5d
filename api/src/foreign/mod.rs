//! The parts of other projects' kinds that the providers use. Being partial, they are patched and never replaced.

pub mod assisted;
pub mod baremetal_operator;
pub mod capi;
pub mod go_provider;
pub mod kubernetes;
pub mod metal3;
pub mod openshift;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use k8s_openapi::jiff::Timestamp;
use kube::CustomResourceExt;

partial_types! {
    /// A condition in any project's style.
    pub struct Condition {
        #[serde(rename = "type")]
        #[schemars(extend("default" = ""))]
        pub type_: String,
        pub status: String,
        pub reason: String,
        pub message: String,
        pub last_transition_time: Option<String>,
    }
}

impl Condition {
    pub fn is_true(&self) -> bool {
        self.status == "True"
    }

    pub fn since(&self) -> Option<Timestamp> {
        self.last_transition_time.as_ref()?.parse().ok()
    }
}

pub fn condition<'a>(conditions: &'a [Condition], type_: &str) -> Option<&'a Condition> {
    conditions.iter().find(|condition| condition.type_ == type_)
}

pub fn is_true(conditions: &[Condition], type_: &str) -> bool {
    condition(conditions, type_).is_some_and(Condition::is_true)
}

/// Definitions that are enough to store the management cluster's foreign kinds, for a lab without the real ones.
pub fn definitions() -> Vec<CustomResourceDefinition> {
    vec![
        capi::Cluster::crd(),
        capi::Machine::crd(),
        capi::MachineDeployment::crd(),
        metal3::Metal3Machine::crd(),
        metal3::BareMetalHost::crd(),
        assisted::ClusterDeployment::crd(),
        assisted::ClusterImageSet::crd(),
        assisted::AgentClusterInstall::crd(),
        assisted::InfraEnv::crd(),
        assisted::Agent::crd(),
    ]
}
