//! The hardware behind a Machine. No disk is erased that nobody asked us to erase.

pub mod choose;
pub mod consent;
mod detach;
pub mod disks;
pub mod marks;
pub mod replacement;
