//! A step that is refused is reported and backs off, and only its own feature waits.

use openshift_agent_lab::{Options, process::poll, tls};

use crate::support::members::*;
use crate::support::*;

const OWNER_MARK: &str = "openshift-agent.cluster.x-k8s.io/owner";

#[tokio::test]
async fn a_write_that_the_workload_cluster_refuses_is_reported_and_backs_off() -> Result<()> {
    let site = installed("refusing", &single(), 1).await?;
    // The owner's mark is a patch of the same object, with a backoff of its own.
    let is_marked = || site.workload("c", |it| it.cluster_version.annotation(OWNER_MARK).is_some()) == Some(true);
    site.wait_until("the owner's mark", |_| is_marked()).await?;
    site.cluster_knobs("c", |knobs| knobs.refuse_writes = Some("the policy freeze denied the request"));
    site.workload("c", |workload| workload.requests.clear());
    let refused = || {
        let requests = site.workload("c", |workload| workload.requests.clone()).unwrap_or_default();
        requests.iter().filter(|request| request.starts_with("PATCH") && request.contains("clusterversions")).count()
    };
    let began = std::time::Instant::now();
    site.patch(CONTROL_PLANE, "c", spec(json!({"distributionVersion": "4.20.1"}))).await?;
    site.wait_condition("c", "Reconciled", "False", &["StepFailed", "the policy freeze"]).await?;
    site.wait_until("six attempts", |_| refused() >= 6).await?;
    // The waits between six attempts add up to this, and a slow machine can only make it longer.
    assert!(began.elapsed().as_millis() >= 100 + 200 + 400 + 800 + 1600);
    assert_mentions(site.get(CONTROL_PLANE, "c").await?.message("Reconciled"), &["the policy freeze"]);

    site.cluster_knobs("c", |knobs| knobs.refuse_writes = None);
    let is_upgraded = |it: &Value| it.text("status.distributionVersion") == "4.20.1";
    site.wait_for(CONTROL_PLANE, "c", |it| is_upgraded(it) && it.condition("Reconciled").is_null()).await?;
    site.finish().await
}

#[tokio::test]
async fn a_refused_label_or_secret_holds_up_neither_a_remediation_nor_an_upgrade() -> Result<()> {
    let site = installed("policy", &three(), 3).await?;
    wait_whole(&site, 3).await?;
    let (api_proxy, kept) = (&site.provider(Provider::ControlPlane).api_proxy, machine_on(&site, "c-cp-0")?);
    api_proxy.refuse_all("PATCH", &format!("/metal3machines/{kept}"), "the label team is not allowed");
    api_proxy.refuse_all("POST", "/secrets", "exceeded quota");
    site.delete("Secret", "c-admin-password-copy").await?;
    let labelled = json!({"machineTemplate": {"metadata": {"labels": {"team": "edge"}}}});
    site.patch(CONTROL_PLANE, "c", spec(labelled)).await?;
    site.wait_condition("c", "Reconciled", "False", &["the label team", "exceeded quota"]).await?;

    let dead = machine_on(&site, "c-cp-2")?;
    set_down(&site, "c-cp-2", true);
    mark(&site, &dead, true).await?;
    site.wait_gone("Machine", &dead).await?;
    site.patch(CONTROL_PLANE, "c", spec(json!({"distributionVersion": "4.20.1"}))).await?;
    let upgraded = site.wait_for(CONTROL_PLANE, "c", |it| it.text("status.distributionVersion") == "4.20.1").await?;
    assert_mentions(upgraded.message("Reconciled"), &["the label team"]);

    api_proxy.disarm();
    // An edit ends the backoff.
    site.after_a_pass("c").await?;
    assert_eq!(site.get("Metal3Machine", &kept).await?.label("team"), Some("edge"));
    wait_whole(&site, 3).await?;
    assert_kept_quorum(&site);
    site.finish().await
}

#[tokio::test]
async fn a_list_that_is_refused_is_named_by_the_readiness_probe() -> Result<()> {
    let site = Site::unstarted("unlisted", Options::default()).await?;
    let provider = site.provider(Provider::ControlPlane);
    provider.api_proxy.refuse_all("GET", "/machinedeployments", "this account may not list them");
    let client = tls::client(&site.lab.ca.pem)?;
    let names_it = || async {
        let Ok(reply) = client.get(format!("http://{}/readyz", provider.health)).send().await else { return Ok(None) };
        Ok(Some(reply.text().await?).filter(|text| text.contains("may not list")))
    };
    let until_named = async {
        let said = poll("the cause", names_it).await;
        provider.api_proxy.disarm();
        said
    };
    let ((), said) = tokio::try_join!(provider.start(), until_named)?;
    assert_eq!(said, "cannot list machinedeployments: this account may not list them");
    assert!(!provider.log().contains("CRD machinedeployments"), "{}", provider.log());
    site.finish().await
}
