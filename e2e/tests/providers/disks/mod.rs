//! No disk is erased that nobody asked us to erase.

mod cleaning;
mod consent;
mod install_disk;
mod other_disks;
