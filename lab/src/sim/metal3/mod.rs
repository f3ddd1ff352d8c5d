//! Metal3: its Cluster API provider, and the baremetal-operator.

pub mod host;
pub mod machine;
