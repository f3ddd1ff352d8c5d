//! An installer that wants a login, and whose ISO URLs expire.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use openshift_agent_lab::sim::hosts::Medium;

use super::support::*;

async fn iso_url(site: &Site, other_than: &str) -> Result<String> {
    let url = |machine: &Value| machine.text("spec.image.url").to_owned();
    let is_new = |machine: &Value| url(machine).contains("/bytoken/") && url(machine) != other_than;
    Ok(url(&site.wait_for_count("Metal3Machine", 1, is_new).await?[0]))
}

#[tokio::test]
async fn a_hosted_install_logs_in_and_keeps_its_iso_url_fresh_until_a_host_is_claimed() -> Result<()> {
    let site = Site::new("hosted").await?;
    records(&site, |it| {
        (it.logins.lifetime, it.iso_lifetime) = (Some(Duration::from_secs(900)), Some(Duration::from_secs(4)))
    });
    // Listed together with ours, they would be over the limit of a reply.
    records(&site, |it| it.logins.clusters_of_colleagues = 4500);
    let (good, revoked) = (credential(&site.namespace), format!("{}.revoked-long-ago", site.namespace));
    [&good, &revoked].into_iter().for_each(|credential| site.keep_secret(credential));
    site.apply(secret("ca", json!({"ca.crt": site.lab.service_ca}))).await?;
    // The lab's proxy answers for this name, and for Red Hat's token endpoint.
    let url = format!("https://hosted.svc.cluster.local:8090/sites/{}", site.namespace);
    let cluster = over_rest(1, 0).on(Infrastructure::LiveIso).patch(CONTROL_PLANE, installer(json!({"url": url})));
    site.cluster_knobs("c", |knobs| knobs.hold_claim = true);
    site.apply_cluster(&cluster).await?;
    site.wait_condition("c", "Ready", "False", &["hosted.svc.cluster.local", "certificate"]).await?;
    site.patch(CONTROL_PLANE, "c", installer(json!({"caBundleSecretRef": {"name": "ca"}}))).await?;
    site.wait_condition("c", "Ready", "False", &["401", "Set spec.installer.credentialsSecretRef"]).await?;
    site.apply(secret("login", json!({"offlineToken": revoked}))).await?;
    site.patch(CONTROL_PLANE, "c", installer(json!({"credentialsSecretRef": {"name": "login"}}))).await?;
    site.wait_condition("c", "Ready", "False", &["Secret login", "sso.redhat.com", "invalid_grant"]).await?;
    site.apply(secret("login", json!({"offlineToken": good}))).await?;

    let first = iso_url(&site, "").await?;
    iso_url(&site, &first).await?;
    site.cluster_knobs("c", |knobs| (knobs.hold_registration, knobs.hold_claim) = (true, false));
    site.wait_until("the host to boot", |_| site.boots() == 1).await?;
    // Metal3 notes the claim only after it has given the host the URL.
    site.wait_for_count("Metal3Machine", 1, |it| it.annotation("metal3.io/BareMetalHost").is_some()).await?;
    let claimed = iso_url(&site, &first).await?;
    let end = Timestamp::from_millisecond(claimed.rsplit('?').next().context("no end")?.parse()?)?;
    site.wait_until("the URL to run out", |_| Timestamp::now() > end).await?;

    // This only tries the other kind of login. The real service would hide the record from another account.
    let account = json!({"offlineToken": null, "clientID": base64("robot"), "clientSecret": base64(&good)});
    site.patch("Secret", "login", json!({"data": account})).await?;
    site.proceed("c");
    site.wait_ready("c", 1).await?;
    assert_eq!(iso_url(&site, &first).await?, claimed);
    assert!(matches!(site.host("c-cp-0").boots.as_slice(), [Medium::LiveIso(url)] if *url != first));
    // One token of each kind for each provider.
    let grants = records(&site, |it| it.logins.grants.clone());
    assert_eq!(grants, ["refresh_token", "refresh_token", "client_credentials", "client_credentials"]);

    site.move_cluster("c").await?;
    site.wait_ready("c", 1).await?;
    assert_eq!((times(&site, "POST /clusters"), times(&site, "POST /clusters/import")), (1, 0));

    // The service drops a record that has been idle for some weeks.
    collect_cluster(&site);
    site.scale_workers("c", 1).await?;
    site.wait_until("an import", |_| times(&site, "POST /clusters/import") == 1).await?;
    site.delete_and_finish("c").await
}
