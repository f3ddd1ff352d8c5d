//! Publishes the cluster's kubeconfig, and keeps it in step with its source.
//!
//! Cluster API drains and deletes Nodes through what is published. So a kubeconfig must first open this very cluster,
//! unless it is the installer's own and there is no other.

use std::sync::Arc;

use k8s_openapi::api::core::v1::Secret;
use openshift_agent_api::common::referenced;
use openshift_agent_api::keys;
use openshift_agent_api::meta::{Meta, annotate, owner_reference};
use openshift_agent_api::names::kubeconfig_secret_name;
use openshift_agent_api::reason::Reason;
use openshift_agent_api::record::Phase;
use openshift_agent_installer::cluster::{Presence, Stage};
use openshift_agent_runtime::conditions::Wait;
use openshift_agent_runtime::write::Write;
use openshift_agent_runtime::{Error, secrets, workload};

use super::copies::name_taken;
use super::ownership::is_ours;
use super::{Planner, Step, has_a_node};
use crate::observe::Observed;

/// The installer's kubeconfig and the published one, unless they are the user's own.
pub fn own_secrets(seen: &Observed) -> impl Iterator<Item = &Arc<Secret>> {
    let both = [seen.secrets.get(&seen.admin_kubeconfig_name), seen.published_kubeconfig()];
    // Someone else's ClusterDeployment of the same name has an admin kubeconfig of the same name.
    both.into_iter()
        .flatten()
        .filter(|secret| is_ours(seen, secret) && !matches!(seen.installer, Presence::Conflict(_)))
}

fn unavailable(message: impl Into<String>) -> Wait {
    Wait::new(Reason::KubeconfigUnavailable, message)
}

pub fn users_name(seen: &Observed) -> Option<&str> {
    referenced(&seen.control_plane.spec.kubeconfig_secret_ref)
}

pub fn users(seen: &Observed) -> Option<&Arc<Secret>> {
    seen.secrets.get(users_name(seen)?)
}

pub fn users_content(seen: &Observed) -> Option<Result<&[u8], Wait>> {
    let missing = |name| unavailable(format!("spec.kubeconfigSecretRef: Secret {name} does not exist"));
    users_name(seen).map(|name| users(seen).ok_or_else(|| missing(name)).and_then(|secret| content(seen, secret)))
}

fn is_published(seen: &Observed, secret: &Secret) -> bool {
    seen.published_kubeconfig().is_some_and(|published| workload::kubeconfig(published) == workload::kubeconfig(secret))
}

fn content<'a>(seen: &Observed, secret: &'a Secret) -> Result<&'a [u8], Wait> {
    let name = secret.name();
    let kubeconfig = workload::kubeconfig(secret)
        .ok_or_else(|| unavailable(format!("Secret {name} has no key value or kubeconfig")))?;
    // Core and Metal3 run whatever a published kubeconfig names.
    if !is_published(seen, secret) {
        workload::parse(kubeconfig).map_err(|cause| unavailable(format!("Secret {name} {cause}")))?;
    }
    Ok(kubeconfig)
}

/// Set if what is published has been seen to open another cluster.
fn mismatch(seen: &Observed) -> Option<&Error> {
    seen.workload.as_ref()?.as_ref().err().filter(|error| error.is_wrong_cluster())
}

fn wrong_cluster(error: &Error) -> Wait {
    Wait::new(
        Reason::WrongCluster,
        format!("{error}. Nothing is done through it. Put this cluster's own kubeconfig there"),
    )
}

/// The Secrets that would be published, if they opened the right cluster.
pub fn awaiting_proof(seen: &Observed, phase: Phase) -> Vec<&Arc<Secret>> {
    let has_usable = seen.published_kubeconfig().is_some() && mismatch(seen).is_none();
    let needs_installers = phase == Phase::Installed && !(users_name(seen).is_some() && has_usable);
    let installers = seen.secrets.get(&seen.admin_kubeconfig_name).filter(|_| needs_installers);
    users(seen).into_iter().chain(installers).filter(|secret| !is_published(seen, secret)).collect()
}

impl<'a> Planner<'a> {
    /// Metal3 finds each Node through this kubeconfig, so it is published long before the install has ended.
    pub fn keep_kubeconfig(&mut self) -> Result<(), Wait> {
        let (seen, name) = (self.seen, kubeconfig_secret_name(self.cluster.name()));
        let published = seen.published_kubeconfig();
        let not_yet = || unavailable("the installer makes the kubeconfig when the install starts");
        if seen.foreign_secrets.contains(&name) {
            return Err(name_taken(&format!("Secret {name}")));
        }
        if self.is_too_early_to_publish()
            || self.cluster.is_deleting()
            || matches!(seen.installer, Presence::Conflict(_))
        {
            return published.map(drop).ok_or_else(not_yet);
        }
        self.keep_admin_secrets();
        let wrong = mismatch(seen).map(wrong_cluster);
        if published.is_some_and(|published| !is_ours(seen, published)) {
            return wrong.map_or(Ok(()), Err);
        }
        let usable = published.filter(|_| wrong.is_none()).and_then(|published| workload::kubeconfig(published));
        let (chosen, wait) = self.choose_kubeconfig(usable);
        let admin = seen.secrets.get(&seen.admin_kubeconfig_name);
        match (chosen, published) {
            (Some(kubeconfig), _) => self.publish(&name, kubeconfig),
            (None, Some(published)) if wrong.is_some() && admin.is_none_or(|admin| is_published(seen, admin)) => {
                self.steps.extend(Write::delete(published).map(Step::Secret));
            }
            (None, _) => {}
        }
        wait.or(wrong).map_or(Ok(()), Err)?;
        published.map(drop).ok_or_else(|| match self.record.phase {
            _ if seen.secrets.contains_key(&seen.admin_kubeconfig_name) || chosen.is_some() => {
                unavailable(format!("writing Secret {name}"))
            }
            Phase::Installed => unavailable(format!(
                "Secrets {name} and {} are both gone. Set spec.kubeconfigSecretRef",
                seen.admin_kubeconfig_name
            )),
            _ => not_yet(),
        })
    }

