//! The hardware: it boots, its agent registers, and it installs when told to.

mod hardware;
mod ignition;
mod install;

use std::time::Instant;

pub use hardware::{Disk, Hardware};
pub use ignition::Ignition;

use super::{
    State, View,
    installer::{Database, Refusal},
    plan::Plan,
};

/// An installed disk holds this, and the ID of its cluster.
const SYSTEM: &str = "OpenShift ";
const OWN_DISK: &str = "its own disk";

#[derive(Clone, Debug, serde::Deserialize, serde::Serialize)]
pub enum Medium {
    /// A CoreOS disk image, with this user data.
    UserData(String),
    /// The ISO at this URL.
    LiveIso(String),
}

/// All that ever happened to a host.
#[derive(Clone, Debug, Default, serde::Deserialize, serde::Serialize)]
pub struct HostRecord {
    pub boots: Vec<Medium>,
    pub installs: Vec<Install>,
    /// Each time the installer turned it away, and why.
    pub turned_away: Vec<String>,
    /// Each boot that led nowhere: bad Ignition, a placeholder URL, an InfraEnv that has gone.
    pub dead_boots: Vec<String>,
}

#[derive(Clone, Debug, serde::Deserialize, serde::Serialize)]
pub struct Install {
    /// The name of the disk that was written, such as `sda`.
    pub disk: String,
    pub role: String,
    pub hostname: String,
    pub installer_args: Vec<String>,
    pub pool: String,
    /// From the Agent's `ignitionConfigOverrides`.
    pub ignition: Ignition,
}

#[derive(serde::Deserialize, serde::Serialize)]
#[serde(bound(deserialize = "'de: 'static"))]
pub struct Host {
    pub hardware: Hardware,
    pub record: HostRecord,
    pub(super) running: Option<Boot>,
    /// Set where a cloud provider names the Node.
    pub(super) provider_id: Option<String>,
    /// The `uuid` on Metal3's config drive.
    pub(super) metal3_uid: String,
    #[serde(skip)]
    pub(super) changing_since: Option<Instant>,
    /// The name of the disk that Metal3 has written a disk image to.
    #[serde(default)]
    pub(super) image_disk: Option<String>,
}

#[derive(serde::Deserialize, serde::Serialize)]
pub(super) struct Boot {
    cluster: String,
    image: String,
    #[serde(skip, default = "Instant::now")]
    since: Instant,
    tried_to_register: bool,
}

impl Host {
    pub fn new(hardware: Hardware) -> Self {
        let (record, metal3_uid) = Default::default();
        Self { hardware, record, running: None, provider_id: None, metal3_uid, changing_since: None, image_disk: None }
    }

    /// `cluster` picks the knobs that apply.
    pub fn boot(&mut self, cluster: &str, image: &str, medium: Medium) {
        self.record.boots.push(medium);
        self.changing_since = None;
        self.running = Some(Boot {
            cluster: cluster.into(),
            image: image.into(),
            since: Instant::now(),
            tried_to_register: false,
        });
    }

    /// The last install, if its disk still holds it, and the ID of its cluster.
    pub(super) fn installed_system(&self) -> Option<(&Install, &str)> {
        let install = self.record.installs.last()?;
        let disk = self.hardware.disks.iter().find(|disk| disk.name == install.disk)?;
        Some((install, disk.contents.strip_prefix(SYSTEM)?))
    }

    /// Powers the host on with no image, so that it starts whatever is on its disk.
    pub(super) fn start_from_disk(&mut self) {
        let (cluster, since) = (String::new(), Instant::now());
        self.running = Some(Boot { cluster, image: OWN_DISK.into(), since, tried_to_register: true });
    }

    /// Metal3 takes whatever the host runs for this image.
    pub(super) fn take_for(&mut self, image: &str) {
        self.running.iter_mut().for_each(|boot| boot.image = image.into());
    }

    pub(super) fn runs_old_system(&self) -> bool {
        self.image() == Some(OWN_DISK)
    }

    pub fn power_off(&mut self) {
        self.running = None;
        self.changing_since = None;
    }

    pub fn image(&self) -> Option<&str> {
        self.running.as_ref().map(|boot| boot.image.as_str())
    }

    /// Whether the host is on and has not been booted since its `boot`th boot.
    pub(super) fn still_runs(&self, boot: usize) -> bool {
        self.running.is_some() && self.record.boots.len() == boot
    }

    pub(super) fn boots_from_disk(&self) -> bool {
        matches!(self.record.boots.last(), Some(Medium::UserData(_)))
    }
}

pub(super) fn step(view: &View, state: &mut State, plan: &mut Plan) {
    // An agent keeps trying while the installer is down, so it loses nothing.
    if state.knobs.installer_down {
        return;
    }
    for (name, host) in &mut state.hosts {
        let Some(boot) = host.running.as_mut().filter(|boot| !boot.tried_to_register) else { continue };
        let held = state.cluster_knobs.get(&boot.cluster).is_some_and(|knobs| knobs.hold_registration);
        if held || !plan.waited(boot.since, 1) {
            continue;
        }
        // A refused agent never tries again.
        boot.tried_to_register = true;
        match register(&mut state.installer, name, host, state.knobs.has_routes) {
            Ok(()) => {}
            Err(Refusal::WrongTime(why)) => host.record.turned_away.push(why),
            Err(Refusal::DeadBootData(why)) => host.record.dead_boots.push(why),
        }
    }
    for index in 0..state.installer.hosts.len() {
        install::advance(view, state, index, plan);
    }
}

fn register(installer: &mut Database, name: &str, host: &Host, has_routes: bool) -> Result<(), Refusal> {
    let token = match host.record.boots.last() {
        Some(Medium::UserData(text)) => {
            let ignition = Ignition::parse(text).map_err(|error| Refusal::DeadBootData(format!("{error:#}")))?;
            ignition.agent_token().map(str::to_owned)
        }
        Some(Medium::LiveIso(url)) if has_routes && url.starts_with("http://") => {
            return Err(Refusal::DeadBootData("the image service speaks TLS on that port".into()));
        }
        Some(Medium::LiveIso(url)) => {
            url.split('/').skip_while(|part| !["byapikey", "bytoken"].contains(part)).nth(1).map(str::to_owned)
        }
        None => None,
    };
    let token = token.ok_or_else(|| Refusal::DeadBootData("the bootstrap data holds no discovery agent".into()))?;
    installer.register(&token, name, host)
}
