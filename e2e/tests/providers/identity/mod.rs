//! The providers act on their own cluster, and on no other.

mod copies;
mod derived_names;
mod isolation;
mod kubeconfig;
mod running_site;
mod wrong_cluster;
