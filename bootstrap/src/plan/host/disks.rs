//! A host waits until its install disk is certain, and until the user has decided about any other that is at risk.

use openshift_agent_api::disks::{self, Uncertain};
use openshift_agent_api::erase::OtherDisks;
use openshift_agent_api::foreign::capi::Cluster;
use openshift_agent_api::foreign::metal3::{BareMetalHost, Metal3MachineSpec};
use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use openshift_agent_api::stored::host_history::reported_disks;
use openshift_agent_installer::capabilities::InstallerCapabilities;
use openshift_agent_installer::host::{Disk, Host};
use openshift_agent_runtime::conditions::Wait;

use crate::plan::context::JoinContext;

pub struct DiskRules<'a> {
    pub cluster: &'a Cluster,
    pub installer: InstallerCapabilities,
}

#[derive(Debug, Default, PartialEq)]
pub struct DiskPlan<'a> {
    /// `None` leaves it at the one that Metal3 wrote a disk image to.
    pub install: Option<&'a Disk>,
    pub kept: Vec<&'a Disk>,
}

fn uncertain(uncertain: Uncertain) -> Wait {
    match uncertain {
        Uncertain::NoDisk(message) => Wait::new(Reason::NoInstallationDisk, message),
        Uncertain::SeveralDisks(message) => Wait::new(Reason::AmbiguousInstallationDisk, message),
    }
}

fn at_risk(message: String) -> Wait {
    Wait::new(Reason::OtherDisksAtRisk, message)
}

impl<'a> DiskRules<'a> {
    pub fn of(join: &JoinContext<'a>) -> Self {
        Self { cluster: &join.joining.cluster, installer: join.installer() }
    }

    fn choice(&self, host: Option<&BareMetalHost>) -> Result<Option<OtherDisks>, Wait> {
        OtherDisks::of(self.cluster, host).map_err(at_risk)
    }

    fn how_to_choose(&self, host: Option<&BareMetalHost>, value: &str) -> String {
        let place = host.map(|host| format!("BareMetalHost {} or ", host.name())).unwrap_or_default();
        format!("annotate {place}Cluster {} with {}={value}", self.cluster.name(), keys::OTHER_DISKS)
    }

    /// What Metal3 does as it provisions the host, before any Agent could report.
    pub fn before_boot(&self, host: &BareMetalHost, machine: &Metal3MachineSpec) -> Result<(), Wait> {
        if !machine.boots_live_iso() {
            disks::for_disk_image(host).map_err(uncertain)?;
        }
        if !machine.asks_for_cleaning()
            || disks::has_one_disk(host)
            || self.choice(Some(host))? == Some(OtherDisks::Erase)
        {
            return Ok(());
        }
        Err(at_risk(format!(
            "the machine template has automatedCleaningMode: metadata, so on BareMetalHost {} Metal3 would erase {}. \
             To keep the other disks, set that mode to disabled. To erase them, {}",
            host.name(),
            disks::every_disk(host),
            self.how_to_choose(Some(host), "erase")
        )))
    }

    /// What [`Self::at_approval`] will say, if the host still has the disks that its last Agent reported.
    pub fn expected_at_approval(&self, host: &BareMetalHost, machine: &Metal3MachineSpec) -> Result<(), Wait> {
        let reported = reported_disks(host);
        if reported.is_empty() {
            return if machine.boots_live_iso() {
                disks::expected_for_live_iso(host).map_err(uncertain)
            } else {
                Ok(())
            };
        }
        self.on_metal3(host, machine, &reported).map(drop).map_err(|Wait { reason, message }| {
            let advice =
                format!("If its disks have changed since its last install, remove its annotation {}", keys::DISKS);
            Wait::new(reason, format!("{message}. {advice}"))
        })
    }

    /// `asked` is the annotation `install-disk`.
    pub fn at_approval<'h>(
        &self,
        join: &JoinContext,
        host: &'h Host,
        asked: Option<&str>,
    ) -> Result<DiskPlan<'h>, Wait> {
        match join.joining.metal3.as_ref().and_then(|metal3| Some((metal3.host.as_deref()?, &metal3.machine.spec))) {
            Some((bare_metal_host, machine)) => self.on_metal3(bare_metal_host, machine, &host.disks),
            None => {
                let install = disks::by_annotation(&host.title(), asked, &host.disks).map_err(uncertain)?;
                let kept = self.other_disks(&host.title(), None, &host.disks, Some(install))?;
                Ok(DiskPlan { install: Some(install), kept })
            }
        }
    }

    fn on_metal3<'h>(
        &self,
        host: &BareMetalHost,
        machine: &Metal3MachineSpec,
        all: &'h [Disk],
    ) -> Result<DiskPlan<'h>, Wait> {
        let title = format!("BareMetalHost {}", host.name());
        if machine.boots_live_iso() {
            let install = disks::for_live_iso(host, all).map_err(uncertain)?;
            return Ok(DiskPlan {
                install: Some(install),
                kept: self.other_disks(&title, Some(host), all, Some(install))?,
            });
        }
        let written = disks::written_by_metal3(host, all);
        let kept = self.other_disks(&title, Some(host), all, written)?;
        match written {
            _ if kept.is_empty() => Ok(DiskPlan::default()),
            // The installer refuses to spare the disk that it takes for the install disk, so it must be told which.
            Some(_) => Ok(DiskPlan { install: written, kept }),
            None => Err(uncertain(Uncertain::SeveralDisks(format!(
                "nothing shows which of {} {title} has booted from, so the others cannot be kept. Set its \
                 spec.rootDeviceHints to that disk's wwn or serialNumber",
                disks::list(kept)
            )))),
        }
    }

    /// The disks that the installer must be told to spare.
    fn other_disks<'h>(
        &self,
        title: &str,
        host: Option<&BareMetalHost>,
        all: &'h [Disk],
        install: Option<&Disk>,
    ) -> Result<Vec<&'h Disk>, Wait> {
        let zeroed = disks::zeroed_by_installer(all, install);
        if zeroed.is_empty() {
            return Ok(Vec::new());
        }
        let risk = format!(
            "on {title} the installer would zero the first sector of each bootable disk besides the install disk: {}",
            disks::list(zeroed.iter().copied())
        );
        let (erase, unplug) = (self.how_to_choose(host, "erase"), "unplug them and reboot the host");
        match (self.choice(host)?, self.installer.can_keep_disks) {
            (Some(OtherDisks::Erase), _) => Ok(Vec::new()),
            (Some(OtherDisks::Keep), true) => Ok(zeroed),
            (Some(OtherDisks::Keep), false) => Err(at_risk(format!(
                "{risk}. They are to be kept, but only the installer's REST API can spare a disk, and this cluster \
                 uses its Kubernetes API. To keep them, {unplug}. To erase them, {erase}"
            ))),
            (None, true) => {
                Err(at_risk(format!("{risk}. To erase them, {erase}. To keep them, give it the value keep")))
            }
            (None, false) => Err(at_risk(format!("{risk}. To erase them, {erase}. To keep them, {unplug}"))),
        }
    }
}
