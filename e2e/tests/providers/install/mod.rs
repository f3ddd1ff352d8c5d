//! From manifests to an installed cluster.

mod bad_input;
mod choices;
pub mod disconnected;
mod early_edits;
pub mod failures;
mod installable;
mod late_edits;
mod releases;
mod settings;
mod shapes;
mod whole_life;
