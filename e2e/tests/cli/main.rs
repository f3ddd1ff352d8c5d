//! `clusterctl-openshift` against the lab. What needs no cluster is tested in its own crate.

mod adopt;
mod class;
mod doctor;
mod erasing;
mod fleet;
mod gather;
mod generate;
mod kubectl;
mod life;
mod new_groups;
mod recover;
mod reinstall;
mod samples;
mod support;
