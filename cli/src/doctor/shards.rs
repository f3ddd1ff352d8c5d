//! Whether the Deployments of one manager leave no namespace out, by their `--shard`.

use std::collections::BTreeSet;

use k8s_openapi::api::apps::v1::Deployment;

pub const FIX: &str = "Give the manager one Deployment for each of --shard=1/N to --shard=N/N, and no other";

/// The number and the count.
fn shard(deployment: &Deployment) -> Option<(u64, u64)> {
    let containers = &deployment.spec.as_ref()?.template.spec.as_ref()?.containers;
    let arguments = containers.iter().flat_map(|container| container.args.iter().flatten());
    let mut words = arguments.flat_map(|argument| argument.split('=')).skip_while(|word| *word != "--shard");
    let (number, count) = words.nth(1)?.split_once('/')?;
    number.parse().ok().zip(count.parse().ok())
}

pub fn fault<'a>(deployments: impl Iterator<Item = &'a Deployment>) -> Option<String> {
    let shards = BTreeSet::from_iter(deployments.map(shard));
    let (_, count) = *shards.iter().flatten().next()?;
    if shards.iter().any(|shard| shard.is_none_or(|(_, own)| own != count)) {
        return Some("its Deployments disagree on the number of shards".to_owned());
    }
    let missing = (1..=count).find(|number| !shards.contains(&Some((*number, count))))?;
    Some(format!("no Deployment has --shard={missing}/{count}, so that shard's clusters are not reconciled"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn fault_of(all: &[&str]) -> String {
        let deployment = |arguments: &&str| {
            let containers = json!([{"name": "manager", "args": Vec::from_iter(arguments.split(' '))}]);
            serde_json::from_value(json!({"spec": {"selector": {}, "template": {"spec": {"containers": containers}}}}))
        };
        let deployments: Vec<Deployment> = all.iter().map(|arguments| deployment(arguments).unwrap()).collect();
        fault(deployments.iter()).unwrap_or_default()
    }

    #[test]
    fn a_missing_shard_and_a_leftover_deployment_are_named() {
        assert_eq!(fault_of(&["--leader-elect"]), "");
        assert_eq!(fault_of(&["--leader-elect --shard=2/2", "--shard 1/2"]), "");
        assert!(fault_of(&["--shard=1/3", "--shard=3/3"]).contains("--shard=2/3"));
        for leftover in ["--leader-elect", "--shard=3/3"] {
            assert!(fault_of(&["--shard=1/2", "--shard=2/2", leftover]).contains("disagree"));
        }
    }
}
