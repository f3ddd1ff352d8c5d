//! Where each kind lives in the API.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Metal3Version {
    #[default]
    V1beta1,
    V1beta2,
}

impl Metal3Version {
    pub fn name(self) -> &'static str {
        match self {
            Self::V1beta1 => "v1beta1",
            Self::V1beta2 => "v1beta2",
        }
    }

    /// The key of a machine's image that holds its format.
    pub fn format_key(self) -> &'static str {
        match self {
            Self::V1beta1 => "format",
            Self::V1beta2 => "diskFormat",
        }
    }
}

pub const CONTROL_PLANE: &str = "OpenshiftAssistedControlPlane";
pub const CONTROL_PLANE_TEMPLATE: &str = "OpenshiftAssistedControlPlaneTemplate";
pub const UPGRADE_POLICY: &str = "OpenshiftAssistedUpgradePolicy";
pub const CONFIG: &str = "OpenshiftAssistedConfig";
pub const CONFIG_TEMPLATE: &str = "OpenshiftAssistedConfigTemplate";

pub const PROVIDERS: &[&str] = &[CONTROL_PLANE, CONTROL_PLANE_TEMPLATE, CONFIG, CONFIG_TEMPLATE];
pub const CLUSTER_API: &[&str] = &["Cluster", "MachineDeployment", "MachineSet", "MachinePool", "Machine"];
pub const METAL3: &[&str] =
    &["Metal3Cluster", "Metal3ClusterTemplate", "Metal3Machine", "Metal3MachineTemplate", "Metal3DataTemplate"];
pub const GENERIC: &[&str] = &["LabCluster", "LabMachine", "LabMachineTemplate"];
pub const INSTALLER: &[&str] = &["ClusterDeployment", "AgentClusterInstall", "InfraEnv", "Agent"];

/// Every kind that the lab needs a CRD for, apart from the providers' own.
pub fn foreign() -> Vec<&'static str> {
    [CLUSTER_API, METAL3, GENERIC, INSTALLER, &["ClusterClass", "BareMetalHost", "ClusterImageSet", "NMStateConfig"]]
        .concat()
}

/// Every kind that can be part of a cluster.
pub fn all() -> Vec<&'static str> {
    [&foreign(), PROVIDERS, &["Secret", "ConfigMap"]].concat()
}

pub fn api_version(kind: &str, metal3: Metal3Version) -> &'static str {
    match kind {
        CONTROL_PLANE | CONTROL_PLANE_TEMPLATE | UPGRADE_POLICY => "controlplane.cluster.x-k8s.io/v1alpha3",
        CONFIG | CONFIG_TEMPLATE => "bootstrap.cluster.x-k8s.io/v1alpha2",
        "BareMetalHost" => "metal3.io/v1alpha1",
        "ClusterDeployment" | "ClusterImageSet" => "hive.openshift.io/v1",
        "AgentClusterInstall" => "extensions.hive.openshift.io/v1beta1",
        "InfraEnv" | "Agent" | "NMStateConfig" => "agent-install.openshift.io/v1beta1",
        "CustomResourceDefinition" => "apiextensions.k8s.io/v1",
        "Lease" => "coordination.k8s.io/v1",
        "Deployment" => "apps/v1",
        _ if kind == "ClusterClass" || CLUSTER_API.contains(&kind) => "cluster.x-k8s.io/v1beta2",
        _ if METAL3.contains(&kind) && metal3 == Metal3Version::V1beta1 => "infrastructure.cluster.x-k8s.io/v1beta1",
        _ if METAL3.contains(&kind) || GENERIC.contains(&kind) => "infrastructure.cluster.x-k8s.io/v1beta2",
        _ => "v1",
    }
}

pub fn group(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

pub fn plural(kind: &str) -> String {
    let singular = kind.to_lowercase();
    match singular.strip_suffix('y') {
        Some(stem) => format!("{stem}ies"),
        None if singular.ends_with('s') => format!("{singular}es"),
        None => format!("{singular}s"),
    }
}

pub fn is_namespaced(kind: &str) -> bool {
    !["Namespace", "CustomResourceDefinition", "ClusterRole", "ClusterRoleBinding", "ClusterImageSet", UPGRADE_POLICY]
        .contains(&kind)
        && !kind.ends_with("WebhookConfiguration")
        && !kind.contains("AdmissionPolicy")
}
