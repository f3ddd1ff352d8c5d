//! Gets a cluster's mirrors to its hosts, into its install, and after an edit into the running cluster.

mod edit;
mod manifests;

use std::collections::BTreeSet;

use openshift_agent_api::meta::Meta;
use openshift_agent_api::names::{mirror_manifests_name, mirrors_name};
use openshift_agent_api::reason::Reason;
use openshift_agent_api::stored::record::MirrorRecord;
use openshift_agent_release::mirrors::{CERTIFICATES_KEY, CONF_KEY, Mirrors};
use openshift_agent_runtime::conditions::Wait;

use super::secrets::{ensure_config_map, ensure_manifests};
use crate::context::mirrors::{are_edited, inherited, origin, revision, saved_copy};
use crate::context::{Context, user_manifests};
use crate::observed::Observed;
use crate::observed::mirror_objects::IMAGE_CONFIG;
use crate::plan::effects::{Effects, RecordChange};

pub const FIELD: &str = "spec.config.imageRegistryRef";

fn user_defines_image_config(seen: &Observed) -> bool {
    user_manifests::definitions(seen, IMAGE_CONFIG.kind).any(|it| it.name == IMAGE_CONFIG.name)
}

/// The bootstrap provider puts these into the bootstrap data. Returns them, with the record of a cluster that has them.
fn publish(cx: Context, own: &Mirrors, out: &mut Effects) -> Result<(Mirrors, MirrorRecord), Wait> {
    let inherited = inherited(cx.seen, cx.record).map_err(|cause| Wait::new(Reason::InvalidSpec, cause))?;
    let mirrors = own.above(&inherited);
    if !mirrors.is_empty() {
        let trust = mirrors.certificates.clone().map(|pem| (CERTIFICATES_KEY.to_owned(), pem));
        let files = [(CONF_KEY.to_owned(), mirrors.to_conf())].into_iter().chain(trust).chain(saved_copy(&inherited));
        ensure_config_map(cx, &mirrors_name(cx.control_plane.name()), files.collect(), out)?;
    }
    let origin = origin(cx.seen, cx.record).map(str::to_owned);
    let record = MirrorRecord {
        any: !mirrors.is_empty(),
        origin,
        applied: revision(&mirrors),
        followed: crate::context::mirrors::followed(cx.seen),
        ..Default::default()
    };
    Ok((mirrors, record))
}

/// An install whose hosts have booted with these very mirrors goes on.
fn refuse_ineffective_blocks(cx: Context, own: &Mirrors) -> Result<(), Wait> {
    let has_booted = cx.seen.machines.iter().any(|objects| objects.machine.has_bootstrap_data());
    let is_under_way = has_booted && cx.record.mirrors.is_some() && !are_edited(cx);
    match own.blocked_in_vain(user_manifests::files(cx.seen, "")).first().filter(|_| !is_under_way) {
        Some((source, cause)) => Err(Wait::new(Reason::InvalidSpec, format!("{FIELD}: {source} {cause}"))),
        None => Ok(()),
    }
}

/// Returns the name of their ConfigMap, if there are any.
pub fn ensure_install_manifests(cx: Context, out: &mut Effects) -> Result<Option<String>, Wait> {
    let Some(own) = &cx.spec.mirrors else { return Ok(None) };
    refuse_ineffective_blocks(cx, own)?;
    let (mirrors, record) = publish(cx, own, out)?;
    out.record.push(RecordChange::Mirrors(record));
    let mut others = Mirrors::default();
    user_manifests::files(cx.seen, "NeverContactSource").for_each(|file| drop(others.add_manifests(file)));
    let mut files = manifests::all(&mirrors, &others);
    files.retain(|file, _| file != IMAGE_CONFIG.file || !user_defines_image_config(cx.seen));
    ensure_manifests(cx, mirror_manifests_name(cx.control_plane.name()), files, out)
}

/// For an installed cluster. It is written to only after an edit, so what an administrator has changed on it stays
/// until the next.
pub fn plan(cx: Context, is_changing_members: bool, out: &mut Effects) -> Result<(), Wait> {
    let Some(own) = &cx.spec.mirrors else { return Ok(()) };
    let (mirrors, wanted) = publish(cx, own, out)?;
    let known = cx.record.mirrors.clone().unwrap_or_else(|| wanted.clone());
    let is_edited = known.applied != wanted.applied;
    let followed = if is_edited { known.followed } else { wanted.followed.clone() };
    // Once the record has this, a missing ConfigMap counts as lost.
    let is_published = known.any || cx.seen.config_maps.contains_key(&mirrors_name(cx.control_plane.name()));
    out.record.push(RecordChange::Mirrors(MirrorRecord {
        any: wanted.any && is_published,
        origin: wanted.origin.clone(),
        followed,
        ..known
    }));
    if is_edited {
        let blocked_sources = edit::send(cx, &mirrors, is_changing_members, out)?;
        out.record.push(RecordChange::Mirrors(MirrorRecord { blocked_sources, ..wanted }));
        out.record.push(RecordChange::SettingConfirmed(FIELD));
    }
    Ok(())
}

/// The edit of the management cluster's mirrors that this cluster has yet to take, under an upgrade policy.
pub fn pending_change(cx: Context) -> Option<String> {
    let wanted = crate::context::mirrors::followed(cx.seen)?;
    let is_new = cx.record.mirrors.as_ref()?.followed.as_ref() != Some(&wanted) && are_edited(cx);
    is_new.then(|| crate::context::turn::mirrors_change(&wanted))
}

/// The parts of the user's file that do not reach the cluster.
pub fn without_effect(cx: Context) -> Vec<Wait> {
    let Some(own) = &cx.spec.mirrors else { return Vec::new() };
    let mut causes =
        Vec::from_iter(own.unknown_keys.iter().map(|key| format!("registries.conf has no such key as {key}")));
    let unread = |key| format!("the certificates in {key} are not read. Put them under the key {CERTIFICATES_KEY}");
    causes.extend(own.unread_certificates.iter().map(unread));
    let is_blocked =
        |source: &str| cx.record.mirrors.as_ref().is_some_and(|record| record.blocked_sources.contains(source));
    let open = own.blocked_in_vain(user_manifests::files(cx.seen, "")).into_iter();
    causes.extend(open.filter(|(source, _)| !is_blocked(source)).map(|(source, cause)| format!("{source} {cause}")));
    let needs_image_config = manifests::object(&IMAGE_CONFIG, own, &BTreeSet::new()).is_some();
    if !cx.is_installed() && needs_image_config && user_defines_image_config(cx.seen) {
        causes.push(
            "your manifests define the Image cluster, so put its CA and its lists of registries there".to_owned(),
        );
    }
    causes.into_iter().map(|cause| Wait::new(Reason::NoEffect, format!("{FIELD}: {cause}"))).collect()
}
