//! The hardware behind a Machine. No disk is erased that nobody asked us to erase.

pub mod choose;
pub mod consent;
pub mod data_ready;
mod detach;
pub mod disks;
pub mod marks;
pub mod orphan;
pub mod own_settings;
mod protect;
pub mod replacement;
