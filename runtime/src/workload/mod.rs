//! Calls to a workload cluster. A client lasts for one snapshot or step, so no connection is held in between.

mod csrs;
pub mod identity;
mod nodes;

use std::time::Duration;

use axum::body::{Bytes, HttpBody};
use futures::StreamExt;
use futures::future::OptionFuture;
use http::Response;
use http_body_util::{BodyStream, LengthLimitError, Limited, StreamBody};
use k8s_openapi::api::core::v1::{Pod, Secret};
use kube::api::{Api, ApiResource, AttachParams, DeleteParams, DynamicObject, ListParams, Patch, PatchParams};
use kube::client::DynBody;
use kube::config::Kubeconfig;
use kube::{Client, Resource};
use openshift_agent_api::check::text;
use openshift_agent_api::foreign::openshift::ClusterVersion;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::stored::owner_mark::OwnerMark;
use openshift_agent_api::untrusted::response_budget::ResponseBudget;
use openshift_agent_connect::kubernetes;
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncReadExt};
use tower::{BoxError, util::MapResponseLayer};

use crate::cache::watch;
use crate::error::{call, optional};
use crate::write::{Endpoint, FIELD_MANAGER, Write, only_as_read};
use crate::{Error, Kind, Result};

pub const CLUSTER_VERSION: &str = "version";
pub const CONTROL_PLANE_NODES: &str = "node-role.kubernetes.io/master";
pub(crate) const DEADLINE: Duration = Duration::from_secs(10);
const EXEC_DEADLINE: Duration = Duration::from_secs(20);
/// Enough for thousands of CSRs, the longest list that we read.
const REPLY_LIMIT: usize = 16 << 20;
const OUTPUT_LIMIT: u64 = 256 * 1024;

/// The kubeconfig in a Secret, under Cluster API's key or the installer's.
pub fn kubeconfig(secret: &Secret) -> Option<&[u8]> {
    let data = secret.data.as_ref()?;
    data.get("value").or_else(|| data.get("kubeconfig")).map(|bytes| bytes.0.as_slice())
}

/// Parses a kubeconfig that a tenant may have written. It must not make us run a program or read a file.
pub fn parse(kubeconfig: &[u8]) -> Result<Kubeconfig, String> {
    let parsed = Kubeconfig::from_yaml(&text::decode(kubeconfig)?).ok();
    let parsed = parsed.filter(|parsed| !parsed.clusters.is_empty()).ok_or("is no kubeconfig")?;
    if kubernetes::reaches_out(&parsed) {
        return Err("names a program or a file. Only inline credentials are accepted".to_owned());
    }
    Ok(parsed)
}

pub struct Output {
    pub stdout: String,
    pub stderr: String,
    pub succeeded: bool,
}

