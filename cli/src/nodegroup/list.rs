//! `nodegroup list`.

use std::collections::HashMap;

use anyhow::Result;
use openshift_agent_api::check::host;
use openshift_agent_api::common::filled;
use openshift_agent_api::config::OpenshiftAssistedConfigTemplate;
use openshift_agent_api::meta::Meta;
use serde::Serialize;

use crate::Outcome;
use crate::arguments::Global;
use crate::hub::Hub;
use crate::hub::kinds::MachineDeployment;
use crate::output::screen::Screen;
use crate::output::text::{Line, table};
use crate::status::{Items, nothing_found};

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
struct GroupRow<'a> {
    namespace: &'a str,
    cluster: &'a str,
    name: &'a str,
    machine_deployment: &'a str,
    desired: i32,
    ready: i32,
    /// Both are unknown if the config template is missing.
    pool: Option<String>,
    architecture: Option<String>,
}

pub async fn run(hub: &Hub, cluster: Option<&str>, global: &Global) -> Result<Outcome> {
    let scope = hub.scope(global);
    if let Some(cluster) = cluster {
        hub.cluster(cluster).await?;
    }
    let (deployments, templates) =
        tokio::try_join!(hub.list::<MachineDeployment>(scope), hub.list::<OpenshiftAssistedConfigTemplate>(scope))?;
    let specs: HashMap<_, _> = templates
        .iter()
        .map(|it| ((it.namespace(), it.name()), it.spec.template.spec.clone().unwrap_or_default()))
        .collect();
    let mut groups = Vec::new();
    for deployment in deployments.iter().filter(|it| cluster.is_none_or(|name| it.spec.cluster_name == name)) {
        let Some(template) = deployment.config_template() else { continue };
        let spec = specs.get(&(deployment.namespace(), template));
        groups.push(GroupRow {
            namespace: deployment.namespace(),
            cluster: &deployment.spec.cluster_name,
            name: deployment.group_name(),
            machine_deployment: deployment.name(),
            desired: deployment.wanted(),
            ready: deployment.ready(),
            pool: spec.map(|spec| filled(&spec.machine_config_pool).unwrap_or("worker").to_owned()),
            architecture: spec.and_then(|spec| host::architecture(spec).ok()).map(|it| it.to_string()),
        });
    }
    groups.sort();
    if groups.is_empty() && global.output.is_none() {
        return nothing_found("node group", scope.filter(|_| cluster.is_none()));
    }
    let (mut screen, first) = (Screen::stdout(), usize::from(scope.is_some()));
    let cells = |group: &GroupRow| {
        let [pool, architecture] = [&group.pool, &group.architecture].map(|it| it.as_deref().unwrap_or("-"));
        let cells = [
            group.namespace,
            group.cluster,
            group.name,
            &group.desired.to_string(),
            &group.ready.to_string(),
            pool,
            architecture,
        ];
        cells.iter().skip(first).map(Line::plain).collect()
    };
    let header = ["NAMESPACE", "CLUSTER", "GROUP", "DESIRED", "READY", "POOL", "ARCHITECTURE"];
    let lines = table(header.get(first..).unwrap_or_default(), &[], groups.iter().map(cells).collect(), screen.width());
    screen.either(global.output, &Items { items: &groups }, || lines)?;
    Ok(Outcome::Fine)
}
