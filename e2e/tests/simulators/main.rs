//! The simulators, driven by hand and held to what the real programs were seen to do.

mod api_proxy;
mod benchmark;
mod by_hand;
mod cluster_api;
mod environment;
mod installer;
mod refusals;
mod swagger;
