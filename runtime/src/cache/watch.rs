//! The one place where watches are made.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use futures::stream::BoxStream;
use futures::{FutureExt, Stream, StreamExt};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::api::{Api, ApiResource, ListParams};
use kube::core::DynamicResourceScope;
use kube::runtime::watcher;
use kube::{Client, Resource};
use openshift_agent_api::check::text::{causes, without_quotes};
use openshift_agent_api::meta::Meta;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::cache::watch_status::WatchStatus;
use crate::controller::backoff::{FIRST_READ_RETRY, backoff};
use crate::{Error, Kind, Result};

/// Every kind is listed at once at the start, and each page is held whole, as text and decoded.
const PAGE_SIZE: u32 = 100;
const PAGE_DEADLINE: Duration = Duration::from_secs(60);
/// Each lasts for one such deadline.
const SILENCES_BEFORE_A_PROBE: usize = 5;

/// An object, or the metadata of one that does not fit its type. So one bad object cannot fail a whole list.
#[derive(Clone, Debug)]
pub(crate) enum Decoded<K> {
    Whole(K),
    Broken(Box<ObjectMeta>, String),
}

impl<K: Kind> Decoded<K> {
    pub fn into_result(self, kind: &str) -> Result<K> {
        match self {
            Self::Whole(object) => Ok(object),
            Self::Broken(_, ref cause) => Err(Error::new(format!("{kind} {} cannot be read: {cause}", self.name()))),
        }
    }
}

impl<'de, K: Kind> Deserialize<'de> for Decoded<K> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = Box::<RawValue>::deserialize(deserializer)?;
        let json = without_managed_fields(json.get()).map_or(Cow::Borrowed(json.get()), Cow::Owned);
        serde_json::from_str(&json).map(Self::Whole).or_else(|error| {
            let Outline { metadata } = serde_json::from_str(&json).map_err(serde::de::Error::custom)?;
            let cause = without_quotes(&error.to_string());
            // The position is in a text that the user never sees.
            let position = format!(" at line {} column {}", error.line(), error.column());
            Ok(Self::Broken(metadata, cause.trim_end_matches(&position).to_owned()))
        })
    }
}

#[derive(Deserialize)]
struct Outline<M> {
    metadata: M,
}

/// They are up to half of an object, and the dearest part to decode.
fn without_managed_fields(json: &str) -> Option<String> {
    #[derive(Deserialize)]
    struct Managed<'a> {
        #[serde(borrow, rename = "managedFields")]
        fields: &'a RawValue,
    }
    let fields = serde_json::from_str::<Outline<Managed>>(json).ok()?.metadata.fields.get();
    let start = fields.as_ptr().addr().checked_sub(json.as_ptr().addr())?;
    Some([json.get(..start)?, "null", json.get(start + fields.len()..)?].concat())
}

impl<K: Kind> Resource for Decoded<K> {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        resource.kind.as_str().into()
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        resource.group.as_str().into()
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        resource.version.as_str().into()
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        resource.plural.as_str().into()
    }

    fn metadata_api() -> bool {
        K::metadata_api()
    }

    fn meta(&self) -> &ObjectMeta {
        match self {
            Self::Whole(object) => object.meta(),
            Self::Broken(metadata, _) => metadata,
        }
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        match self {
            Self::Whole(object) => object.meta_mut(),
            Self::Broken(metadata, _) => metadata,
        }
    }
}

/// An empty `namespace` means all of them, or a kind that has none.
pub(crate) fn api<K: Kind>(client: &Client, resource: &ApiResource, namespace: &str) -> Api<Decoded<K>> {
    match namespace {
        "" => Api::all_with(client.clone(), resource),
        _ => Api::namespaced_with(client.clone(), namespace, resource),
    }
}

/// Resource versions of one kind grow with time. Versions that are no numbers all count as equal.
pub(crate) fn version(object: &impl Meta) -> Option<u64> {
    object.metadata().resource_version.as_ref()?.parse().ok()
}

