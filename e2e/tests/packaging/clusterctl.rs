//! The rules that clusterctl sets for a provider's release.

use std::path::Path;

use anyhow::Result;
use openshift_agent_lab::{Json, json::parse_yaml, kinds};
use serde_json::{Value, json};

use crate::support::{command, fails, of_kind, read, substitute, succeeds, variables};

const PROVIDERS: [(&str, &str, &str); 2] = [
    ("BootstrapProvider", "bootstrap-openshift-agent", "bootstrap-components.yaml"),
    ("ControlPlaneProvider", "control-plane-openshift-agent", "controlplane-components.yaml"),
];

fn manager(objects: &[Value]) -> &Value {
    &of_kind(objects, "Deployment")[0].items("spec.template.spec.containers")[0]
}

#[tokio::test]
async fn a_release_is_a_local_repository_of_two_providers() -> Result<()> {
    let out = tempfile::tempdir()?;
    let image = "registry.example:5000/team/agent@sha256:0123";
    succeeds(command("hack/release.sh", "")?.arg(out.path()).env("IMG", image)).await?;

    let load = |path: &Path| substitute(&std::fs::read_to_string(path)?, &[]);
    let config = load(&out.path().join("clusterctl.yaml"))?;
    assert_eq!(config[0].items("providers").len(), 2);
    for (entry, (kind, label, file)) in config[0].items("providers").iter().zip(PROVIDERS) {
        assert_eq!((entry.text("name"), entry.text("type")), ("openshift-agent", kind));
        let url = Path::new(entry.text("url"));
        assert!(url.is_absolute() && url.ends_with(format!("{label}/v{}/{file}", env!("CARGO_PKG_VERSION"))));
        assert_eq!(manager(&load(url)?).text("image"), image);
        assert_eq!(load(url)?, load(&out.path().join("assets").join(file))?);

        let metadata = &load(&url.with_file_name("metadata.yaml"))?[0];
        assert_eq!(
            (metadata.text("apiVersion"), metadata.kind()),
            ("clusterctl.cluster.x-k8s.io/v1alpha3", "Metadata")
        );
        let [major, minor] = [env!("CARGO_PKG_VERSION_MAJOR"), env!("CARGO_PKG_VERSION_MINOR")].map(str::parse::<u32>);
        let series = json!({"major": major?, "minor": minor?, "contract": "v1beta2"});
        assert!(metadata.items("releaseSeries").contains(&series));
    }
    Ok(())
}

#[tokio::test]
async fn a_release_refuses_another_versions_tag_and_a_malformed_image() -> Result<()> {
    let out = tempfile::tempdir()?;
    for (name, value, complaint) in [("TAG", "v99.0.0", "Cargo.toml says"), ("IMG", "two words", "not the name of")] {
        let said = fails(command("hack/release.sh", "")?.arg(out.path()).env(name, value)).await?;
        assert!(said.contains(complaint), "{said}");
    }
    Ok(())
}

#[test]
fn components_keep_to_one_namespace_and_carry_their_label() -> Result<()> {
    for (_, label, file) in PROVIDERS {
        let objects = substitute(&read(&format!("dist/{file}"))?, &[])?;
        let [namespace] = of_kind(&objects, "Namespace")[..] else { panic!("{file} needs exactly one Namespace") };
        let namespace = namespace.name();
        for object in &objects {
            let (kind, name) = (object.kind(), object.name());
            assert_eq!(object.label("cluster.x-k8s.io/provider"), Some(label), "{kind} {name}");
            if kinds::is_namespaced(kind) {
                assert_eq!(object.namespace(), namespace, "{kind} {name}");
            } else if !["Namespace", "CustomResourceDefinition"].contains(&kind) {
                assert!(name.starts_with(&format!("{namespace}-")), "an upgrade would leave {kind} {name} behind");
            }
        }
        for crd in of_kind(&objects, "CustomResourceDefinition") {
            assert_eq!(
                crd.name(),
                format!("{}.{}", kinds::plural(crd.text("spec.names.kind")), crd.text("spec.group"))
            );
            assert!(crd.label("cluster.x-k8s.io/v1beta2").is_some(), "{}", crd.name());
            // Without it `clusterctl move` leaves the kind behind, unless clusterctl itself installed the CRD.
            assert_eq!(crd.label("clusterctl.cluster.x-k8s.io"), Some(""), "{}", crd.name());
        }
        let manager = manager(&objects);
        assert_eq!(manager.text("name"), "manager");
        assert!(manager.text("image").contains('/') && manager.text("image").contains(':'));
        // With --target-namespace, clusterctl rewrites no argument and no variable.
        assert!(!manager.to_string().contains(namespace));
    }
    Ok(())
}

