//! `clusterctl-openshift` against the lab. What needs no cluster is tested in its own crate.

mod class;
mod doctor;
mod erasing;
mod gather;
mod kubectl;
mod life;
mod new_groups;
mod samples;
mod support;
