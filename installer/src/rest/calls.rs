//! The operations of the API that are used.

use openshift_agent_api::untrusted::redact::redact;
use reqwest::{Method, StatusCode};
use serde_json::json;

use super::replies::{Cluster, Event, Host, InfraEnv, Manifest, SignedUrl};
use super::requests::{ClusterFields, HostFields, Import, MovedVips, NewCluster, NewInfraEnv, NewManifest};
use super::session::{CallOutcome, Session, unless};
use crate::http::FILE_LIMIT;

/// The folder that the Kubernetes API puts users' manifests in.
pub const MANIFEST_FOLDER: &str = "openshift";

/// The infra-env's id and the host's.
pub type HostKey<'a> = (&'a str, &'a str);

fn host_path<'a>((infra_env, host): HostKey<'a>, rest: &[&'a str]) -> Vec<&'a str> {
    [&["infra-envs", infra_env, "hosts", host], rest].concat()
}

fn oldest_first<T, Key: Ord>(list: Option<Vec<T>>, key: impl Fn(&T) -> Key) -> Vec<T> {
    let mut list = list.unwrap_or_default();
    list.sort_by_key(key);
    list
}

impl Session {
    /// The newest events of a cluster, oldest first, without credentials in their text.
    pub async fn events(&self, cluster: &str, limit: u16) -> openshift_agent_runtime::Result<Vec<Event>> {
        let call = self.call("read the events", Method::GET, &["events"]).query("cluster_id", cluster);
        let found: Option<Vec<Event>> =
            call.query("order", "descending").query("limit", &limit.to_string()).json().await?;
        let clean =
            |event: Event| Event { message: redact(&event.message), severity: redact(&event.severity), ..event };
        Ok(found.into_iter().flatten().rev().map(clean).collect())
    }

    /// `None` if it is deleted, collected for its age, or someone else's.
    pub(super) async fn cluster(&self, id: &str) -> CallOutcome<Option<Cluster>> {
        unless(StatusCode::NOT_FOUND, self.call("read the cluster", Method::GET, &["clusters", id]).json().await)
    }

    /// Oldest first, without their hosts.
    pub(super) async fn clusters(&self, openshift_id: Option<&str>) -> CallOutcome<Vec<Cluster>> {
        let call = self.call("list the clusters", Method::GET, &["clusters"]);
        // The whole list is that of the login's organisation, and has no pages.
        let call = match (openshift_id, self.user().await) {
            (Some(id), _) => call.query("openshift_cluster_id", id),
            (None, Some(user)) => call.query("owner", &user),
            (None, None) => call,
        };
        Ok(oldest_first(call.json().await?, |cluster: &Cluster| cluster.created_at))
    }

    pub(super) async fn create_cluster(&self, cluster: &NewCluster<'_>) -> CallOutcome<Cluster> {
        self.call("register the cluster", Method::POST, &["clusters"]).body(cluster).json().await
    }

    pub(super) async fn import_cluster(&self, import: &Import<'_>) -> CallOutcome<Cluster> {
        self.call("import the cluster", Method::POST, &["clusters", "import"]).body(import).json().await
    }

    pub(super) async fn update_cluster(&self, id: &str, fields: &ClusterFields<'_>) -> CallOutcome<()> {
        self.call("update the cluster", Method::PATCH, &["clusters", id]).body(fields).send().await
    }

    pub(super) async fn move_vips(&self, id: &str, vips: &MovedVips) -> CallOutcome<()> {
        self.call("change the VIPs", Method::PATCH, &["clusters", id]).body(vips).send().await
    }

    /// The body is a string that holds JSON.
    pub(super) async fn set_install_config(&self, id: &str, overrides: &str) -> CallOutcome<()> {
        let call = self.call("override the install-config", Method::PATCH, &["clusters", id, "install-config"]);
        call.body(&overrides).send().await
    }

    pub(super) async fn manifests(&self, id: &str) -> CallOutcome<Vec<Manifest>> {
        let found: Option<_> =
            self.call("list the manifests", Method::GET, &["clusters", id, "manifests"]).json().await?;
        Ok(found.unwrap_or_default())
    }

    pub(super) async fn put_manifest(&self, id: &str, manifest: &NewManifest<'_>) -> CallOutcome<()> {
        let action = format!("store the manifest {}", manifest.file_name);
        self.call(&action, Method::POST, &["clusters", id, "manifests"]).body(manifest).send().await
    }

    pub(super) async fn delete_manifest(&self, id: &str, name: &str) -> CallOutcome<()> {
        let call = self.call("delete a manifest", Method::DELETE, &["clusters", id, "manifests"]);
        call.query("folder", MANIFEST_FOLDER).query("file_name", name).send().await
    }

    pub(super) async fn start_install(&self, id: &str) -> CallOutcome<()> {
        self.call("start the install", Method::POST, &["clusters", id, "actions", "install"]).send().await
    }

    pub(super) async fn allow_adding_hosts(&self, id: &str) -> CallOutcome<()> {
        let path = ["clusters", id, "actions", "allow-add-hosts"];
        self.call("open the cluster for day-2 hosts", Method::POST, &path).send().await
    }

    pub(super) async fn credential(&self, id: &str, name: &str) -> CallOutcome<Vec<u8>> {
        let action = format!("download the {name}");
        let call = self.call(&action, Method::GET, &["clusters", id, "downloads", "credentials"]);
        call.query("file_name", name).limit(FILE_LIMIT).bytes().await
    }

    /// Its hosts go with it, and its infra-envs stay.
    pub(super) async fn delete_cluster(&self, cluster: &Cluster) -> CallOutcome<()> {
        if cluster.status == "installing" {
            let path = ["clusters", &cluster.id, "actions", "cancel"];
            self.call("cancel the install", Method::POST, &path).send().await?;
        }
        let deleted = self.call("delete the cluster", Method::DELETE, &["clusters", &cluster.id]).send().await;
        // The installer also answers 404 when the deletion fails.
        match deleted {
            Err(failure) if self.cluster(&cluster.id).await?.is_some() => Err(failure),
            _ => Ok(()),
        }
    }

    /// Oldest first. With a name, only those that have it.
    pub(super) async fn infra_envs(&self, cluster: &str, name: Option<&str>) -> CallOutcome<Vec<InfraEnv>> {
        let call = self.call("list the infra-envs", Method::GET, &["infra-envs"]).query("cluster_id", cluster);
        let all = oldest_first(call.json().await?, |infra_env: &InfraEnv| infra_env.created_at);
        Ok(all.into_iter().filter(|infra_env| name.is_none_or(|name| infra_env.name == name)).collect())
    }

    pub(super) async fn create_infra_env(&self, infra_env: &NewInfraEnv<'_>) -> CallOutcome<InfraEnv> {
        self.call("register the infra-env", Method::POST, &["infra-envs"]).body(infra_env).json().await
    }

    /// The installer refuses while it has hosts, so those go first.
    pub(super) async fn delete_infra_env(&self, id: &str) -> CallOutcome<()> {
        let listed = self.call("list the hosts", Method::GET, &["infra-envs", id, "hosts"]).json().await;
        let hosts: Option<Vec<Host>> = unless(StatusCode::NOT_FOUND, listed)?.flatten();
        for host in hosts.iter().flatten() {
            self.delete_host((id, &host.id)).await?;
        }
        let deleted = self.call("delete the infra-env", Method::DELETE, &["infra-envs", id]).send().await;
        unless(StatusCode::NOT_FOUND, deleted).map(drop)
    }

    /// Only the full ISO's Ignition includes static networking.
    pub(super) async fn discovery_ignition(&self, id: &str) -> CallOutcome<Vec<u8>> {
        let call = self.call("fetch the discovery Ignition", Method::GET, &["infra-envs", id, "downloads", "files"]);
        call.query("file_name", "discovery.ign").query("discovery_iso_type", "full-iso").limit(FILE_LIMIT).bytes().await
    }

    /// Each call signs a new URL. The earlier ones work until they expire.
    pub(super) async fn iso_url(&self, id: &str) -> CallOutcome<SignedUrl> {
        let path = ["infra-envs", id, "downloads", "image-url"];
        self.call("get the ISO's URL", Method::GET, &path).limit(FILE_LIMIT).json().await
    }

    pub(super) async fn host(&self, key: HostKey<'_>) -> CallOutcome<Option<Host>> {
        unless(StatusCode::NOT_FOUND, self.call("read the host", Method::GET, &host_path(key, &[])).json().await)
    }

    pub(super) async fn update_host(&self, key: HostKey<'_>, fields: &HostFields<'_>) -> CallOutcome<()> {
        self.call("update the host", Method::PATCH, &host_path(key, &[])).body(fields).send().await
    }

    pub(super) async fn set_installer_arguments(&self, key: HostKey<'_>, arguments: &[String]) -> CallOutcome<()> {
        let call = self.call("set the host's kernel arguments", Method::PATCH, &host_path(key, &["installer-args"]));
        call.body(&json!({"args": arguments})).send().await
    }

    pub(super) async fn set_host_ignition(&self, key: HostKey<'_>, config: &str) -> CallOutcome<()> {
        let call = self.call("set the host's Ignition", Method::PATCH, &host_path(key, &["ignition"]));
        call.body(&json!({"config": config})).send().await
    }

    pub(super) async fn install_host(&self, key: HostKey<'_>) -> CallOutcome<()> {
        self.call("install the host", Method::POST, &host_path(key, &["actions", "install"])).send().await
    }

    /// The installer answers 500 for a host that is gone already.
    pub(super) async fn delete_host(&self, key: HostKey<'_>) -> CallOutcome<()> {
        match self.call("delete the host", Method::DELETE, &host_path(key, &[])).send().await {
            Err(failure) if self.host(key).await?.is_some() => Err(failure),
            _ => Ok(()),
        }
    }
}
