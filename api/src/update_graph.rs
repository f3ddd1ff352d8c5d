//! The update graph of one channel, as the OpenShift Update Service sends it, and what it recommends.

use std::collections::{BTreeMap, VecDeque};

use crate::foreign::{self, openshift::ClusterVersion};
use crate::formats::version::Version;

partial_types! {
    pub struct Risk {
        pub name: String,
        pub message: String,
        pub url: String,
    }

    pub struct GraphNode {
        pub version: String,
        /// The release image, by digest.
        pub payload: String,
    }

    pub struct ConditionalEdges {
        pub edges: Vec<Edge>,
        pub risks: Vec<Risk>,
    }

    pub struct Edge {
        pub from: String,
        pub to: String,
    }
}

#[derive(Debug, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct UpdateGraph {
    nodes: Vec<GraphNode>,
    /// By the positions of the nodes.
    edges: Vec<(usize, usize)>,
    conditional_edges: Option<Vec<ConditionalEdges>>,
}

/// By the version that it leads from, and then by the one that it leads to: an update's risks.
type Updates<'a> = BTreeMap<&'a str, BTreeMap<&'a str, Vec<&'a Risk>>>;

/// Newest first.
fn sorted<'a>(versions: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut versions = Vec::from_iter(versions);
    versions.sort_by_cached_key(|version| std::cmp::Reverse(semver::Version::parse(version).ok()));
    versions
}

impl UpdateGraph {
    pub fn release(&self, version: &str) -> Option<&GraphNode> {
        self.nodes.iter().find(|node| node.version == version)
    }

    /// An edge that is listed both ways is conditional.
    fn updates(&self, is_wanted: impl Fn(&str) -> bool) -> Updates<'_> {
        let mut all = Updates::new();
        let plain = self.edges.iter().filter_map(|(from, to)| self.nodes.get(*from).zip(self.nodes.get(*to)));
        let plain = plain.map(|(from, to)| (&from.version, &to.version, &[][..]));
        let groups = self.conditional_edges.iter().flatten();
        let conditional =
            groups.flat_map(|group| group.edges.iter().map(|edge| (&edge.from, &edge.to, &group.risks[..])));
        for (from, to, risks) in plain.chain(conditional).filter(|(from, ..)| is_wanted(from)) {
            all.entry(from).or_default().entry(to).or_default().extend(risks);
        }
        all
    }

    /// Newest first, each with its risks.
    pub fn updates_from(&self, version: &str) -> Vec<(&str, Vec<&Risk>)> {
        let mut updates = self.updates(|from| from == version).into_values().next().unwrap_or_default();
        sorted(updates.keys().copied()).into_iter().filter_map(|to| updates.remove_entry(to)).collect()
    }

    /// The fewest updates without a risk that is not accepted, by the newest releases. It ends with `to`.
    pub fn path(&self, from: &str, to: &str, accepted: &[String]) -> Option<Vec<&str>> {
        let mut unvisited = self.updates(|_| true);
        let mut paths = VecDeque::from([Vec::<&str>::new()]);
        while let Some(path) = paths.pop_front() {
            if path.last() == Some(&to) {
                return Some(path);
            }
            let mut next = unvisited.remove(path.last().copied().unwrap_or(from)).unwrap_or_default();
            next.retain(|_, risks| risks.iter().all(|risk| accepted.contains(&risk.name)));
            paths.extend(sorted(next.into_keys()).into_iter().map(|version| [&path[..], &[version]].concat()));
        }
        None
    }

    /// The risks of this update. The error says why the channel does not have it, and what would lead there.
    pub fn risks(&self, channel: &str, from: &str, to: &str, accepted: &[String]) -> Result<Vec<&Risk>, String> {
        if let Some(missing) = [to, from].into_iter().find(|version| self.release(version).is_none()) {
            let minor = Version::parse(to).map(|it| format!(", such as stable-{}.{}", it.minor().0, it.minor().1));
            let example = minor.ok().filter(|example| !example.ends_with(channel)).unwrap_or_default();
            return Err(format!(
                "channel {channel} has no release {missing}. Choose another version, or another channel{example}"
            ));
        }
        let update = self.updates_from(from).into_iter().find(|(version, _)| *version == to);
        update.map(|(_, risks)| risks).ok_or_else(|| match self.path(from, to, accepted) {
            Some(path) => format!("channel {channel} has no update from {from} to {to}. A recommended path is {}", path.join(", then ")),
            None => format!("channel {channel} has no recommended path from {from} to {to}. clusterctl-openshift upgrade lists the updates"),
        })
    }
}

