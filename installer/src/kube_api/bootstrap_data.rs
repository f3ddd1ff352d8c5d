//! Fetching the discovery Ignition, and the address at which Metal3 finds the ISO.

use std::net::IpAddr;
use std::sync::Arc;

use k8s_openapi::api::core::v1::{ConfigMap, Secret, Service};
use openshift_agent_api::check::text;
use openshift_agent_api::foreign::openshift::API_SERVER_CRD;
use openshift_agent_runtime::hub::Hub;
use openshift_agent_runtime::{Error, Result};
use parking_lot::Mutex;
use reqwest::Client;
use url::Url;

use super::options::{Addresses, CaResource, DEFAULT_CA};
use crate::http;

/// OpenShift puts its service CA in this ConfigMap in every namespace.
const SERVICE_CA: (&str, &str) = ("openshift-service-ca.crt", "service-ca.crt");
/// On OpenShift the installer publishes a Route, whose certificate this CA has signed unless it is a public one.
const INGRESS_CA: (&str, &str, &str) = ("openshift-config-managed", "default-ingress-cert", "ca-bundle.crt");

pub struct Fetcher {
    hub: Arc<Hub>,
    addresses: Addresses,
    /// With the CAs that it trusts. Making a client reads the system's CAs, which is slow.
    client: Mutex<Option<(String, Client)>>,
}

fn parse(url: &str) -> Result<Url> {
    Url::parse(url).map_err(|error| Error::new(format!("the installer published an invalid URL: {error}")))
}

/// The path and query of `url`, at another origin.
fn moved(url: &Url, origin: &str) -> Result<Url> {
    let mut moved = Url::parse(origin).map_err(|error| Error::new(format!("{origin} is no address: {error}")))?;
    moved.set_path(url.path());
    moved.set_query(url.query());
    Ok(moved)
}

impl Fetcher {
    pub fn new(hub: Arc<Hub>, addresses: Addresses) -> Self {
        Self { hub, addresses, client: Mutex::default() }
    }

    fn is_on_openshift(&self) -> bool {
        self.hub.crds.has(API_SERVER_CRD)
    }

    /// A BMC cannot resolve the cluster's names, so the internal URL has the Service's address. On OpenShift that
    /// address serves ISOs only over TLS, with a certificate that is not for it, so there the Route is used.
    pub async fn iso_url(&self, published: &str) -> Result<String> {
        let Addresses { image_service_name: name, image_service_namespace: namespace, .. } = &self.addresses;
        if !self.addresses.use_internal_image_url || self.is_on_openshift() {
            return Ok(published.to_owned());
        }
        if namespace.is_empty() {
            return Err(Error::new("USE_INTERNAL_IMAGE_URL needs IMAGE_SERVICE_NAMESPACE or NAMESPACE"));
        }
        let lacks =
            |what| Error::new(format!("Service {namespace}/{name} {what}. Check IMAGE_SERVICE_NAME and _NAMESPACE"));
        let service = self.hub.get::<Service>(namespace, name).await?.ok_or_else(|| lacks("does not exist"))?;
        let spec = service.spec.unwrap_or_default();
        let address =
            spec.cluster_ip.and_then(|ip| ip.parse::<IpAddr>().ok()).ok_or_else(|| lacks("has no cluster IP"))?;
        let port = spec.ports.iter().flatten().find_map(|port| u16::try_from(port.port).ok());
        let origin = std::net::SocketAddr::new(address, port.ok_or_else(|| lacks("has no port"))?);
        Ok(moved(&parse(published)?, &format!("http://{origin}"))?.into())
    }

    pub async fn ignition(&self, published: &str, infra_env_namespace: &str) -> Result<String> {
        let (mut url, mut authorities) = (parse(published)?, String::new());
        if self.addresses.use_internal_image_url {
            let Addresses { assisted_service_name: name, assisted_installer_namespace: namespace, .. } =
                &self.addresses;
            let namespace = if namespace.is_empty() { infra_env_namespace } else { namespace };
            let on_openshift = self.is_on_openshift();
            let scheme = if on_openshift { "https" } else { "http" };
            url = moved(&url, &format!("{scheme}://{name}.{namespace}.svc.cluster.local:8090"))?;
            if on_openshift {
                authorities.extend(self.authority(CaResource::Configmap, namespace, SERVICE_CA.0, SERVICE_CA.1).await?);
            }
        } else if self.is_on_openshift() {
            let (namespace, name, key) = INGRESS_CA;
            authorities.extend(self.authority(CaResource::Configmap, namespace, name, key).await?);
        }
        if url.scheme() == "https" {
            authorities.extend(self.configured_authority().await?);
        }
        let origin = url.origin().ascii_serialization();
        let fetched = download(self.client(authorities)?, url).await;
        fetched.map_err(|cause| Error::new(format!("cannot fetch the discovery Ignition from {origin}: {cause}")))
    }

    async fn configured_authority(&self) -> Result<Option<String>> {
        let Addresses { assisted_ca_bundle_name: name, assisted_ca_bundle_namespace: namespace, .. } = &self.addresses;
        let (resource, key) = (self.addresses.assisted_ca_bundle_resource, &self.addresses.assisted_ca_bundle_key);
        if name.is_empty() {
            return Ok(None);
        }
        let found = self.authority(resource, namespace, name, key).await?;
        if found.is_none() && (namespace.as_str(), name.as_str()) != DEFAULT_CA {
            return Err(Error::new(format!(
                "the installer's CA is missing: {resource:?} {namespace}/{name}, key {key}"
            )));
        }
        Ok(found)
    }

    async fn authority(&self, resource: CaResource, namespace: &str, name: &str, key: &str) -> Result<Option<String>> {
        let pem = match resource {
            CaResource::Configmap => {
                self.hub.get::<ConfigMap>(namespace, name).await?.and_then(|map| map.data?.remove(key)).map(Ok)
            }
            CaResource::Secret => {
                let bytes = self.hub.get::<Secret>(namespace, name).await?.and_then(|secret| secret.data?.remove(key));
                bytes.map(|bytes| text::decode(&bytes.0))
            }
        };
        let checked = pem.map(|pem| text::certificates(&pem?)).transpose();
        checked.map_err(|cause| Error::new(format!("key {key} of {resource:?} {namespace}/{name} {cause}")))
    }

    fn client(&self, authorities: String) -> Result<Client> {
        let mut kept = self.client.lock();
        if let Some((_, client)) = kept.as_ref().filter(|(trusted, _)| *trusted == authorities) {
            return Ok(client.clone());
        }
        let client = http::client(authorities.as_bytes())?;
        *kept = Some((authorities, client.clone()));
        Ok(client)
    }
}

async fn download(client: Client, url: Url) -> Result<String, String> {
    let response = client.get(url).send().await.map_err(http::broken)?;
    if response.status() != reqwest::StatusCode::OK {
        return Err(format!("it answered {}", response.status()));
    }
    let bytes = http::body(response, http::FILE_LIMIT).await?;
    crate::states::ignition_config(bytes).ok_or_else(|| "the reply is no Ignition config".to_owned())
}
