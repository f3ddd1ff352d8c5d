//! Putting the providers on a real API server and taking them off, and the samples.

use anyhow::Result;
use openshift_agent_lab::{
    ERASE_UNTIL, Json, Lab, Launch, Options, Provider, TOMORROW,
    api::Api,
    kinds::{self, CONFIG_TEMPLATE},
    providers::Instance,
};
use serde_json::json;

use crate::support::{fails, in_lab, kubectl, succeeds};

async fn add_cert_manager_kinds(lab: &Lab, api: &Api) -> Result<()> {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    for kind in ["Issuer", "Certificate"] {
        let name = format!("{}.cert-manager.io", kinds::plural(kind));
        api.create(&json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": name},
            "spec": {
                "group": "cert-manager.io",
                "names": {"kind": kind, "plural": kinds::plural(kind)},
                "scope": "Namespaced",
                "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
            },
        }))
        .await?;
        kubectl(lab, &format!("wait --for=condition=Established crd/{name}")).await?;
    }
    Ok(())
}

async fn our_crds(api: &Api) -> Result<usize> {
    let crds = api.list("CustomResourceDefinition", "").await?;
    Ok(crds.iter().filter(|crd| kinds::PROVIDERS.contains(&crd.text("spec.names.kind")) && !crd.deleting()).count())
}

#[tokio::test]
async fn removing_the_providers_never_removes_a_users_objects() -> Result<()> {
    let lab = Lab::shared(Options { without_providers: true, ..Options::default() })?;
    let (api, all) = (lab.api.with_own_connections()?, kinds::PROVIDERS.len());
    let make = |arguments: &str| in_lab(lab, "make", arguments);

    succeeds(&mut make("install-all")?).await?;
    assert_eq!((our_crds(&api).await?, api.list("Deployment", "").await?.len()), (all, 0));
    kubectl(lab, "apply -f dist/install-openshift.yaml").await?;
    add_cert_manager_kinds(lab, &api).await?;
    kubectl(lab, "apply -f dist/install.yaml").await?;
    succeeds(&mut make("deploy IMG=registry.example/agent:1")?).await?;
    let deployments = api.list("Deployment", "").await?;
    let images: Vec<_> = deployments.iter().map(|it| &it.items("spec.template.spec.containers")[0]["image"]).collect();
    assert_eq!(images, ["registry.example/agent:1"; 2]);
    let said = fails(&mut in_lab(lab, "hack/run.sh", "no-such-directory")?).await?;
    assert!(deployments.iter().all(|deployment| said.contains(deployment.name())), "{said}");

    let template = json!({
        "apiVersion": kinds::api_version(CONFIG_TEMPLATE, api.metal3),
        "kind": CONFIG_TEMPLATE,
        "metadata": {"name": "precious", "namespace": "default"},
        "spec": {"template": {"spec": {}}},
    });
    let template = api.create(&template).await?;
    succeeds(&mut make("undeploy")?).await?;
    assert!(api.list("Deployment", "").await?.is_empty());
    let said = fails(&mut make("uninstall")?).await?;
    assert!(said.contains("OpenshiftAssistedConfigTemplate default/precious"), "{said}");
    assert_eq!(our_crds(&api).await?, all);

    api.delete(&template).await?;
    succeeds(&mut make("uninstall")?).await?;
    assert_eq!(our_crds(&api).await?, 0);
    Ok(())
}

#[tokio::test]
async fn the_pods_meet_the_restricted_standard() -> Result<()> {
    let api = Lab::shared(Options::default())?.api.with_own_connections()?;
    let deployments = api.list("Deployment", "").await?;
    assert_eq!(deployments.len(), 2);
    for deployment in deployments {
        let mut pod = json!({"metadata": {"name": "trial"}, "spec": deployment.at("spec.template.spec")});
        let path = api.path("Pod", deployment.namespace(), "") + "?dryRun=All";
        api.post(&path, &pod).await?;
        assert!(pod.items("spec.containers")[0].flag("securityContext.readOnlyRootFilesystem"));
        // OpenShift's restricted SCC refuses ids outside the namespace's range.
        assert!(["runAsUser", "fsGroup"].iter().all(|field| !pod.to_string().contains(field)));

        pod["spec"]["securityContext"] = json!({});
        let refusal = api.post(&path, &pod).await.unwrap_err();
        assert!(refusal.message.contains("violates PodSecurity \"restricted"), "{refusal}");
    }
    Ok(())
}

#[tokio::test]
async fn the_samples_install_and_are_deleted() -> Result<()> {
    let lab = Lab::shared(Options::default())?;
    let mut providers = Vec::new();
    for provider in Provider::BOTH {
        let instance = Instance::new(lab, provider, Launch::default().flag("--namespace=demo")).await?;
        instance.start().await?;
        providers.push(instance);
    }
    let timeout = format!("--timeout={}s", std::env::var("LAB_TIMEOUT").unwrap_or("120".into()));
    let steps = async {
        kubectl(lab, "apply -k config/samples/").await?;
        kubectl(lab, &format!("annotate -n demo cluster/demo {ERASE_UNTIL}={}", *TOMORROW)).await?;
        kubectl(lab, &format!("wait -n demo cluster/demo --for=condition=Available {timeout}")).await?;
        kubectl(lab, &format!("delete -k config/samples/ {timeout}")).await
    };
    steps.await.map_err(|error| error.context(providers.iter().map(Instance::log).collect::<String>()))?;
    assert!(lab.api.with_own_connections()?.get("Namespace", "", "demo").await?.is_none());
    Ok(())
}
