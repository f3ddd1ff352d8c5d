//! Reads how far an upgrade has come. ClusterVersion has that only in a sentence.

use openshift_agent_api::foreign::openshift::ClusterVersion;

/// What comes before a list of operators.
const LEADS: [&str; 4] = ["waiting on ", " minutes on ", "these operators: ", "the cluster operator "];

#[derive(Debug, Default, PartialEq)]
pub struct UpgradeProgress {
    pub percent: Option<i32>,
    pub waiting_for: Vec<String>,
    /// It may still recover by itself.
    pub is_failing: bool,
    pub message: String,
}

/// `None` unless a release is being applied.
pub fn of(cluster: &ClusterVersion) -> Option<UpgradeProgress> {
    let applying = cluster.applying()?;
    let progressing = cluster.condition("Progressing").map(|it| it.message.clone());
    let mut message = progressing.unwrap_or_else(|| format!("applying {}", applying.version));
    let percent = message.split_once("% complete").and_then(|(before, _)| before.rsplit('(').next()?.parse().ok());
    let lists = LEADS.iter().filter_map(|lead| Some(message.split_once(lead)?.1));
    let waiting_for = lists.flat_map(operators).collect();
    let failing = cluster.condition("Failing").filter(|failing| failing.is_true());
    if let Some(failing) = failing {
        message = format!("{message}. {}: {}", failing.reason, failing.message);
    }
    Some(UpgradeProgress { percent, waiting_for, is_failing: failing.is_some(), message })
}

/// The list ends where a name is followed by anything but a comma.
fn operators(list: &str) -> Vec<String> {
    let mut names = Vec::new();
    for word in list.split_whitespace().take_while(|word| *word != "waiting").take(64) {
        names.push(word.trim_end_matches(',').to_owned());
        if !word.ends_with(',') {
            break;
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_percentage_and_the_operators_are_read_from_each_kind_of_message() {
        for (message, percent, operators) in [
            ("Working towards 4.21.0", None, ""),
            ("Working towards 4.21.0: 5 of 892 done (0% complete)", Some(0), ""),
            ("Working towards 4.21.0: 705 of 892 done (79% complete), waiting on a, b-c", Some(79), "a b-c"),
            (
                "Working towards 4.21.0: 9 of 10 done (90% complete), waiting on a, waiting up to 40 minutes on b",
                Some(90),
                "a b",
            ),
            (
                "Working towards 4.21.0: 1 of 2 done (50% complete), waiting on a over 30 minutes which is long",
                Some(50),
                "a",
            ),
            ("Unable to apply 4.21.0: wait has exceeded 40 minutes for these operators: a, b", None, "a b"),
            ("Unable to apply 4.21.0: the cluster operator a is not available", None, "a"),
        ] {
            let status =
                json!({"history": [{"state": "Partial"}], "conditions": [{"type": "Progressing", "message": message}]});
            let progress =
                of(&serde_json::from_value(json!({"metadata": {}, "spec": {}, "status": status})).unwrap()).unwrap();
            assert_eq!((progress.percent, progress.waiting_for.join(" ").as_str()), (percent, operators), "{message}");
        }
    }
}
