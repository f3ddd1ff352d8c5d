//! The host list: one row for each host, in a CSV file or a workbook.

mod table;
pub mod values;

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use openshift_agent_api::formats::bmc::Bmc;
use openshift_agent_api::formats::pull_secret::Login;

use super::network::{HostNetwork, StaticNetwork};
use super::{Host, Site};
use crate::check::input;
use crate::output::text::nearest;
use table::{Cell, Content, Row};

const HEADINGS: [&str; 17] = [
    "site",
    "host",
    "bmc",
    "mac",
    "role",
    "address",
    "gateway",
    "dns",
    "vlan",
    "disk",
    "bmc_username",
    "bmc_password",
    "base_domain",
    "version",
    "api_vip",
    "ingress_vip",
    "labels",
];

#[derive(Default)]
pub struct HostList {
    /// By name. Boxed, because half of the places in the map stay empty.
    pub sites: BTreeMap<String, Box<Site>>,
    /// Each names its row and column.
    pub mistakes: Vec<String>,
    pub warnings: Vec<String>,
}

pub fn is_host_list(path: &Path) -> bool {
    path.extension()
        .is_some_and(|ending| ["csv", "tsv", "txt", "xlsx"].iter().any(|known| ending.eq_ignore_ascii_case(known)))
}

/// With `bond`, the cards of a host that has several are bonded in that mode.
pub fn read(path: &Path, bond: Option<&str>) -> Result<HostList> {
    let read = || {
        let bytes = input::at_most(path, table::LIMIT + 1)?;
        ensure!(bytes.len() <= table::LIMIT, "it is over the limit of {} MiB. Split it", table::LIMIT >> 20);
        let is_workbook = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("xlsx"));
        if is_workbook { table::from_xlsx(&bytes) } else { table::from_csv(&bytes) }
    };
    let table = read().with_context(|| format!("cannot read {}", path.display()))?;
    let mut reader = Reader { file: path.display().to_string(), bond: bond.map(str::to_owned), ..Default::default() };
    reader.read_headings(&table.headings);
    table.rows.iter().for_each(|row| reader.read_row(row));
    Ok(reader.list)
}

#[derive(Default)]
struct Reader {
    file: String,
    bond: Option<String>,
    /// The columns of the present row that have a mistake.
    faulty: Vec<&'static str>,
    list: HostList,
    columns: HashMap<&'static str, usize>,
    width: Option<usize>,
    /// The row and the value with which something was first seen, by its heading and by what it must be unique in.
    seen: HashMap<(&'static str, String), (usize, String)>,
}

impl Reader {
    fn mistake(&mut self, row: &Row, heading: &str, problem: &str) {
        self.faulty.extend(HEADINGS.into_iter().find(|known| *known == heading));
        self.list.mistakes.push(format!("{}: row {}, column {heading}: {problem}", self.file, row.number));
    }

    fn read_headings(&mut self, row: &Row) {
        for cell in &row.cells {
            let known = HEADINGS.into_iter().find(|known| *known == cell.heading());
            if let Some(heading) = known.filter(|known| self.columns.insert(known, cell.column).is_some()) {
                self.mistake(row, heading, "there are two columns of this name");
            }
        }
        let mut others = Vec::new();
        for cell in row.cells.iter().filter(|cell| !HEADINGS.contains(&cell.heading().as_str())) {
            match nearest(&cell.heading(), HEADINGS.into_iter().filter(|it| !self.columns.contains_key(it))) {
                Some(meant) => {
                    let warning = format!("{}: the column {} is not read. Did you mean {meant}?", self.file, cell.text);
                    self.list.warnings.push(warning);
                }
                None => others.push(cell.text.as_str()),
            }
        }
        if !others.is_empty() {
            self.list.warnings.push(format!("{}: these columns are not read: {}", self.file, others.join(", ")));
        }
        self.width = row.width;
    }

