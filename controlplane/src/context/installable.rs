//! The rules that hold only until the install starts.

use openshift_agent_api::check::{Problems, host, installable};
use openshift_agent_api::foreign::metal3;
use openshift_agent_api::meta::Meta;

use super::spec::{CheckedSpec, MANIFESTS, manifest_names, mirror_config_name};
use super::{pools, user_manifests};
use crate::observed::Observed;

pub fn refusals(seen: &Observed, spec: &CheckedSpec) -> Problems {
    let (control_plane, mut refusals) = (&seen.control_plane, Problems::default());
    if let Some((settings, target)) = spec.settings.as_ref().zip(spec.target.as_ref()) {
        let manifests = Vec::from_iter(user_manifests::files(seen, "").map(String::as_str));
        refusals = installable::cluster(settings, &target.version, &manifests).refusals;
        refusals.keep("spec.config.mastersSchedulable", pools::check_room(seen, settings));
        refusals.keep(MANIFESTS, pools::check_they_are_found(seen));
    }
    let template = control_plane.spec.machine_template.infrastructure();
    let is_on_metal3 = template.is_some_and(|template| template.kind == metal3::TEMPLATE_KIND);
    for (field, config, overrides) in super::spec::own_configs(control_plane) {
        let (settings, _) = host::as_far_as_valid(&field, &config, &overrides);
        refusals.0.extend(installable::host(&field, &settings, is_on_metal3).refusals.0);
    }
    refusals.keep("metadata.annotations", installable::annotations(control_plane.all_annotations()));
    for role in control_plane.spec.roles() {
        let inherited =
            control_plane.spec.machine_template_of(role).metadata.as_ref().map(|metadata| &metadata.annotations);
        let field = format!("{}.machineTemplate.metadata.annotations", role.field());
        refusals.keep(field, inherited.map_or(Ok(()), installable::annotations));
    }
    let config_maps = manifest_names(seen).filter_map(|name| Some((name, &seen.manifests.get(name)?.findings.faults)));
    for fault in installable::manifests::check(config_maps) {
        refusals.add(MANIFESTS, format!("{} of ConfigMap {} {}", fault.key, fault.config_map, fault.cause));
    }
    if let Some((Err(cause), name)) =
        spec.mirrors.as_ref().map(|it| it.check_installable()).zip(mirror_config_name(seen))
    {
        refusals.add("spec.config.imageRegistryRef", format!("ConfigMap {name}: {cause}"));
    }
    refusals
}
