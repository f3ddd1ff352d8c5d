//! Seeded histories of a site, Git and backups. However they go, a cluster is wiped only if the spec names it.

use openshift_agent_api::control_plane::Reinstall;
use openshift_agent_api::meta::set_flag;

use super::*;

/// What the management cluster holds of the cluster with this number.
fn hub_for(cluster: usize) -> Observed {
    let mut seen = installed(json!({}));
    let mut record = record(&seen).unwrap();
    record.identity = Some(Identity { cluster_id: cluster.to_string(), installer_id: None });
    ownership::bind(&mut record, &seen.control_plane);
    store(&mut seen, &record);
    seen
}

/// What the site shows through the hub's kubeconfig and at its address.
fn observe(seen: &mut Observed, running: usize, is_up: bool) {
    let recorded = InstallRecord::of(&seen.control_plane).unwrap().unwrap().cluster_id().unwrap().to_owned();
    let answers = is_up && recorded == running.to_string();
    seen.workload = if answers { hub_for(running).workload } else { Some(Err(Error::new("no answer"))) };
    let found_by = FoundBy::Certificate { name: "api.edge.example.com".to_owned(), address: "api:6443".to_owned() };
    seen.running_clusters = Some(Vec::from_iter(is_up.then(|| RunningCluster { id: running.to_string(), found_by })));
}

/// Returns the number of reinstalls.
fn history(seed: u64) -> usize {
    let mut rng = fastrand::Rng::with_seed(seed);
    let (mut running, mut is_up, mut is_protected, mut has_deadline) = (0, true, false, false);
    let (mut seen, mut backups, mut asked) = (hub_for(0), vec![hub_for(0)], None);
    for step in 0..25 {
        match rng.u8(..8) {
            0 | 1 => asked = Some(running),
            2 => asked = rng.bool().then(|| rng.usize(..=running)),
            3 => is_up ^= true,
            4 => is_protected ^= true,
            5 => has_deadline ^= true,
            _ => {
                seen = rng.choice(&backups).unwrap().clone();
                Arc::make_mut(&mut seen.control_plane).metadata.uid = Some(format!("restored-{step}"));
            }
        }
        Arc::make_mut(&mut seen.control_plane).spec.reinstall =
            asked.map(|id| Reinstall { cluster_id: id.to_string() });
        let cluster = &mut Arc::make_mut(seen.cluster.as_mut().unwrap()).metadata;
        set_flag(cluster, keys::PROTECT, is_protected);
        annotate(cluster, keys::ERASE_UNTIL, has_deadline.then_some("1970-01-02T00:00:00Z"));
        observe(&mut seen, running, is_up);
        let (after, steps) = settle(seen);
        backups.push(after.clone());
        seen = after;
        if steps.iter().any(wipes) {
            // Nothing tells a site that is down from the one in an old backup, so there the deadline decides.
            let is_wanted = if is_up { asked == Some(running) } else { has_deadline && asked.is_some() };
            assert!(is_wanted && !is_protected, "seed {seed}, step {step}");
            (running, is_up) = (running + 1, true);
            seen = hub_for(running);
        }
    }
    running
}

#[test]
fn no_revert_and_no_restore_repeats_a_reinstall() {
    assert!((0..150).map(history).sum::<usize>() > 100);
}
