//! What both managers share: the controller, its caches, the process, and the client for workload clusters.
//!
//! Every read takes a [`Trigger`], and whatever was read wakes that reconcile when it changes. So no controller
//! lists the things that it depends on, and none can forget one.

pub mod access_review;
pub mod cache;
pub mod claims;
pub mod conditions;
pub mod controller;
pub mod error;
pub mod hub;
mod key;
pub mod manifests;
pub mod process;
pub mod secrets;
pub mod shard;
pub mod workload;
pub mod write;

use std::fmt::Debug;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use controller::trigger::Trigger;
pub use error::{Error, Result};
pub use key::Key;

/// A type of Kubernetes object.
pub trait Kind: kube::Resource + Clone + Debug + Serialize + DeserializeOwned + Send + Sync + 'static {}

impl<K: kube::Resource + Clone + Debug + Serialize + DeserializeOwned + Send + Sync + 'static> Kind for K {}
