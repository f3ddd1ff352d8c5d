//! A day-2 host's CSRs, where nobody else approves them.

use anyhow::{Context, Result};
use openshift_agent_lab::{Json, Site};

use crate::support::hosts::*;

#[tokio::test]
async fn a_fourth_control_plane_node_joins_through_our_approval_alone_and_a_stranger_stays_pending() -> Result<()> {
    let site = Site::new("certificates").await?;
    site.keep_field_managers();
    site.cluster_knobs("c", |knobs| knobs.ignore_certificate_requests = true);
    install(&site, &cluster(3, 0), 3).await?;
    site.workload("c", |it| it.certificates.file("stranger", &[])).context("no cluster")??;

    install(&site, &cluster(4, 0), 4).await?;
    let config = config_where(&site, "whose node is let in", |it| it.is("CertificatesApproved")).await?;
    assert_eq!(config.text("status.host.name"), "c-cp-3");
    let requests = site.workload("c", |it| it.certificates.requests.clone()).context("no cluster")?;
    let answers: Vec<_> = requests.iter().map(|it| (it.text("spec.signerName"), it.reason("Approved"))).collect();
    let (client, serving) = ("kubernetes.io/kube-apiserver-client-kubelet", "kubernetes.io/kubelet-serving");
    assert_eq!(answers, [(client, ""), (client, "MachineJoining"), (serving, "MachineJoining")]);
    site.finish().await
}
