//! What is particular to the installer's REST API. `make test-rest` runs the other tests over it too.

mod hosted;
mod install;
mod interruptions;
mod refusals;
mod support;
mod transport;
