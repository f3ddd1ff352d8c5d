//! `nodegroup add`.

use anyhow::{Context, Result, anyhow, bail, ensure};
use kube::api::ApiResource;
use openshift_agent_api::check::{host, labels};
use openshift_agent_api::common::ContractRef;
use openshift_agent_api::common::TemplateMeta;
use openshift_agent_api::config::{
    self, ConfigSpec, ConfigTemplate, ConfigTemplateSpec, KernelArgument, NodeRegistration, NodeTaint,
    OpenshiftAssistedConfigTemplate,
};
use openshift_agent_api::control_plane::OpenshiftAssistedControlPlane;
use openshift_agent_api::keys;
use openshift_agent_api::meta::{LABEL_LIMIT, Meta};
use openshift_agent_api::stored::record::InstallRecord;
use serde_json::{Value, json};

use super::{ClusterAndGroups, Scaled, names};
use crate::Outcome;
use crate::arguments::{self, Global};
use crate::field::{Field, items_at, text_at};
use crate::hub::Hub;
use crate::hub::change::{ChangeOptions, Edit};
use crate::hub::class::{self, ClassPart, ClusterClass};
use crate::hub::kinds::{ClusterTopology, METAL3_TEMPLATE, MachineDeployment, Reference};
use crate::hub::manifest::Manifest;
use crate::status::Snapshot;

/// Those of a config that a flag can set.
const CONFIG_FIELDS: [&str; 5] = [
    "machineConfigPool",
    "cpuArchitecture",
    "kernelArguments",
    "nodeRegistration.kubeletExtraLabels",
    "nodeRegistration.taints",
];

/// With Cluster API's default, a changed template would wipe every host of the group.
const STRATEGY: &str = "OnDelete";

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    target: ClusterAndGroups,
    /// The number of workers
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(i32).range(0..))]
    replicas: i32,
    /// The labels of the BareMetalHosts to use
    #[arg(long, value_name = "KEY=VALUE", value_delimiter = ',', value_parser = label)]
    host_selector: Vec<(String, String)>,
    /// Start from the settings of this group, and from its choice of hosts unless a ClusterClass makes that
    #[arg(long, value_name = "GROUP", value_parser = arguments::name)]
    like: Option<String>,
    /// Use this infrastructure template as it is, such as a Metal3MachineTemplate
    #[arg(long, value_name = "NAME", value_parser = arguments::name, conflicts_with = "host_selector")]
    machine_template: Option<String>,
    /// The workers' MachineConfigPool, which is made if it is missing
    #[arg(long)]
    pool: Option<String>,
    /// A label for the Nodes. May be repeated
    #[arg(long = "label", value_name = "KEY=VALUE")]
    labels: Vec<String>,
    /// A taint for the Nodes. May be repeated
    #[arg(long = "taint", value_name = "KEY[=VALUE]:EFFECT", value_parser = taint)]
    taints: Vec<NodeTaint>,
    /// An argument to add to the kernel's command line. May be repeated
    #[arg(long = "kernel-argument", value_name = "ARGUMENT")]
    kernel_arguments: Vec<String>,
    /// The hosts' architecture
    #[arg(long, value_parser = ["x86_64", "amd64", "aarch64", "arm64", "ppc64le", "s390x"])]
    architecture: Option<String>,
    /// Under a ClusterClass: its class of workers [default: the only one]
    #[arg(long, conflicts_with = "like")]
    class: Option<String>,
    #[command(flatten)]
    options: ChangeOptions,
}

fn label(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.split_once('=').filter(|(key, value)| labels::is_key(key) && labels::is_value(value));
    pair.map(|(key, value)| (key.to_owned(), value.to_owned())).ok_or("write a label, such as example.com/role=gpu")
}

fn taint(text: &str) -> Result<NodeTaint, &'static str> {
    let effects = ["NoSchedule", "PreferNoSchedule", "NoExecute"];
    let (pair, effect) = text
        .rsplit_once(':')
        .filter(|(_, effect)| effects.contains(effect))
        .ok_or("end it with :NoSchedule, :PreferNoSchedule or :NoExecute")?;
    let (key, value) = if pair.contains('=') { label(pair)? } else { label(&format!("{pair}="))? };
    Ok(NodeTaint { key, value: Some(value).filter(|value| !value.is_empty()), effect: effect.to_owned() })
}

pub async fn run(hub: &Hub, arguments: &Arguments, global: &Global) -> Result<Outcome> {
    let ClusterAndGroups { cluster, group } = &arguments.target;
    let seen = Snapshot::read(hub, cluster).await?;
    ensure!(seen.group(group).is_none(), "Cluster {cluster} has a node group {group} already");
    let like = arguments.like.as_ref().map(|name| super::find(&seen, name)).transpose()?;
    let edits = match &seen.cluster.spec.topology {
        Some(topology) => vec![arguments.in_topology(hub, &seen, topology, like).await?],
        None => arguments.as_objects(hub, &seen, like).await?,
    };
    let goal = Scaled { group: group.clone(), replicas: arguments.replicas, removed: Vec::new() };
    arguments.options.carry_out(hub, global, cluster, &edits, &goal).await
}

