//! A BareMetalHost's `rootDeviceHints`.

use crate::foreign::assisted::Disk;
use crate::foreign::metal3::{BareMetalHost, RootDeviceHints};

pub const GIGABYTE: i64 = 1_000_000_000;
pub const GIBIBYTE: i64 = 1 << 30;
/// `0x` and sixteen digits. A vendor's extension adds sixteen more.
const WWN_LENGTH: usize = 18;

/// `None` if they say nothing. A least size of 0 is how many tools write that.
pub fn of(host: &BareMetalHost) -> Option<RootDeviceHints> {
    let mut hints = host.spec.root_device_hints.clone()?;
    hints.min_size_gigabytes.take_if(|least| *least <= 0);
    (hints != RootDeviceHints::default()).then_some(hints)
}

/// The field and value of a hint that no two disks share.
pub fn naming(hints: &RootDeviceHints) -> Option<(&'static str, &str)> {
    let fields = [
        ("wwn", &hints.wwn),
        ("wwnWithExtension", &hints.wwn_with_extension),
        ("serialNumber", &hints.serial_number),
        ("hctl", &hints.hctl),
        ("deviceName", &hints.device_name),
    ];
    fields.into_iter().find(|(_, value)| !value.is_empty()).map(|(field, value)| (field, value.as_str()))
}

/// udev gives a disk several lasting names, and a list of disks has only one of each sort. The inspection has all.
pub fn by_reported_name(mut hints: RootDeviceHints, host: &BareMetalHost, disks: &[Disk]) -> RootDeviceHints {
    let is_lasting = |name: &&String| name.starts_with("/dev/disk/");
    let mut inspected = host.hardware().into_iter().flat_map(|hardware| &hardware.storage);
    let hinted =
        inspected.find(|disk| disk.alternate_names.iter().filter(is_lasting).any(|it| *it == hints.device_name));
    let mut aliases = hinted.into_iter().flat_map(|disk| &disk.alternate_names).filter(is_lasting);
    if let Some(alias) = aliases.find(|alias| disks.iter().any(|disk| [&disk.by_path, &disk.by_id].contains(alias))) {
        hints.device_name.clone_from(alias);
    }
    hints
}

/// False if they go by a kernel name, such as `/dev/sda`.
pub fn are_stable(hints: &RootDeviceHints) -> bool {
    hints.device_name.is_empty() || hints.device_name.starts_with("/dev/disk/")
}

/// The field and value of a hint that selects this disk and no other, the most lasting first.
pub fn unique<'a>(disk: &'a Disk, all: &[Disk]) -> (&'static str, &'a str) {
    let is_own = |value: fn(&Disk) -> &String| {
        !value(disk).is_empty() && all.iter().filter(|other| value(other) == value(disk)).count() == 1
    };
    if is_own(|disk| &disk.serial) {
        ("serialNumber", &disk.serial)
    } else if is_own(|disk| &disk.wwn) {
        (if disk.wwn.starts_with("0x") && disk.wwn.len() > WWN_LENGTH { "wwnWithExtension" } else { "wwn" }, &disk.wwn)
    } else if is_own(|disk| &disk.by_path) {
        ("deviceName", &disk.by_path)
    } else {
        ("deviceName", &disk.path)
    }
}

/// An inventory has one WWN, with the extension if there is one.
fn split_wwn(disk: &Disk) -> (&str, &str) {
    disk.wwn.split_at_checked(WWN_LENGTH).filter(|_| disk.wwn.starts_with("0x")).unwrap_or((&disk.wwn, ""))
}

pub fn is_wwn_of(wwn: &str, disk: &Disk) -> bool {
    [&disk.wwn, split_wwn(disk).0].iter().any(|own| own.eq_ignore_ascii_case(wwn))
}

pub fn matches(hints: &RootDeviceHints, disk: &Disk, size_unit: i64) -> bool {
    let equals = |hint: &str, values: &[&str]| hint.is_empty() || values.contains(&hint);
    let (wwn, extension) = split_wwn(disk);
    equals(&hints.device_name, &[&disk.path, &disk.by_path, &disk.by_id])
        && equals(&hints.hctl, &[&disk.hctl])
        && equals(&hints.serial_number, &[&disk.serial])
        && equals(&hints.wwn, &[&disk.wwn, wwn])
        && equals(&hints.wwn_with_extension, &[&disk.wwn])
        && equals(&hints.wwn_vendor_extension, &[&format!("0x{extension}")])
        && disk.model.contains(&hints.model)
        && disk.vendor.contains(&hints.vendor)
        && hints.min_size_gigabytes.is_none_or(|least| disk.size_bytes / size_unit >= least)
        && hints.rotational.is_none_or(|rotational| rotational == (disk.drive_type == "HDD"))
}
