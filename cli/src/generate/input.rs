//! Reads the sites of all files.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};

use super::foreign::{Document, agent_based, cluster_instance};
use crate::check::{input, yaml};
use crate::field::text_at;
use crate::site::Site;
use crate::site::host_list::{self, HostList};

fn add(all: &mut HostList, site: Box<Site>) {
    if let Some(other) = all.sites.get(&site.name) {
        all.mistakes
            .push(format!("{}: site {} is in {} too. Keep it in one", site.origin.file, site.name, other.origin.file));
    }
    all.sites.entry(site.name.clone()).or_insert(site);
}

/// What a ClusterInstance refers to may come with it.
fn add_data(sites: &mut BTreeMap<String, Box<Site>>, object: &Value) -> bool {
    let site = sites.values_mut().find(|site| site.namespace == text_at(object, "metadata.namespace"));
    site.map(|site| site.data.push(crate::hub::manifest::Manifest::of(object.clone()).for_git())).is_some()
}

/// One that is no more than the Namespace that its site gets anyway.
fn is_plain_namespace(sites: &BTreeMap<String, Box<Site>>, object: &Value) -> bool {
    let name = text_at(object, "metadata.name");
    sites.get(name).is_some_and(|site| site.namespace == name) && object.get("metadata") == Some(&json!({"name": name}))
}

/// A host list reports its own repeated addresses, by their rows.
fn shared_hosts(sites: &mut BTreeMap<String, Box<Site>>) -> Vec<String> {
    let (mut owners, mut mistakes) = (HashMap::new(), Vec::new());
    for Site { name, hosts, origin, .. } in sites.values_mut().map(Box::as_mut) {
        let addresses =
            hosts.iter().flat_map(|host| host.macs.iter().take(1).chain([&host.bmc]).map(move |it| (host, it)));
        for (host, address) in addresses.filter(|(_, address)| !address.is_empty()) {
            let (owner, file) = owners.entry(address.clone()).or_insert_with(|| (name.clone(), origin.file.clone()));
            if owner != name && (*file != origin.file || host.row.is_none()) {
                mistakes
                    .push(format!("{}: site {name}: {address} is a host of site {owner} in {file} too", origin.file));
                origin.faulty.insert("site");
            }
        }
    }
    mistakes
}

pub fn read(paths: &[PathBuf], bond: Option<&str>) -> Result<HostList> {
    let mut all = HostList::default();
    let (lists, others): (Vec<_>, Vec<_>) = paths.iter().cloned().partition(|path| host_list::is_host_list(path));
    for path in lists {
        let list = host_list::read(&path, bond)?;
        all.mistakes.extend(list.mistakes);
        all.warnings.extend(list.warnings);
        list.sites.into_values().for_each(|site| add(&mut all, site));
    }
    let mut documents = Vec::new();
    if let Some(path) = others.iter().find(|path| {
        path.extension().is_some_and(|it| ["xls", "ods", "numbers"].iter().any(|other| it.eq_ignore_ascii_case(other)))
    }) {
        anyhow::bail!("cannot read {}. Save it as .xlsx or .csv", path.display());
    }
    for file in input::read(&others, false)? {
        let objects = yaml::objects(&file.name, &file.bytes)?;
        documents.extend(objects.into_iter().map(|value| Document::new(&file.name, value)));
    }
    let mut of_kind = |is_it: fn(&Value) -> bool| Vec::from_iter(documents.extract_if(.., |it| is_it(&it.value)));
    let instances = of_kind(|it| text_at(it, "kind") == "ClusterInstance");
    let image_sets = of_kind(|it| text_at(it, "kind") == "ClusterImageSet");
    let install_configs = of_kind(agent_based::is_install_config);
    let agent_configs = of_kind(agent_based::is_agent_config);
    for mut instance in instances {
        let mut site = cluster_instance::read(&mut instance, &image_sets);
        instance.report(&mut site, &mut all);
        add(&mut all, Box::new(site));
    }
    for site in agent_based::read_all(install_configs, agent_configs, &mut all) {
        add(&mut all, Box::new(site));
    }
    for Document { file, value, .. } in documents {
        match text_at(&value, "kind") {
            "Secret" | "ConfigMap" if add_data(&mut all.sites, &value) => {}
            "Namespace" if is_plain_namespace(&all.sites, &value) => {}
            "" => all.mistakes.push(format!("{file} is no host list, ClusterInstance, install-config.yaml or agent-config.yaml. A host list ends in .csv or .xlsx")),
            "SiteConfig" => all.mistakes.push(format!("{file} has a SiteConfig. Convert it to a ClusterInstance first")),
            kind => all.warnings.push(format!("{file}: {kind} {} is not carried over", text_at(&value, "metadata.name"))),
        }
    }
    let shared = shared_hosts(&mut all.sites);
    all.mistakes.extend(shared);
    Ok(all)
}
