//! What the cache makes of late events, relists and our own writes.

use super::*;
use crate::controller::trigger::for_test;
use openshift_agent_api::foreign::capi::Machine;

fn machine(name: &str, cluster: &str, version: u64) -> Machine {
    let metadata = serde_json::json!({"name": name, "namespace": "site", "resourceVersion": version.to_string()});
    serde_json::from_value(serde_json::json!({"metadata": metadata, "spec": {"clusterName": cluster}})).unwrap()
}

fn state() -> State<Machine> {
    State::new("Machine".to_owned(), |machine| vec![machine.spec.cluster_name.clone()])
}

fn members(state: &mut State<Machine>, cluster: &str) -> Vec<String> {
    let members = state.group(Key::new("site", cluster), &for_test().0).unwrap();
    members.iter().map(|machine| machine.name().to_owned()).collect()
}

fn decoded(state: &State<Machine>) -> usize {
    state.objects.values().filter(|stored| stored.object.as_ref().unwrap().is_open()).count()
}

#[test]
fn a_late_event_does_not_undo_our_write() {
    let mut state = state();
    state.written(machine("a", "new", 5));
    state.apply(Event::Apply(Decoded::Whole(machine("a", "old", 3))));
    state.apply(Event::Delete(Decoded::Whole(machine("a", "old", 4))));
    assert_eq!((members(&mut state, "new"), members(&mut state, "old")), (vec!["a".to_owned()], vec![]));
}

#[test]
fn a_late_reply_does_not_bring_a_deleted_object_back() {
    let mut state = state();
    state.apply(Event::Delete(Decoded::Whole(machine("a", "edge", 6))));
    state.written(machine("a", "edge", 5));
    assert!(state.objects.is_empty());
}

#[test]
fn a_late_event_does_not_undo_our_deletion() {
    let mut state = state();
    state.written(machine("a", "edge", 5));
    state.deleted(&machine("a", "edge", 5));
    state.apply(Event::Apply(Decoded::Whole(machine("a", "edge", 5))));
    assert!(state.objects.is_empty());
    state.apply(Event::Delete(Decoded::Whole(machine("a", "edge", 6))));
    assert!(state.gone.is_empty());
}

#[test]
fn a_new_version_with_the_same_content_is_kept_and_wakes_nobody() {
    let (mut state, (trigger, mut woken)) = (state(), for_test());
    state.written(machine("a", "edge", 1));
    state.group(Key::new("site", "edge"), &trigger).unwrap();
    state.apply(Event::Apply(Decoded::Whole(machine("a", "edge", 2))));
    assert!(woken.try_recv().is_err());
    assert_eq!(version(&*state.read(Key::new("site", "a")).unwrap().unwrap()), Some(2));
    state.apply(Event::Apply(Decoded::Whole(machine("a", "other", 3))));
    assert!(woken.try_recv().is_ok());
}

#[test]
fn a_large_fleet_is_read_whole_and_little_of_it_stays_decoded() {
    let (mut state, numbers) = (state(), 0..3 * OPEN_LIMIT);
    for version in [1, 2] {
        let made = |number: usize| machine(&number.to_string(), &format!("{number}-{version}"), version);
        numbers.clone().for_each(|number| state.apply(Event::Apply(Decoded::Whole(made(number)))));
        assert_eq!(decoded(&state), OPEN_LIMIT);
        for number in numbers.clone() {
            let group = state.group(Key::new("site", &format!("{number}-{version}")), &for_test().0);
            assert_eq!(group, Ok(vec![Arc::new(made(number))]));
        }
        assert_eq!(decoded(&state), OPEN_LIMIT);
    }
}

#[test]
fn a_relist_takes_older_versions_unless_we_have_written_since_it_began() {
    let mut state = state();
    ["restored", "written"].iter().for_each(|name| state.apply(Event::Apply(Decoded::Whole(machine(name, "lost", 9)))));
    state.apply(Event::Init);
    state.written(machine("written", "new", 5));
    ["restored", "written"]
        .iter()
        .for_each(|name| state.apply(Event::InitApply(Decoded::Whole(machine(name, "old", 3)))));
    state.apply(Event::InitDone);
    assert_eq!(
        ["old", "new", "lost"].map(|cluster| members(&mut state, cluster).join(" ")),
        ["restored", "written", ""]
    );
}

#[test]
fn a_relist_wakes_the_readers_of_what_vanished_meanwhile() {
    let (mut state, (trigger, mut woken)) = (state(), for_test());
    state.written(machine("kept", "edge", 1));
    state.written(machine("lost", "edge", 2));
    state.group(Key::new("site", "edge"), &trigger).unwrap();
    state.apply(Event::Init);
    state.apply(Event::InitApply(Decoded::Whole(machine("kept", "edge", 1))));
    assert!(woken.try_recv().is_err());
    state.apply(Event::InitDone);
    assert!(woken.try_recv().is_ok());
    assert_eq!(members(&mut state, "edge"), ["kept"]);
}

#[test]
fn a_large_cluster_stays_decoded_only_until_the_next_sweep() {
    let mut state = state();
    (0..2 * OPEN_LIMIT).for_each(|number| state.written(machine(&number.to_string(), "large", 1)));
    assert_eq!((members(&mut state, "large").len(), decoded(&state)), (2 * OPEN_LIMIT, 2 * OPEN_LIMIT));
    state.end_scan();
    (0..2 * OPEN_LIMIT).for_each(|number| state.written(machine(&format!("other-{number}"), "other", 1)));
    assert_eq!(decoded(&state), OPEN_LIMIT);
}

#[test]
fn an_object_that_cannot_be_read_fails_the_group_that_its_labels_put_it_in() {
    use openshift_agent_api::foreign::assisted::Agent;
    let mut state = State::new("Agent".to_owned(), |it: &Agent| Vec::from_iter(it.label("of").map(str::to_owned)));
    let json = r#"{"metadata": {"name": "a", "namespace": "site", "labels": {"of": "env"}}, "spec": 7}"#;
    state.apply(Event::Apply(serde_json::from_str(json).unwrap()));
    let error = state.group(Key::new("site", "env"), &for_test().0).unwrap_err();
    assert!(error.to_string().starts_with("Agent a cannot be read"), "{error}");
}
