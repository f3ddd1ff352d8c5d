use serde_json::{Value, json};

use super::*;

fn inventory() -> Vec<Disk> {
    let usable = json!({"eligible": true});
    serde_json::from_value(json!([
        {"id": "usb", "path": "/dev/sdc", "sizeBytes": 8 * GIGABYTE},
        {"id": "data", "path": "/dev/sda", "sizeBytes": 4000 * GIGABYTE, "driveType": "HDD", "model": "Big Disk",
         "vendor": "ACME Inc", "hctl": "0:0:0:0", "bootable": true, "installationEligibility": usable},
        {"id": "boot", "path": "/dev/sdb", "byPath": "/dev/disk/by-path/p", "sizeBytes": 480 * GIGABYTE, "driveType": "SSD",
         "serial": "S1", "wwn": "0x600508b1001c00010123456789abcdef", "bootable": true, "installationEligibility": usable},
    ]))
    .unwrap()
}

fn host(hints: Value, storage: Value) -> BareMetalHost {
    let (spec, status) = (json!({"rootDeviceHints": hints}), json!({"hardware": {"storage": storage}}));
    serde_json::from_value(json!({"metadata": {"name": "h"}, "spec": spec, "status": status})).unwrap()
}

fn kind(uncertain: Uncertain) -> &'static str {
    match uncertain {
        Uncertain::NoDisk(_) => "none",
        Uncertain::SeveralDisks(_) => "several",
    }
}

fn chosen(hints: Value, count: usize) -> Result<String, &'static str> {
    for_live_iso(&host(hints, json!([])), &inventory()[..count]).map(|disk| disk.id.clone()).map_err(kind)
}

#[test]
fn each_hint_selects_its_disk() {
    for (hints, disk) in [
        (json!({"deviceName": "/dev/sda"}), "data"),
        (json!({"deviceName": "/dev/disk/by-path/p"}), "boot"),
        (json!({"hctl": "0:0:0:0"}), "data"),
        (json!({"model": "Big"}), "data"),
        (json!({"vendor": "ACME"}), "data"),
        (json!({"serialNumber": "S1"}), "boot"),
        (json!({"minSizeGigabytes": 481}), "data"),
        (json!({"wwn": "0x600508b1001c0001"}), "boot"),
        (json!({"wwnWithExtension": "0x600508b1001c00010123456789abcdef"}), "boot"),
        (json!({"wwnVendorExtension": "0x0123456789abcdef"}), "boot"),
        (json!({"rotational": true}), "data"),
        (json!({"rotational": false}), "boot"),
    ] {
        assert_eq!(chosen(hints.clone(), 3).as_deref(), Ok(disk), "{hints}");
    }
}

#[test]
fn nothing_is_guessed() {
    assert_eq!(chosen(Value::Null, 2).as_deref(), Ok("data"));
    let sizes = [0, 100, 460].map(|least| json!({"minSizeGigabytes": least}));
    for hints in [Value::Null, json!({})].into_iter().chain(sizes) {
        assert_eq!(chosen(hints, 3), Err("several"));
    }
    assert_eq!(chosen(Value::Null, 1), Err("none"));
    for hints in [
        json!({"deviceName": "/dev/sdc"}),
        json!({"serialNumber": "S"}),
        json!({"serialNumber": "S1", "rotational": true}),
    ] {
        assert_eq!(chosen(hints, 3), Err("none"));
    }
}

#[test]
fn the_hint_that_is_listed_with_a_disk_selects_it() {
    let disks = inventory();
    for disk in &disks[1..] {
        let (field, value) = hints::unique(disk, &disks);
        assert_eq!(chosen(json!({field: value}), 3).as_ref(), Ok(&disk.id));
        assert_eq!(by_annotation("h", Some(value), &disks), Ok(disk));
    }
}

#[test]
fn the_paths_to_one_disk_are_no_choice() {
    let path =
        |id: &str, drive_type: &str| Disk { id: id.into(), drive_type: drive_type.into(), ..inventory().remove(2) };
    let disks = [path("sdb", "FC"), path("dm-0", MULTIPATH), path("sdd", "FC")];
    assert_eq!(for_live_iso(&host(json!({"serialNumber": "S1"}), json!([])), &disks).unwrap().id, "dm-0");
}

#[test]
fn the_annotation_takes_a_name_a_link_a_wwn_or_a_serial() {
    let disks = inventory();
    for asked in ["sdb", "/dev/sdb", "/dev/disk/by-path/p", "S1", "0x600508B1001C0001"] {
        assert_eq!(by_annotation("h", Some(asked), &disks).unwrap().id, "boot", "{asked}");
    }
    assert_eq!(by_annotation("h", Some("sdc"), &disks).map_err(kind), Err("none"));
    assert_eq!(by_annotation("h", None, &disks).map_err(kind), Err("several"));
}

