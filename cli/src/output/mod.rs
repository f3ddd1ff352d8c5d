//! What the commands print.

pub mod private_file;
pub mod screen;
pub mod text;
