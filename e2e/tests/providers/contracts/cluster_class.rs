//! The class that we ship, under a simulated topology controller, and the template kind that it needs.

use openshift_agent_lab::{Options, kinds::CONTROL_PLANE_TEMPLATE};

use crate::{contracts::gitops::sample, support::*};

const NAME: &str = "site-1";
const SSH_KEY: &str = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA class";

/// Applies the sample, and returns its Cluster.
async fn apply_sample(site: &Site, edit: impl Fn(&mut Value)) -> Result<Value> {
    let mut objects = sample(site, "clusterclass").await?;
    let mut cluster = objects.extract_if(.., |it| it.kind() == "Cluster").next().context("no Cluster")?;
    edit(&mut cluster);
    site.apply(cluster.clone()).await?;
    for object in objects {
        site.apply(object).await?;
    }
    Ok(cluster)
}

fn set_variables(cluster: &mut Value, values: Value) {
    let mut all = cluster.items("spec.topology.variables").to_vec();
    all.retain(|variable| values.get(variable.text("name")).is_none());
    all.extend(values.as_object().into_iter().flatten().map(|(name, value)| json!({"name": name, "value": value})));
    cluster["spec"]["topology"]["variables"] = all.into();
}

#[tokio::test]
async fn the_sample_installs_upgrades_and_grows_and_no_variable_replaces_a_host() -> Result<()> {
    let site = Site::new("class").await?;
    for (pool, index) in ["control-plane", "workers"].into_iter().flat_map(|pool| (0..3).map(move |it| (pool, it))) {
        let labels = json!({"metadata": {"labels": {"pool": format!("{NAME}-{pool}")}}});
        site.add_host(&format!("{pool}-{index}"), labels).await?;
    }
    site.apply(pull_secret("pull-secret", &site.pull_secret("class-password"))).await?;
    let mut cluster = apply_sample(&site, |_| {}).await?;
    let installed = site.wait_ready(NAME, 5).await?;
    assert_eq!((installed.text("spec.version"), installed.text("status.version")), ("v1.27.0", "v1.33.5"));
    assert!(installed.is("SpecApplied"), "{installed}");
    // Cluster API makes workers only once it has a version, and these were there in time for the install.
    assert_eq!(site.get(INSTALL, NAME).await?.number("spec.provisionRequirements.workerAgents"), 2);
    let machines = site.uids("Machine").await?;

    let url = "https://example.invalid/coreos.qcow2";
    let image = json!({"url": url, "checksum": format!("{url}.sum"), "checksumType": "sha256", "format": "qcow2"});
    set_variables(&mut cluster, json!({"openshiftVersion": "4.21.0", "image": image, "sshAuthorizedKey": SSH_KEY}));
    site.apply(cluster.clone()).await?;
    let upgraded = site.wait_for(CONTROL_PLANE, NAME, |it| it.text("status.distributionVersion") == "4.21.0").await?;
    assert_eq!((upgraded.text("spec.version"), upgraded.text("status.version")), ("v1.27.0", "v1.34.2"));
    site.wait_condition(NAME, "MachinesUpToDate", "False", &[]).await?;
    site.wait_for_count("MachineSet", 2, |_| true).await?;
    assert_eq!(site.uids("Machine").await?, machines);

    cluster["spec"]["topology"]["workers"]["machineDeployments"][0]["replicas"] = json!(3);
    site.apply(cluster).await?;
    site.wait_ready(NAME, 6).await?;
    assert!(site.uids("Machine").await?.is_superset(&machines));
    let from_disk = site.wait_for_count("BareMetalHost", 1, |host| host.text("spec.image.url") == url).await?;
    assert_mentions(from_disk[0].name(), &["workers"]);
    assert_eq!((site.boots(), site.installs_begun(NAME)), (6, 1));
    site.finish().await
}

