//! Finds out whether the baremetal-operator makes a live ISO a one-time boot.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::Api;
use kube::api::{ApiResource, ListParams};
use openshift_agent_api::check::text::is_dns_name;
use openshift_agent_api::foreign::baremetal_operator::{self, BOOT_VARIABLE, BOOTS_ONCE, ValueSource};
use openshift_agent_api::foreign::metal3::BareMetalHost;
use openshift_agent_api::meta::Meta;
use openshift_agent_runtime::access_review::{may_patch, service_account};
use openshift_agent_runtime::cache::remote::AsyncCache;
use openshift_agent_runtime::error::call;
use openshift_agent_runtime::hub::Hub;
use openshift_agent_runtime::{Key, Result, Trigger};

use crate::observed::metal3::BootsOnce;

const DEADLINE: Duration = Duration::from_secs(30);
const PAGE_SIZE: u32 = 100;

#[derive(Clone, Copy)]
pub enum Need {
    /// A Machine waits for the answer.
    Now,
    /// A running Machine might be replaced.
    Someday,
}

#[derive(Clone)]
struct Operator {
    title: String,
    account: Key,
    setting: String,
}

pub struct LiveIso {
    /// The administrator's word.
    is_vouched_for: bool,
    operators: AsyncCache<(), Vec<Operator>>,
    /// Whether an account may change the hosts of a namespace.
    rights: AsyncCache<(Key, String), bool>,
}

impl LiveIso {
    pub fn new(is_vouched_for: bool) -> Self {
        Self { is_vouched_for, operators: AsyncCache::new(Duration::ZERO), rights: AsyncCache::new(Duration::ZERO) }
    }

    /// `None` until that is known.
    pub fn boots_once(&self, hub: &Arc<Hub>, namespace: &str, need: Need, trigger: &Trigger) -> Option<BootsOnce> {
        if self.is_vouched_for {
            return Some(Ok(()));
        }
        let max_age = Some(Duration::from_secs(if matches!(need, Need::Now) { 5 } else { 120 }));
        let operators = match self.operators.get((), max_age, trigger, || operators(hub.clone()))? {
            Ok(operators) => operators,
            Err(error) => return Some(Err(error.to_string())),
        };
        let (once, others): (Vec<_>, Vec<_>) = operators.into_iter().partition(|it| it.setting == BOOTS_ONCE);
        for Operator { title, account, setting } in others {
            let (hub, key) = (hub.clone(), (account.clone(), namespace.to_owned()));
            let kind = ApiResource::erase::<BareMetalHost>(&());
            let (asked, review) = (key.clone(), || async move { may_patch(&hub, &key.0, kind, &key.1).await });
            // A tenant's Deployment with the same command cannot overrule the real one.
            if once.is_empty() || self.rights.get(asked, max_age, trigger, review)?.unwrap_or(true) {
                return Some(Err(format!("{title} has {BOOT_VARIABLE}={setting}")));
            }
        }
        Some(if once.is_empty() { Err("no baremetal-operator was found".to_owned()) } else { Ok(()) })
    }
}

async fn operators(hub: Arc<Hub>) -> Result<Vec<Operator>> {
    let api = Api::<Deployment>::all(hub.client.clone());
    let (mut found, mut params) = (Vec::new(), ListParams::default().limit(PAGE_SIZE));
    loop {
        let page = call("list the Deployments", DEADLINE, api.list(&params)).await?;
        for deployment in &page.items {
            found.extend(operator(&hub, deployment).await?);
        }
        params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
        if params.continue_token.is_none() {
            return Ok(found);
        }
    }
}

async fn operator(hub: &Hub, deployment: &Deployment) -> Result<Option<Operator>> {
    let (namespace, mut setting) = (deployment.namespace(), None);
    let Some(container) = baremetal_operator::container(deployment) else { return Ok(None) };
    for source in baremetal_operator::boot_setting(container) {
        setting = match source {
            _ if setting.is_some() => break,
            ValueSource::Value(value) => Some(value.to_owned()),
            // A name that cannot be asked for is that Deployment's fault, and must not fail the others.
            ValueSource::ConfigMap { name, .. } if !is_dns_name(name) => None,
            ValueSource::ConfigMap { name, key } => {
                hub.get::<ConfigMap>(namespace, name).await?.and_then(|map| map.data?.remove(key))
            }
        };
    }
    let pod = deployment.spec.as_ref().and_then(|spec| spec.template.spec.as_ref());
    Ok(Some(Operator {
        title: format!("Deployment {namespace}/{}", deployment.name()),
        account: Key::new(namespace, &service_account(pod)),
        // The operator refuses any other value, and a ConfigMap's text is not for every tenant's conditions.
        setting: setting.filter(|it| [BOOTS_ONCE, "Always"].contains(&it.as_str())).unwrap_or_else(|| "Default".into()),
    }))
}
