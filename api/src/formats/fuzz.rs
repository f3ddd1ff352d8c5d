//! A parser must not panic on damaged input, and what it accepts it must accept again.

use std::collections::BTreeMap;

use openshift_agent_fuzz::{damaged, fuzz};

use super::{ignition::Override, pull_secret::PullSecret, version::Version};
use crate::check::{template::Template, text};
use crate::untrusted::redact::redact;

#[test]
fn versions_and_templates() {
    let running = Version::parse("4.20.0").unwrap();
    fuzz("4.21.0-okd-scos.16", Version::parse, |it| {
        assert!(!(it.is_older_than(&running) && it.skips_a_minor_from(&running)))
    });
    fuzz("a://$A/${B}c", Template::parse, |it| assert!(!it.resolve(&BTreeMap::new()).contains('$')));
}

#[test]
fn secrets_and_ignition() {
    let pull_secret = r#"{"auths": {"https://q.example/v1/": {"auth": "dXNlcjpwYXNzd29yZA=="}}}"#;
    let parse = |text: &str| PullSecret::parse(text.as_bytes());
    fuzz(pull_secret, parse, |it| assert!(parse(&it.to_json()).is_ok_and(|again| again == it)));
    damaged(pull_secret).for_each(|text| assert!(!redact(&text).contains(char::is_control)));
    let keys = |text: &str| text::ssh_keys(&Some(text.to_owned()));
    let key = "# a\nssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f me";
    fuzz(key, keys, |it| assert_eq!(text::ssh_keys(&it), Ok(it)));
    let ignition = r#"{"ignition": {"version": "3.2.0"}, "storage": {"files": [{"path": "/a", "mode": 420}]}}"#;
    fuzz(ignition, Override::parse, |it| {
        let merged = super::ignition::Additions::default().beneath(Some(&it)).unwrap();
        assert!(Override::parse(&merged).is_ok(), "{merged}");
    });
}
