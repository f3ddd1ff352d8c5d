//! What a released version stored is carried on, with no host booted again and no edit seen.

use openshift_agent_lab::{Disk, Options, lab::repository, stored::Point};

use crate::support::*;

async fn carry_on(point: Point, is_over_rest: bool) -> Result<()> {
    let site = Site::in_namespace(point.name(is_over_rest), Options::default()).await?;
    let file = repository().join(format!("e2e/stored/e8c47f7/{}.jsonl", site.namespace));
    site.load(&std::fs::read_to_string(file)?).await?;
    let (boots, machines) = (site.boots(), site.uids("Machine").await?);
    let stored = record_of(&site.get(CONTROL_PLANE, "c").await?);
    // That release called any installer, and a cluster keeps the one that it uses.
    for provider in Provider::BOTH {
        site.provider(provider).restart_with(|launch| launch.env("ALLOWED_INSTALLER_URLS", "")).await?;
    }
    site.after_a_pass("c").await?;
    site.hardware("c-cp-0", |hardware| hardware.failing_validation = None);

    let (nodes, workers) = point.size();
    let version = if point == Point::Upgrading { "4.20.1" } else { "4.20.0" };
    site.wait_for(CONTROL_PLANE, "c", |it| it.text("status.distributionVersion") == version).await?;
    let control_plane = site.wait_ready("c", nodes + workers).await?;
    assert!(control_plane.is("SpecApplied") && control_plane.is("MachinesUpToDate"), "{}", site.describe());
    site.wait_for_count(CONFIG, nodes + workers, |it| it.is("HostInstalled") && it.is("SpecApplied")).await?;
    assert_eq!((site.boots(), site.uids("Machine").await?, site.installs_begun("c")), (boots, machines, 1));
    let record = record_of(&control_plane);
    for kept in ["attempt", "start", "identity", "mirrors", "repairs"].into_iter().filter(|key| stored.has(key)) {
        assert_eq!(record[kept], stored[kept], "{kept}");
    }
    let messages = site.simulators(|state| state.provider_conditions.clone());
    let tells_of_an_edit = |message: &&String| ["changed", "edit", "outdated"].iter().any(|it| message.contains(it));
    assert_eq!(messages.iter().find(tells_of_an_edit), None);
    let is_marked =
        || site.workload("c", |it| it.cluster_version.annotation("openshift-agent.cluster.x-k8s.io/owner").is_some());
    site.wait_until("the owner's mark", |_| is_marked() == Some(true)).await?;
    let requests = site.workload("c", |workload| workload.requests.clone()).unwrap_or_default();
    let changes_config = |request: &&String| !request.starts_with("GET") && request.contains("/config.openshift.io/");
    let the_mark = "PATCH /apis/config.openshift.io/v1/clusterversions/version";
    assert_eq!(Vec::from_iter(requests.iter().filter(changes_config)), [the_mark]);

    site.wait_for_count("Metal3Machine", nodes + workers, |it| it.text("spec.automatedCleaningMode") == "disabled")
        .await?;
    // Those were booted from a live ISO, whose URL must stop working.
    if point == Point::Installing {
        site.wait_for_count("InfraEnv", 0, |_| true).await?;
    }
    if point == Point::Installed {
        site.scale_workers("c", workers + 1).await?;
        site.wait_ready("c", nodes + workers + 1).await?;
    }
    let hosts = site.hosts().into_keys().collect::<Vec<_>>();
    hosts.iter().for_each(|host| site.hardware(host, |it| it.disks.push(Disk::new("sdb", 900).holding("data"))));
    site.delete("Cluster", "c").await?;
    site.wait_nothing_left().await?;
    assert!(hosts.iter().all(|host| site.contents(host)[1] == "data"), "{}", site.describe());
    site.assert_all_is_freed_and_finish().await
}

async fn carry_on_over_both(point: Point) -> Result<()> {
    let run = async |rest| carry_on(point, rest).await.with_context(|| point.name(rest));
    tokio::try_join!(run(false), run(true)).map(drop)
}

#[tokio::test]
async fn a_discovering_cluster_of_e8c47f7_carries_on() -> Result<()> {
    carry_on_over_both(Point::Discovering).await
}

#[tokio::test]
async fn an_installing_cluster_of_e8c47f7_carries_on() -> Result<()> {
    carry_on_over_both(Point::Installing).await
}

#[tokio::test]
async fn an_installed_cluster_of_e8c47f7_carries_on() -> Result<()> {
    carry_on_over_both(Point::Installed).await
}

#[tokio::test]
async fn an_upgrade_that_e8c47f7_started_carries_on() -> Result<()> {
    carry_on_over_both(Point::Upgrading).await
}

#[tokio::test]
async fn a_replacement_that_e8c47f7_started_carries_on() -> Result<()> {
    carry_on_over_both(Point::Replacing).await
}

#[tokio::test]
async fn a_record_of_e8c47f7_is_no_copy_after_a_restore_or_a_move() -> Result<()> {
    let site = installed("unbound", &single(), 1).await?;
    // As that release wrote it, for a control plane with another UID.
    let stored = std::fs::read_to_string(repository().join("e2e/stored/e8c47f7/installed-kube.jsonl"))?;
    let objects = stored.lines().map(serde_json::from_str).collect::<Result<Vec<Value>, _>>()?;
    let old = record_of(objects.iter().find(|it| it.kind() == CONTROL_PLANE).context("no control plane")?);
    let unbind = |control_plane: &Value| {
        let record = record_of(control_plane);
        let kept = record.as_object().into_iter().flatten().filter(|(key, _)| old.has(key));
        annotation(RECORD, Value::from_iter(kept.map(|(key, value)| (key, value.clone()))).to_string())
    };
    site.restore_edited(|object| {
        if object.kind() == CONTROL_PLANE {
            *object = merged(object.clone(), &unbind(object));
        }
    })
    .await?;
    let control_plane = site.wait_ready("c", 1).await?;
    site.patch("Cluster", "c", spec(json!({"paused": true}))).await?;
    site.wait_condition("c", "Paused", "True", &[]).await?;
    assert!(!record_of(&site.patch(CONTROL_PLANE, "c", unbind(&control_plane)).await?).has("owner"));
    site.move_cluster("c").await?;
    let record = record_of(&site.wait_ready("c", 1).await?);
    assert_eq!((record.text("owner.namespace"), record.text("owner.name")), (site.namespace.as_str(), "c"));
    site.assert_installed_once(1);
    site.delete_and_finish("c").await
}
