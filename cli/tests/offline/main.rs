//! The program as users run it, in all that needs no cluster.
#![cfg(test)]

mod erasing;
mod forms;
mod mistakes;
mod shipped;
mod support;
mod usage;
