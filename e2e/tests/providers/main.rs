//! The real providers, end to end, in the lab.

mod install;
