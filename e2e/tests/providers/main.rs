//! The real providers, end to end, in the lab.

mod contracts;
mod day2;
mod deletion;
mod disks;
mod etcd;
mod fleet;
mod hosts;
mod identity;
mod install;
mod process;
mod programs;
mod record;
mod resilience;
mod rest;
mod support;
mod upgrades;
