//! What both managers share. Nothing here knows about installs.
//!
//! Every read takes a [`Waker`], and whatever was read wakes that reconcile when it changes. So no controller
//! lists the things that it depends on, and none can forget one.

pub mod access_review;
pub mod cache;
pub mod catalog;
pub mod claims;
pub mod conditions;
pub mod error;
pub mod events;
pub mod flags;
mod go_provider;
pub mod hub;
pub mod identity;
mod leader;
mod logging;
pub mod lookups;
pub mod manager;
mod metrics;
mod nodes;
pub mod pace;
mod packed;
pub mod places;
mod queue;
pub mod reconcile;
pub mod references;
pub mod secrets;
mod servers;
mod signing;
mod standstill;
mod tls;
pub mod waker;
mod watch;
mod webhook;
pub mod workload;
pub mod write;

use std::fmt::Debug;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use error::{Error, Result};
pub use queue::backoff;
pub use waker::Waker;

/// A type of Kubernetes object.
pub trait Kind: kube::Resource + Clone + Debug + Serialize + DeserializeOwned + Send + Sync + 'static {}

impl<K: kube::Resource + Clone + Debug + Serialize + DeserializeOwned + Send + Sync + 'static> Kind for K {}

/// Where an object is, or the value of an index within a namespace.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub namespace: String,
    pub name: String,
}

impl Key {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.to_owned(), name: name.to_owned() }
    }

    pub fn of(object: &impl openshift_agent_api::meta::Meta) -> Self {
        Self::new(object.namespace(), object.name())
    }
}
