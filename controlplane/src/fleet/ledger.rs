//! The admissions that a policy has last decided on. They are stored on the policy, by a conditional write, before any
//! is made.
//!
//! Each is made only on the version of its control plane that it was decided for, so it is settled once that has any
//! later one. A watch brings changes in order. So a cache in which all of them are settled has every earlier admission too.

use serde::{Deserialize, Serialize};

use super::member::{Member, MemberRef};

/// More take several rounds, which keeps the annotation small.
pub const BATCH: usize = 50;

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Ledger(pub Vec<MemberRef>);

impl Ledger {
    /// `None` if the cache is older than the ledger.
    pub fn unsettled<'a>(&self, members: &'a [Member]) -> Option<Vec<&'a Member>> {
        let pairs = || {
            members.iter().filter_map(|member| Some((member, self.0.iter().find(|entry| entry.uid == member.id.uid)?)))
        };
        let is_current = pairs().all(|(member, entry)| member.id.version >= entry.version);
        is_current.then(|| {
            pairs().filter(|(member, entry)| member.id.version == entry.version).map(|(member, _)| member).collect()
        })
    }
}
