//! `generate`.

mod directory;
mod host_list;
mod other_installers;

use std::path::PathBuf;

use crate::support::*;

const COMMON: &str = "--base-domain example.com --openshift-version 4.20.0";
const HEADINGS: &str = "site,host,role,bmc,mac,address,gateway,api_vip,ingress_vip\n";

fn row(site: &str, number: u8, role: &str) -> String {
    let vips = if number == 2 { "192.0.2.10,192.0.2.11" } else { "," };
    format!(
        "{site},h{number},{role},redfish-virtualmedia://198.51.100.{number}/redfish/v1/Systems/1,52:54:00:ab:00:{number:02x},192.0.2.{}/24,192.0.2.1,{vips}\n",
        100 + number
    )
}

/// The sites `north`, of three nodes and a worker, and `south`, of one node.
fn two_sites() -> String {
    let rows = [
        row("north", 1, ""),
        row("north", 2, "master"),
        row("north", 3, ""),
        row("north", 4, "worker"),
        row("south", 5, ""),
    ];
    HEADINGS.to_owned() + &rows.concat()
}

struct Work(tempfile::TempDir);

impl Work {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Returns its path.
    fn file(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        std::fs::write(self.path(name), content).unwrap();
        self.path(name).display().to_string()
    }

    fn generate(&self, list: impl AsRef<[u8]>, flags: &str) -> Ran {
        run(&format!("generate -f {} {COMMON} {flags}", self.file("hosts.csv", list)), "")
    }
}

/// What a command that ends well prints with `-o json`.
#[track_caller]
fn objects(ran: &Ran) -> Vec<Value> {
    assert_eq!(ran.code, 0, "{}", ran.err);
    serde_json::from_str::<Value>(&ran.out).unwrap()["items"].as_array().unwrap().clone()
}

#[track_caller]
fn find<'a>(objects: &'a [Value], kind: &str, name: &str) -> &'a Value {
    objects.iter().find(|it| it["kind"] == kind && it["metadata"]["name"] == name).unwrap()
}

const CONTROL_PLANE: &str = "OpenshiftAssistedControlPlane";
