//! What to do about each reason that the providers give.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use openshift_agent_api::config::OpenshiftAssistedConfig;
use openshift_agent_api::reason::Reason;

/// When a wait becomes a problem.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BecomesProblem {
    /// It ends by itself, or the installer gives up and says so.
    Never,
    AfterMinutes(i64),
    /// It will not end without the user.
    AtOnce,
}

/// `reason` is `None` if this build does not know it. `is_single_node` says that this is about the only node of a
/// control plane, whose Machine can never be replaced.
pub fn about(reason: Option<Reason>, is_single_node: bool) -> (BecomesProblem, &'static str) {
    use BecomesProblem::{AfterMinutes, AtOnce, Never};
    use Reason::*;
    let Some(reason) = reason else {
        return (AtOnce, "This reason is unknown here. Use the clusterctl-openshift of the providers' own release.");
    };
    match reason {
        NotHealthy if is_single_node => (AtOnce, "Bring the host back. A single node cannot be replaced."),
        HostFailed if is_single_node => (AtOnce, "Fix the cause, then raise spec.installRetries."),
        BootDataOutdated if is_single_node => {
            (AfterMinutes(5), "The Machine is replaced, since nothing is installed yet.")
        }
        WrongCluster => {
            (AtOnce, "Put this cluster's own kubeconfig in that Secret, or unset spec.kubeconfigSecretRef.")
        }
        ClusterAlreadyRunning => (
            AtOnce,
            "Check that this site is meant. Then run adopt to keep the cluster, or set spec.reinstall.clusterID to wipe it.",
        ),
        InstallationOnHold => (Never, "Unset spec.holdInstallation to start the install."),
        OwnedElsewhere => {
            (AtOnce, "Delete the Cluster here, which leaves the site running. Or run adopt to take it back.")
        }
        OutsideMaintenanceWindow | WaitingForUpgradePolicy => (
            Never,
            "Wait, or change what the message names. An urgent upgrade goes first with the annotation openshift-agent.cluster.x-k8s.io/skip-queue=VERSION.",
        ),
        NotInUpgradePolicy => {
            (AfterMinutes(5), "Create or correct the upgrade policy, or correct spec.upgrade.policyRef.")
        }
        UpdateNotRecommended => {
            (AtOnce, "Choose a recommended version, or accept the risks. upgrade lists the updates.")
        }
        UpdateGraphUnavailable => {
            (AfterMinutes(5), "Check spec.upgrade.updateServiceURL, and the provider's proxy and CAs.")
        }
        Halted | Stalled => (AtOnce, "Fix the clusters that are named, or edit the upgrade policy."),
        BackupOutdated => (AtOnce, "Run adopt, which brings the Machines up to date."),
        ReinstallBlocked => {
            (AfterMinutes(1), "Fix what the message names, or remove spec.reinstall to keep the cluster.")
        }
        CredentialsPending => (AfterMinutes(15), "If this lasts, fix what is named above."),
        KubeconfigExpiring => (AtOnce, "Make a new admin kubeconfig, and name its Secret in spec.kubeconfigSecretRef."),
        KubeletCertificateExpired => {
            (AtOnce, "Approve the Node's CSRs in the cluster, or set spec.day2.renewKubeletCertificates.")
        }
        WaitingForDetach => (AfterMinutes(5), "If this lasts, check that the baremetal-operator runs."),
        RecordCopied => (AtOnce, "Restore the Machines, or make it a new site as the message says."),
        DuplicateCluster => (AtOnce, "Keep one of the two control planes. Detach the other's BareMetalHosts first."),
        WaitingForGoProvider => (AtOnce, "Stop the Go provider, as the manual's page on migration describes."),
        WaitingForClusterDeletion => {
            (AtOnce, "Choose as the message says. The manual has the commands, under Deletion.")
        }
        InvalidSpec | ArchitectureMismatch => (AtOnce, "Fix the fields named above. check -f shows their lines."),
        WaitingForCluster => (AfterMinutes(2), "Check that Cluster API runs, and the Cluster's controlPlaneRef."),
        RecordUnreadable => (AtOnce, "Do as the message says. The cluster runs on, but is not managed until then."),
        WaitingForClusterInfrastructure => (AfterMinutes(5), "If this lasts, describe the infrastructure cluster."),
        ReleaseUnavailable | UpgradeImageUnavailable => {
            (AtOnce, "Check the version, the pull secret and the mirrors. doctor tries the registry from here.")
        }
        WaitingForAssistedInstaller | WaitingForInfraEnvToBeReady | WaitingToImport => {
            (AfterMinutes(15), "If this lasts, run doctor and read the installer's log.")
        }
        InstallerRefused | InfraEnvRefused => (AtOnce, "Fix what the installer names."),
        NameTaken => {
            (AtOnce, "Give this cluster another name, unless the object in the way is a leftover that you can delete.")
        }
        CreatingSecretFailed => (AtOnce, "Rename or delete the Secret that is in the way."),
        WaitingForHosts | WaitingForValidations => (AfterMinutes(45), "If this lasts, fix what is named above."),
        PreparationFailed => (AtOnce, "Fix the cause, which is often an install manifest. The installer keeps trying."),
        InstallFailed => (AtOnce, "Fix the cause, then raise spec.installRetries. The new try wipes the hosts."),
        StepFailed => (AtOnce, "Fix what is named above. The provider keeps trying."),
        MirrorsPending => (AfterMinutes(15), "If this lasts, fix what is named above."),
        ConnectionDown | InspectionFailed | NotAvailable => (
            AtOnce,
            "Check the control-plane hosts, and that the API's name resolves and answers from the management cluster.",
        ),
        KubeconfigUnavailable => (AtOnce, "Create or correct the Secret, or correct spec.kubeconfigSecretRef."),
        NotHealthy => (AtOnce, "Bring the host back, or delete its Machine to have it replaced."),
        MachinesNotReady => (AfterMinutes(15), "If this lasts, describe the Machine and look at its Node."),
        InfrastructureTemplateCloningFailed => (AtOnce, "Create the machine template, or install its provider."),
        UpgradeFailed => {
            (AtOnce, "Fix the cause, or set distributionVersion back to the version that the cluster runs.")
        }
        PoolDegraded => (AtOnce, "Describe the MachineConfigPool on the cluster."),
        ScalingUp | ScalingDown | RollingOut | Remediating => {
            (Never, "The control plane changes one Machine at a time. Act only if the message asks for it.")
        }
        ScalingRefused => (
            AtOnce,
            "Undo the change, or fix what the message names. A deleted Machine leaves by itself once that is safe.",
        ),
        WaitingForMachine | WaitingForInfrastructureMachine => {
            (AfterMinutes(5), "If this lasts, check that Cluster API runs.")
        }
        Unsupported => (AtOnce, "Use a MachineDeployment, in a Cluster with our control plane."),
        InfraEnvFailed => (AtOnce, "Check the installer's address and CA in the bootstrap provider's settings."),
        WaitingForLiveISOURL => (AfterMinutes(5), "If this lasts, check that the installer's image service runs."),
        NoMatchingHost => (
            AfterMinutes(1),
            "Add or free a host that matches. Or correct the machine template's hostSelector, and then delete this Machine.",
        ),
        BareMetalHostError => (AtOnce, "Fix the BareMetalHost. Its BMC's address and login are the usual causes."),
        WaitingForHost => (AfterMinutes(30), "Booting takes some minutes. If this lasts, look at the host's console."),
        HostUnidentified => (AtOnce, "Set the BareMetalHost's spec.bootMACAddress."),
        AmbiguousInstallationDisk | NoInstallationDisk => (
            AtOnce,
            "Select one disk with the BareMetalHost's spec.rootDeviceHints or, without Metal3, the annotation install-disk.",
        ),
        WaitingForEraseConsent => {
            (AtOnce, "If these disks may be erased, run allow-erase. If a cluster runs on them, run adopt.")
        }
        OtherDisksAtRisk => (AtOnce, "Say with the annotation other-disks what is to happen to these disks."),
        LiveISOMayBootAgain => (AtOnce, "Set one of the two variables. doctor checks them."),
        NodeWithoutMachine => {
            (AtOnce, "Power the host off and delete its Node. If it belongs to the cluster, run adopt.")
        }
        WaitingForMetadata => (AfterMinutes(5), "If this lasts, look at the host's metadata Secret."),
        BootDataOutdated => {
            (AfterMinutes(5), "The Machine is replaced. If nothing owns it, delete it and create it again.")
        }
        HostInspecting => (AfterMinutes(10), "If this lasts, look at the host's console."),
        HostNotReady => (AtOnce, "Fix the host or its network. The installer checks again by itself."),
        HostFailed => (
            AtOnce,
            "Fix the cause. Then delete the Machine, or after a failed first install raise spec.installRetries.",
        ),
        // The installer waits for a person here, for up to a day.
        WaitingForUserAction => {
            (AtOnce, "Boot the host from its disk. doctor checks that a live ISO is a one-time boot.")
        }
        WaitingForNode => (Never, "If this lasts, look at the Node and its CSRs."),
        ConfigTemplateMissing => (AtOnce, "Create the template, or correct the MachineDeployment's configRef."),
        CannotBeRemediated => (AtOnce, "Fix what the message names."),
        DoesNotExist | Failed => (AtOnce, "Look at the pod on the cluster."),
        Paused => (Never, "Unset the Cluster's spec.paused, or remove the annotation cluster.x-k8s.io/paused."),
        EditedTooLate | NoEffect | RecordRebuilt | PoolPaused | CleaningEnabled | NotUpToDate => {
            (Never, "Nothing, unless you want what the message names to change.")
        }
        Available
        | Idle
        | Progressing
        | Healthy
        | Running
        | UpToDate
        | NotDeleting
        | NotPaused
        | NotRemediating
        | NotRollingOut
        | NotScalingDown
        | NotScalingUp
        | Deleting
        | DeletionCompleted
        | Orphaned
        | WaitingForInstall
        | WaitingForInstallComplete
        | WaitingForMachineDeletion
        | WaitingForWorkersDeletion
        | Starting
        | Installing
        | CheckingSite
        | ReadingRelease
        | KubernetesVersionUnavailable
        | Updating
        | Preparing
        | Finalizing
        | Restarting
        | ControlPlaneInstalling
        | NotInitialized
        | Inspecting
        | UpgradeInProgress
        | WaitingForControlPlane
        | PoolUpdating
        | RemediationDeferred
        | MachineDeleting
        | Provisioning
        | CreatingSecret
        | WaitingForCertificateRequest => (Never, "Nothing. This goes on by itself."),
    }
}

/// The reason of one of a config's conditions, as exact as its status tells it.
pub fn reason_of(config: &OpenshiftAssistedConfig, condition: &Condition) -> Option<Reason> {
    let reason = Reason::parse(&condition.reason)?;
    let cause = config.status.as_ref().and_then(|status| Reason::parse(status.cause.as_ref()?));
    Some(cause.filter(|cause| cause.in_condition() == reason).unwrap_or(reason))
}
