//! What the API server accepts and refuses, and what kubectl shows.

use std::path::PathBuf;

use openshift_agent_lab::{Options, json::parse_yaml, lab::tool};

use crate::support::*;

async fn kubectl(site: &Site, arguments: &str) -> Result<String> {
    let kubeconfig = site.lab.scratch.write(&format!("{}.kubeconfig", site.namespace), &site.api.kubeconfig())?;
    let mut command = tokio::process::Command::new(tool("kubectl")?);
    command.env_clear().env("HOME", &site.lab.scratch.path).env("KUBECONFIG", kubeconfig);
    let output = command.args(["--namespace", &site.namespace]).args(arguments.split(' ')).output().await?;
    anyhow::ensure!(output.status.success(), "kubectl {arguments}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

#[tokio::test]
async fn what_the_schema_can_tell_is_refused_at_apply_with_the_providers_down() -> Result<()> {
    let site = Site::unstarted("refused", Options::default()).await?;
    let documents = ClusterManifests::new("c", 3, 0).documents(&site);
    let good = documents.into_iter().find(|it| it.kind() == CONTROL_PLANE).context("no control plane")?;
    let nested = json!({"spec": {"infrastructureRef": infrastructure_template("other")}});
    for (patch, cause) in [
        (spec(json!({"replicas": 2})), "1, 3, 4 or 5"),
        (spec(json!({"replicas": 0})), "1, 3, 4 or 5"),
        (spec(json!({"replicas": 6})), "1, 3, 4 or 5"),
        (spec(json!({"distributionVersion": "latest"})), "spec.distributionVersion"),
        (spec(json!({"distributionVersion": "4.20"})), "spec.distributionVersion"),
        (spec(json!({"distributionVersion": "4.13.9"})), "4.14.0"),
        (spec(json!({"distributionVersion": "4.9.0"})), "4.14.0"),
        (spec(json!({"distributionVersion": null})), "spec.distributionVersion"),
        (spec(json!({"installRetries": -1})), "spec.installRetries"),
        (spec(json!({"releaseArchitecture": "mips"})), "spec.releaseArchitecture"),
        (spec(json!({"machineTemplate": nested})), "exactly one"),
        (spec(json!({"machineTemplate": {"infrastructureRef": null}})), "exactly one"),
        (config(json!({"networking": {"machineNetwork": [{"cidr": "192.168.222.0/33"}]}})), "machineNetwork[0].cidr"),
        (config(json!({"apiVIPs": ["192.168.222.256"]})), "apiVIPs"),
        (config(json!({"ingressVIPs": ["ingress.lab.example"]})), "ingressVIPs"),
        (config(json!({"apiVIPs": ["192.0.2.1", "192.0.2.2", "192.0.2.3"]})), "apiVIPs"),
        (config(json!({"baseDomain": "Lab_Example"})), "baseDomain"),
    ] {
        let refusal = site.apply(merged(good.clone(), &patch)).await.err().context(format!("{patch} was accepted"))?;
        assert_eq!(refusal.code, 422, "{patch}: {refusal}");
        assert_mentions(&refusal.message, &[cause]);
    }
    for version in ["4.14.0", "4.100.0", "5.0.0", "4.21.0-rc.1", "4.20.0-okd-scos.0"] {
        site.apply(merged(good.clone(), &spec(json!({"distributionVersion": version})))).await?;
    }
    site.finish().await
}

#[tokio::test]
async fn the_scale_subresource_reads_and_sets_the_replicas() -> Result<()> {
    let site = discovering("scale", &ClusterManifests::new("c", 3, 1), 4).await?;
    site.wait_for(CONTROL_PLANE, "c", |it| it.number("status.replicas") == 3).await?;
    let scale = site.get(CONTROL_PLANE, "c/scale").await?;
    assert_eq!((scale.number("spec.replicas"), scale.number("status.replicas")), (3, 3));
    let selected = kubectl(&site, &format!("get machines -o name -l {}", scale.text("status.selector"))).await?;
    assert_eq!(selected.lines().count(), 3, "the worker is not selected: {selected}");

    let refusal = site.patch(CONTROL_PLANE, "c/scale", spec(json!({"replicas": 2}))).await.unwrap_err();
    assert_mentions(&refusal.message, &["1, 3, 4 or 5"]);
    kubectl(&site, "scale oacp c --replicas=5").await?;
    site.wait_for_count("Machine", 5, is_control_plane).await?;
    site.wait_for(CONTROL_PLANE, "c", |it| it.number("status.replicas") == 5).await?;
    site.finish().await
}

#[tokio::test]
async fn kubectl_get_shows_the_stage_and_the_percentage() -> Result<()> {
    let site = installing("columns", &single()).await?;
    let row = async || -> Result<Vec<String>> {
        let table = kubectl(&site, "get oacp").await?;
        let (head, row) = table.trim_end().split_once('\n').context("no row")?;
        let cell = |title: &str| row.get(head.find(title)?..)?.split(' ').next().map(str::to_owned);
        let titles = ["CLUSTER", "INITIALIZED", "REPLICAS", "DISTRIBUTION VERSION", "STAGE", "PERCENT"];
        titles.into_iter().map(cell).collect::<Option<_>>().context(table.clone())
    };
    let percent = site.get(INSTALL, "c").await?.number("status.progress.totalPercentage");
    assert!((1..100).contains(&percent), "{percent}");
    site.wait_for(CONTROL_PLANE, "c", |it| it.number("status.install.percent") == percent).await?;
    assert_eq!(row().await?, ["c", "", "1", "4.20.0", "Installing", &percent.to_string()]);
    assert_mentions(&kubectl(&site, "get oacp -o wide").await?, &[WRITING, "c-cp-0"]);

    site.proceed("c");
    site.wait_ready("c", 1).await?;
    assert_eq!(row().await?, ["c", "true", "1", "4.20.0", "Installed", "100"]);
    site.finish().await
}

#[tokio::test]
async fn the_nested_machine_template_installs_and_its_timeouts_win() -> Result<()> {
    let template = json!({
        "infrastructureRef": null,
        "deletion": {"nodeDrainTimeoutSeconds": 1},
        "spec": {
            "infrastructureRef": infrastructure_template("c-control-plane"),
            "deletion": {"nodeDrainTimeoutSeconds": 2},
        },
    });
    let cluster = single().patch(CONTROL_PLANE, spec(json!({"machineTemplate": template})));
    let site = installed("nested", &cluster, 1).await?;
    assert_eq!(site.list("Machine").await?[0].number("spec.deletion.nodeDrainTimeoutSeconds"), 2);
    site.finish().await
}

#[tokio::test]
async fn okd_installs_without_a_pull_secret_from_manifests_written_for_the_go_provider() -> Result<()> {
    let registration =
        json!({"name": "$METADATA_NAME", "kubeletExtraLabels": [r#"metal3.io/uuid="${METADATA_UUID}""#]});
    let data = json!({"template": {"spec": {"dataTemplate": {"name": "data"}}}});
    let cluster = ClusterManifests::new("c", 1, 1)
        .version("4.20.0-okd-scos.0")
        .patch("Secret", Value::Null)
        .patch("Metal3MachineTemplate", spec(data))
        .patch(CONTROL_PLANE, config(json!({"pullSecretRef": null})))
        .config(json!({"pullSecretRef": null, "nodeRegistration": registration}));
    let site = Site::new("okd").await?;
    site.apply(json!({"kind": "Metal3DataTemplate", "metadata": {"name": "data"}, "spec": {"clusterName": "c"}}))
        .await?;
    site.apply_cluster(&cluster).await?;
    let control_plane = site.wait_ready("c", 2).await?;

    assert_eq!(control_plane.text("status.distributionVersion"), "4.20.0-okd-scos.0");
    let image = site.workload("c", |it| it.cluster_version.text("status.desired.image").to_owned());
    assert_eq!(image, Some(site.by_digest("quay.io/okd/scos-release", "4.20.0-okd-scos.0")));
    let labels = site.nodes("c").await?.into_iter().map(|node| node.label("metal3.io/uuid").map(str::to_owned));
    assert_eq!(labels.collect::<Option<_>>(), Some(site.uids("BareMetalHost").await?));
    site.delete_and_finish("c").await
}

#[tokio::test]
async fn a_site_in_the_go_providers_forms_installs() -> Result<()> {
    let site = Site::new("go-forms").await?;
    let hosts = ["host-0", "host-1", "host-2", "host-3"];
    for host in hosts {
        site.add_host(host, json!({})).await?;
    }
    site.apply_yaml(include_str!("../../../go-provider-forms.yaml")).await?;
    site.wait_ready("depot", 4).await?;
    assert_eq!(Vec::from_iter(site.nodes("depot").await?.iter().map(|node| node.name())), hosts);
    site.finish().await
}

#[tokio::test]
#[ignore = "needs LAB_UPSTREAM_CRDS"]
async fn the_lab_holds_our_objects_to_the_other_projects_real_schemas() -> Result<()> {
    let site = Site::unstarted("schemas", Options::default()).await?;
    let misspelt = json!({"kind": "BareMetalHost", "metadata": {"name": "h"}, "spec": {"online": true, "onlin": true}});
    assert_mentions(&site.apply(misspelt).await.expect_err("a stand-in takes any field").message, &["onlin"]);
    Ok(())
}

#[tokio::test]
#[ignore = "needs LAB_UPSTREAM_CRDS"]
async fn the_go_providers_examples_apply_unchanged_and_install_with_a_real_ssh_key() -> Result<()> {
    let crds = std::env::var("LAB_UPSTREAM_CRDS")?;
    for (example, machines) in [("sno", 1), ("sno-okd", 1), ("multinode", 5)] {
        let path = PathBuf::from(&crds).join(format!("../existing-provider/examples/{example}-example.yaml"));
        let yaml = std::fs::read_to_string(&path).with_context(|| path.display().to_string())?;
        let cluster = parse_yaml(&yaml)?.into_iter().find(|it| it.kind() == "Cluster").context("no Cluster")?;
        let site = Site::new(example).await?;
        for index in 0..machines {
            site.add_host(&format!("host-{index}"), json!({})).await?;
        }
        site.apply_yaml(&yaml).await?;
        // Their SSH key is a placeholder, which the user has to fill in.
        site.wait_condition(cluster.name(), "Ready", "False", &["sshAuthorizedKey"]).await?;
        let key = format!("AAAAC3NzaC1lZDI1NTE5AAAAI{}", "A".repeat(43));
        site.apply_yaml(&yaml.replace("PLACEHOLDER", &key)).await?;
        site.wait_ready(cluster.name(), machines).await?;
        site.delete_and_finish(cluster.name()).await?;
    }
    Ok(())
}
