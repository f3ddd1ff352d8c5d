//! Marks what a cluster needs and does not own, so that `clusterctl move` takes it along.

use kube::Resource;
use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;
use openshift_agent_runtime::write::Write;

use super::{Planner, Step};

fn mark(object: &mut impl Resource) {
    // What we made has an owner, which is enough.
    if object.label(keys::MANAGED).is_none() {
        object.meta_mut().labels.get_or_insert_default().entry(keys::MOVE.to_owned()).or_default();
    }
}

impl Planner<'_> {
    /// clusterctl moves only installed clusters, so nothing of the user's is touched before that.
    pub fn mark_to_move(&mut self) {
        let seen = self.seen;
        let secrets = seen.named_secrets().into_iter().filter_map(|name| seen.secrets.get(name));
        self.steps.extend(secrets.filter_map(|secret| Write::edit(secret, mark)).map(Step::Secret));
        self.steps.extend(seen.config_maps.values().filter_map(|map| Write::edit(map, mark)).map(Step::ConfigMap));
        if let Some(Ok(template)) = &seen.template {
            self.steps.extend(
                Write::edit(&template.object, mark).map(|edit| Step::Infrastructure(template.resource.clone(), edit)),
            );
        }
    }
}
