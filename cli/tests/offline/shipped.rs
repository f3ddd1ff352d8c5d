//! `check` passes what we ship, and what the Go provider ships.

use crate::support::*;

#[test]
fn every_sample_and_template_passes_as_it_is() {
    assert_eq!((check(sample()), check(class_sample())), (vec![], vec![]));
    assert_mentions(&run("check -f config/samples", "").out, &["0 errors, 0 warnings"]);
    for files in ["-R -f config/samples", "-f config/samples/clusterclass config/templates/clusterclass", "-f dist"] {
        let ran = run(&format!("check {files}"), "");
        assert_eq!(ran.code, 0, "{}{}", ran.out, ran.err);
    }
}

#[test]
fn every_sample_host_can_be_applied_to_a_new_management_cluster() {
    let ran = run("check -R -f config/samples", "");
    assert!(ran.code == 0 && !ran.out.contains("new management cluster"), "{}{}", ran.out, ran.err);
}

#[test]
fn every_group_of_workers_uses_on_delete() {
    let (mut paths, mut groups) = (["config/samples", "dist"].map(|it| repository().join(it)).to_vec(), 0);
    while let Some(path) = paths.pop() {
        if path.is_dir() {
            paths.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
            continue;
        }
        let text = std::fs::read_to_string(&path).unwrap();
        let has_workers =
            |text: &&str| text.lines().any(|it| ["kind: MachineDeployment", "kind: ClusterClass"].contains(&it));
        for text in text.split("---\n").filter(has_workers) {
            let object: Value = serde_saphyr::from_str(text).unwrap();
            let classes = object["spec"]["workers"]["machineDeployments"].as_array();
            for group in classes.map_or(std::slice::from_ref(&object["spec"]), Vec::as_slice) {
                assert_eq!(group["rollout"]["strategy"]["type"], "OnDelete", "{}", path.display());
                groups += 1;
            }
        }
    }
    assert!(groups >= 6, "{groups}");
}

#[test]
fn a_kustomizations_patch_is_not_taken_for_a_whole_object() {
    let said =
        ["disconnected/hosts.yaml:1: warning: this is a patch", "kubectl kustomize config/samples/disconnected |"];
    assert_mentions(&run("check -f config/samples/disconnected", "").out, &said);
    assert_eq!(run("check -f config/samples/disconnected/hosts.yaml", "").code, 1);
}

#[test]
fn every_template_passes_once_it_is_filled_in_and_fails_with_a_bad_value() {
    let variable = regex_lite::Regex::new(r"\$\{(\w+)(?::=([^}]*))?\}").unwrap();
    let names =
        std::fs::read_dir(repository().join("dist")).unwrap().map(|it| it.unwrap().file_name().into_string().unwrap());
    let templates: Vec<_> = names.filter(|name| name.starts_with("cluster-template")).collect();
    assert!(templates.len() >= 7);
    for name in templates {
        let filled = variable
            .replace_all(&read(&format!("dist/{name}")), |found: &regex_lite::Captures| match &found[1] {
                "CONTROL_PLANE_MACHINE_COUNT" | "WORKER_MACHINE_COUNT" => "3".to_owned(),
                "OPENSHIFT_VERSION" => "4.20.0".to_owned(),
                "API_VIP" => "192.0.2.1".to_owned(),
                "INGRESS_VIP" => "192.0.2.2".to_owned(),
                "SSH_AUTHORIZED_KEY" => format!("ssh-ed25519 {SSH_KEY}"),
                _ => found.get(2).map_or("site", |default| default.as_str()).to_owned(),
            })
            .into_owned();
        let errors = |text: &str| {
            let findings = check(format!("{text}---\n{}", read("dist/clusterclass-openshift-metal3.yaml")));
            findings.into_iter().filter(|finding| finding["severity"] == "error").collect::<Vec<_>>()
        };
        assert_eq!(errors(&filled), [] as [Value; 0], "{name}");
        assert_eq!(errors(&edited(&filled, "4.20.0", "4.13.0")).len(), 1, "{name}");
    }
}

#[test]
#[ignore = "needs LAB_UPSTREAM_CRDS"]
fn the_go_providers_valid_examples_pass_with_a_real_ssh_key() {
    let crds = std::env::var("LAB_UPSTREAM_CRDS").unwrap();
    let errors = |example: &str, key: &str| {
        let yaml = read(&format!("{crds}/../existing-provider/examples/{example}-example.yaml"));
        let errors = check(yaml.replace("PLACEHOLDER", key)).into_iter().filter(|it| it["severity"] == "error");
        errors.map(|it| it["field"].as_str().unwrap().rsplit('.').next().unwrap().to_owned()).collect::<Vec<_>>()
    };
    for example in ["sno", "sno-okd", "multinode", "multinode-v1alpha2", "multinode-okd"] {
        assert_eq!(errors(example, SSH_KEY), [""; 0], "{example}");
        assert!(errors(example, "PLACEHOLDER").contains(&"sshAuthorizedKey".to_owned()), "{example}");
    }
}

#[test]
fn a_site_in_the_go_providers_forms_passes() {
    let errors = |yaml: String| Vec::from_iter(check(yaml).into_iter().filter(|it| it["severity"] == "error"));
    let site = read("e2e/go-provider-forms.yaml");
    assert_eq!(errors(site.clone()), [] as [Value; 0]);
    // As OpenShift's CAPM3 takes it.
    assert_eq!(errors(site.replace("x-k8s.io/v1beta1", "x-k8s.io/v1beta2")), [] as [Value; 0]);
}
