//! A config's status.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use openshift_agent_api::check::host;
use openshift_agent_api::config::condition::*;
use openshift_agent_api::config::{
    ConfigInitialization, ConfigStatus, HostStatus, OldCondition, OpenshiftAssistedConfig,
};
use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use openshift_agent_api::stored::fingerprint::Fingerprints;
use openshift_agent_installer::host::{Host, HostState};
use openshift_agent_runtime::conditions::{self, Wait};

use crate::plan::host::consent::Refusal;

/// How far a Machine has come.
pub struct JoinProgress<'a> {
    pub handed_out: bool,
    pub approval: Result<(), Wait>,
    pub installation: Result<(), Wait>,
    pub host: Option<&'a Host>,
    pub late_edits: Vec<String>,
    pub would_erase: Option<String>,
}

impl<'a> JoinProgress<'a> {
    pub fn waiting(handed_out: bool, wait: Wait) -> Self {
        Self { handed_out, approval: Err(wait.clone()), installation: Err(wait), ..Self::joined(None) }
    }

    pub fn refused(handed_out: bool, Refusal { wait, would_erase }: Refusal) -> Self {
        Self { would_erase, ..Self::waiting(handed_out, wait) }
    }

    pub fn chosen(host: &'a Host, approval: Result<(), Wait>) -> Self {
        let installation = approval.clone().and(Err(match host.trouble() {
            Some(trouble) if host.is_being_inspected() => Wait::new(Reason::HostInspecting, trouble),
            Some(trouble) => Wait::new(Reason::HostNotReady, trouble),
            None => Wait::new(Reason::WaitingForInstall, format!("{} is ready to be installed", host.title())),
        }));
        Self { approval, installation, ..Self::joined(Some(host)) }
    }

    /// `link` is what the link to its Node is waiting for.
    pub fn started(host: &'a Host, link: Option<String>) -> Self {
        let wait = match (host.trouble(), link) {
            (Some(failure), _) => Wait::new(Reason::HostFailed, failure),
            (None, _) if host.awaits_user => {
                Wait::new(Reason::WaitingForUserAction, format!("{}: {}", host.title(), host.info))
            }
            (None, Some(link)) => Wait::new(Reason::WaitingForNode, link),
            (None, None) if host.state == HostState::Installed => Wait::new(
                Reason::WaitingForNode,
                format!("{} is installed. Waiting for the cluster's kubeconfig", host.title()),
            ),
            (None, None) => Wait::new(Reason::Installing, format!("{}: {}", host.title(), host.info)),
        };
        Self { installation: Err(wait), ..Self::joined(Some(host)) }
    }

    /// The host may have joined, so it counts as approved, and nothing replaces it unasked.
    pub fn forgotten(link: Option<String>, is_single_node: bool) -> Self {
        let advice = if is_single_node { "" } else { ". If its host has not joined, delete the Machine" };
        let cause = format!("the installer no longer knows this Machine's bootstrap data{advice}");
        let message = link.map_or(cause.clone(), |link| format!("{link}; {cause}"));
        Self { installation: Err(Wait::new(Reason::WaitingForNode, message)), ..Self::joined(None) }
    }

    pub fn joined(host: Option<&'a Host>) -> Self {
        Self {
            handed_out: true,
            approval: Ok(()),
            installation: Ok(()),
            host,
            late_edits: Vec::new(),
            would_erase: None,
        }
    }
}

pub fn of(config: &OpenshiftAssistedConfig, progress: &JoinProgress) -> ConfigStatus {
    let before = config.status.clone().unwrap_or_default();
    let data = progress.approval.as_ref().err().filter(|_| !progress.handed_out);
    // Cluster API copies Ready to the Machine. Once the data is out, only what needs the user makes it False.
    let needs_user = |wait: &&Wait| {
        matches!(
            wait.reason,
            Reason::InvalidSpec
                | Reason::HostFailed
                | Reason::HostUnidentified
                | Reason::NoInstallationDisk
                | Reason::AmbiguousInstallationDisk
                | Reason::BootDataOutdated
                | Reason::OtherDisksAtRisk
                | Reason::WaitingForUserAction
                | Reason::WaitingForEraseConsent
        )
    };
    ConfigStatus {
        conditions: vec![
            conditions::from_wait(READY, data.or(progress.installation.as_ref().err().filter(needs_user))),
            conditions::from_wait(DATA_SECRET_AVAILABLE, data),
            conditions::from_wait(HOST_APPROVED, progress.approval.as_ref().err()),
            conditions::from_wait(HOST_INSTALLED, progress.installation.as_ref().err()),
            conditions::from_wait(SPEC_APPLIED, too_late(config, progress).as_ref()),
            conditions::paused(false),
        ],
        data_secret_name: progress.handed_out.then(|| config.name().to_owned()),
        initialization: progress.handed_out.then_some(ConfigInitialization { data_secret_created: Some(true) }),
        host: progress.host.and_then(host_status).or(before.host),
        cause: progress
            .installation
            .as_ref()
            .err()
            .map(|wait| wait.reason)
            .filter(|reason| *reason != reason.in_condition())
            .map(|reason| reason.as_str().to_owned()),
        would_erase: progress.would_erase.clone(),
        ..before
    }
}

/// `None` for a host that is not approved.
pub fn host_status(host: &Host) -> Option<HostStatus> {
    let stage = Some(host.stage.clone()).filter(|stage| !stage.is_empty());
    host.assignment.is_some().then(|| HostStatus { id: host.id.clone(), name: host.name().to_owned(), stage })
}

fn too_late(config: &OpenshiftAssistedConfig, progress: &JoinProgress) -> Option<Wait> {
    let now = host::fingerprints(&config.spec, config.all_annotations());
    let installed_with =
        progress.host.filter(|host| host.has_started()).and_then(|host| host.assignment.as_ref()?.made_from.as_ref());
    let remembered = config.annotation(keys::MADE_FROM).and_then(Fingerprints::from_annotation);
    let edited = match installed_with.or(remembered.as_ref().filter(|_| progress.installation.is_ok())) {
        Some(then) => now.edited_since(then).join(", "),
        None => progress.late_edits.join(", "),
    };
    let message = format!("{edited} changed too late for this host. Undo the edit, or replace the Machine");
    (!edited.is_empty()).then(|| Wait::new(Reason::EditedTooLate, message))
}

/// The two conditions that the Go provider reports, where it reports them.
pub fn v1beta1_conditions(conditions: &[Condition]) -> Vec<OldCondition> {
    let old = |condition: &Condition| {
        let detail = |text: &str| (!conditions::is_true(condition) && !text.is_empty()).then(|| text.to_owned());
        OldCondition {
            type_: condition.type_.clone(),
            status: condition.status.clone(),
            severity: detail("Info"),
            last_transition_time: Some(condition.last_transition_time.clone()),
            reason: detail(&condition.reason),
            message: detail(&condition.message),
        }
    };
    conditions
        .iter()
        .filter(|condition| [READY, DATA_SECRET_AVAILABLE].contains(&condition.type_.as_str()))
        .map(old)
        .collect()
}
