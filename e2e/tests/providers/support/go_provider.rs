//! A stand-in for the Go provider: it leaves the objects that the real one leaves, under the same names.

use openshift_agent_lab::tls;

use crate::support::*;

fn owner(object: &Value, controller: bool) -> Value {
    json!({"apiVersion": object["apiVersion"], "kind": object.kind(), "name": object.name(), "uid": object.uid(), "controller": controller})
}

fn part(kind: &str, name: &str, labels: &Value, owners: Value, spec: Value) -> Value {
    json!({"kind": kind, "metadata": {"name": name, "labels": labels, "ownerReferences": owners}, "spec": spec})
}

async fn hold(site: &Site, object: &Value, finalizer: &str) -> Result<()> {
    site.patch(object.kind(), object.name(), json!({"metadata": {"finalizers": [finalizer]}})).await?;
    Ok(())
}

/// Sets up the install of the three-node cluster `c`, and gives every Machine its bootstrap data.
pub async fn boot(site: &Site, workers: usize) -> Result<()> {
    let control_plane = site.wait_for(CONTROL_PLANE, "c", |it| it.owner("Cluster").is_some()).await?;
    hold(site, &control_plane, "openshiftassistedcontrolplane.controlplane.cluster.x-k8s.io/deprovision").await?;
    let labels = json!({CLUSTER_LABEL: "c", CONTROL_PLANE_LABEL: "", "cluster.x-k8s.io/control-plane-name": "c"});
    let (owners, config) = (json!([owner(&control_plane, false)]), control_plane.at("spec.config"));
    // The real one names it after the control plane alone, which the sites of one lab could not share.
    let image_set = format!("go-{}", site.namespace);
    site.apply(json!({"kind": "ClusterImageSet", "metadata": {"name": image_set}, "spec": {"releaseImage": site.by_digest(OCP, "4.20.0-x86_64")}})).await?;
    let deployment = json!({
        "clusterName": "c", "baseDomain": config["baseDomain"], "pullSecretRef": config["pullSecretRef"],
        "clusterInstallRef": {"group": "extensions.hive.openshift.io", "version": "v1beta1", "kind": INSTALL, "name": "c"},
        "platform": {"agentBareMetal": {"agentSelector": {}}},
    });
    site.apply(part("ClusterDeployment", "c", &labels, owners.clone(), deployment)).await?;
    let install = json!({
        "clusterDeploymentRef": {"name": "c"}, "imageSetRef": {"name": image_set}, "platformType": "BareMetal",
        "provisionRequirements": {"controlPlaneAgents": 3, "workerAgents": workers},
        "networking": {"clusterNetwork": [{"cidr": "10.128.0.0/14", "hostPrefix": 23}], "serviceNetwork": ["172.30.0.0/16"]},
        "apiVIPs": config["apiVIPs"], "ingressVIPs": config["ingressVIPs"], "sshPublicKey": config["sshAuthorizedKey"],
    });
    site.apply(part(INSTALL, "c", &labels, owners.clone(), install)).await?;
    let template = site.get("Metal3MachineTemplate", "c-control-plane").await?;
    for name in ["c-aaaaa", "c-bbbbb", "c-ccccc"] {
        let mut infrastructure =
            part("Metal3Machine", name, &labels, owners.clone(), template.at("spec.template.spec").clone());
        infrastructure["metadata"]["annotations"] = json!({
            "cluster.x-k8s.io/cloned-from-name": template.name(),
            "cluster.x-k8s.io/cloned-from-groupkind": "Metal3MachineTemplate.infrastructure.cluster.x-k8s.io",
        });
        site.apply(infrastructure).await?;
        site.apply(part(
            CONFIG,
            name,
            &labels,
            owners.clone(),
            control_plane.at("spec.openshiftAssistedConfigSpec").clone(),
        ))
        .await?;
        let machine = json!({
            "clusterName": "c", "deletion": {"nodeDeletionTimeoutSeconds": 10},
            "bootstrap": {"configRef": {"apiGroup": "bootstrap.cluster.x-k8s.io", "kind": CONFIG, "name": name}},
            "infrastructureRef": {"apiGroup": "infrastructure.cluster.x-k8s.io", "kind": "Metal3Machine", "name": name},
        });
        site.apply(part("Machine", name, &labels, json!([owner(&control_plane, true)]), machine)).await?;
    }
    for config in site.wait_for_count(CONFIG, 3 + workers, |config| config.owner("Machine").is_some()).await? {
        hand_out(site, &config).await?;
    }
    Ok(())
}

