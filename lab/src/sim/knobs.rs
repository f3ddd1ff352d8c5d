//! What a test can change about the simulators' behaviour, at any moment.

use std::time::Duration;

use crate::HttpFault;

/// For a whole namespace.
#[derive(Clone, Debug)]
pub struct SiteKnobs {
    /// How long each simulated step takes: a boot, a stage, a state.
    pub pace: Duration,
    /// A host stays in each stage of its install for a step. Otherwise its Agent misses the short ones, as a real one does.
    pub shows_every_stage: bool,
    /// The installer's controllers and HTTP API stop. Its webhooks are another process, and go on.
    pub installer_down: bool,
    /// How the installer answers a download of the discovery Ignition.
    pub installer_fault: Option<HttpFault>,
    /// How it answers every call to its REST API.
    pub rest_fault: Option<HttpFault>,
    /// Without it an InfraEnv has no ISO and no boot artifacts, and reports no errors.
    pub image_service: bool,
    /// As on OpenShift, the installer publishes Routes, and its Services speak only TLS.
    pub has_routes: bool,
    /// Hive's `deleteProtection`: it protects each ClusterDeployment that does not say otherwise.
    pub delete_protection: bool,
    /// As up to CAPM3 1.13, so that garbage collection can take a host along.
    pub metal3_machine_owns_host: bool,
    /// A private registry of the installer's own images, which every pull secret must then cover.
    pub required_registry: Option<String>,
}

impl Default for SiteKnobs {
    fn default() -> Self {
        Self {
            pace: Duration::from_millis(100),
            shows_every_stage: false,
            installer_down: false,
            installer_fault: None,
            rest_fault: None,
            image_service: true,
            has_routes: false,
            delete_protection: false,
            metal3_machine_owns_host: false,
            required_registry: None,
        }
    }
}

/// For one cluster, by the name of its Cluster.
#[derive(Clone, Debug, Default)]
pub struct ClusterKnobs {
    /// CAPM3 takes no host for a Machine that has its bootstrap data.
    pub hold_claim: bool,
    /// Booted hosts do not register.
    pub hold_registration: bool,
    /// Hosts stay in this stage, such as `Writing image to disk`, or the cluster stays in the state
    /// `preparing-for-installation` or `finalizing`.
    pub hold_at: Option<&'static str>,
    /// A live ISO stays the first boot device, so an installed host boots into discovery again.
    pub iso_boots_again: bool,
    /// Each preparation fails, and the installer keeps trying.
    pub fail_preparation: bool,
    /// The installer reports failure although ClusterVersion completed.
    pub fail_after_completion: bool,
    /// The installer does not put an Agent's `nodeLabels` on its Node.
    pub ignore_node_labels: bool,
    /// The installer does not approve a day-2 host's CSRs.
    pub ignore_certificate_requests: bool,
    pub api: Reachability,
    /// An admission policy of the cluster refuses every write, in these words.
    pub refuse_writes: Option<&'static str>,
    /// Upgrades get `ReleaseAccepted=False` with this cause, unless forced.
    pub refuse_upgrade: Option<String>,
    /// An accepted upgrade stays `Partial`.
    pub hold_upgrade: bool,
    /// An accepted upgrade stays `Partial`, and ClusterVersion is `Failing`.
    pub fail_upgrade: bool,
    /// The workers' pools do not get to the new release.
    pub hold_worker_pools: bool,
    /// The cluster can pull a release only through a mirror set that leads here.
    pub only_registry: Option<String>,
    /// The cluster cannot reach the store of release signatures.
    pub no_signature_store: bool,
    /// OpenShift's own Machine API runs, so the etcd operator admits none of our nodes.
    pub machine_api: bool,
    pub stall_learners: bool,
    /// The etcd operator adds a removed member again just as its Node is deleted.
    pub add_members_back: bool,
    /// The static pods of this name, such as `kube-apiserver`, are not ready.
    pub failing_pods: Option<&'static str>,
}

/// How a workload cluster's API behaves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reachability {
    #[default]
    Reachable,
    /// Closes each connection.
    Unreachable,
    /// Accepts requests and never answers.
    Hanging,
    Faulty(HttpFault),
}
