//! Another site, whose cluster, hosts and Nodes have the same names as those of the site under test.

use crate::support::*;

pub struct Bystander {
    pub site: Site,
    pub kubeconfig: String,
    before: Value,
}

fn state_of(site: &Site) -> Value {
    let of_cluster = site.workload("c", |it| {
        let writes = Vec::from_iter(it.requests.iter().filter(|request| !request.starts_with("GET ")));
        json!([it.nodes, it.objects, it.cluster_version, it.etcd, it.certificates.requests, writes])
    });
    json!([of_cluster, site.boots()])
}

impl Bystander {
    /// Its own providers are stopped, so whatever reaches its cluster from now on comes from the other site's.
    pub async fn install(cluster: &ClusterManifests, machines: usize) -> Result<Self> {
        let site = installed("bystander", cluster, machines).await?;
        site.wait_for_count(CONFIG, machines, |it| it.text("status.host.stage") == "Done").await?;
        site.kill_providers().await?;
        Ok(Self { kubeconfig: site.published_kubeconfig("c").await?, before: state_of(&site), site })
    }

    #[track_caller]
    pub fn assert_untouched(&self) {
        assert_eq!(state_of(&self.site), self.before, "rule 4");
    }
}
