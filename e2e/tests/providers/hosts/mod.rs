//! From a Machine's bootstrap data to its Node.

mod addresses;
mod approval;
mod bad_input;
mod boot;
mod csrs;
mod edits;
mod hostile_text;
mod live_iso;
mod node_groups;
mod nodes;
mod workers;