/// An endless stream of changes. A failure goes into `status`, and is retried with backoff.
pub(crate) fn changes<K: Kind>(
    client: &Client,
    resource: &ApiResource,
    namespace: &str,
    config: watcher::Config,
    status: Arc<WatchStatus>,
) -> impl Stream<Item = watcher::Event<Decoded<K>>> + Send + use<K> {
    let (api, config) = (api(client, resource, namespace), config.page_size(PAGE_SIZE));
    let (label_selector, field_selector) = (config.label_selector.clone(), config.field_selector.clone());
    let (asked, one) =
        (api.clone(), ListParams { label_selector, field_selector, limit: Some(1), ..Default::default() });
    let probe = move || {
        let (api, one) = (asked.clone(), one.clone());
        async move { api.list(&one).await.is_ok() }.boxed()
    };
    with_backoff(move || watcher(api.clone(), config.clone()).boxed(), Box::new(probe), resource.plural.clone(), status)
}

type Events<K> = BoxStream<'static, Result<watcher::Event<K>, watcher::Error>>;

/// Whether the API server answers for this kind.
type Probe = Box<dyn Fn() -> BoxFuture<'static, bool> + Send>;

struct Watch<K, Start> {
    start: Start,
    probe: Probe,
    events: Events<K>,
    plural: String,
    status: Arc<WatchStatus>,
    is_listing: bool,
    failures: usize,
}

/// kube's own backoff starts anew with each list, so it would repeat a refused one every second.
fn with_backoff<K>(
    start: impl Fn() -> Events<K>,
    probe: Probe,
    plural: String,
    status: Arc<WatchStatus>,
) -> impl Stream<Item = watcher::Event<K>> {
    let watch = Watch { events: start(), start, probe, plural, status, is_listing: true, failures: 0 };
    futures::stream::unfold(watch, |mut watch| async { Some((watch.next().await?, watch)) })
}

impl<K, Start: Fn() -> Events<K>> Watch<K, Start> {
    async fn next(&mut self) -> Option<watcher::Event<K>> {
        let mut silences = 0;
        loop {
            let (cause, retry_after) = match tokio::time::timeout(PAGE_DEADLINE, self.events.next()).await {
                Ok(None) => return None,
                Ok(Some(Ok(event))) => {
                    self.is_listing = matches!(event, watcher::Event::Init | watcher::Event::InitApply(_));
                    if !self.is_listing {
                        self.succeed();
                    }
                    return Some(event);
                }
                Ok(Some(Err(error))) => explain(&error),
                Err(_) if self.is_listing => {
                    self.events = (self.start)();
                    (format!("no answer within {} s", PAGE_DEADLINE.as_secs()), Duration::ZERO)
                }
                // A watch with nothing to tell is as silent as one whose server hangs.
                Err(_) => {
                    silences += 1;
                    if self.failures == 0 && silences % SILENCES_BEFORE_A_PROBE != 0 {
                        continue;
                    }
                    if tokio::time::timeout(PAGE_DEADLINE, (self.probe)()).await == Ok(true) {
                        self.succeed();
                        continue;
                    }
                    ("the API server does not answer".to_owned(), Duration::ZERO)
                }
            };
            self.failures += 1;
            let verb = if self.is_listing { "list" } else { "watch" };
            self.status.fail(&format!("cannot {verb} {}: {cause}", self.plural));
            tokio::time::sleep(backoff(FIRST_READ_RETRY, self.failures).max(retry_after)).await;
        }
    }

    fn succeed(&mut self) {
        self.failures = 0;
        self.status.succeed();
    }
}

