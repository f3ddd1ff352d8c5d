//! What a host is made of, and how Metal3 and the discovery agent each describe it.

use serde_json::{Value, json};

use crate::json::{sha256, uuid_from};

#[derive(Clone, Debug, serde::Deserialize, serde::Serialize)]
pub struct Hardware {
    /// The Agent's name derives from this, so the same hardware always gets the same one.
    pub serial: String,
    /// What DHCP calls the host.
    pub hostname: String,
    /// The first is the boot MAC.
    pub macs: Vec<String>,
    /// In CIDR form, all on the first interface.
    pub addresses: Vec<String>,
    /// `x86_64` or `aarch64`.
    pub architecture: String,
    pub disks: Vec<Disk>,
    /// The id and message of a validation that fails.
    pub failing_validation: Option<(&'static str, &'static str)>,
    /// The install fails at this stage, on the host's first `failing_boots` boots.
    pub fail_at: Option<&'static str>,
    pub failing_boots: u32,
}

#[derive(Clone, Debug, serde::Deserialize, serde::Serialize)]
pub struct Disk {
    pub name: String,
    pub gigabytes: u64,
    /// `SSD`, `HDD` or `ODD`.
    pub drive_type: &'static str,
    pub model: String,
    pub vendor: String,
    pub serial: String,
    pub wwn: String,
    pub hctl: String,
    pub by_path: String,
    /// Empty for a blank disk, and for one that was erased.
    #[serde(default)]
    pub contents: String,
    /// It has a partition table.
    #[serde(default)]
    pub bootable: bool,
}

impl Disk {
    pub fn new(name: &str, gigabytes: u64) -> Self {
        let slot = name.bytes().last().unwrap_or_default() % 32;
        Self {
            name: name.into(),
            gigabytes,
            drive_type: "SSD",
            model: "Lab Disk".into(),
            vendor: "Lab".into(),
            serial: format!("serial-{name}"),
            wwn: format!("0x{}", &sha256(name)[..16]),
            hctl: format!("0:0:{slot}:0"),
            by_path: format!("/dev/disk/by-path/pci-0000:00:1f.2-ata-{slot}"),
            contents: String::new(),
            bootable: false,
        }
    }

    /// Without a partition table, as Ceph and LVM use a whole disk.
    pub fn holding(self, contents: &str) -> Self {
        Self { contents: contents.into(), ..self }
    }

    pub fn partitioned(self) -> Self {
        Self { bootable: true, ..self }
    }

    pub(in crate::sim) fn erase(&mut self) {
        (self.contents, self.bootable) = (String::new(), false);
    }

    pub(in crate::sim) fn write(&mut self, contents: &str) {
        (self.contents, self.bootable) = (contents.into(), true);
    }

    fn inspection(&self) -> Value {
        json!({
            "name": self.by_path,
            "alternateNames": [self.path(), self.by_path],
            "sizeBytes": self.gigabytes * 1_000_000_000,
            "rotational": self.drive_type == "HDD",
            "model": self.model,
            "vendor": self.vendor,
            "serialNumber": self.serial,
            "wwn": self.wwn,
            "hctl": self.hctl,
        })
    }

    pub fn id(&self) -> String {
        format!("/dev/disk/by-id/wwn-{}", self.wwn)
    }

    pub fn path(&self) -> String {
        format!("/dev/{}", self.name)
    }

    pub fn is_eligible(&self) -> bool {
        self.gigabytes >= 100 && self.drive_type != "ODD"
    }

    fn inventory(&self) -> Value {
        let reasons: &[&str] = if self.is_eligible() { &[] } else { &["Disk is too small, or of the wrong type"] };
        json!({
            "id": self.id(),
            "byID": self.id(),
            "byPath": self.by_path,
            "name": self.name,
            "path": self.path(),
            "driveType": self.drive_type,
            "sizeBytes": self.gigabytes * 1_000_000_000,
            "model": self.model,
            "vendor": self.vendor,
            "serial": self.serial,
            "wwn": self.wwn,
            "hctl": self.hctl,
            "bootable": self.bootable,
            "installationEligibility": {"eligible": self.is_eligible(), "notEligibleReasons": reasons},
        })
    }
}

impl Hardware {
    /// A healthy x86_64 server with one disk, the same each time for the same name.
    pub fn new(name: &str) -> Self {
        let hash = sha256(name);
        let last_octet = 50 + u8::from_str_radix(&hash[..2], 16).unwrap_or_default() % 200;
        Self {
            serial: name.into(),
            hostname: name.into(),
            macs: vec![format!("52:54:{}:{}:{}:{}", &hash[..2], &hash[2..4], &hash[4..6], &hash[6..8])],
            addresses: vec![format!("192.168.222.{last_octet}/24")],
            architecture: "x86_64".into(),
            disks: vec![Disk::new("sda", 200)],
            failing_validation: None,
            fail_at: None,
            failing_boots: u32::MAX,
        }
    }

    /// The name of this host's Agent.
    pub fn id(&self) -> String {
        uuid_from(&self.serial)
    }

    pub fn ip(&self) -> &str {
        self.addresses.first().and_then(|address| address.split('/').next()).unwrap_or_default()
    }

    /// A BareMetalHost's `status.hardware`.
    pub(in crate::sim) fn inspection(&self) -> Value {
        let nic = |(index, mac)| json!({"name": format!("eth{index}"), "mac": mac, "ip": self.ip()});
        let nics: Vec<_> = self.macs.iter().enumerate().map(nic).collect();
        let storage: Vec<_> = self.disks.iter().filter(|disk| disk.drive_type != "ODD").map(Disk::inspection).collect();
        json!({"hostname": self.hostname, "cpu": {"arch": self.architecture, "count": 16}, "nics": nics, "storage": storage})
    }

    /// An Agent's `status.inventory`.
    pub(in crate::sim) fn inventory(&self, from_disk: bool) -> Value {
        let interface = |(index, mac)| {
            let addresses = self.addresses.iter().filter(|_| index == 0);
            let (v6, v4): (Vec<_>, Vec<_>) = addresses.partition(|address| address.contains(':'));
            let name = format!("eth{index}");
            json!({"name": name, "macAddress": mac, "flags": ["up"], "ipV4Addresses": v4, "ipV6Addresses": v6})
        };
        // The agent names a host that has no name after its first card.
        let by_mac = self.macs.first().filter(|_| self.hostname == "localhost").map(|mac| mac.replace(':', "-"));
        json!({
            "hostname": by_mac.as_ref().unwrap_or(&self.hostname),
            "boot": {"currentBootMode": "uefi", "deviceType": if from_disk { "persistent" } else { "ephemeral" }},
            "cpu": {"architecture": self.architecture, "count": 16},
            "memory": {"physicalBytes": 32_u64 << 30},
            "systemVendor": {"manufacturer": "Lab", "productName": "Lab Server", "serialNumber": self.serial},
            "disks": self.disks.iter().map(Disk::inventory).collect::<Value>(),
            "interfaces": self.macs.iter().enumerate().map(interface).collect::<Value>(),
        })
    }
}