#[test]
fn settings_stay_strings_and_are_documented() -> Result<()> {
    let text = read("dist/bootstrap-components.yaml")?;
    let objects = substitute(&text, &[("USE_INTERNAL_IMAGE_URL", "true")])?;
    let env = manager(&objects).items("env");
    assert!(env.contains(&json!({"name": "USE_INTERNAL_IMAGE_URL", "value": "true"})));
    assert!(env.iter().all(|variable| variable["value"].is_string() || variable.has("valueFrom")), "{env:?}");
    let manual = read("docs/configuration.md")?;
    for (_, name, _) in variables(&text) {
        assert!(manual.contains(&format!("`{name}`")), "{name}");
    }
    Ok(())
}

#[test]
fn conversion_leads_from_each_crd_to_its_manager() -> Result<()> {
    for (file, cert_manager) in [("dist/install.yaml", true), ("dist/install-openshift.yaml", false)] {
        let text = read(file)?;
        assert!(!text.contains("${"), "kubectl fills in no variables");
        assert_eq!(text.contains("cert-manager"), cert_manager, "{file}");
        let objects = parse_yaml(&text)?;
        let (crds, unconverted): (Vec<_>, Vec<_>) = of_kind(&objects, "CustomResourceDefinition")
            .into_iter()
            .partition(|crd| crd.items("spec.versions").len() > 1);
        assert!(crds.len() >= 3);
        // An injector would keep trying to put a CA into a webhook that is not there.
        assert!(unconverted.iter().all(|crd| !crd.has("spec.conversion") && !crd.has("metadata.annotations")));
        for crd in crds {
            let target = crd.at("spec.conversion.webhook.clientConfig.service");
            let (namespace, name) = (target.text("namespace"), target.text("name"));
            let find = |kind: &str| {
                let found = of_kind(&objects, kind).into_iter().find(|object| object.namespace() == namespace);
                found.unwrap_or_else(|| panic!("{file} has no {kind} for {}", crd.name()))
            };
            let (service, pod) = (find("Service"), find("Deployment").at("spec.template"));
            assert_eq!(service.label("cluster.x-k8s.io/provider"), crd.label("cluster.x-k8s.io/provider"));
            assert_eq!((service.name(), service.at("spec.selector")), (name, pod.at("metadata.labels")));
            let port = &service.items("spec.ports")[0];
            assert_eq!(port["port"], target["port"]);
            let served = json!({"name": port["targetPort"], "containerPort": 9443});
            assert!(pod.items("spec.containers")[0].items("ports").contains(&served));

            let secret = pod.items("spec.volumes")[0].text("secret.secretName");
            if cert_manager {
                let certificate = find("Certificate");
                let source = format!("{namespace}/{}", certificate.name());
                assert_eq!(crd.annotation("cert-manager.io/inject-ca-from"), Some(source.as_str()));
                assert_eq!(certificate.text("spec.secretName"), secret);
                assert_eq!(certificate.text("spec.issuerRef.name"), find("Issuer").name());
                assert_eq!(certificate.texts("spec.dnsNames"), [format!("{name}.{namespace}.svc")]);
            } else {
                assert_eq!(crd.annotation("service.beta.openshift.io/inject-cabundle"), Some("true"));
                assert_eq!(service.annotation("service.beta.openshift.io/serving-cert-secret-name"), Some(secret));
            }
        }
    }
    Ok(())
}
