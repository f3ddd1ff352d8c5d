//! Keeps the control-plane Machines that exist in step with the spec, as far as that takes no new Machine.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use openshift_agent_api::config::OpenshiftAssistedConfig;
use openshift_agent_api::control_plane_machines::{config_metadata, machine_metadata};
use openshift_agent_api::foreign;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use openshift_agent_api::stored::record::Phase;
use openshift_agent_runtime::conditions;
use openshift_agent_runtime::write::Write;

use super::{desired, hooks};
use crate::context::Context;
use crate::observed::machines::MachineObjects;
use crate::plan::effects::Effects;
use crate::plan::status::health;
use crate::plan::step::Step;

const UP_TO_DATE: &str = "UpToDate";

pub fn plan(cx: Context, out: &mut Effects) {
    let (control_plane, cluster) = (cx.control_plane, cx.cluster.name());
    for objects in &cx.seen.machines {
        let edit = Write::edit(&objects.machine, |machine| {
            desired::update_machine(machine, control_plane, cluster);
            hooks::share_with_cluster(cx, &mut machine.metadata);
        });
        out.steps.extend(edit.map(Step::Machine));
    }
    // An install waits for these, so a label that another project's object refuses must not come before them.
    out.steps.extend(cx.seen.live_machines().filter_map(|objects| config_edit(cx, objects)).map(Step::Config));
    for objects in cx.seen.live_machines() {
        let Some((resource, stored)) = &objects.infrastructure else { continue };
        let given = machine_metadata(control_plane, objects.role);
        let edit = Write::edit(stored, |own| desired::propagate(&mut own.metadata, given, control_plane, cluster));
        out.steps.extend(edit.map(|edit| Step::Infrastructure(resource.clone(), edit)));
    }
}

pub fn are_configs_current(cx: Context) -> bool {
    cx.seen.live_machines().all(|objects| config_edit(cx, objects).is_none())
}

fn config_edit(cx: Context, objects: &MachineObjects) -> Option<Write<OpenshiftAssistedConfig>> {
    let can_change = cx.record.phase == Phase::Discovering || !objects.machine.has_bootstrap_data();
    Write::edit(objects.config.as_ref()?, |config| {
        desired::propagate(
            &mut config.metadata,
            config_metadata(cx.control_plane, objects.role),
            cx.control_plane,
            cx.cluster.name(),
        );
        // A mistake in the spec must not cost a host that has already booted.
        if can_change && cx.spec.problems.is_empty() {
            desired::update_config(config, objects.role, cx.control_plane);
        }
    })
}

pub fn plan_conditions(cx: Context, out: &mut Effects) {
    for objects in &cx.seen.machines {
        let machine = &objects.machine;
        if machine.is_deleting() && !(cx.is_installed() && machine.is_protected()) {
            continue;
        }
        let mut wanted = vec![match objects.why_outdated(cx.seen) {
            Some(cause) => conditions::false_(UP_TO_DATE, Reason::NotUpToDate, &cause),
            None => conditions::true_(UP_TO_DATE, Reason::UpToDate, ""),
        }];
        if cx.is_installed() {
            wanted.extend(health::of_machine(cx, objects));
        }
        let is_stored = |wanted: &Condition| {
            let stored = foreign::condition(machine.conditions(), &wanted.type_);
            stored.is_some_and(|it| {
                (&it.status, &it.reason, &it.message) == (&wanted.status, &wanted.reason, &wanted.message)
            })
        };
        if !wanted.iter().all(is_stored) {
            out.steps.push(Step::MachineConditions(machine.clone(), wanted));
        }
    }
}
