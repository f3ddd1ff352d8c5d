//! Ignition's rules for modes, disks, RAID, LUKS and file systems.

use serde_json::Value;

use super::resources::is_web;
use super::{check_path, entries, field, is_set, texts, unique};

type Rule = fn(&Value) -> Result<(), String>;

pub fn check(config: &Value) -> Result<(), String> {
    let lists: [(&str, &str, Rule); 6] = [
        ("files", "path", mode),
        ("directories", "path", mode),
        ("disks", "device", disk),
        ("raid", "name", raid),
        ("luks", "name", luks),
        ("filesystems", "device", filesystem),
    ];
    for (list, key, rule) in lists {
        let all = entries(config, &format!("/storage/{list}"));
        unique(all.iter().map(|entry| field(entry, key)), key)?;
        for entry in all {
            rule(entry).map_err(|cause| format!("has {:?} in storage.{list}, which {cause}", field(entry, key)))?;
        }
    }
    let is_directory = |path| entries(config, "/storage/directories").iter().any(|it| field(it, "path") == path);
    let mut hard_links = entries(config, "/storage/links").iter().filter(|link| is_on(link, "hard"));
    match hard_links.find(|link| is_directory(field(link, "target"))) {
        Some(link) => Err(format!("has the hard link {:?} to a directory", field(link, "path"))),
        None => Ok(()),
    }
}

fn require(holds: bool, otherwise: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise.to_owned()) }
}

fn number(entry: &Value, key: &str) -> i64 {
    entry.get(key).and_then(Value::as_i64).unwrap_or_default()
}

fn is_on(entry: &Value, key: &str) -> bool {
    entry.get(key).is_some_and(|value| *value == true)
}

fn mode(node: &Value) -> Result<(), String> {
    require(
        (0..=0o7777).contains(&number(node, "mode")),
        "has a mode above 4095. JSON needs it in decimal: 0644 is 420",
    )
}

fn disk(disk: &Value) -> Result<(), String> {
    check_path(field(disk, "device"))?;
    let partitions = entries(disk, "/partitions");
    unique(partitions.iter().map(|it| number(it, "number")).filter(|number| *number != 0), "partition number")?;
    unique(partitions.iter().filter_map(|it| it.get("label")?.as_str()), "partition label")?;
    let is_removed = |partition: &Value| partition.get("shouldExist").is_some_and(|it| *it == false);
    let has_unnumbered = partitions.iter().any(|partition| number(partition, "number") == 0);
    require(!has_unnumbered || !partitions.iter().any(is_removed), "removes a partition, so each needs a number")?;
    for partition in partitions {
        let (label, guids) = (field(partition, "label"), ["guid", "typeGuid"].map(|key| field(partition, key)));
        let is_described =
            ["/label", "/startMiB", "/sizeMiB"].iter().any(|key| is_set(partition, key)) || guids != [""; 2];
        require(!is_removed(partition) || !is_described, "describes a partition that should not exist")?;
        require(
            number(partition, "number") != 0 || is_set(partition, "/label"),
            "has a partition without number or label",
        )?;
        require(label.len() <= 36 && !label.contains(':'), "has a partition label with a colon or over 36 characters")?;
        require(guids.iter().all(|guid| guid.is_empty() || is_guid(guid)), "has a partition with a malformed GUID")?;
    }
    let placed = partitions.iter().filter(|it| number(it, "startMiB") != 0 && is_set(it, "/sizeMiB"));
    let mut spans = Vec::from_iter(placed.map(|it| (number(it, "startMiB"), number(it, "sizeMiB").max(1))));
    spans.sort_unstable();
    let are_apart = spans.is_sorted_by(|(start, size), (next, _)| start.saturating_add(*size) <= *next);
    require(are_apart, "has partitions that overlap")
}

fn is_guid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12]) && text.chars().all(|c| c == '-' || c.is_ascii_hexdigit())
}

fn raid(array: &Value) -> Result<(), String> {
    match field(array, "level") {
        "linear" | "raid0" | "0" | "stripe" => require(number(array, "spares") == 0, "has a level without spares")?,
        "mirror" => {}
        level => {
            require(["1", "4", "5", "6", "10"].contains(&level.trim_start_matches("raid")), "has an unknown level")?
        }
    }
    require(!entries(array, "/devices").is_empty(), "has no devices")?;
    unique(texts(array, "/devices"), "device")?;
    texts(array, "/devices").try_for_each(check_path)
}

fn luks(volume: &Value) -> Result<(), String> {
    require(!field(volume, "name").contains('/'), "has a slash in its name")?;
    require(field(volume, "label").len() <= 47, "has a label over 47 characters")?;
    check_path(field(volume, "device"))?;
    let Some(clevis) = volume.get("clevis") else { return Ok(()) };
    let servers = entries(clevis, "/tang");
    unique(servers.iter().map(|server| field(server, "url")), "Tang server")?;
    let is_whole = |server: &Value| is_web(field(server, "url")) && !field(server, "thumbprint").is_empty();
    require(servers.iter().all(is_whole), "has a Tang server without an http(s) URL and a thumbprint")?;
    let Some(custom) = clevis.get("custom").filter(|custom| !custom.is_null()) else { return Ok(()) };
    let has_others = !servers.is_empty() || is_on(clevis, "tpm2") || number(clevis, "threshold") != 0;
    require(!has_others, "has a custom Clevis config beside another")?;
    let is_valid = matches!(field(custom, "pin"), "tpm2" | "tang" | "sss") && !field(custom, "config").is_empty();
    require(is_valid, "needs a config, and the pin tpm2, tang or sss")
}

fn filesystem(filesystem: &Value) -> Result<(), String> {
    check_path(field(filesystem, "device"))?;
    Some(field(filesystem, "path")).filter(|path| !path.is_empty()).map_or(Ok(()), check_path)?;
    let longest_label = match field(filesystem, "format") {
        "" => {
            let is_described = ["path", "label", "uuid"].iter().any(|key| !field(filesystem, key).is_empty())
                || ["/options", "/mountOptions"].iter().any(|list| !entries(filesystem, list).is_empty());
            return require(!is_described && !is_on(filesystem, "wipeFilesystem"), "needs a format");
        }
        "vfat" => 11,
        "xfs" => 12,
        "swap" => 15,
        "ext4" => 16,
        "btrfs" => 256,
        _ => return Err("has a format other than ext4, btrfs, xfs, swap and vfat".to_owned()),
    };
    require(field(filesystem, "label").len() <= longest_label, &format!("has a label over {longest_label} characters"))
}