    /// What to publish, and why that is not what the spec asks for. `usable` is what is published now.
    fn choose_kubeconfig(&self, usable: Option<&'a [u8]>) -> (Option<&'a [u8]>, Option<Wait>) {
        let refusal = match self.users_kubeconfig() {
            Some(Ok(kubeconfig)) => return (Some(kubeconfig), None),
            Some(Err(wait)) if usable.is_some() => return (usable, Some(wait)),
            other => other.and_then(Result::err),
        };
        match self.installers_kubeconfig(usable.is_some()) {
            Ok(kubeconfig) => (kubeconfig.or(usable), refusal),
            Err(wait) => (usable, refusal.or(Some(wait))),
        }
    }

    fn users_kubeconfig(&self) -> Option<Result<&'a [u8], Wait>> {
        let seen = self.seen;
        let (kubeconfig, secret) = match users_content(seen)? {
            Ok(kubeconfig) => (kubeconfig, users(seen)?),
            Err(wait) => return Some(Err(wait)),
        };
        let proof = match is_published(seen, secret) {
            true => Some(mismatch(seen).cloned().map_or(Ok(()), Err)),
            false => self.proof(secret),
        };
        let unproven = format!("Secret {} is published once it has opened this cluster", secret.name());
        Some(match proof {
            Some(Ok(())) => Ok(kubeconfig),
            Some(Err(error)) if error.is_wrong_cluster() => Err(wrong_cluster(&error)),
            Some(Err(error)) => Err(unavailable(format!("{unproven}: {error}"))),
            None => Err(unavailable(unproven)),
        })
    }

    /// Once the install has ended the installer no longer writes its Secret, so a change there is someone else's.
    fn installers_kubeconfig(&self, has_usable: bool) -> Result<Option<&'a [u8]>, Wait> {
        let Some(secret) = self.seen.secrets.get(&self.seen.admin_kubeconfig_name) else { return Ok(None) };
        let kubeconfig = content(self.seen, secret)?;
        let is_due = match self.proof(secret) {
            _ if self.record.phase != Phase::Installed => true,
            _ if self.record.cluster_id().is_none() => !has_usable,
            Some(Err(error)) if error.is_wrong_cluster() => return Err(wrong_cluster(&error)),
            Some(Ok(())) => true,
            // Cluster API would drain Nodes through it as soon as whatever it opens answers.
            Some(Err(error)) if !has_usable => {
                return Err(unavailable(format!(
                    "Secret {} is published once it has opened this cluster: {error}",
                    secret.name()
                )));
            }
            Some(Err(_)) => false,
            None => false,
        };
        Ok(is_due.then_some(kubeconfig))
    }

    fn publish(&mut self, name: &str, kubeconfig: &[u8]) {
        let mut metadata = secrets::managed(name, self.cluster.name(), &**self.control_plane());
        self.share_with_cluster(&mut metadata);
        annotate(&mut metadata, keys::SAVED_INSTALL, self.saved_install().as_deref());
        let wanted = secrets::secret(metadata, keys::SECRET_TYPE, [("value", kubeconfig)]);
        self.steps.extend(secrets::keep(self.seen.published_kubeconfig(), wanted).map(Step::Secret));
    }

    /// A published kubeconfig counts as evidence that disks were written, so the user's own must wait for that too.
    fn is_too_early_to_publish(&self) -> bool {
        let is_starting = matches!(self.stage(), Some(Stage::Unknown | Stage::Discovering | Stage::Preparing))
            && !self.seen.secrets.contains_key(&self.seen.admin_kubeconfig_name)
            && !has_a_node(self.seen);
        match self.record.phase {
            Phase::Discovering | Phase::Restarting => true,
            Phase::Installing => is_starting,
            Phase::Installed | Phase::Failed => false,
        }
    }

    /// Neither Secret can be made again. With the control plane as an owner they outlive the installer's objects.
    fn keep_admin_secrets(&mut self) {
        let (seen, admin_name) = (self.seen, &self.seen.admin_kubeconfig_name);
        let mut marks = secrets::managed(admin_name, self.cluster.name(), &**self.control_plane());
        marks.owner_references = Some(vec![owner_reference(&**self.control_plane(), false)]);
        for secret in [admin_name, &seen.admin_password_name]
            .into_iter()
            .filter_map(|name| seen.secrets.get(name))
            .filter(|secret| is_ours(seen, secret))
        {
            self.steps
                .extend(Write::edit(secret, |secret| secrets::mark(&mut secret.metadata, &marks)).map(Step::Secret));
        }
        // The installer needs its own for adding hosts. It would act on any cluster, so only a proven one will do.
        let is_lost = self.record.phase == Phase::Installed
            && seen.facts().is_some()
            && !seen.secrets.contains_key(admin_name)
            && !seen.foreign_secrets.contains(admin_name);
        if let Some(kubeconfig) =
            seen.published_kubeconfig().filter(|_| is_lost).and_then(|it| workload::kubeconfig(it))
        {
            self.steps.push(Step::Secret(Write::Create(secrets::secret(
                marks,
                "Opaque",
                [("kubeconfig", kubeconfig)],
            ))));
        }
    }
}
