//! Notices the Go provider. It handles the same objects, so ours stands still while either half of it runs.
//!
//! Anyone can make a Deployment or a Lease of its names. So one counts only if it has a Pod whose ServiceAccount may
//! change our kinds in all namespaces, which is where the Go provider always works.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::jiff::Timestamp;
use kube::api::ApiResource;
use openshift_agent_api::check::text::is_dns_name;
use openshift_agent_api::config::OpenshiftAssistedConfig;
use openshift_agent_api::control_plane::OpenshiftAssistedControlPlane;
use openshift_agent_api::foreign::go_provider::{DEPLOYMENTS, LEASES, has_pods, is_held};
use openshift_agent_api::meta::Meta;
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::access_review::{may_patch, service_account};
use crate::cache::{Cache, no_index};
use crate::hub::{Hub, WatchScope};
use crate::{Key, Result};

/// A Lease expires without any event.
const CHECK_EVERY: Duration = Duration::from_millis(500);
/// Roles can be bound at any time.
const REVIEW_LASTS: Duration = Duration::from_secs(5);

pub(crate) struct GoProvider {
    hub: Arc<Hub>,
    deployments: [Arc<Cache<Deployment>>; 2],
    leases: [Arc<Cache<Lease>>; 2],
    reviews: Mutex<HashMap<Candidate, (Instant, bool)>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Candidate {
    title: String,
    namespace: String,
    runs_as: RunsAs,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum RunsAs {
    ServiceAccount(String),
    AccountOfPod(String),
}

impl GoProvider {
    pub fn watch(hub: Arc<Hub>) -> Self {
        Self {
            deployments: DEPLOYMENTS.map(|name| hub.cache(WatchScope::Named(name), no_index)),
            leases: LEASES.map(|name| hub.cache(WatchScope::Named(name), no_index)),
            reviews: Mutex::default(),
            hub,
        }
    }

    fn candidates(&self) -> Vec<Candidate> {
        let candidate = |kind: &str, namespace: &str, name: &str, runs_as| Candidate {
            title: format!("{kind} {namespace}/{name}"),
            namespace: namespace.to_owned(),
            runs_as,
        };
        let deployments = self.deployments.iter().flat_map(|cache| cache.all()).filter(|it| has_pods(it)).map(|it| {
            let account = service_account(it.spec.as_ref().and_then(|spec| spec.template.spec.as_ref()));
            candidate("Deployment", it.namespace(), it.name(), RunsAs::ServiceAccount(account))
        });
        let leases = self.leases.iter().flat_map(|cache| cache.all()).filter(|it| is_held(it, Timestamp::now()));
        let leases = leases.filter_map(|it| {
            // controller-runtime signs with its host's name and a UUID.
            let (pod, _) = it.spec.as_ref()?.holder_identity.as_ref()?.rsplit_once('_')?;
            is_dns_name(pod)
                .then(|| candidate("Lease", it.namespace(), it.name(), RunsAs::AccountOfPod(pod.to_owned())))
        });
        deployments.chain(leases).collect()
    }

    async fn may_act(&self, Candidate { namespace, runs_as, .. }: &Candidate) -> Result<bool> {
        let account = match runs_as {
            RunsAs::ServiceAccount(account) => account.clone(),
            RunsAs::AccountOfPod(name) => match self.hub.get::<Pod>(namespace, name).await? {
                Some(pod) => service_account(pod.spec.as_ref()),
                None => return Ok(false),
            },
        };
        let kinds = [
            ApiResource::erase::<OpenshiftAssistedControlPlane>(&()),
            ApiResource::erase::<OpenshiftAssistedConfig>(&()),
        ];
        for kind in kinds {
            if may_patch(&self.hub, &Key::new(namespace, &account), kind, "").await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The object that shows it to be running.
    pub async fn sign(&self) -> Option<String> {
        let candidates = self.candidates();
        self.reviews.lock().retain(|known, _| candidates.contains(known));
        for candidate in candidates {
            let last = self.reviews.lock().get(&candidate).copied();
            let may_act = match last {
                Some((reviewed, may_act)) if reviewed.elapsed() < REVIEW_LASTS => may_act,
                _ => {
                    let may_act = self.may_act(&candidate).await.unwrap_or_else(|error| {
                        tracing::warn!("{}: {error}", candidate.title);
                        // Two providers at work do more harm than a wait.
                        last.is_none_or(|(_, may_act)| may_act)
                    });
                    self.reviews.lock().insert(candidate.clone(), (Instant::now(), may_act));
                    may_act
                }
            };
            if may_act {
                return Some(candidate.title);
            }
        }
        None
    }

    pub async fn until_sign_is_not(&self, known: Option<&String>) {
        while self.sign().await.as_ref() == known {
            tokio::time::sleep(CHECK_EVERY).await;
        }
    }
}
