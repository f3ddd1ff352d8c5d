//! Labels, annotations and finalizers. All of them are stored on users' objects, so none may change.

// Cluster API's.
pub const CLUSTER_NAME: &str = "cluster.x-k8s.io/cluster-name";
pub const CONTROL_PLANE: &str = "cluster.x-k8s.io/control-plane";
pub const CONTROL_PLANE_NAME: &str = "cluster.x-k8s.io/control-plane-name";
pub const DEPLOYMENT_NAME: &str = "cluster.x-k8s.io/deployment-name";
pub const WATCH_FILTER: &str = "cluster.x-k8s.io/watch-filter";
pub const PAUSED: &str = "cluster.x-k8s.io/paused";
/// On a Node: the Machine that Cluster API has linked it to.
pub const NODE_MACHINE: &str = "cluster.x-k8s.io/machine";
pub const DELETE_MACHINE: &str = "cluster.x-k8s.io/delete-machine";
pub const REMEDIATE_MACHINE: &str = "cluster.x-k8s.io/remediate-machine";
pub const SKIP_REMEDIATION: &str = "cluster.x-k8s.io/skip-remediation";
pub const CLONED_FROM_NAME: &str = "cluster.x-k8s.io/cloned-from-name";
pub const CLONED_FROM_GROUP_KIND: &str = "cluster.x-k8s.io/cloned-from-groupkind";
pub const CONVERSION_DATA: &str = "cluster.x-k8s.io/conversion-data";
pub const MOVE: &str = "clusterctl.cluster.x-k8s.io/move";
pub const DELETE_FOR_MOVE: &str = "clusterctl.cluster.x-k8s.io/delete-for-move";
pub const MACHINE_FINALIZER: &str = "machine.cluster.x-k8s.io";
pub const SECRET_TYPE: &str = "cluster.x-k8s.io/secret";

// Shared with the Go provider.
pub const RELEASE_REPOSITORY: &str = "cluster.x-k8s.io/release-image-repository-override";
pub const INSTALL_CONFIG_OVERRIDE: &str = "controlplane.cluster.x-k8s.io/install-config-override";
pub const DISCOVERY_IGNITION: &str = "openshiftassistedconfig.cluster.x-k8s.io/discovery-ignition-override";
pub const HOST_IGNITION: &str = "openshiftassistedconfig.cluster.x-k8s.io/ignition-override";
pub const IGNITION_OVERRIDES: [&str; 2] = [DISCOVERY_IGNITION, HOST_IGNITION];
pub const CONFIG_NAME: &str = "bootstrap.cluster.x-k8s.io/openshiftAssistedConfig";
pub const CONFIG_FINALIZER: &str = "openshiftassistedconfig.bootstrap.cluster.x-k8s.io/deprovision";
pub const CONTROL_PLANE_FINALIZER: &str = "openshiftassistedcontrolplane.controlplane.cluster.x-k8s.io/deprovision";

// As ZTP's users write them on a BareMetalHost.
pub const BARE_METAL_HOST_IGNITION: &str = "bmac.agent-install.openshift.io/ignition-config-overrides";
pub const BARE_METAL_HOST_INSTALLER_ARGS: &str = "bmac.agent-install.openshift.io/installer-args";

