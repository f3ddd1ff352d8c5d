//! Connections to registries, installers and API servers. Sites set their certificates, proxies and kubeconfigs up
//! for Go programs, and the defaults of rustls and kube refuse some of what those accept.

pub mod dial;
pub mod kubernetes;
pub mod proxy;
pub mod trust;
