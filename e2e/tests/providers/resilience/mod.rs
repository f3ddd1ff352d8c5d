//! Crashes, faults and refusals, and the quiet of a settled cluster.

pub mod crashes;
mod faults;
pub mod quiet;
mod refused_steps;
