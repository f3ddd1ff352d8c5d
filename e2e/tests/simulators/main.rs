//! The simulators, driven by hand and held to what the real programs were seen to do.

mod by_hand;
mod cluster_api;
mod fetch_tools;
mod installer;
mod refusals;
mod surroundings;
mod swagger;
mod tap;