    fn cell<'a>(&self, row: &'a Row, heading: &str) -> Option<&'a Cell> {
        row.cells.iter().find(|cell| Some(&cell.column) == self.columns.get(heading))
    }

    /// `None` for an empty cell, and for one with a mistake.
    fn optional<T>(&mut self, row: &Row, heading: &str, parse: impl FnOnce(&str) -> Result<T, String>) -> Option<T> {
        let cell = self.cell(row, heading)?;
        let parsed = match cell {
            // A number has lost its leading zeros, and its digits past the fifteenth.
            Cell { content: Content::Converted, .. } if heading != "vlan" => Err(values::CONVERTED.to_owned()),
            Cell { content: Content::FormulaWithoutValue, .. } => {
                Err("is a formula without a stored value. Open the workbook in a spreadsheet and save it".to_owned())
            }
            Cell { content: Content::Error, text, .. } => Err(format!("holds the error {text}. Correct its formula")),
            Cell { text, .. } if text.contains(char::REPLACEMENT_CHARACTER) => {
                Err("is not UTF-8 text. Save the file as CSV UTF-8".to_owned())
            }
            Cell { text, .. } => parse(text),
        };
        parsed.map_err(|problem| self.mistake(row, heading, &problem)).ok()
    }

    fn required<T>(&mut self, row: &Row, heading: &str, parse: impl FnOnce(&str) -> Result<T, String>) -> Option<T> {
        if self.cell(row, heading).is_none() {
            self.mistake(row, heading, "is empty");
        }
        self.optional(row, heading, parse)
    }

    fn several<T>(&mut self, row: &Row, heading: &str, one: fn(&str) -> Result<T, String>) -> Vec<T> {
        self.optional(row, heading, |cell| values::list(cell, one)).unwrap_or_default()
    }

    fn require_unique(&mut self, row: &Row, heading: &'static str, key: String) {
        let (first, _) = *self.seen.entry((heading, key)).or_insert((row.number, String::new()));
        if first != row.number {
            self.mistake(row, heading, &format!("row {first} has the same"));
        }
    }

    /// A value of the site, which may be on any of its rows.
    fn of_site<T: std::fmt::Debug>(
        &mut self,
        row: &Row,
        site: &str,
        heading: &'static str,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Option<T> {
        let value = self.optional(row, heading, parse)?;
        let (first, earlier) =
            self.seen.entry((heading, site.to_owned())).or_insert((row.number, format!("{value:?}"))).clone();
        if earlier != format!("{value:?}") {
            self.mistake(row, heading, &format!("row {first} of the same site has another value"));
        }
        Some(value)
    }

    fn network(&mut self, row: &Row, site: &str) -> StaticNetwork {
        let network = StaticNetwork {
            addresses: self.several(row, "address", values::address),
            gateways: self.several(row, "gateway", values::ip),
            dns_servers: self.several(row, "dns", values::ip),
            vlan: self.optional(row, "vlan", values::vlan),
            bond: self.bond.clone(),
        };
        for address in &network.addresses {
            self.require_unique(row, "address", format!("{site}/{}", address.addr()));
        }
        let is_unreadable = network.addresses.is_empty() && self.cell(row, "address").is_some();
        for gateway in network.gateways.iter().filter(|_| !is_unreadable) {
            let is_link_local = matches!(gateway, std::net::IpAddr::V6(it) if it.is_unicast_link_local());
            if network.addresses.iter().any(|own| own.addr() == *gateway) {
                self.mistake(row, "gateway", "is the host's own address");
            } else if !network
                .addresses
                .iter()
                .any(|own| own.contains(gateway) || (is_link_local && own.addr().is_ipv6()))
            {
                self.mistake(row, "gateway", &format!("{gateway} is not on the network of an address of this row"));
            }
        }
        network
    }

    fn login(&mut self, row: &Row) -> Option<Login> {
        self.cell(row, "bmc_username").or(self.cell(row, "bmc_password"))?;
        let [user, password] =
            ["bmc_username", "bmc_password"].map(|it| self.required(row, it, |cell| Ok(cell.to_owned())));
        Some(Login { user: user?, password: password? })
    }

    fn host(&mut self, row: &Row, site: &str) -> Host {
        let name = self.required(row, "host", values::hostname);
        let bmc = self.required(row, "bmc", values::bmc);
        let macs = self.required(row, "mac", |cell| values::list(cell, values::mac)).unwrap_or_default();
        name.iter().for_each(|name| self.require_unique(row, "host", format!("{site}/{name}")));
        // One Metal3 calls the BMCs of all sites.
        bmc.iter().flat_map(|it| Bmc::parse(it)).for_each(|bmc| self.require_unique(row, "bmc", bmc.system));
        macs.iter().for_each(|mac| self.require_unique(row, "mac", mac.clone()));
        Host {
            name: name.unwrap_or_default(),
            role: self.optional(row, "role", values::role).unwrap_or_default(),
            bmc: bmc.unwrap_or_default(),
            network: HostNetwork::listed(self.network(row, site), &macs),
            disk: self.optional(row, "disk", values::disk),
            login: self.login(row),
            row: Some(row.number),
            macs,
            ..Default::default()
        }
    }

    fn read_row(&mut self, row: &Row) {
        // A note in a column that is not ours, or the headings again, as where two lists were joined.
        if HEADINGS.iter().all(|heading| self.cell(row, heading).is_none_or(|cell| cell.heading() == *heading)) {
            return;
        }
        if row.cells.last().zip(self.width).is_some_and(|(last, width)| last.column >= width) {
            let problem =
                "has more cells than there are headings. Put quotes around a value that has the separator in it";
            self.list.mistakes.push(format!("{}: row {} {problem}", self.file, row.number));
        }
        let name = self.required(row, "site", values::label).unwrap_or_default();
        let new = || Site { name: name.clone(), namespace: name.clone(), ..Default::default() };
        let mut site = self.list.sites.remove(&name).unwrap_or_else(|| Box::new(new()));
        site.hosts.push(self.host(row, &name));
        let vips = |cell: &str| values::list(cell, |word| Ok(values::ip(word)?.to_string()));
        if let Some(domain) = self.of_site(row, &name, "base_domain", values::domain) {
            site.config().base_domain = domain;
        }
        if let Some(version) = self.of_site(row, &name, "version", values::version) {
            site.control_plane.distribution_version = version;
        }
        if let Some(vips) = self.of_site(row, &name, "api_vip", vips) {
            site.config().api_vips = vips;
        }
        if let Some(vips) = self.of_site(row, &name, "ingress_vip", vips) {
            site.config().ingress_vips = vips;
        }
        site.labels.extend(self.of_site(row, &name, "labels", values::labels).unwrap_or_default());
        site.origin.file.clone_from(&self.file);
        site.origin.faulty.extend(self.faulty.drain(..));
        for heading in HEADINGS.into_iter().filter(|heading| *heading == "site" || self.cell(row, heading).is_some()) {
            site.origin.rows.entry(heading).or_insert(row.number);
        }
        self.list.sites.insert(name, site);
    }
}
