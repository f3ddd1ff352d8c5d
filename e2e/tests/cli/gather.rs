//! The archive has what explains an install, and no secret.

use std::{collections::BTreeMap, io::Read};

use openshift_agent_lab::serve::{Listener, Request, query, reply};

use crate::support::*;

const MARKER: &str = "planted-marker";

/// The archive's files, by their paths within its one directory.
pub async fn gathered(site: &Site) -> Result<BTreeMap<String, String>> {
    let name = format!("{}.tar.gz", site.namespace);
    let summary = data(site, &format!("gather c --file {name}")).await?;
    assert_eq!(summary.texts("missing"), [""; 0]);
    let mut archive =
        tar::Archive::new(flate2::read::GzDecoder::new(std::fs::File::open(site.lab.scratch.path.join(name))?));
    let mut files = BTreeMap::new();
    for entry in archive.entries()? {
        let (mut entry, mut content) = (entry?, String::new());
        entry.read_to_string(&mut content)?;
        files.insert(entry.path()?.iter().skip(1).collect::<std::path::PathBuf>().display().to_string(), content);
    }
    Ok(files)
}

/// Neither a planted secret nor one that the lab made up, as it is or in base64.
pub fn assert_no_secret(site: &Site, files: &BTreeMap<String, String>, planted: &[&str]) {
    let made_up = site.simulators(|state| state.secrets.clone());
    assert!(!made_up.is_empty());
    for secret in made_up.iter().map(String::as_str).chain(planted.iter().copied()) {
        for (path, content) in files {
            // Its encoding depends on where it starts within the encoded text.
            let encodings = (0..3).map(|skipped| base64(&secret[skipped..][..(secret.len() - skipped) / 3 * 3]));
            assert!(
                encodings.chain([secret.to_owned()]).all(|form| !content.contains(&form)),
                "{secret} is in {path}:\n{content}"
            );
        }
    }
}