/// A stream that breaks off is cut short, and then the program's status is missing too.
async fn read_stream(stream: Option<impl AsyncRead + Unpin>) -> String {
    let mut bytes = Vec::new();
    if let Some(stream) = stream {
        stream.take(OUTPUT_LIMIT).read_to_end(&mut bytes).await.ok();
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// A kubeconfig can lead to any server, and one reply must not use up the memory of a fleet's manager.
fn limited(body: Box<DynBody>) -> impl HttpBody<Data = Bytes, Error = BoxError> {
    let mut response_budget = ResponseBudget::default();
    StreamBody::new(BodyStream::new(Limited::new(body, REPLY_LIMIT)).map(move |frame| match frame {
        Ok(frame) => Ok(response_budget.grow(frame.data_ref().map_or(0, Bytes::len)).map(|()| frame)?),
        Err(error) if error.is::<LengthLimitError>() => {
            Err(format!("the reply is larger than {} MiB", REPLY_LIMIT >> 20).into())
        }
        Err(error) => Err(error),
    }))
}

pub(crate) fn client(secret: &Secret) -> Result<Client> {
    let unusable = |cause: String| Error::new(format!("the kubeconfig in Secret {} {cause}", secret.name()));
    let parsed = parse(kubeconfig(secret).unwrap_or_default()).map_err(unusable)?;
    let builder = kubernetes::config(&parsed, None).and_then(|config| kubernetes::client(&config));
    let builder = builder.map_err(|error| unusable(format!("cannot be used: {}", text::causes(&*error))))?;
    Ok(builder.with_layer(&MapResponseLayer::new(|reply: Response<_>| reply.map(limited))).build())
}

/// A cluster that has shown the expected cluster ID. There is no other way to get one.
pub struct Workload {
    pub(crate) client: Client,
    /// As it was when the connection was made.
    pub version: ClusterVersion,
}

impl Workload {
    pub async fn connect(secret: &Secret, cluster_id: &str) -> Result<Self> {
        let cluster = Self::unverified(secret).await?;
        match cluster.version.spec.cluster_id.as_str() {
            found if found == cluster_id => Ok(cluster),
            found => Err(Error::wrong_cluster(secret.name(), found, cluster_id)),
        }
    }

    /// For whoever writes. `token` is that of the install record.
    pub async fn connect_as_owner(secret: &Secret, cluster_id: &str, token: Option<&str>) -> Result<Self> {
        let cluster = Self::connect(secret, cluster_id).await?;
        match OwnerMark::of_another(&cluster.version, token) {
            Some(mark) => Err(Error::new(format!("control plane {} has adopted the cluster", mark.control_plane))),
            None => Ok(cluster),
        }
    }

    pub(crate) async fn unverified(secret: &Secret) -> Result<Self> {
        let mut cluster = Self { client: client(secret)?, version: ClusterVersion::default() };
        let version = cluster.get(CLUSTER_VERSION).await?;
        cluster.version = version.ok_or_else(|| Error::new("the cluster has no ClusterVersion"))?;
        Ok(cluster)
    }

    /// Reads an object of a kind without namespaces.
    pub async fn get<K: Kind + Resource<DynamicType = ()>>(&self, name: &str) -> Result<Option<K>> {
        self.find(&ApiResource::erase::<K>(&()), "", name).await
    }

    /// Returns the object as it is afterwards.
    pub async fn merge<K: Kind + Resource<DynamicType = ()>>(&self, name: &str, patch: &Value) -> Result<K> {
        let action = format!("update {} {name} in the cluster", K::kind(&()));
        let params = PatchParams { field_manager: Some(FIELD_MANAGER.to_owned()), ..Default::default() };
        let merged =
            call(&action, DEADLINE, Api::<K>::all(self.client.clone()).patch(name, &params, &Patch::Merge(patch)))
                .await?;
        tracing::info!("updated {} {name} in the cluster", K::kind(&()));
        Ok(merged)
    }

    /// Fails if the object has changed since it was read.
    pub async fn delete<K: Kind + Resource<DynamicType = ()>>(&self, object: &K) -> Result<()> {
        let action = format!("delete {} {} in the cluster", K::kind(&()), object.name());
        call(&action, DEADLINE, Api::<K>::all(self.client.clone()).delete(object.name(), &only_as_read(object)))
            .await?;
        tracing::info!("deleted {} {} in the cluster", K::kind(&()), object.name());
        Ok(())
    }

    /// An empty `namespace` is for a kind that has none. A kind that the cluster lacks has no objects.
    pub async fn find<K: Kind>(&self, resource: &ApiResource, namespace: &str, name: &str) -> Result<Option<K>> {
        let action = format!("read {} {name} in the cluster", resource.kind);
        let found = call(&action, DEADLINE, optional(watch::api(&self.client, resource, namespace).get(name))).await?;
        found.map(|object| object.into_result(&resource.kind)).transpose()
    }

    /// As [`Self::find`], for the objects whose labels match `selector`.
    pub async fn list<K: Kind>(&self, resource: &ApiResource, namespace: &str, selector: &str) -> Result<Vec<K>> {
        let (action, params) = (format!("list {} in the cluster", resource.plural), ListParams::default());
        let params = if selector.is_empty() { params } else { params.labels(selector) };
        let found =
            call(&action, DEADLINE, optional(watch::api(&self.client, resource, namespace).list(&params))).await?;
        found.into_iter().flatten().map(|object| object.into_result(&resource.kind)).collect()
    }

    pub async fn write<K: Kind>(&self, resource: &ApiResource, write: &Write<K>) -> Result<()> {
        Endpoint { client: self.client.clone(), resource: resource.clone() }.send(write).await.map(drop)
    }

    /// Deletes whatever has this name, if anything does.
    pub async fn remove(&self, resource: &ApiResource, namespace: &str, name: &str) -> Result<()> {
        let api = watch::api::<DynamicObject>(&self.client, resource, namespace);
        let action = format!("delete {} {name} in the cluster", resource.kind);
        if call(&action, DEADLINE, optional(api.delete(name, &DeleteParams::background()))).await?.is_some() {
            tracing::info!("deleted {} {name} in the cluster", resource.kind);
        }
        Ok(())
    }

    /// Runs a program in a container. One that ends with an error is no failure of this call.
    pub async fn exec(&self, namespace: &str, pod: &str, container: &str, command: &[&str]) -> Result<Output> {
        let run = async {
            let (pods, params) = (Api::<Pod>::namespaced(self.client.clone(), namespace), AttachParams::default());
            let mut process = pods.exec(pod, command.iter().copied(), &params.container(container)).await?;
            let (stdout, stderr) = tokio::join!(read_stream(process.stdout()), read_stream(process.stderr()));
            let status = OptionFuture::from(process.take_status()).await.flatten().and_then(|it| it.status);
            process.abort();
            Ok(Output { stdout, stderr, succeeded: status.as_deref() == Some("Success") })
        };
        call(&format!("run a command in Pod {pod} of the cluster"), EXEC_DEADLINE, run).await
    }

    pub async fn kubernetes_version(&self) -> Result<String> {
        Ok(call("read the cluster's version", DEADLINE, self.client.apiserver_version()).await?.git_version)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_inline_credentials_are_accepted() {
        let with = |cluster: &str, user: &str| {
            let yaml = format!(
                "clusters: [{{name: c, cluster: {{server: x, {cluster}}}}}]\nusers: [{{name: u, user: {{{user}}}}}]"
            );
            parse(yaml.as_bytes()).map(drop)
        };
        assert_eq!(with("", "token: t"), Ok(()));
        for (cluster, user) in [
            ("", "exec: {command: sh}"),
            ("", "tokenFile: /t"),
            ("", "client-key: /k"),
            ("", "auth-provider: {name: gcp}"),
            ("certificate-authority: /ca", ""),
        ] {
            assert!(with(cluster, user).unwrap_err().contains("Only inline"), "{cluster}{user}");
        }
        assert_eq!(parse(b"{ secret").unwrap_err(), "is no kubeconfig");
    }
}
