//! Changes to the members of an installed control plane.

mod arbiter;
mod load_balancer;
mod quorum;
mod real_etcd;
mod remediation;
