//! Texts that other programs define, and that users hand to us.

#[cfg(test)]
mod fuzz;
pub mod ignition;
pub mod pull_secret;
pub mod version;
