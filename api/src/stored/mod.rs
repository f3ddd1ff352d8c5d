//! What the providers keep in annotations. A field that is renamed here breaks what users have stored.

pub mod fingerprint;
pub mod host_history;
pub mod owner_mark;
pub mod record;
