//! Texts that other programs define, and that users hand to us.

pub mod bmc;
#[cfg(test)]
mod fuzz;
pub mod ignition;
pub mod pull_secret;
pub mod version;
pub mod yaml;
