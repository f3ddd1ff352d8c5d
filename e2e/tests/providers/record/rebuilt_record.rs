//! A record that `kubectl replace` has dropped is rebuilt as the cluster was installed, and not as the spec now is.

use crate::support::members::three;
use crate::support::*;

const SAVED: &str = "openshift-agent.cluster.x-k8s.io/installed-as";

fn vip(address: &str) -> Value {
    config(json!({"apiVIPs": [address]}))
}

/// Returns the control plane once the provider has been through it again.
async fn replace(site: &Site) -> Result<Value> {
    let dropped = json!({"annotations": null, "labels": null, "finalizers": null, "ownerReferences": null});
    site.patch(CONTROL_PLANE, "c", json!({"metadata": dropped})).await?;
    let is_rebuilt = |it: &Value| record_of(it).text("phase") == "Installed" && record_of(it).has("release");
    site.wait_for(CONTROL_PLANE, "c", is_rebuilt).await?;
    site.after_a_pass("c").await
}

#[tokio::test]
async fn a_late_edit_stays_late_and_the_true_value_stays_right() -> Result<()> {
    let site = installed("replaced", &three(), 3).await?;
    let before = record_of(&site.get(CONTROL_PLANE, "c").await?);
    for is_saved in [true, false] {
        site.edit("c", vip("192.168.222.42")).await?;
        site.wait_condition("c", "SpecApplied", "False", &["EditedTooLate", "apiVIPs"]).await?;
        if !is_saved {
            site.kill_providers().await?;
            site.patch("Secret", "c-kubeconfig", annotation(SAVED, Value::Null)).await?;
            site.patch(CONTROL_PLANE, "c", annotation(RECORD, Value::Null)).await?;
            site.start_providers().await?;
        }
        let control_plane = replace(&site).await?;
        assert_eq!(control_plane.reason("SpecApplied"), "EditedTooLate", "{}", site.describe());
        assert_eq!(record_of(&control_plane)["identity"], before["identity"]);
        assert!(site.edit("c", vip("192.168.222.40")).await?.is("SpecApplied"), "{}", site.describe());
    }

    // As when the namespace is deleted, the REST back end's Secret goes first.
    site.kill_providers().await?;
    if let Some(state) = site.find("Secret", "c-installer-cluster").await? {
        site.api.delete(&state).await?;
    }
    site.delete("Cluster", "c").await?;
    site.start_providers().await?;
    site.assert_all_is_freed_and_finish().await
}

fn mirrors(location: &str) -> Value {
    let conf = format!("[[registry]]\nlocation = 'example.com/app'\n[[registry.mirror]]\nlocation = '{location}'\n");
    config_map("mirrors", json!({"registries.conf": conf}))
}

#[tokio::test]
async fn a_pending_mirror_edit_still_arrives_and_with_no_evidence_the_record_says_that_it_cannot_tell() -> Result<()> {
    let site = Site::new("pending-mirrors").await?;
    site.apply(mirrors("old.example/app")).await?;
    site.apply_cluster(&single().patch(CONTROL_PLANE, config(json!({"imageRegistryRef": {"name": "mirrors"}}))))
        .await?;
    site.wait_ready("c", 1).await?;
    let has_mirror =
        |location: &str| site.workload("c", |it| json!(it.objects).to_string().contains(location)) == Some(true);

    site.cluster_knobs("c", |knobs| knobs.api = Reachability::Unreachable);
    site.apply(mirrors("new.example/app")).await?;
    site.wait_condition("c", "SpecApplied", "False", &["MirrorsPending"]).await?;
    site.patch(CONTROL_PLANE, "c", annotation(RECORD, Value::Null)).await?;
    site.wait_for(CONTROL_PLANE, "c", |it| record_of(it).has("start")).await?;
    site.cluster_knobs("c", |knobs| knobs.api = Reachability::Reachable);
    site.wait_until("the edit to arrive", |_| has_mirror("new.example/app")).await?;
    site.wait_condition("c", "SpecApplied", "True", &[]).await?;

    site.kill_providers().await?;
    site.patch("Secret", "c-kubeconfig", annotation(SAVED, Value::Null)).await?;
    site.patch(CONTROL_PLANE, "c", annotation(RECORD, Value::Null)).await?;
    site.start_providers().await?;
    site.wait_condition("c", "SpecApplied", "Unknown", &["RecordRebuilt", "spec.config.imageRegistryRef"]).await?;
    site.wait_ready("c", 1).await?;
    site.apply(mirrors("newest.example/app")).await?;
    site.wait_condition("c", "SpecApplied", "True", &[]).await?;
    assert!(has_mirror("newest.example/app"));
    site.finish().await
}