#[tokio::test]
async fn a_marker_in_every_kind_of_secret_is_not_in_the_archive() -> Result<()> {
    let site = Site::new("gather").await?;
    let file = json!({"path": "/etc/key", "contents": {"source": format!("data:,{MARKER}")}});
    let ignition = json!({"ignition": {"version": "3.1.0"}, "storage": {"files": [file]}}).to_string();
    let annotations = json!({
        "openshiftassistedconfig.cluster.x-k8s.io/ignition-override": ignition,
        "openshiftassistedconfig.cluster.x-k8s.io/discovery-ignition-override": ignition,
        "controlplane.cluster.x-k8s.io/install-config-override": json!({"pullSecret": MARKER}).to_string(),
        "kubectl.kubernetes.io/last-applied-configuration": MARKER,
    });
    let proxy = json!({"httpProxy": format!("http://user:{MARKER}@proxy.example:3128")});
    let commands = json!([format!("login {MARKER}")]);
    let bmc = json!({"address": format!("redfish://admin:{MARKER}@bmc.example/1"), "credentialsName": "bmc"});
    let cluster = ClusterManifests::new("c", 1, 0)
        .on(Infrastructure::LiveIso)
        .spare_workers(1)
        .config(json!({"proxy": proxy, "preBootstrapCommands": commands, "postBootstrapCommands": commands}))
        .config(json!({"kernelArguments": [{"value": format!("rd.iscsi.password={MARKER}")}]}))
        .patch(CONTROL_PLANE, json!({"metadata": {"annotations": annotations}, "spec": {"config": {"proxy": proxy, "manifestsConfigMapRefs": [{"name": "manifests"}]}}}))
        .patch("Secret", json!({"metadata": {"annotations": annotations}, "data": {".dockerconfigjson": base64(site.pull_secret(MARKER))}}))
        .patch("BareMetalHost", json!({"spec": {"bmc": bmc}}));
    let manifest = format!("apiVersion: v1\nkind: Secret\nmetadata: {{name: a}}\nstringData: {{a: {MARKER}}}\n");
    site.apply(json!({"kind": "ConfigMap", "metadata": {"name": "manifests"}, "data": {"secret.yaml": manifest}}))
        .await?;
    site.apply(json!({"kind": "Secret", "metadata": {"name": "bmc"}, "stringData": {"password": MARKER}})).await?;
    site.apply(json!({"kind": "Secret", "metadata": {"name": "unrelated"}})).await?;
    site.apply_cluster(&cluster).await?;
    site.wait_installed("c", 1).await?;
    // Only a host that has yet to join has an InfraEnv and an Agent.
    site.wait_gone("InfraEnv", site.list("Machine").await?[0].name()).await?;
    site.cluster_knobs("c", |knobs| knobs.hold_at = Some("Writing image to disk"));
    site.patch("MachineDeployment", "c-workers", json!({"spec": {"replicas": 1}})).await?;
    site.wait_for_count("Agent", 1, |it| it.text("status.progress.currentStage") == "Writing image to disk").await?;
    let said = format!("refused {} at https://installer.example/iso?api_key={MARKER}", site.pull_secret(MARKER));
    let about = json!({"kind": "Cluster", "name": "c", "namespace": site.namespace});
    site.apply(json!({"kind": "Event", "metadata": {"name": "told"}, "involvedObject": about, "message": said}))
        .await?;

    // In its Kubernetes mode the lab's installer keeps no events.
    let listener = Listener::bind().await?;
    let url = format!("http://{}/events?api_key={MARKER}", listener.address);
    let events = json!([{"event_time": "2026-01-01T00:00:00.000Z", "severity": "error", "message": said}]);
    listener.serve(None, move |request: Request| {
        std::future::ready(if query(&request, "api_key").as_deref() == Some(MARKER) {
            reply(200, &events)
        } else {
            reply(401, &json!({}))
        })
    });
    site.knobs(|knobs| knobs.installer_down = true);
    site.patch("AgentClusterInstall", "c/status", json!({"status": {"debugInfo": {"eventsURL": url}}})).await?;

    let files = gathered(&site).await?;
    assert_no_secret(&site, &files, &[MARKER]);
    let kinds = [
        "Cluster",
        CONTROL_PLANE,
        "OpenshiftAssistedConfig",
        "Machine",
        "Metal3Machine",
        "Metal3MachineTemplate",
        "Metal3Cluster",
        "BareMetalHost",
        "AgentClusterInstall",
        "InfraEnv",
        "Agent",
        "ConfigMap",
    ];
    for path in kinds
        .map(|kind| format!("objects/{kind}/"))
        .into_iter()
        .chain(["objects/Secret/bmc".into(), "objects/Secret/c-kubeconfig".into()])
    {
        assert!(files.keys().any(|it| it.starts_with(&path)), "{path} is not in {:?}", files.keys());
    }
    assert!(!files.contains_key("objects/Secret/unrelated.yaml"));
    assert_mentions(
        &files[&format!("objects/{CONTROL_PLANE}/c.yaml")],
        &[r#"distributionVersion: "4.20.0""#, "proxy.example:3128", "name: c-pull-secret"],
    );
    assert_mentions(&files["events.yaml"], &["InstallStarted", "refused [pull secret]"]);
    assert_mentions(&files["installer-events.yaml"], &["severity: error", "refused [pull secret]"]);
    assert_mentions(&files["status.txt"], &["c-cp-0 control Ready"]);

    expect(&site, &format!("gather c --file {}.tar.gz", site.namespace), 1, &["cannot write", "exists"]).await?;
    site.patch(
        "AgentClusterInstall",
        "c/status",
        json!({"status": {"debugInfo": {"eventsURL": url.replace(MARKER, "expired")}}}),
    )
    .await?;
    let partial = run(&site, "gather c").await?;
    assert_mentions(&partial.err, &["left out: the installer's events", "401"]);
    assert!(
        partial.code == Some(0) && partial.out.starts_with("Wrote c-") && !partial.err.contains("expired"),
        "{partial:?}"
    );
    Ok(())
}