/// What is true of the whole site. The control plane's labels, arguments and commands are its own.
fn site_settings(control_plane: &OpenshiftAssistedControlPlane) -> ConfigTemplate {
    let own = control_plane.spec.openshift_assisted_config_spec.clone().unwrap_or_default();
    let registration = own.node_registration.unwrap_or_default();
    let spec = ConfigSpec {
        proxy: own.proxy,
        pull_secret_ref: own.pull_secret_ref,
        additional_ntp_sources: own.additional_ntp_sources,
        ssh_authorized_key: own.ssh_authorized_key,
        nm_state_config_label_selector: own.nm_state_config_label_selector,
        cpu_architecture: own.cpu_architecture,
        additional_trust_bundle: own.additional_trust_bundle,
        os_image_version: own.os_image_version,
        node_registration: Some(NodeRegistration {
            name: registration.name,
            provider_id: registration.provider_id,
            ..Default::default()
        }),
        ..Default::default()
    };
    let ignition = control_plane.annotation(keys::DISCOVERY_IGNITION);
    let annotations = ignition.map(|ignition| [(keys::DISCOVERY_IGNITION.to_owned(), ignition.to_owned())].into());
    ConfigTemplate {
        metadata: annotations.map(|annotations| TemplateMeta { annotations, ..Default::default() }),
        spec: Some(spec),
    }
}

impl Arguments {
    /// `spec` with the flags laid over it, once the providers' checks have passed it.
    fn settings(&self, seen: &Snapshot, mut spec: ConfigSpec) -> Result<ConfigSpec> {
        spec.machine_config_pool = self.pool.clone().or(spec.machine_config_pool);
        spec.cpu_architecture = self.architecture.clone().or(spec.cpu_architecture);
        spec.kernel_arguments
            .extend(self.kernel_arguments.iter().map(|it| KernelArgument { operation: None, value: Some(it.clone()) }));
        let mut registration = spec.node_registration.unwrap_or_default();
        registration.kubelet_extra_labels.extend_from_slice(&self.labels);
        registration
            .taints
            .retain(|old| self.taints.iter().all(|new| (&new.key, &new.effect) != (&old.key, &old.effect)));
        registration.taints.extend_from_slice(&self.taints);
        spec.node_registration = Some(registration).filter(|it| *it != Default::default());
        let hosts = host::check("spec", &spec, &Default::default())
            .map_err(|problems| anyhow!("{problems}"))?
            .discovery
            .architecture;
        let record = seen
            .control_plane
            .as_ref()
            .and_then(|it| InstallRecord::of(it).ok()?)
            .filter(|record| record.start.is_some());
        match record
            .and_then(|record| record.release)
            .filter(|release| self.architecture.is_some() && !release.architecture.serves(hosts))
        {
            Some(release) => {
                bail!("the cluster's release is for {}, so hosts of {hosts} cannot join it", release.architecture)
            }
            None => Ok(spec),
        }
    }

    async fn as_objects(&self, hub: &Hub, seen: &Snapshot, like: Option<&MachineDeployment>) -> Result<Vec<Edit>> {
        let ClusterAndGroups { cluster, group } = &self.target;
        let name = format!("{cluster}-{group}");
        ensure!(self.class.is_none(), "--class is for a Cluster with a ClusterClass, and {cluster} has none");
        ensure!(name.len() <= LABEL_LIMIT, "{name} is longer than {LABEL_LIMIT} characters. Choose a shorter name");
        let control_plane = seen.control_plane.as_ref().context("the Cluster has no control plane yet")?;
        let metadata = json!({"name": name, "namespace": hub.namespace, "labels": {keys::CLUSTER_NAME: cluster}});
        let object =
            |resource: &ApiResource, spec: Value| Manifest::new(resource, &json!({"metadata": metadata, "spec": spec}));

        let mut template = match like {
            Some(like) => {
                hub.manifest(&like.spec.template.spec.bootstrap.config_ref)
                    .await?
                    .parse::<OpenshiftAssistedConfigTemplate>()?
                    .spec
                    .template
            }
            None => site_settings(control_plane),
        };
        template.spec = Some(self.settings(seen, template.spec.unwrap_or_default())?);
        let config = object(
            &ApiResource::erase::<OpenshiftAssistedConfigTemplate>(&()),
            json!(ConfigTemplateSpec { template }),
        )?;

        // Another group's image and network data suit a worker better than the control plane's.
        let of_workers =
            like.or(seen.groups.first().map(AsRef::as_ref)).map(|it| it.spec.template.spec.infrastructure_ref.clone());
        let own =
            || serde_json::from_value::<Reference>(json!(control_plane.spec.machine_template.infrastructure())).ok();
        let mut model = of_workers.or_else(own).context("the control plane names no machine template")?;
        model.name = self.machine_template.clone().unwrap_or(model.name);
        let mut machines = hub.manifest(&model).await?;
        let mut objects = vec![config];
        if self.machine_template.is_none() {
            machines = object(&machines.resource, self.machine_spec(&machines)?)?;
            objects.push(machines.clone());
        }

        let machines = ContractRef { api_group: model.api_group, kind: model.kind, name: machines.name().to_owned() };
        let spec = crate::site::manifests::deployment_spec(cluster, &name, self.replicas, &machines);
        objects.push(object(&ApiResource::erase::<MachineDeployment>(&()), spec)?);
        names::ensure_unused(hub, &objects).await?;
        Ok(objects.into_iter().map(Edit::Create).collect())
    }

