//! What the commands print.

pub mod screen;
pub mod text;
