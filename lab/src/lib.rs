//! The lab: a real Kubernetes API server and the real providers, with everything else simulated.
//!
//! Tests start from [`Site`]; the `lab` binary starts from [`Lab`].

pub mod api;
pub mod bench;
pub mod forward_proxy;
pub mod harness;
mod http_fault;
pub mod json;
pub mod kinds;
pub mod lab;
pub mod link;
pub mod process;
pub mod programs;
pub mod providers;
pub mod registry;
pub mod serve;
pub mod sim;
pub mod stored;
pub mod tls;

pub use harness::{ClusterManifests, ERASE_UNTIL, Infrastructure, Site, TOMORROW, is_over_rest};
pub use http_fault::HttpFault;
pub use json::Json;
pub use kinds::Metal3Version;
pub use lab::{Lab, Options};
pub use providers::{Launch, Provider};
pub use sim::hosts::{Disk, Hardware, HostRecord};
pub use sim::knobs::{ClusterKnobs, Reachability, SiteKnobs};

/// The simulators spend much of their time on making and dropping JSON values.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