#[tokio::test]
async fn each_variable_reaches_its_field_and_a_group_can_have_its_own() -> Result<()> {
    let site = Site::unstarted("variables", Options::default()).await?;
    let taints = json!([{"key": "example.com/gpu", "effect": "NoSchedule"}]);
    let overrides = json!([
        {"name": "machineConfigPool", "value": "gpu"},
        {"name": "nodeLabels", "value": ["example.com/gpu=true"]},
        {"name": "nodeTaints", "value": taints},
    ]);
    let edit = |cluster: &mut Value| {
        set_variables(cluster, json!({"sshAuthorizedKey": SSH_KEY, "imageRegistry": "mirrors"}));
        cluster["spec"]["topology"]["workers"]["machineDeployments"] = json!([
            {"class": "worker", "name": "gpu", "replicas": 1, "variables": {"overrides": overrides}},
            {"class": "worker", "name": "workers", "replicas": 1},
        ]);
    };
    apply_sample(&site, edit).await?;
    let groups = site.wait_for_count("MachineDeployment", 2, |_| true).await?;

    let control_plane = site.get(CONTROL_PLANE, NAME).await?;
    let config = json!({
        "baseDomain": "example.com",
        "apiVIPs": ["192.0.2.10"],
        "ingressVIPs": ["192.0.2.11"],
        "pullSecretRef": {"name": "pull-secret"},
        "imageRegistryRef": {"name": "mirrors"},
        "sshAuthorizedKey": SSH_KEY,
    });
    assert_eq!(control_plane.at("spec.config"), &config);
    assert!(!control_plane.has("spec.rollout"));
    let endpoint = site.get("Metal3Cluster", NAME).await?;
    assert_eq!(endpoint.text("spec.controlPlaneEndpoint.host"), "api.site-1.example.com");

    let plain = json!({"cpuArchitecture": "x86_64", "sshAuthorizedKey": SSH_KEY, "nodeRegistration": {"name": "$METADATA_NAME"}});
    assert_eq!(control_plane.at("spec.openshiftAssistedConfigSpec"), &plain);
    let node = json!({"kubeletExtraLabels": ["example.com/gpu=true"], "taints": taints});
    let gpu = merged(plain.clone(), &json!({"machineConfigPool": "gpu", "nodeRegistration": node}));
    for (group, (pool, config)) in groups.iter().zip([("site-1-gpu", gpu), ("site-1-workers", plain)]) {
        let machine = group.at("spec.template.spec");
        let bootstrap = site.get(CONFIG_TEMPLATE, machine.text("bootstrap.configRef.name")).await?;
        assert_eq!(bootstrap.at("spec.template.spec"), &config);
        let infrastructure = site.get("Metal3MachineTemplate", machine.text("infrastructureRef.name")).await?;
        assert_eq!(infrastructure.at("spec.template.spec.hostSelector.matchLabels"), &json!({"pool": pool}));
    }
    site.finish().await
}

#[tokio::test]
async fn the_variables_of_a_sites_surroundings_reach_the_control_plane_and_the_workers() -> Result<()> {
    let site = Site::unstarted("surroundings", Options::default()).await?;
    let variables = json!({
        "upgradePolicy": "edge",
        "updateChannel": "stable-4.20",
        "updateServiceURL": "http://127.0.0.1:1/graph",
        "acceptRisks": ["Leak"],
        "maintenanceWindows": [{"days": ["Sun"], "start": "01:00", "durationMinutes": 60}],
        "staticAddresses": {"site": NAME},
        "machineNetworks": [{"cidr": "192.0.2.0/24"}],
        "ntpSources": ["ntp.lab.example"],
        "proxy": {"httpProxy": "http://proxy.lab.example:3128"},
        "extraManifests": [{"name": "tuning"}],
        "kernelArguments": [{"value": "nosmt"}],
    });
    apply_sample(&site, |cluster| set_variables(cluster, variables.clone())).await?;
    let group = site.wait_for_count("MachineDeployment", 1, |_| true).await?.remove(0);
    let workers = site.get(CONFIG_TEMPLATE, group.text("spec.template.spec.bootstrap.configRef.name")).await?;
    let control_plane = site.get(CONTROL_PLANE, NAME).await?;
    for (variable, field) in [
        ("upgradePolicy", "upgrade.policyRef.name"),
        ("updateChannel", "upgrade.channel"),
        ("updateServiceURL", "upgrade.updateServiceURL"),
        ("acceptRisks", "upgrade.acceptRisks"),
        ("maintenanceWindows", "maintenanceWindows"),
        ("machineNetworks", "config.networking.machineNetwork"),
        ("proxy", "config.proxy"),
        ("extraManifests", "config.manifestsConfigMapRefs"),
    ] {
        assert_eq!(control_plane["spec"].at(field), &variables[variable]);
    }
    for (variable, field) in [
        ("staticAddresses", "nmStateConfigLabelSelector.matchLabels"),
        ("ntpSources", "additionalNTPSources"),
        ("proxy", "proxy"),
        ("kernelArguments", "kernelArguments"),
    ] {
        let configs = [control_plane.at("spec.openshiftAssistedConfigSpec"), workers.at("spec.template.spec")];
        assert_eq!(configs.map(|config| config.at(field)), [&variables[variable]; 2]);
    }
    site.finish().await
}

#[tokio::test]
async fn a_template_may_be_incomplete_but_not_wrong() -> Result<()> {
    let site = Site::unstarted("template", Options::default()).await?;
    let apply = |spec: Value| {
        site.apply(
            json!({"kind": CONTROL_PLANE_TEMPLATE, "metadata": {"name": "t"}, "spec": {"template": {"spec": spec}}}),
        )
    };
    apply(json!({})).await?;
    apply(json!({"config": {"fips": true}, "machineTemplate": {"spec": {"deletion": {"nodeDrainTimeoutSeconds": 9}}}}))
        .await?;
    for (spec, cause) in [
        (json!({"distributionVersion": "4.13.0"}), "4.14.0"),
        (json!({"config": {"apiVIPs": ["api.example.com"]}}), "apiVIPs"),
        (json!({"version": "v1.33.0"}), "version"),
        (json!({"replicas": 3}), "replicas"),
        (json!({"machineTemplate": {"infrastructureRef": infrastructure_template("m")}}), "infrastructureRef"),
    ] {
        let refusal = apply(spec.clone()).await.err().context(format!("{spec} was accepted"))?;
        assert_mentions(&refusal.message, &[cause]);
    }
    site.finish().await
}
