//! Where an object is, or the value of an index within a namespace.

use std::fmt;
use std::sync::Arc;

use openshift_agent_api::meta::Meta;

/// No namespace has it. It sorts first, so keys sort by namespace and then by name.
const SEPARATOR: &str = "\0";

/// The caches hold about a hundred for each cluster, so it is one allocation, which its clones share.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key(Arc<str>);

impl Key {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self([namespace, name].join(SEPARATOR).into())
    }

    pub fn of(object: &impl Meta) -> Self {
        Self::new(object.namespace(), object.name())
    }

    pub fn namespace(&self) -> &str {
        self.0.split_once(SEPARATOR).unwrap_or_default().0
    }

    pub fn name(&self) -> &str {
        self.0.split_once(SEPARATOR).unwrap_or_default().1
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.namespace(), self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_keep_their_parts_and_sort_by_them() {
        let parts = [("", "/group"), ("a", ""), ("a", "b/c"), ("a", "z\0"), ("a-b", "a"), ("a/b", "c")];
        let keys = parts.map(|(namespace, name)| Key::new(namespace, name));
        assert_eq!(keys.each_ref().map(|key| (key.namespace(), key.name())), parts);
        assert!(keys.is_sorted_by(|earlier, later| earlier < later));
    }
}