// Ours.
pub const PREFIX: &str = "openshift-agent.cluster.x-k8s.io/";
/// On a control plane: the [`crate::stored::record::InstallRecord`].
pub const INSTALL_RECORD: &str = "openshift-agent.cluster.x-k8s.io/install";
/// On a published kubeconfig: the [`crate::stored::record::SavedInstall`].
pub const SAVED_INSTALL: &str = "openshift-agent.cluster.x-k8s.io/installed-as";
/// On an installer object, or on the config whose Agent is gone: the [`crate::stored::fingerprint::Fingerprints`] of what it was made from.
pub const MADE_FROM: &str = "openshift-agent.cluster.x-k8s.io/made-from";
/// On a copy of a template: the state of the template when it was copied.
pub const TEMPLATE_REVISION: &str = "openshift-agent.cluster.x-k8s.io/template-revision";
/// The labels and annotations that came from the control plane, so that their removal can follow too.
pub const PROPAGATED: &str = "openshift-agent.cluster.x-k8s.io/propagated";
/// What the API version that an object is read at has no field for.
pub const CONVERSION_LEFTOVERS: &str = "openshift-agent.cluster.x-k8s.io/conversion";
/// A label on the Secrets and ConfigMaps that the providers write. It outlives a restore that drops owners.
pub const MANAGED: &str = "openshift-agent.cluster.x-k8s.io/managed";
/// On a MachineConfigPool: it was we who paused it.
pub const PAUSED_POOL: &str = "openshift-agent.cluster.x-k8s.io/paused";
/// On a control plane: whether its cluster gets the management cluster's mirrors.
pub const HUB_MIRRORS: &str = "openshift-agent.cluster.x-k8s.io/hub-mirrors";
/// On a Cluster: the time until which hosts may be booted and their install disks erased.
pub const ERASE_UNTIL: &str = "openshift-agent.cluster.x-k8s.io/erase-until";
/// On a Cluster or a BareMetalHost: what happens to the disks that a host is not installed to.
pub const OTHER_DISKS: &str = "openshift-agent.cluster.x-k8s.io/other-disks";
/// On a config whose host has no BareMetalHost: the disk to install to.
pub const INSTALL_DISK: &str = "openshift-agent.cluster.x-k8s.io/install-disk";
/// The annotations of a config that are settings, and so are copied with its spec.
pub const CONFIG_SETTINGS: [&str; 3] = [DISCOVERY_IGNITION, HOST_IGNITION, INSTALL_DISK];
/// On a BareMetalHost: the config that has set its `consumerRef`, until Metal3 takes the host.
pub const RESERVED_FOR: &str = "openshift-agent.cluster.x-k8s.io/reserved-for";
/// On a BareMetalHost: the [`crate::stored::host_history::UsedBy`].
pub const USED_BY: &str = "openshift-agent.cluster.x-k8s.io/used-by";
/// On a BareMetalHost: its disks, as its Agent last reported them.
pub const DISKS: &str = "openshift-agent.cluster.x-k8s.io/disks";
/// On a BareMetalHost that has left a cluster: Metal3 keeps it powered off.
pub const KEEP_OFF: &str = "reboot.metal3.io/openshift-agent";
/// A label on our copies of NMStateConfigs, by which an InfraEnv selects them.
pub const ADDRESS_SET: &str = "openshift-agent.cluster.x-k8s.io/address-set";
/// On a cluster's image config: the entries of its `registrySources` that are ours.
pub const REGISTRY_SOURCES: &str = "openshift-agent.cluster.x-k8s.io/registry-sources";
/// A label on a Cluster, and our copy of it on its objects: admission refuses what would stop or wipe the site.
pub const PROTECT: &str = "openshift-agent.cluster.x-k8s.io/protect";
/// A label on a BareMetalHost that is to outlive its Cluster. Admission keeps Metal3 from changing it.
pub const ORPHAN: &str = "openshift-agent.cluster.x-k8s.io/orphan";
/// On a cluster's ClusterVersion: the [`crate::stored::owner_mark::OwnerMark`].
pub const OWNER_MARK: &str = "openshift-agent.cluster.x-k8s.io/owner";
/// On a control plane: a version whose upgrade waits for no wave and no maintenance window.
pub const SKIP_QUEUE: &str = "openshift-agent.cluster.x-k8s.io/skip-queue";
/// On a control plane: the change that its upgrade policy has admitted.
pub const ADMITTED: &str = "openshift-agent.cluster.x-k8s.io/admitted";
/// On an upgrade policy: the control planes that it has last decided to admit.
pub const LAST_ADMITTED: &str = "openshift-agent.cluster.x-k8s.io/last-admitted";
/// A label on a control-plane Machine that is an arbiter.
pub const ARBITER: &str = "openshift-agent.cluster.x-k8s.io/arbiter";
/// On a Cluster that `adopt` has paused, until it is done.
pub const ADOPTING: &str = "openshift-agent.cluster.x-k8s.io/adopting";
/// Cluster API skips pre-drain hooks for a Machine without a Node, so holding a deletion takes both kinds.
pub const DELETION_HOOKS: [&str; 2] = [
    "pre-drain.delete.hook.machine.cluster.x-k8s.io/openshift-agent",
    "pre-terminate.delete.hook.machine.cluster.x-k8s.io/openshift-agent",
];
