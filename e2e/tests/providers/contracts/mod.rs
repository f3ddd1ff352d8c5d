//! What Kubernetes, Cluster API and GitOps tools see of our kinds.

mod api;
mod cluster_class;
mod control_plane;
mod events_and_metrics;
pub mod gitops;
mod webhook;
