//! A repository whose Secrets are encrypted, sealed or external, or whose values are filled in later.

use crate::support::*;

fn without_secrets() -> String {
    sample().split("---\n").filter(|object| !object.contains("kind: Secret\n")).collect::<Vec<_>>().join("---\n")
}

#[test]
fn a_secret_that_is_not_there_in_the_plain_counts_and_is_said_not_to_be_checked() {
    let encrypted = "apiVersion: v1\nkind: Secret\nmetadata: {name: NAME}\ndata: {a: 'ENC[AES256_GCM,data:YQ==]'}\nsops: {version: 3.9.0}\n";
    let sealed = "apiVersion: bitnami.com/v1alpha1\nkind: SealedSecret\nmetadata: {name: NAME}\n";
    let external = "apiVersion: external-secrets.io/v1\nkind: ExternalSecret\nmetadata: {name: for-NAME}\nspec: {target: {name: NAME}}\n";
    for form in [encrypted, sealed, external] {
        let secrets = ["pull-secret", "bmc-login"].map(|name| format!("---\n{}", form.replace("NAME", name))).concat();
        let ran = run("check -f -", without_secrets() + &secrets);
        assert_mentions(&ran.out, &["content of Secret pull-secret", "content of Secret bmc", "0 errors, 0 warnings"]);
    }
    assert_mentions(&run("check -f -", without_secrets()).out, &["not through Git unless it is encrypted"]);
}

#[test]
fn a_value_that_is_filled_in_later_is_not_judged_and_hides_no_other_mistake() {
    for (old, new) in [
        ("baseDomain: example.com", "baseDomain: ${BASE_DOMAIN}"),
        ("replicas: 3", "replicas: ${REPLICAS:=3}"),
        ("[192.0.2.10]", "['${API_VIP}']"),
        ("10.128.0.0/14", "'${PODS}'"),
        ("ZGVtbzpyZXBsYWNlLW1l", "<path:sites/demo#auth>"),
        ("\"52:54:00:00:00:01\"", "${MAC}"),
    ] {
        let site = edited(&sample(), old, new);
        let findings = check(&site);
        let is_not_judged = |it: &Value| it["severity"] == "warning" && it.to_string().contains("filled in later");
        assert!(!findings.is_empty() && findings.iter().all(is_not_judged), "{new}: {findings:#?}");
        let errors = check(edited(&site, "apiVIPs", "apiVips")).into_iter().filter(|it| it["severity"] == "error");
        assert_eq!(Vec::from_iter(errors.map(|it| it["field"].clone())), ["spec.config.apiVips"], "{new}");
    }
}
