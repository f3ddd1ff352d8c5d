//! Credentials that are edited, and certificates that run out.

use crate::support::*;

const PULL_SECRET: &str = "/api/v1/namespaces/openshift-config/secrets/pull-secret";
const SSH: &str = "/apis/machineconfiguration.openshift.io/v1/machineconfigs/99-worker-ssh";

fn key(letter: char) -> String {
    format!("ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA{letter} {letter}")
}

fn logins(site: &Site) -> Value {
    let text =
        site.workload("c", |it| it.objects[PULL_SECRET].secret(".dockerconfigjson")).flatten().unwrap_or_default();
    serde_json::from_str::<Value>(&text).unwrap_or_default()["auths"].take()
}

fn keys(site: &Site) -> Value {
    site.workload("c", |it| it.objects[SSH]["spec"]["config"]["passwd"]["users"][0]["sshAuthorizedKeys"].clone())
        .unwrap_or_default()
}

#[tokio::test]
async fn edits_reach_the_cluster_and_leave_what_an_administrator_has_added() -> Result<()> {
    let site = installed("rotate", &single(), 1).await?;
    let theirs = json!({"auth": base64("team:their-own")});
    let with_theirs = json!({"auths": merged(logins(&site), &json!({"team.example": theirs}))}).to_string();
    site.workload("c", |it| {
        it.objects.get_mut(PULL_SECRET).unwrap()["data"][".dockerconfigjson"] = json!(base64(with_theirs));
        let core = &mut it.objects.get_mut(SSH).unwrap()["spec"]["config"]["passwd"]["users"][0];
        core["sshAuthorizedKeys"].as_array_mut().unwrap().push(json!(key('T')));
    });
    let before = (logins(&site), keys(&site));

    for (content, key) in [(r#"{"auths": {}}"#, ""), (r#"{"auths": {"quay.io": {}}}"#, "no key")] {
        site.apply(pull_secret("c-pull-secret", content)).await?;
        site.edit("c", config(json!({"sshAuthorizedKey": key}))).await?;
        site.wait_condition("c", "SpecApplied", "False", &["pullSecretRef", "sshAuthorizedKey"]).await?;
        assert_eq!((logins(&site), keys(&site)), before);
    }

    let ours = json!({"auth": base64(format!("{}:second-password", site.namespace))});
    site.apply(pull_secret("c-pull-secret", &json!({"auths": {"quay.io": ours}}).to_string())).await?;
    site.edit("c", config(json!({"sshAuthorizedKey": key('B')}))).await?;
    site.wait_condition("c", "SpecApplied", "True", &[]).await?;
    assert_eq!(
        (logins(&site), keys(&site)),
        (json!({"quay.io": ours, "team.example": theirs}), json!([key('T'), key('B')]))
    );

    site.edit("c", spec(json!({"day2": {"syncSSHKeys": false}, "config": {"sshAuthorizedKey": key('C')}}))).await?;
    site.wait_condition("c", "SpecApplied", "False", &["EditedTooLate"]).await?;
    assert_eq!(keys(&site), json!([key('T'), key('B')]));
    site.finish().await
}

#[tokio::test]
async fn expired_kubelet_certificates_are_named_and_renewed_only_on_request_and_only_for_that_node() -> Result<()> {
    let site = installed("wake-up", &ClusterManifests::new("c", 1, 1), 2).await?;
    site.wait_for_count(CONFIG, 1, |it| it.is("CertificatesApproved")).await?;
    let answers = || {
        site.workload("c", |it| {
            Vec::from_iter(it.certificates.requests.iter().map(|it| it.reason("Approved").to_owned()))
        })
    };
    site.workload("c", |it| {
        it.certificates
            .requests
            .iter_mut()
            .for_each(|old| old["metadata"]["creationTimestamp"] = json!("2020-01-01T00:00:00Z"));
        // A Node that is ready, and one that is no Machine's.
        for node in ["c-cp-0", "stranger"] {
            it.certificates.file(node, &[]).unwrap();
        }
        it.expire_certificate("c-worker-0").unwrap();
    });
    site.wait_condition(
        "c",
        "Ready",
        "False",
        &["KubeletCertificateExpired", "Node c-worker-0", "renewKubeletCertificates"],
    )
    .await?;
    assert_eq!(answers().unwrap()[2..], ["", "", ""]);

    site.edit("c", spec(json!({"day2": {"renewKubeletCertificates": true}}))).await?;
    let renewed = ["", "", "KubeletCertificateRenewal", "KubeletCertificateRenewal"];
    site.wait_until("both certificates", |_| answers().is_some_and(|all| all[2..] == renewed)).await?;
    assert!(site.wait_ready("c", 2).await?.condition("KubeletCertificatesValid").is_null());
    site.finish().await
}

#[tokio::test]
async fn a_kubeconfig_that_is_about_to_expire_shows_in_a_condition_and_a_metric() -> Result<()> {
    let site = installed("expiry", &single(), 1).await?;
    let published = site.published_kubeconfig("c").await?;
    site.edit("c", kubeconfig_ref(Some("own"))).await?;
    for (days, status, count) in [(31, "True", 0), (29, "False", 1)] {
        let (mut content, key) = (rcgen::CertificateParams::default(), rcgen::KeyPair::generate()?);
        content.not_after = (std::time::SystemTime::now() + std::time::Duration::from_hours(24 * days)).into();
        let mut kubeconfig = openshift_agent_lab::json::parse_yaml(&published)?.remove(0);
        kubeconfig["users"][0]["user"]["client-certificate-data"] = json!(base64(content.self_signed(&key)?.pem()));
        kubeconfig["users"][0]["user"]["client-key-data"] = json!(base64(key.serialize_pem()));
        site.apply(kubeconfig_secret("own", &kubeconfig.to_string())).await?;
        site.wait_condition("c", "KubeconfigValid", status, &["expires at"]).await?;
        let is_counted = || async {
            Ok((site.metric(Provider::ControlPlane, "kubeconfigs_expiring").await? == count).then_some(()))
        };
        openshift_agent_lab::process::poll("the metric", is_counted).await?;
    }
    site.finish().await
}
