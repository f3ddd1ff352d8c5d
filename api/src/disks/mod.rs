//! Which disk a host is installed to, and which others that would erase. A wrong guess destroys someone's data.

mod hints;
#[cfg(test)]
mod tests;

use crate::foreign::assisted::{Disk, Eligibility};
use crate::foreign::metal3::{BareMetalHost, Metal3MachineSpec, RootDeviceHints, Storage};
use crate::keys;
use crate::meta::Meta;
use crate::stored::host_history::reported_disks;
use hints::{GIBIBYTE, GIGABYTE};

/// Where Metal3 writes a disk image if the host has no hints.
const DEFAULT_DEVICE: &str = "/dev/sda";
const MULTIPATH: &str = "Multipath";
/// The installer's default for the smallest disk that it installs to.
const LEAST_SIZE: i64 = 100 * GIGABYTE;

/// Why the install disk is not certain, with the host's disks and what to do.
#[derive(Debug, PartialEq)]
pub enum Uncertain {
    NoDisk(String),
    SeveralDisks(String),
}

impl From<&Storage> for Disk {
    fn from(storage: &Storage) -> Self {
        let names = || std::iter::once(&storage.name).chain(&storage.alternate_names);
        let path = names().find(|name| !name.starts_with("/dev/disk/")).unwrap_or(&storage.name);
        let wwn = if storage.wwn_with_extension.is_empty() { &storage.wwn } else { &storage.wwn_with_extension };
        Self {
            id: storage.name.clone(),
            path: path.clone(),
            by_path: names().find(|name| name.starts_with("/dev/disk/by-path/")).cloned().unwrap_or_default(),
            drive_type: if storage.rotational { "HDD" } else { "SSD" }.to_owned(),
            hctl: storage.hctl.clone(),
            model: storage.model.clone(),
            vendor: storage.vendor.clone(),
            serial: storage.serial_number.clone(),
            wwn: wwn.clone(),
            size_bytes: storage.size_bytes,
            installation_eligibility: Eligibility { eligible: true, ..Default::default() },
            ..Default::default()
        }
    }
}

/// The disks that Metal3 found. An empty card reader or virtual drive has no size.
pub fn inspected(host: &BareMetalHost) -> Vec<Disk> {
    let storage = host.hardware().into_iter().flat_map(|hardware| &hardware.storage);
    storage.filter(|disk| disk.size_bytes > 0).map(Disk::from).collect()
}

/// All that can be known before the host boots. Empty if nothing is.
pub fn known(host: &BareMetalHost) -> Vec<Disk> {
    Some(inspected(host)).filter(|disks| !disks.is_empty()).unwrap_or_else(|| reported_disks(host))
}

pub fn describe(disk: &Disk) -> String {
    let serial = if disk.serial.is_empty() { String::new() } else { format!(", serial {}", disk.serial) };
    format!("{} ({} GB{serial})", disk.path, disk.size_bytes / GIGABYTE)
}

pub fn list<'a>(disks: impl IntoIterator<Item = &'a Disk>) -> String {
    disks.into_iter().map(describe).collect::<Vec<_>>().join(", ")
}

/// A disk with several paths is listed once for each, and once more as the device that joins them.
fn distinct<'a>(disks: impl IntoIterator<Item = &'a Disk>) -> Vec<&'a Disk> {
    let mut found: Vec<&Disk> = Vec::new();
    for disk in disks {
        let is_same = |known: &Disk| !disk.wwn.is_empty() && (&known.wwn, &known.serial) == (&disk.wwn, &disk.serial);
        match found.iter_mut().find(|known| is_same(known)) {
            Some(known) if disk.drive_type == MULTIPATH => *known = disk,
            Some(_) => {}
            None => found.push(disk),
        }
    }
    found
}

