//! What we write and read, against the real programs on the other side.

mod ignition;
mod registry;
mod systemd;
