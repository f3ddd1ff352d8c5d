//! The names that are derived from a Cluster's, a control plane's or a config's, and which of them can collide.
//!
//! Each name has an ending of its own, so two owners of one kind get different names. Three cases are left:
//! - One ending ends in another: `-admin-kubeconfig`. And the installer's objects have none, so a name that was cut
//!   to fit can equal a short one, which shows in the same Secret. [`kubeconfig_secrets`] finds both.
//! - A config and a control plane of one name share the name of the pull secret's copy.
//! - A config's bootstrap data has the config's own name, which can be any of these.

use crate::meta::{LABEL_LIMIT, NAME_LIMIT, bounded_name};

pub const REST_CLUSTER_SUFFIX: &str = "-installer-cluster";
pub const REST_INFRA_ENV_SUFFIX: &str = "-installer-infra-env";

/// The Secret in which a cluster's kubeconfig is published.
pub fn kubeconfig_secret_name(cluster: &str) -> String {
    format!("{cluster}-kubeconfig")
}

/// The installer's object for a control plane or a Machine. The installer puts this name in labels.
pub fn installer_object_name(owner: &str) -> String {
    bounded_name(owner, "", LABEL_LIMIT)
}

/// The Secret in which the installer looks for a cluster's kubeconfig.
pub fn admin_kubeconfig_name(control_plane: &str) -> String {
    format!("{}-admin-kubeconfig", installer_object_name(control_plane))
}

pub fn admin_password_name(control_plane: &str) -> String {
    format!("{}-admin-password", installer_object_name(control_plane))
}

/// A control plane's own copy of the kubeadmin password.
pub fn password_copy_name(control_plane: &str) -> String {
    bounded_name(control_plane, "-admin-password-copy", NAME_LIMIT)
}

/// The installer's own copy of the pull secret that a control plane or a config names.
pub fn pull_secret_copy_name(owner: &str) -> String {
    bounded_name(owner, "-installer-pull-secret", NAME_LIMIT)
}

/// The ConfigMap in which a control plane gives its hosts their mirrors.
pub fn mirrors_name(control_plane: &str) -> String {
    bounded_name(control_plane, "-host-mirrors", NAME_LIMIT)
}

pub fn mirror_manifests_name(control_plane: &str) -> String {
    bounded_name(control_plane, "-mirror-manifests", NAME_LIMIT)
}

pub fn pool_manifests_name(control_plane: &str) -> String {
    bounded_name(control_plane, "-pool-manifests", NAME_LIMIT)
}

/// Our copy of an NMStateConfig. `selector` is a hash, so that each selector of a cluster has a set of its own.
pub fn address_copy_name(original: &str, control_plane: &str, selector: &str) -> String {
    let hash = crate::stored::fingerprint::short_hash(format!("{original}/{control_plane}/{selector}").as_bytes());
    bounded_name(original, &format!("-{hash}"), NAME_LIMIT)
}

/// The published kubeconfig and the installer's. Two clusters that share any derived name share one of these.
pub fn kubeconfig_secrets(cluster: &str, control_plane: &str) -> [String; 2] {
    [kubeconfig_secret_name(cluster), admin_kubeconfig_name(control_plane)]
}

/// Every Secret that may be written under a control plane's name.
pub fn control_plane_secrets(control_plane: &str) -> Vec<String> {
    vec![
        admin_kubeconfig_name(control_plane),
        admin_password_name(control_plane),
        password_copy_name(control_plane),
        pull_secret_copy_name(control_plane),
        bounded_name(control_plane, REST_CLUSTER_SUFFIX, NAME_LIMIT),
    ]
}

/// The same for ConfigMaps.
pub fn control_plane_config_maps(control_plane: &str) -> Vec<String> {
    [mirrors_name, mirror_manifests_name, pool_manifests_name].map(|name| name(control_plane)).into()
}

/// Every Secret that may be written for a config.
pub fn config_secrets(config: &str) -> Vec<String> {
    vec![config.to_owned(), pull_secret_copy_name(config), bounded_name(config, REST_INFRA_ENV_SUFFIX, NAME_LIMIT)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_clusters_that_share_any_name_share_a_kubeconfig_secret() {
        let all = |name: &str| {
            [vec![kubeconfig_secret_name(name)], control_plane_secrets(name), control_plane_config_maps(name)].concat()
        };
        let long = "x".repeat(70);
        // Each derived name, cut at each hyphen, is the name of a further cluster.
        let derived = ["edge", &long].into_iter().flat_map(all);
        let cuts = |name: String| {
            Vec::from_iter(name.match_indices('-').flat_map(|(at, _)| name.get(..at).map(str::to_owned)))
        };
        let mut names: Vec<_> = derived.flat_map(cuts).collect();
        names.sort();
        names.dedup();
        let mut collisions = 0;
        for (first, second) in names.iter().flat_map(|a| names.iter().map(move |b| (a, b))).filter(|(a, b)| a < b) {
            let collides = all(first).iter().any(|name| all(second).contains(name));
            let is_found =
                kubeconfig_secrets(first, first).iter().any(|it| kubeconfig_secrets(second, second).contains(it));
            assert_eq!(collides, is_found, "{first} and {second}");
            collisions += usize::from(collides);
        }
        assert_eq!(
            collisions, 4,
            "edge with edge-admin, and the three pairs of the long name, its cut form and that one's -admin"
        );
    }
}
