//! The Ignition override and the installer's arguments that a BareMetalHost has for itself.

use openshift_agent_api::check::bare_metal_host::{self, OwnSettings};
use openshift_agent_api::check::host::NodeSettings;
use openshift_agent_api::foreign::metal3::BareMetalHost;
use openshift_agent_api::foreign::metal3::Metal3MachineSpec;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use openshift_agent_runtime::conditions::Wait;

/// With the config's own beneath them.
pub fn of(host: &BareMetalHost, machine: &Metal3MachineSpec, node: &NodeSettings) -> Result<OwnSettings, Wait> {
    let invalid = |cause: String| Wait::new(Reason::InvalidSpec, format!("BareMetalHost {}: {cause}", host.name()));
    let own = bare_metal_host::check(host, machine.boots_live_iso() && !machine.asks_for_cleaning());
    let own = own.map_err(|problems| invalid(problems.to_string()))?;
    let ignition = match (own.ignition, &node.ignition) {
        (Some(own), Some(shared)) => Some(
            own.above(shared)
                .map_err(|cause| invalid(format!("together with the config's, its Ignition override {cause}")))?,
        ),
        (own, shared) => own.or(shared.clone()),
    };
    Ok(OwnSettings {
        ignition,
        installer_arguments: [node.installer_arguments.clone(), own.installer_arguments].concat(),
    })
}