/// The one disk that is usable and selected. `selector` words what would select a disk.
fn only(
    disks: &[Disk],
    is_selected: impl Fn(&Disk) -> bool,
    (none, several): (String, String),
    selector: impl Fn(&'static str, &str) -> String,
) -> Result<&Disk, Uncertain> {
    let choices = |problem: String| {
        let choice = |disk: &Disk| match disk.installation_eligibility.eligible {
            true => {
                let (field, value) = hints::unique(disk, disks);
                let has_other_name = !disk.by_path.is_empty() && value != disk.by_path;
                let at = if has_other_name { format!(", at {}", disk.by_path) } else { String::new() };
                format!("{} by {}{at}", describe(disk), selector(field, value))
            }
            false => format!("{}, which is unusable", describe(disk)),
        };
        format!("{problem}. Its disks: {}", disks.iter().map(choice).collect::<Vec<_>>().join("; "))
    };
    match distinct(disks.iter().filter(|disk| disk.installation_eligibility.eligible && is_selected(disk))).as_slice() {
        [disk] => Ok(disk),
        [] => Err(Uncertain::NoDisk(choices(none))),
        _ => Err(Uncertain::SeveralDisks(choices(several))),
    }
}

fn by_hints<'a>(host: &BareMetalHost, disks: &'a [Disk], size_unit: i64) -> Result<&'a Disk, Uncertain> {
    let (name, hints) = (host.name(), hints::of(host));
    let (none, several) = match hints {
        Some(_) => (
            "has no usable disk that matches its spec.rootDeviceHints",
            "has several disks that match its spec.rootDeviceHints. Give a hint that only one matches",
        ),
        None => {
            ("has no disk that the installer can use", "has several disks that would do. Set its spec.rootDeviceHints")
        }
    };
    let problems = (format!("BareMetalHost {name} {none}"), format!("BareMetalHost {name} {several}"));
    let hints = hints.map(|hints| hints::by_reported_name(hints, host, disks));
    let is_selected = |disk: &Disk| hints.as_ref().is_none_or(|hints| hints::matches(hints, disk, size_unit));
    only(disks, is_selected, problems, |field, value| format!("{field}: {value:?}"))
}

/// Of the disks that the host's Agent reports. The installer reads `minSizeGigabytes` as GB, and Ironic as GiB. The
/// user may have meant either, and GB lets more disks match.
pub fn for_live_iso<'a>(host: &BareMetalHost, disks: &'a [Disk]) -> Result<&'a Disk, Uncertain> {
    by_hints(host, disks, GIGABYTE)
}

/// Fails if the inspection shows that [`for_live_iso`] will find several disks. Only an Agent can tell that there is none.
pub fn expected_for_live_iso(host: &BareMetalHost) -> Result<(), Uncertain> {
    let large = Vec::from_iter(inspected(host).into_iter().filter(|disk| disk.size_bytes >= LEAST_SIZE));
    match for_live_iso(host, &large) {
        Err(several @ Uncertain::SeveralDisks(_)) => Err(several),
        _ => Ok(()),
    }
}

/// The disk that Metal3 would write a disk image to. `None` if the host was not inspected, and its hints name a disk.
pub fn for_disk_image(host: &BareMetalHost) -> Result<Option<Disk>, Uncertain> {
    let (name, disks) = (host.name(), inspected(host));
    if disks.is_empty() {
        return match hints::of(host).is_some_and(|hints| hints::naming(&hints).is_some()) {
            true => Ok(None),
            false => Err(Uncertain::SeveralDisks(format!(
                "BareMetalHost {name} was not inspected, so nothing shows which disk Metal3 would write the image to. \
                 Set its spec.rootDeviceHints to one disk's wwn, serialNumber, hctl or deviceName"
            ))),
        };
    }
    let disk = by_hints(host, &disks, GIBIBYTE)?;
    if host.spec.root_device_hints.is_none() && disk.path != DEFAULT_DEVICE {
        let (field, value) = hints::unique(disk, &disks);
        return Err(Uncertain::NoDisk(format!(
            "BareMetalHost {name} has only {}, and Metal3 would write the image to {DEFAULT_DEVICE}. \
             Set its spec.rootDeviceHints to {field}: {value:?}",
            describe(disk)
        )));
    }
    Ok(Some(disk.clone()))
}

