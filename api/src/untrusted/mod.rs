//! Guards against what other programs send: secrets in their text, and replies without end.

pub mod redact;
pub mod response_budget;
