//! The registry, the forward proxy and the workload API, as their clients meet them.

use anyhow::Result;
use openshift_agent_lab::{Json, Site, json::sha256, lab::tool, tls};
use serde_json::{Value, json};

use crate::by_hand::*;

fn through_proxy(site: &Site, ca: &str) -> Result<reqwest::Client> {
    Ok(tls::client_builder(ca)?
        .proxy(reqwest::Proxy::all(format!("http://{}", site.lab.forward_proxy.address))?)
        .build()?)
}

#[tokio::test]
async fn the_registry_wants_a_token_and_can_die_for_one_repository() -> Result<()> {
    let site = site("registry").await?;
    let (client, repository) = (through_proxy(&site, &site.lab.ca.pem)?, &site.namespace);
    let url = format!("https://mirror.lab.example:5000/v2/{repository}/manifests/4.20.0-multi");
    let challenge = client.get(&url).send().await?;
    assert_eq!(challenge.status(), 401);
    let realm = challenge.headers()["www-authenticate"].to_str()?.split('"').nth(1).unwrap();
    let grant: Value = client.get(format!("{realm}?scope=repository:{repository}:pull")).send().await?.json().await?;
    let list = client.get(&url).bearer_auth(grant.text("token")).send().await?.bytes().await?;
    assert_eq!(site.lab.registry.release(&format!("x@sha256:{}", sha256(list))).unwrap().architecture, "multi");
    assert_eq!(site.lab.registry.requests(repository).len(), 3);

    site.lab.registry.set_dead(repository, true);
    assert!(client.get(&url).send().await.is_err());
    assert_eq!(client.get("https://mirror.lab.example:5000/v2/").send().await?.status(), 401);
    assert_eq!(client.get("http://elsewhere.invalid/").send().await?.status(), 403);
    Ok(())
}

#[tokio::test]
async fn the_installer_answers_at_its_service_name_under_the_service_ca() -> Result<()> {
    let site = site("internal").await?;
    infra_env(&site, "e", json!({"clusterRef": null})).await?;
    let ready = site.wait_for("InfraEnv", "e", |it| it.is("ImageCreated")).await?;
    let (_, path) = ready.text("status.bootArtifacts.discoveryIgnitionURL").split_once("/api/").unwrap();
    let url = |scheme| format!("{scheme}://assisted-service.lab.svc.cluster.local:8090/api/{path}");
    let client = through_proxy(&site, &site.lab.service_ca)?;
    for scheme in ["http", "https"] {
        assert!(client.get(url(scheme)).send().await?.text().await?.contains("agent.service"));
    }
    assert!(through_proxy(&site, &site.lab.ca.pem)?.get(url("https")).send().await.is_err());

    site.delete("InfraEnv", "e").await?;
    site.wait_gone("InfraEnv", "e").await?;
    assert_eq!(client.get(url("http")).send().await?.status(), 401);
    Ok(())
}

#[tokio::test]
async fn kubectl_lists_nodes_and_upgrades_the_cluster() -> Result<()> {
    let site = site("kubectl").await?;
    cluster(&site, 1, 0, json!({})).await?;
    add_host(&site, "m0", "master").await?;
    state(&site, INSTALL, "c", "adding-hosts").await?;
    let kubeconfig = site.lab.scratch.write(&site.namespace, &publish_kubeconfig(&site).await?)?;
    let kubectl = async |arguments: &[&str]| {
        let mut command = tokio::process::Command::new(tool("kubectl")?);
        command.env_clear().env("HOME", &site.lab.scratch.path).env("KUBECONFIG", &kubeconfig);
        let output = command.args(arguments).output().await?;
        anyhow::Ok(String::from_utf8([output.stdout, output.stderr].concat())?)
    };
    let table = kubectl(&["get", "nodes"]).await?;
    assert!(table.contains("m0     Ready    control-plane,master   v1.33.5"), "{table}");

    site.cluster_knobs("c", |knobs| knobs.refuse_upgrade = Some("AdminAckRequired".into()));
    let image = format!("quay.io/release@{}", site.lab.registry.release("4.21.0-x86_64").unwrap().digest);
    let patch = json!({"spec": {"desiredUpdate": {"image": image, "version": "4.21.0"}}}).to_string();
    kubectl(&["patch", "clusterversion", "version", "--type=merge", "-p", &patch]).await?;
    let version = || site.workload("c", |workload| workload.cluster_version.clone()).unwrap();
    site.wait_until("the refusal", |_| version().reason("ReleaseAccepted") == "PreconditionChecks").await?;
    site.cluster_knobs("c", |knobs| knobs.refuse_upgrade = None);
    site.wait_until("the upgrade", |_| version().message("Available") == "Done applying 4.21.0").await?;
    assert_eq!(site.workload_get("c", "/version").await?.text("gitVersion"), "v1.34.2+6e2789b");
    site.finish().await
}