/// The cause, and how long the API server asks us to wait.
fn explain(error: &watcher::Error) -> (String, Duration) {
    use watcher::Error::{InitialListFailed, WatchError, WatchFailed, WatchStartFailed};
    match error {
        InitialListFailed(kube::Error::Api(status))
        | WatchStartFailed(kube::Error::Api(status))
        | WatchFailed(kube::Error::Api(status))
        | WatchError(status) => {
            let seconds = status.details.as_ref().map_or(0, |details| details.retry_after_seconds);
            (status.message.clone(), Duration::from_secs(seconds.into()))
        }
        other => (causes(other), Duration::ZERO),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use openshift_agent_api::foreign::capi::MachineDeployment;

    #[tokio::test(start_paused = true)]
    async fn a_list_that_is_refused_or_hangs_backs_off_and_names_its_cause() {
        for (retry_after, starts, cause) in [
            (Some(0), [0, 1, 3, 7], "cannot list machines: refused"),
            (Some(3), [0, 3, 6, 10], "cannot list machines: refused"),
            (None, [0, 61, 123, 187], "cannot list machines: no answer within 60 s"),
        ] {
            let start = move || -> Events<()> {
                let refusal = move |seconds: u32| {
                    let status = serde_json::json!({"message": "refused", "details": {"retryAfterSeconds": seconds}});
                    Err(watcher::Error::InitialListFailed(kube::Error::Api(serde_json::from_value(status).unwrap())))
                };
                let attempt = move |_| {
                    futures::stream::iter([Ok(watcher::Event::Init)].into_iter().chain(retry_after.map(refusal)))
                };
                let attempts = futures::stream::iter(0..retry_after.map_or(1, |_| 9));
                attempts.flat_map(attempt).chain(futures::stream::pending()).boxed()
            };
            let (status, began) = (Arc::new(WatchStatus::default()), tokio::time::Instant::now());
            let lists =
                with_backoff(start, Box::new(|| async { true }.boxed()), "machines".to_owned(), status.clone()).take(4);
            assert_eq!(lists.map(|_| began.elapsed().as_secs()).collect::<Vec<_>>().await, starts);
            assert_eq!(status.failure().as_deref(), Some(cause));
        }
    }

    #[tokio::test(start_paused = true)]
    async fn silence_is_health_only_if_the_api_server_answers() {
        for (answers, count) in [(true, 1), (true, 2), (false, 1), (false, 2)] {
            let events = || [Ok(watcher::Event::<()>::InitDone), Err(watcher::Error::NoResourceVersion)];
            let start = move || futures::stream::iter(events()).take(count).chain(futures::stream::pending()).boxed();
            let probe = move || if answers { async { true }.boxed() } else { std::future::pending().boxed() };
            let status = Arc::new(WatchStatus::default());
            let watch = with_backoff(start, Box::new(probe), "machines".to_owned(), status.clone());
            tokio::time::timeout(PAGE_DEADLINE * 15, watch.count()).await.unwrap_err();
            assert_eq!(status.frozen().is_some(), !answers);
        }
    }

    #[test]
    fn managed_fields_are_dropped_and_text_that_looks_like_them_is_kept() {
        let json = r#"{"metadata": {"name": "[{}]", "managedFields": [{}], "uid": "é"}, "spec": {"replicas": 2}}"#;
        let decoded: Decoded<MachineDeployment> = serde_json::from_str(json).unwrap();
        let whole = decoded.into_result("MachineDeployment").unwrap();
        assert_eq!((whole.name(), whole.uid(), whole.spec.replicas), ("[{}]", "é", Some(2)));
        assert_eq!(whole.metadata.managed_fields, None);
    }

    #[test]
    fn an_object_that_does_not_fit_keeps_its_name_and_hides_its_values() {
        let json = r#"{"metadata": {"name": "a"}, "spec": {"replicas": "SECRET"}}"#;
        let decoded: Decoded<MachineDeployment> = serde_json::from_str(json).unwrap();
        let error = decoded.into_result("MachineDeployment").unwrap_err();
        assert_eq!(error.to_string(), "MachineDeployment a cannot be read: invalid type: string, expected i32");
    }

    #[test]
    fn a_fuzzed_object_loses_its_managed_fields_and_nothing_else() {
        use serde_json::Value;
        let both = |json: &str| {
            let whole: Value = serde_json::from_str(json).map_err(|error| error.to_string())?;
            Ok((whole, without_managed_fields(json).ok_or_else(String::new)?))
        };
        let json = r#"{"metadata": {"name": "é", "managedFields": [{"a": "]"}], "uid": "u"}, "spec": {"b": 2}}"#;
        openshift_agent_fuzz::fuzz(json, both, |(mut whole, cut)| {
            whole["metadata"]["managedFields"].take();
            assert_eq!(serde_json::from_str::<Value>(&cut).unwrap(), whole);
        });
    }
}
