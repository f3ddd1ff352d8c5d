//! Publishes the cluster's kubeconfig, and keeps it in step with its source.
//!
//! Cluster API drains and deletes Nodes through what is published. So a kubeconfig must first open this very cluster,
//! unless it is the installer's own and there is no other.

use openshift_agent_api::keys;
use openshift_agent_api::meta::{Meta, annotate, owner_reference};
use openshift_agent_api::names::kubeconfig_secret_name;
use openshift_agent_api::reason::Reason;
use openshift_agent_api::stored::record::InstallRecord;
use openshift_agent_api::stored::record::{Phase, SavedInstall};
use openshift_agent_installer::cluster::{Presence, Stage};
use openshift_agent_runtime::conditions::Wait;
use openshift_agent_runtime::write::Write;
use openshift_agent_runtime::{Error, secrets, workload};
use serde_json::json;

use super::name_taken;
use crate::context::Context;
use crate::context::kubeconfigs::{content, is_published, mismatch, proof, unavailable, users, users_content};
use crate::context::ownership::is_ours;
use crate::plan::effects::Effects;
use crate::plan::machines::hooks::share_with_cluster;
use crate::plan::step::Step;

fn wrong_cluster(error: &Error) -> Wait {
    Wait::new(
        Reason::WrongCluster,
        format!("{error}. Nothing is done through it. Put this cluster's own kubeconfig there"),
    )
}

/// Metal3 finds each Node through this kubeconfig, so it is published long before the install has ended.
pub fn plan(cx: Context, out: &mut Effects) -> Result<(), Wait> {
    let (seen, name) = (cx.seen, kubeconfig_secret_name(cx.cluster.name()));
    let published = seen.published_kubeconfig();
    let not_yet = || unavailable("the installer makes the kubeconfig when the install starts");
    if seen.foreign_secrets.contains(&name) {
        return Err(name_taken(&format!("Secret {name}")));
    }
    if is_too_early_to_publish(cx) || cx.cluster.is_deleting() || matches!(seen.installer, Presence::Conflict(_)) {
        return published.map(drop).ok_or_else(not_yet);
    }
    ensure_admin_secrets(cx, out);
    let wrong = mismatch(seen).map(wrong_cluster);
    if published.is_some_and(|published| !is_ours(seen, published)) {
        return wrong.map_or(Ok(()), Err);
    }
    let usable = published.filter(|_| wrong.is_none()).and_then(|published| workload::kubeconfig(published));
    let (chosen, wait) = choose_kubeconfig(cx, usable);
    let admin = seen.secrets.get(&seen.admin_kubeconfig_name);
    match (chosen, published) {
        (Some(kubeconfig), _) => publish(cx, out, &name, kubeconfig),
        (None, Some(published)) if wrong.is_some() && admin.is_none_or(|admin| is_published(seen, admin)) => {
            out.steps.extend(Write::delete(published).map(Step::Secret));
        }
        (None, _) => {}
    }
    wait.or(wrong).map_or(Ok(()), Err)?;
    published.map(drop).ok_or_else(|| match cx.record.phase {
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
fn choose_kubeconfig<'a>(cx: Context<'a>, usable: Option<&'a [u8]>) -> (Option<&'a [u8]>, Option<Wait>) {
    let refusal = match users_kubeconfig(cx) {
        Some(Ok(kubeconfig)) => return (Some(kubeconfig), None),
        Some(Err(wait)) if usable.is_some() => return (usable, Some(wait)),
        other => other.and_then(Result::err),
    };
    match installers_kubeconfig(cx, usable.is_some()) {
        Ok(kubeconfig) => (kubeconfig.or(usable), refusal),
        Err(wait) => (usable, refusal.or(Some(wait))),
    }
}

fn users_kubeconfig<'a>(cx: Context<'a>) -> Option<Result<&'a [u8], Wait>> {
    let seen = cx.seen;
    let (kubeconfig, secret) = match users_content(seen)? {
        Ok(kubeconfig) => (kubeconfig, users(seen)?),
        Err(wait) => return Some(Err(wait)),
    };
    let proof = match is_published(seen, secret) {
        true => Some(mismatch(seen).cloned().map_or(Ok(()), Err)),
        false => proof(cx, secret),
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
fn installers_kubeconfig<'a>(cx: Context<'a>, has_usable: bool) -> Result<Option<&'a [u8]>, Wait> {
    let Some(secret) = cx.seen.secrets.get(&cx.seen.admin_kubeconfig_name) else { return Ok(None) };
    let kubeconfig = content(cx.seen, secret)?;
    let is_due = match proof(cx, secret) {
        _ if cx.record.phase != Phase::Installed => true,
        _ if cx.record.cluster_id().is_none() => !has_usable,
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

fn publish(cx: Context, out: &mut Effects, name: &str, kubeconfig: &[u8]) {
    let mut metadata = secrets::managed(name, cx.cluster.name(), &**cx.control_plane);
    share_with_cluster(cx, &mut metadata);
    annotate(&mut metadata, keys::SAVED_INSTALL, saved_install(cx).as_deref());
    let wanted = secrets::secret(metadata, keys::SECRET_TYPE, [("value", kubeconfig)]);
    out.steps.extend(secrets::ensure(cx.seen.published_kubeconfig(), wanted).map(Step::Secret));
}

/// A published kubeconfig counts as evidence that disks were written, so the user's own must wait for that too.
fn is_too_early_to_publish(cx: Context) -> bool {
    let is_starting = matches!(cx.seen.installer_stage(), Some(Stage::Unknown | Stage::Discovering | Stage::Preparing))
        && !cx.seen.secrets.contains_key(&cx.seen.admin_kubeconfig_name)
        && !cx.seen.has_a_node();
    match cx.record.phase {
        Phase::Discovering | Phase::Restarting => true,
        Phase::Installing => is_starting,
        Phase::Installed | Phase::Failed => false,
    }
}

/// Neither Secret can be made again. With the control plane as an owner they outlive the installer's objects.
fn ensure_admin_secrets(cx: Context, out: &mut Effects) {
    let (seen, admin_name) = (cx.seen, &cx.seen.admin_kubeconfig_name);
    let mut marks = secrets::managed(admin_name, cx.cluster.name(), &**cx.control_plane);
    marks.owner_references = Some(vec![owner_reference(&**cx.control_plane, false)]);
    for secret in [admin_name, &seen.admin_password_name]
        .into_iter()
        .filter_map(|name| seen.secrets.get(name))
        .filter(|secret| is_ours(seen, secret))
    {
        out.steps.extend(Write::edit(secret, |secret| secrets::mark(&mut secret.metadata, &marks)).map(Step::Secret));
    }
    // The installer needs its own for adding hosts. It would act on any cluster, so only a proven one will do.
    let is_lost = cx.record.phase == Phase::Installed
        && seen.snapshot().is_some()
        && !seen.secrets.contains_key(admin_name)
        && !seen.foreign_secrets.contains(admin_name);
    if let Some(kubeconfig) = seen.published_kubeconfig().filter(|_| is_lost).and_then(|it| workload::kubeconfig(it)) {
        out.steps.push(Step::Secret(Write::Create(secrets::secret(marks, "Opaque", [("kubeconfig", kubeconfig)]))));
    }
}

/// The annotation for the published kubeconfig.
fn saved_install(cx: Context) -> Option<String> {
    let (cluster_id, start) = (cx.record.cluster_id()?.to_owned(), cx.record.start.clone()?);
    let InstallRecord { mirrors, credentials, owner_token, .. } = cx.record.clone();
    Some(json!(SavedInstall { cluster_id, start, mirrors, credentials, owner_token }).to_string())
}
