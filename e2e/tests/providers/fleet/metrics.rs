use openshift_agent_lab::process::{free_address, poll};

use super::*;

#[tokio::test]
async fn only_an_authorised_scraper_learns_of_each_cluster() -> Result<()> {
    let (site, address) = (installed("scrape", &single(), 1).await?, free_address()?);
    site.provider(Provider::ControlPlane)
        .restart_with(|launch| launch.flag(format!("--diagnostics-address={address}")))
        .await?;
    site.apply(json!({"kind": "ServiceAccount", "metadata": {"name": "scraper"}})).await?;
    let issued = site
        .api
        .post(&(site.api.path("ServiceAccount", &site.namespace, "scraper") + "/token"), &json!({"spec": {}}))
        .await?;
    let client = reqwest::Client::builder().no_proxy().tls_danger_accept_invalid_certs(true).build()?;
    let scrape = |token: &str| client.get(format!("https://{address}/metrics")).bearer_auth(token).send();
    let token = issued.text("status.token");
    assert_eq!([scrape("wrong").await?.status(), scrape(token).await?.status()], [401, 403]);

    let shipped = std::fs::read_to_string(
        openshift_agent_lab::lab::repository().join("config/components/prometheus/metrics-reader.yaml"),
    )?;
    for mut object in
        openshift_agent_lab::json::parse_yaml(&shipped)?.into_iter().filter(|it| it.kind().starts_with("ClusterRole"))
    {
        object
            .get_mut("subjects")
            .into_iter()
            .for_each(|all| *all = json!([{"kind": "ServiceAccount", "name": "scraper", "namespace": site.namespace}]));
        site.apply(object).await?;
    }
    let wait_series = async |name: &str, rest: &str| {
        let series = format!("openshift_agent_cluster_{name}{{namespace=\"{}\",name=\"c\"{rest}\n", site.namespace);
        poll(&series, || async { Ok(scrape(token).await?.text().await?.contains(&series).then_some(())) }).await
    };
    wait_series("info", r#",version="4.20.0"} 1"#).await?;
    wait_series("available", "} 1").await?;
    site.edit("c", spec(json!({"distributionVersion": "4.20.1", "upgrade": {"policyRef": {"name": "missing"}}})))
        .await?;
    wait_series("upgrade_waiting", "} 1").await?;
    wait_series("upgrade_failed", "} 0").await?;
    site.cluster_knobs("c", |knobs| knobs.fail_upgrade = true);
    site.edit("c", spec(json!({"upgrade": null}))).await?;
    wait_series("upgrade_failed", "} 1").await?;
    site.cluster_knobs("c", |knobs| knobs.api = Reachability::Unreachable);
    wait_series("available", "} 0").await?;
    let open = client
        .get(format!("http://{}/metrics", site.provider(Provider::ControlPlane).metrics))
        .send()
        .await?
        .text()
        .await?;
    assert!(!open.contains(&site.namespace) && !open.contains("4.20"), "{open}");
    site.finish().await
}
