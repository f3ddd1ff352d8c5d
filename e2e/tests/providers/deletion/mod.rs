//! Deleting a Cluster, and the deletions that are blocked while it stays.

mod blocked;
mod cluster;
mod orphan;
mod protect;