/// The risks that count for this cluster. Only the cluster can tell that a risk of the graph does not apply to it.
pub fn risks_for<'a>(cluster: &'a ClusterVersion, to: &str, of_graph: Vec<&'a Risk>) -> Vec<&'a Risk> {
    let mut updates = cluster.status.iter().flat_map(|status| &status.conditional_updates);
    match updates.find(|update| update.release.version == to) {
        Some(update) if foreign::is_true(&update.conditions, "Recommended") => {
            of_graph.into_iter().filter(|risk| update.risks.iter().all(|judged| judged.name != risk.name)).collect()
        }
        Some(update) => of_graph.into_iter().chain(&update.risks).collect(),
        None => of_graph,
    }
}

/// `None` if every one is accepted. The names come first, because a long message is cut.
pub fn objection(to: &str, risks: &[&Risk], accepted: &[String]) -> Option<String> {
    let open = BTreeMap::from_iter(
        risks.iter().filter(|risk| !accepted.contains(&risk.name)).map(|risk| (risk.name.as_str(), risk)),
    );
    let told = open.values().map(|Risk { name, message, url }| format!(" {name}: {message} ({url})"));
    let names = Vec::from_iter(open.keys().copied()).join(", ");
    let start = format!("the update to {to} has known risks. To take them, add {names} to spec.upgrade.acceptRisks.");
    (!open.is_empty()).then(|| start + &String::from_iter(told))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn graph() -> UpdateGraph {
        let nodes =
            ["4.19.5", "4.19.9", "4.19.15", "4.20.0", "4.20.1", "4.21.0"].map(|version| json!({"version": version}));
        let risk = json!({"name": "Clock", "message": "Time is lost.", "url": "https://example.com/1", "matchingRules": [{"type": "Always"}]});
        let risky = json!([{"edges": [{"from": "4.19.15", "to": "4.20.1"}], "risks": [risk]}]);
        let edges = [[0, 1], [0, 2], [1, 3], [2, 3], [2, 4], [3, 4], [4, 5], [5, 0], [9, 9]];
        serde_json::from_value(json!({"version": 1, "nodes": nodes, "edges": edges, "conditionalEdges": risky}))
            .unwrap()
    }

    #[test]
    fn a_path_takes_the_newest_releases_and_goes_round_risks_that_are_not_accepted() {
        assert_eq!(graph().path("4.19.5", "4.21.0", &[]).unwrap(), ["4.19.15", "4.20.0", "4.20.1", "4.21.0"]);
        assert_eq!(graph().path("4.19.5", "4.21.0", &["Clock".into()]).unwrap(), ["4.19.15", "4.20.1", "4.21.0"]);
        assert_eq!(graph().path("4.19.5", "4.22.0", &[]), None);
        assert!(graph().risks("c", "4.19.5", "4.20.0", &[]).unwrap_err().ends_with("path is 4.19.15, then 4.20.0"));
        assert!(graph().risks("c", "4.19.5", "4.22.0", &[]).unwrap_err().contains("no release 4.22.0"));
    }

    #[test]
    fn a_risk_counts_until_it_is_accepted_or_the_cluster_has_ruled_it_out() {
        let graph = graph();
        let says = |recommended: &str, of_graph: bool, accepted: &[String]| {
            let conditions = json!([{"type": "Recommended", "status": recommended}]);
            let update =
                json!({"release": {"version": "4.20.1"}, "risks": [{"name": "Clock"}], "conditions": conditions});
            let status = json!({"conditionalUpdates": Vec::from_iter((!recommended.is_empty()).then_some(update))});
            let cluster = serde_json::from_value(json!({"metadata": {}, "spec": {}, "status": status})).unwrap();
            let risks = if of_graph { graph.risks("c", "4.19.15", "4.20.1", &[]).unwrap() } else { Vec::new() };
            objection("4.20.1", &risks_for(&cluster, "4.20.1", risks), accepted)
        };
        assert!(says("", true, &[]).unwrap().ends_with("Clock: Time is lost. (https://example.com/1)"));
        assert!(says("False", false, &[]).is_some() && says("Unknown", false, &[]).is_some());
        assert_eq!(
            [says("True", true, &[]), says("", false, &[]), says("False", true, &["Clock".into()])],
            [None, None, None]
        );
    }
}