    fn machine_spec(&self, model: &Manifest) -> Result<Value> {
        let mut spec = model.value.get("spec").cloned().unwrap_or_default();
        match (model.resource.kind == METAL3_TEMPLATE, self.host_selector.is_empty()) {
            // The installer wipes the hosts that it gets, so they are never chosen by default.
            (true, true) if self.like.is_none() => {
                bail!("say which hosts to use, with --host-selector, --like or --machine-template")
            }
            (true, false) => {
                let labels: Value = self.host_selector.iter().cloned().collect();
                Field::from("template.spec.hostSelector").set(&mut spec, json!({"matchLabels": labels}));
            }
            (false, false) => bail!("--host-selector is for Metal3, and the cluster uses {}", model.resource.kind),
            _ => {}
        }
        Ok(spec)
    }

    async fn in_topology(
        &self,
        hub: &Hub,
        seen: &Snapshot,
        topology: &ClusterTopology,
        like: Option<&MachineDeployment>,
    ) -> Result<Edit> {
        ensure!(self.machine_template.is_none(), "under a ClusterClass the class chooses the templates. Use --class");
        let (class, name) = (ClusterClass::of(hub, topology).await?, &self.target.group);
        if self.host_selector.is_empty() {
            names::ensure_own_hosts(hub, &self.target).await?;
        }
        let add = |groups: &mut Vec<Value>| {
            ensure!(super::position(groups, name).is_err(), "the topology has a group {name} already");
            let mut entry = match like {
                Some(like) => groups.get(super::position(groups, like.group_name())?).cloned().unwrap_or_default(),
                None => json!({"class": self.worker_class(&class)?}),
            };
            let (worker_class, mut overrides) =
                (text_at(&entry, "class").to_owned(), items_at(&entry, "variables.overrides").to_vec());
            let variable =
                |kind, field: &str| class.variable_for(ClassPart { kind, worker_class: Some(&worker_class) }, field);
            // An override replaces a whole list, so the flags are laid over what the group would have without them.
            let (mut inherited, shared) = (json!({}), json!(topology.variables));
            for field in CONFIG_FIELDS {
                let lists = [overrides.as_slice(), shared.as_array().map_or(&[], Vec::as_slice)];
                let name = variable(config::TEMPLATE_KIND, field).ok();
                let value = name.and_then(|name| lists.into_iter().find_map(|list| class::variable(list, name)));
                value.into_iter().for_each(|value| Field::from(field).set(&mut inherited, value.clone()));
            }
            let wanted = json!(self.settings(seen, serde_json::from_value(inherited.clone())?)?);
            let mut set = |kind, field: &str, value: Value| {
                class::set_variable(&mut overrides, variable(kind, field)?, value);
                anyhow::Ok(())
            };
            for field in CONFIG_FIELDS {
                let value = Field::from(field).of(&wanted).filter(|it| Field::from(field).of(&inherited) != Some(it));
                value.map(|value| set(config::TEMPLATE_KIND, field, value.clone())).transpose()?;
            }
            if !self.host_selector.is_empty() {
                let labels = self.host_selector.iter().cloned().collect();
                set(METAL3_TEMPLATE, "hostSelector.matchLabels", labels)
                    .context("the class chooses the hosts, so leave --host-selector out")?;
            }
            json_patch::merge(&mut entry, &json!({"name": name, "replicas": self.replicas}));
            // A strategy in the class or in the copied group is the user's choice.
            let (strategy, classes) = (Field::from("rollout.strategy"), &class.spec.workers.machine_deployments);
            let is_in_class = classes.iter().any(|it| it.class == worker_class && it.rollout.strategy.is_some());
            if !is_in_class && strategy.of(&entry).is_none() {
                strategy.set(&mut entry, json!({"type": STRATEGY}));
            }
            if !overrides.is_empty() {
                Field::from("variables.overrides").set(&mut entry, overrides.into());
            }
            groups.push(entry);
            Ok(())
        };
        super::edit_topology(hub, &self.target.cluster, add).await
    }

    fn worker_class<'a>(&'a self, class: &'a ClusterClass) -> Result<&'a str> {
        let names: Vec<_> = class.spec.workers.machine_deployments.iter().map(|it| it.class.as_str()).collect();
        match (self.class.as_deref(), names.as_slice()) {
            (Some(name), _) if names.contains(&name) => Ok(name),
            (None, [only]) => Ok(only),
            (_, []) => bail!("the ClusterClass has no class of workers"),
            _ => bail!("choose one of the ClusterClass's classes of workers with --class: {}", names.join(", ")),
        }
    }
}