async fn hand_out(site: &Site, config: &Value) -> Result<()> {
    hold(site, config, "openshiftassistedconfig.bootstrap.cluster.x-k8s.io/deprovision").await?;
    let machine = site.get("Machine", config.owner("Machine").context("no Machine")?).await?;
    let labels = json!({CLUSTER_LABEL: "c", "bootstrap.cluster.x-k8s.io/openshiftAssistedConfig": config.name()});
    let spec = json!({"clusterRef": {"name": "c", "namespace": site.namespace}, "pullSecretRef": config.at("spec.pullSecretRef"), "imageType": "full-iso"});
    site.apply(part("InfraEnv", machine.name(), &labels, json!([owner(config, false), owner(&machine, false)]), spec))
        .await?;
    let url = "status.bootArtifacts.discoveryIgnitionURL";
    let infra_env = site.wait_for("InfraEnv", machine.name(), |it| !it.text(url).is_empty()).await?;
    let metal3 = site.get("Metal3Machine", machine.text("spec.infrastructureRef.name")).await?;
    if metal3.text("spec.image.format") == "live-iso" {
        let image = json!({"image": {"url": infra_env.at("status.isoDownloadURL")}});
        site.patch("Metal3Machine", metal3.name(), json!({"spec": image})).await?;
    }
    let ignition = tls::client(&site.lab.ca.pem)?.get(infra_env.text(url)).send().await?.text().await?;
    let metadata =
        json!({"name": config.name(), "namespace": site.namespace, "ownerReferences": [owner(config, false)]});
    let data = json!({"value": ignition, "format": "ignition"});
    site.api.create(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "type": "cluster.x-k8s.io/secret", "stringData": data})).await?;
    let status = json!({"status": {"dataSecretName": config.name(), "initialization": {"dataSecretCreated": true}}});
    site.api.patch(&format!("{}/status", site.api.path(CONFIG, &site.namespace, config.name())), &status).await?;
    Ok(())
}

/// Approves the hosts, which starts the install, and copies the kubeconfig once.
pub async fn install(site: &Site, hosts: usize) -> Result<()> {
    for agent in site.wait_for_count("Agent", hosts, |agent| agent.has("status.inventory.hostname")).await? {
        let machine =
            site.get("Machine", agent.label("infraenvs.agent-install.openshift.io").context("no InfraEnv")?).await?;
        let host = site.get("BareMetalHost", agent.text("status.inventory.hostname")).await?;
        // The real one has the kubelet set this label. The lab's hosts run no script.
        let labels = json!({"metal3.io/uuid": host.uid()});
        let role = if is_control_plane(&machine) { "master" } else { "worker" };
        site.patch(
            "Agent",
            agent.name(),
            spec(json!({"approved": true, "role": role, "installerArgs": "[]", "nodeLabels": labels})),
        )
        .await?;
    }
    let admin = site.wait_for("Secret", "c-admin-kubeconfig", |_| true).await?;
    let owners = [owner(&site.get(CONTROL_PLANE, "c").await?, true)];
    let metadata = json!({"name": "c-kubeconfig", "namespace": site.namespace, "labels": {CLUSTER_LABEL: "c"}, "ownerReferences": owners});
    let data = json!({"value": admin.at("data.kubeconfig")});
    site.api.create(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "type": "cluster.x-k8s.io/secret", "data": data})).await?;
    Ok(())
}
