//! Lists of objects that watches keep up to date.

use std::fmt::Debug;
use std::hash::Hash;
use std::time::Duration;

use anyhow::{Result, anyhow};
use futures::stream::{BoxStream, SelectAll, StreamExt};
use kube::runtime::WatchStreamExt;
use kube::runtime::reflector::{Store, store::Writer};
use kube::runtime::watcher::{self, Event, watcher};
use kube::{Api, Resource};
use serde::de::DeserializeOwned;

use crate::hub;

enum WatchEvent {
    /// A list is complete.
    Listed,
    Changed,
    Failed(anyhow::Error),
}

pub struct Watches {
    is_live: bool,
    streams: SelectAll<BoxStream<'static, WatchEvent>>,
}

fn failure(error: watcher::Error, plural: &str) -> WatchEvent {
    let cause = match error {
        // The watch has fallen behind, and starts again by itself.
        watcher::Error::WatchError(status) if status.code == 410 => return WatchEvent::Changed,
        watcher::Error::InitialListFailed(kube::Error::Api(status)) if status.code == 404 => {
            anyhow!("the management cluster has no such kind at the version that we use. Run doctor")
        }
        watcher::Error::InitialListFailed(cause) | watcher::Error::WatchStartFailed(cause) => cause.into(),
        other => other.into(),
    };
    WatchEvent::Failed(cause.context(format!("cannot read {plural}")))
}

impl Watches {
    /// One that is not live only lists, and so needs no right to watch.
    pub fn new(is_live: bool) -> Self {
        Self { is_live, streams: SelectAll::new() }
    }

    pub fn add<K>(&mut self, api: Api<K>, kind: K::DynamicType, config: watcher::Config) -> Store<K>
    where
        K: Resource + Clone + Debug + DeserializeOwned + Send + Sync + 'static,
        K::DynamicType: Eq + Hash + Clone + Send + Sync,
    {
        let (plural, writer) = (K::plural(&kind).into_owned(), Writer::new(kind));
        let store = writer.as_reader();
        let events = watcher(api, config.timeout(hub::READ_TIMEOUT.as_secs() as u32 - 10)).default_backoff();
        let events = events.modify(|object| object.meta_mut().managed_fields = None).reflect(writer);
        let news = events.map(move |event| match event {
            Ok(Event::InitDone) => WatchEvent::Listed,
            Ok(_) => WatchEvent::Changed,
            Err(error) => failure(error, &plural),
        });
        self.streams.push(news.boxed());
        store
    }

    /// Waits until every list is complete.
    pub async fn list(&mut self) -> Result<()> {
        let until_listed = |stream: BoxStream<'static, WatchEvent>| async move {
            let mut stream = stream;
            loop {
                match stream.next().await {
                    Some(WatchEvent::Changed) => {}
                    Some(WatchEvent::Failed(error)) => return Err(error),
                    Some(WatchEvent::Listed) | None => return Ok(stream),
                }
            }
        };
        let listed =
            futures::future::try_join_all(std::mem::take(&mut self.streams).into_iter().map(until_listed)).await?;
        if self.is_live {
            self.streams.extend(listed);
        }
        Ok(())
    }

    /// Waits for a change, and then takes in all that come within `pause`. Returns what has gone wrong meanwhile.
    pub async fn change(&mut self, pause: Duration) -> Option<anyhow::Error> {
        // A wait can become a problem with no change at all.
        const AT_THE_LATEST: Duration = Duration::from_secs(15);
        let (mut until, mut trouble) = (tokio::time::Instant::now() + AT_THE_LATEST, None);
        while let Ok(Some(news)) = tokio::time::timeout_at(until, self.streams.next()).await {
            until = until.min(tokio::time::Instant::now() + pause);
            if let WatchEvent::Failed(error) = news {
                trouble = Some(error);
            }
        }
        trouble
    }
}
