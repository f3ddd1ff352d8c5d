//! A share of the namespaces, chosen by a hash of their names.

use std::fmt;
use std::str::FromStr;

use openshift_agent_api::stored::fingerprint::short_hash;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shard {
    /// From 1.
    number: u64,
    count: u64,
}

impl Shard {
    pub(crate) fn count(self) -> u64 {
        self.count
    }

    /// Every release must divide alike, or two shards would share a cluster while they are upgraded.
    pub(crate) fn has(self, namespace: &str) -> bool {
        u64::from_str_radix(&short_hash(namespace.as_bytes()), 16)
            .is_ok_and(|hash| hash % self.count + 1 == self.number)
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text.split_once('/').and_then(|(number, count)| number.parse().ok().zip(count.parse().ok()));
        let shard = numbers.map(|(number, count)| Self { number, count });
        shard.filter(|it| (1..=it.count).contains(&it.number)).ok_or("write it as 2/4, for the second of four shards")
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}/{}", self.number, self.count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_namespace_has_one_shard_and_the_shares_are_even() {
        let shards = ["1/4", "2/4", "3/4", "4/4"].map(|text| text.parse::<Shard>().unwrap());
        let namespaces = Vec::from_iter((0..2000).map(|number| format!("site-{number}")));
        assert!(namespaces.iter().all(|name| shards.iter().filter(|shard| shard.has(name)).count() == 1));
        let shares = shards.map(|shard| namespaces.iter().filter(|name| shard.has(name)).count());
        assert!(shares.iter().all(|share| (440..560).contains(share)), "{shares:?}");
    }

    #[test]
    fn the_division_never_changes() {
        // SHA-256 of "abc" begins with ba7816bf8f, which leaves 3 when divided by 4.
        assert!("4/4".parse::<Shard>().unwrap().has("abc"));
    }

    #[test]
    fn a_shard_that_would_have_nothing_is_refused() {
        for text in ["0/4", "5/4", "1/0", "2", "a/b", ""] {
            assert!(text.parse::<Shard>().is_err(), "{text}");
        }
    }
}
