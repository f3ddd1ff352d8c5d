//! The managers as processes, and the checks that end every test.

mod audit;
mod managers;
