//! The program as users run it, in all that needs no cluster.
#![cfg(test)]

mod erasing;
mod forms;
mod generate;
mod gitops;
mod mistakes;
mod shipped;
mod sites;
mod support;
mod usage;
