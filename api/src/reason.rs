//! The reasons of conditions. The command line decides by these, and never by a message. Scripts may too, so no
//! name here may change.

macro_rules! reasons {
    ($($name:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Reason {
            $($name,)*
        }

        impl Reason {
            pub const ALL: &[Self] = &[$(Self::$name,)*];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$name => stringify!($name),)*
                }
            }
        }
    };
}

reasons! {
    // Nothing is missing.
    Available,
    Healthy,
    Running,
    UpToDate,
    NotDeleting,
    NotPaused,
    NotRemediating,
    NotRollingOut,
    NotScalingDown,
    NotScalingUp,

    // Either kind.
    Paused,
    StepFailed,
    InvalidSpec,
    EditedTooLate,
    ConnectionDown,
    Deleting,
    DeletionCompleted,
    WaitingForAssistedInstaller,
    WaitingForClusterInfrastructure,
    WaitingForEraseConsent,
    WaitingForGoProvider,
    WaitingForInstall,
    WaitingForMachineDeletion,
    Starting,
    Installing,
    PoolPaused,

    // A control plane, before and during the install.
    WaitingForCluster,
    RecordUnreadable,
    RecordCopied,
    DuplicateCluster,
    NameTaken,
    CheckingSite,
    ClusterAlreadyRunning,
    ReadingRelease,
    ReleaseUnavailable,
    KubernetesVersionUnavailable,
    InstallerRefused,
    WaitingForHosts,
    WaitingForValidations,
    Updating,
    Preparing,
    PreparationFailed,
    Finalizing,
    InstallFailed,
    Restarting,
    ControlPlaneInstalling,
    NotInitialized,
    InfrastructureTemplateCloningFailed,
    ConfigTemplateMissing,
    InstallationOnHold,

    // An installed control plane.
    KubeconfigUnavailable,
    WrongCluster,
    NotAvailable,
    NotHealthy,
    Inspecting,
    InspectionFailed,
    MachinesNotReady,
    NotUpToDate,
    NodeWithoutMachine,
    WaitingToImport,
    MirrorsPending,
    NoEffect,
    RecordRebuilt,
    ScalingUp,
    ScalingDown,
    RollingOut,
    Remediating,
    ScalingRefused,
    UpgradeInProgress,
    UpgradeFailed,
    UpgradeImageUnavailable,
    WaitingForControlPlane,
    PoolUpdating,
    PoolDegraded,
    WaitingForWorkersDeletion,
    WaitingForClusterDeletion,
    OwnedElsewhere,
    BackupOutdated,
    ReinstallBlocked,
    CredentialsPending,
    KubeconfigExpiring,
    KubeletCertificateExpired,
    WaitingForDetach,
    Orphaned,

    OutsideMaintenanceWindow,
    WaitingForUpgradePolicy,
    NotInUpgradePolicy,
    UpdateNotRecommended,
    UpdateGraphUnavailable,

    // An upgrade policy.
    Idle,
    Progressing,
    Stalled,
    Halted,

    // A control-plane Machine.
    CannotBeRemediated,
    RemediationDeferred,
    MachineDeleting,
    DoesNotExist,
    Provisioning,
    Failed,

    // A config.
    WaitingForMachine,
    WaitingForInfrastructureMachine,
    Unsupported,
    ArchitectureMismatch,
    WaitingForInstallComplete,
    WaitingForInfraEnvToBeReady,
    InfraEnvFailed,
    WaitingForLiveISOURL,
    LiveISOMayBootAgain,
    CreatingSecret,
    CreatingSecretFailed,
    BootDataOutdated,
    WaitingForHost,
    HostUnidentified,
    WaitingForMetadata,
    OtherDisksAtRisk,
    AmbiguousInstallationDisk,
    NoInstallationDisk,
    HostNotReady,
    HostFailed,
    WaitingForUserAction,
    WaitingForNode,
    WaitingForCertificateRequest,
    CleaningEnabled,

    // Causes within a config's reason. See `in_condition`.
    NoMatchingHost,
    BareMetalHostError,
    HostInspecting,
    InfraEnvRefused,
}

impl Reason {
    /// `None` for a reason of another program, or of a later release.
    pub fn parse(text: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|reason| reason.as_str() == text)
    }

    /// True if a change only waits for its turn, and nothing is wrong.
    pub fn is_queued(self) -> bool {
        matches!(self, Self::OutsideMaintenanceWindow | Self::WaitingForUpgradePolicy)
    }

    /// The reason that a condition shows. Where that is another, the config's `status.cause` has this one.
    pub fn in_condition(self) -> Self {
        match self {
            Self::NoMatchingHost | Self::BareMetalHostError => Self::WaitingForHost,
            Self::HostInspecting => Self::HostNotReady,
            Self::InfraEnvRefused => Self::WaitingForInfraEnvToBeReady,
            other => other,
        }
    }
}

impl PartialEq<Reason> for String {
    fn eq(&self, reason: &Reason) -> bool {
        self == reason.as_str()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_troubleshooting_page_has_every_reason() {
        let page = include_str!("../../docs/troubleshooting.md");
        let missing = Reason::ALL.iter().filter(|reason| !page.contains(&format!("`{}`", reason.as_str())));
        assert_eq!(Vec::from_iter(missing), [&Reason::Paused; 0]);
    }
}