/// Which of the disks that an Agent reports its host has booted from, after Metal3 wrote a disk image.
pub fn written_by_metal3<'a>(host: &BareMetalHost, disks: &'a [Disk]) -> Option<&'a Disk> {
    // Kernel names can change from one boot to the next.
    let inspected = for_disk_image(host).ok().flatten().filter(|disk| !disk.serial.is_empty());
    let hints = match inspected {
        Some(disk) => Some(RootDeviceHints { serial_number: disk.serial, ..Default::default() }),
        None => hints::of(host).filter(hints::are_stable),
    };
    let bootable = distinct(disks.iter().filter(|disk| is_zeroed(disk)));
    let is_selected = |disk: &&Disk| hints.as_ref().is_some_and(|hints| hints::matches(hints, disk, GIBIBYTE));
    match (distinct(disks.iter().filter(is_selected)).as_slice(), bootable.as_slice()) {
        ([disk], _) | (_, [disk]) => Some(disk),
        _ => None,
    }
}

/// For a host without a BareMetalHost. `asked` is the annotation `install-disk`.
pub fn by_annotation<'a>(host: &str, asked: Option<&str>, disks: &'a [Disk]) -> Result<&'a Disk, Uncertain> {
    let key = keys::INSTALL_DISK;
    let problems = match asked {
        Some(asked) => (
            format!("{host} has no usable disk {asked:?}, which the annotation {key} names"),
            format!("{host} has several disks {asked:?}, which the annotation {key} names"),
        ),
        None => (
            format!("{host} has no disk that the installer can use"),
            format!("{host} has several disks that would do. Set the annotation {key} of its config"),
        ),
    };
    let is_named = |asked: &str, disk: &Disk| {
        let names = [&disk.path, &disk.by_path, &disk.by_id, &disk.serial];
        names.iter().any(|name| *name == asked)
            || disk.path.strip_prefix("/dev/") == Some(asked)
            || hints::is_wwn_of(asked, disk)
    };
    only(disks, |disk| asked.is_none_or(|asked| is_named(asked, disk)), problems, |_, value| format!("{value:?}"))
}

/// As assisted-service decides it, in `GetDisksToBeFormatted`. Its Kubernetes API tells only in the agent's reasons
/// that a disk is removable or is the installation medium.
fn is_zeroed(disk: &Disk) -> bool {
    let reasons = &disk.installation_eligibility.not_eligible_reasons;
    let is_medium = reasons.iter().any(|it| it.contains("is removable") || it.contains("installation media"));
    let is_spared = ["FC", "iSCSI", "LVM", MULTIPATH, "ODD"].contains(&disk.drive_type.as_str());
    disk.bootable && !is_medium && !is_spared && !disk.by_path.contains("mmcblk")
}

/// The disks whose first sector the installer would zero, besides the install disk.
pub fn zeroed_by_installer<'a>(disks: &'a [Disk], install_disk: Option<&Disk>) -> Vec<&'a Disk> {
    disks.iter().filter(|disk| is_zeroed(disk) && install_disk.is_none_or(|own| own.id != disk.id)).collect()
}

/// True if the host is known to have nothing but its install disk.
pub fn has_one_disk(host: &BareMetalHost) -> bool {
    distinct(known(host).iter().filter(|disk| disk.drive_type != "ODD")).len() == 1
}

/// What Metal3's cleaning erases.
pub fn every_disk(host: &BareMetalHost) -> String {
    match list(&known(host)).as_str() {
        "" => "every disk".to_owned(),
        listed => format!("every disk: {listed}"),
    }
}

/// What provisioning the host for such a machine would erase, as far as that is known before it boots.
pub fn would_erase(host: &BareMetalHost, machine: &Metal3MachineSpec) -> String {
    if machine.asks_for_cleaning() {
        return every_disk(host);
    }
    let size_unit = if machine.boots_live_iso() { GIGABYTE } else { GIBIBYTE };
    let disks = known(host);
    match (by_hints(host, &disks, size_unit), hints::of(host)) {
        (Ok(disk), _) => describe(disk),
        (Err(_), Some(hints)) => match hints::naming(&hints) {
            Some((field, value)) => format!("the disk with the {field} {value}"),
            None => "the disk that its rootDeviceHints select".to_owned(),
        },
        (Err(_), None) if disks.is_empty() => "the only usable disk".to_owned(),
        (Err(_), None) => format!("the only usable one of {}", list(&disks)),
    }
}
