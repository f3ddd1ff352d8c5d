//! What to do about each reason that the providers give.

/// When a wait becomes a problem.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Deadline {
    /// It ends by itself, or the installer gives up and says so.
    Never,
    Minutes(i64),
    /// It will not end without the user.
    None,
}

/// `is_single_node` says that this is about the only node of a control plane, whose Machine can never be replaced.
pub fn about(reason: &str, message: &str, is_single_node: bool) -> (Deadline, &'static str) {
    use Deadline::{Minutes, Never, None};
    match reason {
        "NotHealthy" if is_single_node => (None, "Bring the host back. A single node cannot be replaced."),
        "HostFailed" if is_single_node => (None, "Fix the cause, then raise spec.installRetries."),
        "BootDataOutdated" if is_single_node => {
            (Minutes(5), "The Machine is replaced, since nothing is installed yet.")
        }
        "WrongCluster" => {
            (None, "Put this cluster's own kubeconfig in that Secret, or unset spec.kubeconfigSecretRef.")
        }
        "ClusterAlreadyRunning" => (
            None,
            "Check that this site is meant. Then restore the backup, or set spec.reinstall.clusterID to wipe it.",
        ),
        "RecordCopied" => (None, "Restore the Machines, or make it a new site as the message says."),
        "DuplicateCluster" => (None, "Keep one of the two control planes. Detach the other's BareMetalHosts first."),
        "WaitingForGoProvider" => (None, "Stop the Go provider, as the manual's page on migration describes."),
        "WaitingForClusterDeletion" => {
            (None, "Choose as the message says. The commands are under Deletion in docs/lifecycle.md.")
        }
        "InvalidSpec" | "ArchitectureMismatch" => (None, "Mend the fields named above. check -f shows their lines."),
        "WaitingForCluster" => (Minutes(2), "Check that Cluster API runs, and the Cluster's controlPlaneRef."),
        "RecordUnreadable" => (None, "Run a release of the provider that can read the install record."),
        "WaitingForClusterInfrastructure" => (Minutes(5), "If this lasts, describe the infrastructure cluster."),
        "ReleaseUnavailable" | "UpgradeImageUnavailable" => {
            (None, "Check the version, the pull secret and the mirrors. doctor tries the registry from here.")
        }
        "WaitingForAssistedInstaller" | "WaitingForInfraEnvToBeReady" | "WaitingToImport" => {
            (Minutes(15), "If this lasts, run doctor and read the installer's log.")
        }
        "InstallerRefused" => (None, "Mend what the installer names."),
        "NameTaken" => {
            (None, "Give this cluster another name, unless the object in the way is a leftover that you can delete.")
        }
        "CreatingSecretFailed" => (None, "Rename or delete the Secret that is in the way."),
        "WaitingForHosts" | "WaitingForValidations" => (Minutes(45), "If this lasts, mend what is named above."),
        "PreparationFailed" => {
            (None, "Mend the cause, which is often an install manifest. The installer keeps trying.")
        }
        "InstallFailed" => (None, "Mend the cause, then raise spec.installRetries. The new try wipes the hosts."),
        "StepFailed" => (None, "Mend what is named above. The provider keeps trying."),
        "MirrorsPending" => (Minutes(15), "If this lasts, mend what is named above."),
        "ConnectionDown" | "InspectionFailed" | "NotAvailable" => (
            None,
            "Check the control-plane hosts, and that the API's name resolves and answers from the management cluster.",
        ),
        "KubeconfigUnavailable" => (None, "Create or correct the Secret, or correct spec.kubeconfigSecretRef."),
        "NotHealthy" => (None, "Bring the host back, or delete its Machine to have it replaced."),
        "MachinesNotReady" => (Minutes(15), "If this lasts, describe the Machine and look at its Node."),
        "InfrastructureTemplateCloningFailed" => (None, "Create the machine template, or install its provider."),
        "UpgradeFailed" => (None, "Mend the cause, or withdraw the request with upgrade --to the running version."),
        "PoolDegraded" => (None, "Describe the MachineConfigPool on the cluster."),
        "ScalingUp" | "ScalingDown" | "RollingOut" | "Remediating" => {
            (Never, "The control plane changes one Machine at a time. Act only if the message asks for it.")
        }
        "WaitingForMachine" | "WaitingForInfrastructureMachine" => {
            (Minutes(5), "If this lasts, check that Cluster API runs.")
        }
        "Unsupported" => (None, "Use a MachineDeployment, in a Cluster with our control plane."),
        "InfraEnvFailed" => (None, "Check the installer's address and CA in the bootstrap provider's settings."),
        "WaitingForLiveISOURL" => (Minutes(5), "If this lasts, check that the installer's image service runs."),
        "WaitingForHost" if message.contains("has no host") => {
            (Minutes(1), "Add a BareMetalHost with the labels of the hostSelector, or free one.")
        }
        "WaitingForHost" if message.contains(" reports: ") => {
            (None, "Mend the BareMetalHost. Its BMC's address and login are the usual causes.")
        }
        "WaitingForHost" => (Minutes(30), "Booting takes some minutes. If this lasts, look at the host's console."),
        "HostUnidentified" => (None, "Set the BareMetalHost's spec.bootMACAddress."),
        "AmbiguousInstallationDisk" | "NoInstallationDisk" => (
            None,
            "Select one disk with the BareMetalHost's spec.rootDeviceHints or, without Metal3, the annotation install-disk.",
        ),
        "WaitingForEraseConsent" => {
            (None, "If these disks may be erased, run allow-erase. If the site has run before, restore the backup.")
        }
        "OtherDisksAtRisk" => (None, "Say with the annotation other-disks what is to happen to these disks."),
        "LiveISOMayBootAgain" => (None, "Set one of the two variables. doctor checks them."),
        "NodeWithoutMachine" => (None, "Power the host off and delete its Node, unless you have added it yourself."),
        "WaitingForMetadata" => (Minutes(5), "If this lasts, look at the host's metadata Secret."),
        "BootDataOutdated" => {
            (Minutes(5), "The Machine is replaced. If nothing owns it, delete it and create it again.")
        }
        "HostNotReady" if message.ends_with("is being inspected") => {
            (Minutes(10), "If this lasts, look at the host's console.")
        }
        "HostNotReady" => (None, "Mend the host or its network. The installer checks again by itself."),
        "HostFailed" => (
            None,
            "Mend the cause. Then delete the Machine, or after a failed first install raise spec.installRetries.",
        ),
        // The installer waits for a person here, for up to a day.
        "WaitingForUserAction" => {
            (None, "Boot the host from its disk. doctor checks that a live ISO is a one-time boot.")
        }
        "WaitingForNode" => (Never, "If this lasts, look at the Node and its certificate requests."),
        _ => (Never, "Nothing. This goes on by itself."),
    }
}
