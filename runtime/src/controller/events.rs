//! Kubernetes Events. kube's `Recorder` takes two with one reason for a series, and would drop the second's note.

use k8s_openapi::api::events::v1 as kubernetes;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, MicroTime, ObjectMeta};
use k8s_openapi::jiff::Timestamp;
use kube::api::{Api, PostParams};
use kube::{Client, Resource};
use openshift_agent_api::meta::{LABEL_LIMIT, Meta, bounded_name};

use crate::error::call;
use crate::write::{DEADLINE, FIELD_MANAGER};

const NOTE_LIMIT: usize = 1024;

#[derive(Debug, PartialEq)]
pub struct Event {
    pub reason: &'static str,
    pub is_warning: bool,
    /// Taken from a condition, and so already redacted.
    pub note: String,
}

impl Event {
    pub fn normal(reason: &'static str, note: impl Into<String>) -> Self {
        Self { reason, is_warning: false, note: note.into() }
    }

    pub fn warning(reason: &'static str, condition: &Condition) -> Self {
        Self { reason, is_warning: true, note: condition.message.clone() }
    }
}

/// An Event only repeats what status says, so one that cannot be written fails nothing.
pub(crate) async fn publish(client: &Client, object: &impl Resource<DynamicType = ()>, event: Event) {
    let Event { reason, is_warning, mut note } = event;
    tracing::info!("{reason}: {note}");
    note.truncate(note.floor_char_boundary(NOTE_LIMIT));
    let event = kubernetes::Event {
        metadata: ObjectMeta {
            generate_name: Some(bounded_name(object.name(), "-", LABEL_LIMIT)),
            ..Default::default()
        },
        regarding: Some(object.object_ref(&())),
        event_time: Some(MicroTime(Timestamp::now())),
        type_: Some(if is_warning { "Warning" } else { "Normal" }.to_owned()),
        reason: Some(reason.to_owned()),
        note: Some(note),
        action: Some("Reconcile".to_owned()),
        reporting_controller: Some(FIELD_MANAGER.to_owned()),
        reporting_instance: Some(std::env::var("HOSTNAME").unwrap_or_else(|_| FIELD_MANAGER.to_owned())),
        ..Default::default()
    };
    let namespace = object.meta().namespace.as_deref().unwrap_or("default");
    let events = Api::<kubernetes::Event>::namespaced(client.clone(), namespace);
    if let Err(error) = call("record an Event", DEADLINE, events.create(&PostParams::default(), &event)).await {
        tracing::warn!("{error}");
    }
}