#[test]
fn a_disk_image_is_judged_by_the_inspection_and_without_one_needs_a_hint_that_names_a_disk() {
    let disk = |name: &str, size: i64| {
        let link = format!("/dev/disk/by-path/{name}");
        json!({"name": link, "alternateNames": [format!("/dev/{name}"), link], "sizeBytes": size * GIGABYTE})
    };
    for (hints, storage, expected) in [
        (Value::Null, json!([disk("sda", 200), disk("sdb", 0)]), Ok(Some("/dev/sda"))),
        (Value::Null, json!([disk("sda", 200), disk("sdb", 200)]), Err("several")),
        (Value::Null, json!([disk("nvme0n1", 200)]), Err("none")),
        (json!({"deviceName": "/dev/sdb"}), json!([disk("sda", 200), disk("sdb", 200)]), Ok(Some("/dev/sdb"))),
        (json!({"minSizeGigabytes": 200}), json!([disk("sda", 200), disk("sdb", 400)]), Ok(Some("/dev/sdb"))),
        (json!({"minSizeGigabytes": 100}), json!([disk("sda", 200), disk("sdb", 400)]), Err("several")),
        (Value::Null, json!([]), Err("several")),
        (json!({"minSizeGigabytes": 100}), json!([]), Err("several")),
        (json!({"serialNumber": "S1"}), json!([]), Ok(None)),
    ] {
        let found = for_disk_image(&host(hints.clone(), storage)).map(|disk| disk.map(|disk| disk.path)).map_err(kind);
        assert_eq!(found, expected.map(|path| path.map(str::to_owned)), "{hints}");
    }
}

#[test]
fn a_kernel_name_does_not_tell_which_of_two_bootable_disks_was_written() {
    let disks = inventory();
    let written = |hints, storage, disks| written_by_metal3(&host(hints, storage), disks).map(|disk| disk.id.as_str());
    let by_name = || json!({"deviceName": "/dev/sda"});
    assert_eq!(written(by_name(), json!([]), &disks), None);
    assert_eq!(written(by_name(), json!([]), &disks[2..]), Some("boot"));
    assert_eq!(
        written(by_name(), json!([{"name": "/dev/sda", "serialNumber": "S1", "sizeBytes": 1}]), &disks),
        Some("boot")
    );
    assert_eq!(written(json!({"hctl": "0:0:0:0"}), json!([]), &disks), Some("data"));
}

#[test]
fn the_installer_zeroes_only_bootable_local_disks() {
    let reason = |text: &str| json!({"installationEligibility": {"notEligibleReasons": [text]}});
    for (patch, is_zeroed) in [
        (json!({}), true),
        (reason("Disk is too small"), true),
        (json!({"bootable": false}), false),
        (json!({"driveType": "FC"}), false),
        (json!({"byPath": "/dev/disk/by-path/platform-mmcblk0"}), false),
        (reason("Disk is removable"), false),
        (reason("Disk appears to be an ISO installation media (has partition with type iso9660)"), false),
    ] {
        let mut disk = json!({"id": "other", "bootable": true, "driveType": "HDD"});
        disk.as_object_mut().unwrap().extend(patch.as_object().unwrap().clone());
        let disks = [inventory().remove(2), serde_json::from_value(disk).unwrap()];
        assert_eq!(zeroed_by_installer(&disks, disks.first()).len(), usize::from(is_zeroed), "{patch}");
    }
}

#[test]
fn an_inspection_foretells_that_a_live_iso_will_find_several_disks_that_are_large_enough() {
    let expected = |hints: Value, second_gigabytes: i64| {
        let disk = |name: &str, gigabytes: i64| json!({"name": name, "sizeBytes": gigabytes * GIGABYTE});
        let storage = json!([disk("/dev/sda", 200), disk("/dev/sdb", second_gigabytes)]);
        expected_for_live_iso(&host(hints, storage)).map_err(kind)
    };
    assert_eq!(expected(Value::Null, 200), Err("several"));
    assert_eq!(expected(Value::Null, 32), Ok(()));
    assert_eq!(expected(json!({"deviceName": "/dev/sdb"}), 200), Ok(()));
    assert_eq!(expected(json!({"deviceName": "/dev/sdc"}), 200), Ok(()));
}

#[test]
fn a_disks_other_by_path_name_is_known_from_the_inspection_and_otherwise_the_reported_one_is_shown() {
    let hints = json!({"deviceName": "/dev/disk/by-path/p.0"});
    let inspected = json!([{"name": "/dev/sdb", "alternateNames": ["/dev/disk/by-path/p.0", "/dev/disk/by-path/p"]}]);
    assert_eq!(for_live_iso(&host(hints.clone(), inspected), &inventory()).unwrap().id, "boot");
    let Err(Uncertain::NoDisk(message)) = for_live_iso(&host(hints, json!([])), &inventory()) else { panic!() };
    assert!(message.contains(", at /dev/disk/by-path/p"), "{message}");
}
