//! The managers as processes, and the checks that end every test.

mod audit;
mod managers;
mod missing_crds;
