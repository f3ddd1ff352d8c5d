//! The care of a site that runs.

mod credentials;
mod owner;
mod reinstall;
