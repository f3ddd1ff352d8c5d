//! The truth: sites that upgrade, fail and vanish, their control planes, and a user who edits everything.

use std::sync::Arc;

use fastrand::Rng;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use k8s_openapi::jiff::Timestamp;
use openshift_agent_api::common::LocalRef;
use openshift_agent_api::control_plane::OpenshiftAssistedControlPlane as ControlPlane;
use openshift_agent_api::day2::{ChangesStatus, RunningChange};
use openshift_agent_api::foreign::capi::Cluster;
use openshift_agent_api::keys;
use openshift_agent_api::meta::annotate;
use openshift_agent_api::upgrade_policy::UpgradePolicySpec;
use openshift_agent_api::windows::MaintenanceWindow;
use serde_json::json;

use super::checker;
use crate::context::turn;
use crate::fleet::ledger::Ledger;
use crate::fleet::member::{Member, MemberRef};
use crate::observed::upgrade_policy::{PolicyRules, PolicyView};

pub const POLICY: &str = "edge";
pub const TICK_SECONDS: i64 = 3600;
pub const SOAK_TICKS: i64 = 3;

#[derive(Clone, Default)]
pub struct Site {
    /// What the management cluster holds.
    pub member: Member,
    /// The hour at which its window of twelve opens.
    pub opens_at: Option<i64>,
    /// Newest first.
    pub history: Vec<String>,
    /// The release that it is being upgraded to, and since when.
    pub upgrading: Option<(String, i64)>,
    pub is_failing: bool,
    pub is_unreachable: bool,
}

pub struct World {
    pub rng: Rng,
    pub tick: i64,
    pub sites: Vec<Site>,
    pub spec: UpgradePolicySpec,
    pub ledger: Ledger,
    pub policy_version: u64,
    pub has_faults: bool,
    pub starts: usize,
    /// Counts restores, each of which restarts the managers.
    pub restores: usize,
    backup: Vec<Member>,
    revision: u64,
    heeds_windows: bool,
}

fn time(tick: i64) -> Timestamp {
    Timestamp::from_second(tick * TICK_SECONDS).unwrap()
}

impl World {
    pub fn new(seed: u64, heeds_windows: bool) -> Self {
        let mut rng = Rng::with_seed(seed);
        let wave = |ring: usize, limit: usize| {
            let selector = json!({"matchLabels": {"ring": ring.to_string()}});
            json!({"name": format!("ring-{ring}"), "selector": selector, "maxConcurrent": limit, "soakSeconds": SOAK_TICKS * TICK_SECONDS})
        };
        let waves = [wave(0, 1), wave(1, rng.usize(1..3)), wave(2, 2)];
        let spec = json!({"namespaceSelector": {}, "maxFailures": rng.u8(..3), "timeoutSeconds": 8 * TICK_SECONDS, "waves": waves});
        let site = |number: usize| {
            let id =
                MemberRef { namespace: "sites".into(), name: number.to_string(), uid: number.to_string(), version: 0 };
            let member = Member {
                id,
                wave: Some([0, 0, 1, 1, 1, 1, 2, 2, 2, 2][number]),
                counts: true,
                release: "2".into(),
                ..Default::default()
            };
            Site {
                member,
                opens_at: (rng.u8(..4) == 0).then(|| rng.i64(0..24)),
                history: vec!["1".into()],
                ..Default::default()
            }
        };
        let (sites, spec) = (Vec::from_iter((0..10).map(site)), serde_json::from_value(spec).unwrap());
        let (ledger, backup) = Default::default();
        Self {
            rng,
            tick: 0,
            sites,
            spec,
            ledger,
            policy_version: 0,
            has_faults: true,
            starts: 0,
            restores: 0,
            backup,
            revision: 0,
            heeds_windows,
        }
    }

    pub fn now(&self) -> Timestamp {
        time(self.tick)
    }

    pub fn members(&self) -> Vec<Member> {
        let seen = |site: &Site| Member { is_unknown: site.member.changes.is_none(), ..site.member.clone() };
        self.sites.iter().map(seen).collect()
    }

    pub fn is_prompt(&mut self) -> bool {
        !self.has_faults || self.rng.u8(..3) > 0
    }

    pub fn write(&mut self, position: usize, change: impl FnOnce(&mut Member)) {
        self.revision += 1;
        change(&mut self.sites[position].member);
        self.sites[position].member.id.version = self.revision;
    }

    pub fn misbehave(&mut self) {
        let position = self.rng.usize(..self.sites.len());
        let site = &mut self.sites[position];
        let is_at_rest = site.upgrading.is_none() && site.member.admission.is_none() && !site.member.has_started;
        match self.rng.u8(..24) {
            0..=3 => site.is_failing = site.upgrading.is_some() && !site.is_failing,
            4 => site.is_unreachable = true,
            5 | 6 => self.sites.iter_mut().for_each(|site| site.is_unreachable = false),
            // A user who moves a running upgrade into a full wave exceeds its limit without any start.
            7 if is_at_rest => {
                let wave = self.rng.usize(..3);
                self.write(position, |member| member.wave = Some(wave));
            }
            8 => self.edit_policy(|spec, rng| spec.paused = Some(rng.u8(..3) == 0)),
            9 => self.edit_policy(|spec, rng| spec.max_failures = Some(IntOrString::Int(rng.i32(0..3)))),
            10 => self.edit_policy(|spec, rng| {
                spec.waves[rng.usize(..3)].max_concurrent = Some(IntOrString::Int(rng.i32(1..4)))
            }),
            11 if self.tick % 4 == 0 => {
                (0..self.sites.len()).for_each(|all| self.write(all, |member| member.release = "3".into()))
            }
            12 => self.backup = self.sites.iter().map(|site| site.member.clone()).collect(),
            13 if self.tick % 2 == 0 => self.restore(),
            _ => {}
        }
    }

    fn edit_policy(&mut self, edit: impl FnOnce(&mut UpgradePolicySpec, &mut Rng)) {
        edit(&mut self.spec, &mut self.rng);
        self.policy_version += 1;
    }

    /// Git has the specs and the labels, and the backup the annotations. The status and the UIDs are lost.
    fn restore(&mut self) {
        self.restores += 1;
        for (position, old) in self.backup.clone().into_iter().enumerate() {
            self.write(position, |member| {
                member.id.uid += "+";
                (member.admission, member.has_started, member.changes) = (old.admission, old.has_started, None);
            });
        }
    }

    /// Ends the faults. Returns whether the rollout has ended.
    pub fn recover(&mut self) -> bool {
        if std::mem::take(&mut self.has_faults) {
            self.edit_policy(|spec, _| spec.paused = None);
            self.sites.iter_mut().for_each(|site| (site.is_failing, site.is_unreachable) = (false, false));
        }
        self.sites.iter().all(|site| site.history[0] == site.member.release && site.member.admission.is_none())
    }

    pub fn advance(&mut self) -> Result<(), String> {
        self.tick += 1;
        for position in 0..self.sites.len() {
            let is_over = !self.has_faults || self.rng.u8(..3) == 0;
            let site = &mut self.sites[position];
            if let Some((release, _)) = site.upgrading.take_if(|_| is_over && !site.is_failing) {
                site.history.insert(0, release);
            }
            if self.is_prompt() {
                self.reconcile_control_plane(position)?;
            }
        }
        Ok(())
    }

    /// By the provider's own gate: whether its window is open, and whether it is admitted.
    fn gate(&self, site: &Site) -> (bool, bool) {
        let (mut control_plane, mut cluster) = (ControlPlane::default(), Cluster::default());
        let window = |hour| MaintenanceWindow {
            start: format!("{hour:02}:00"),
            duration_minutes: 12 * 60,
            ..Default::default()
        };
        control_plane.spec.maintenance_windows.extend(site.opens_at.filter(|_| self.heeds_windows).map(window));
        control_plane.spec.upgrade.get_or_insert_default().policy_ref = Some(LocalRef::to(POLICY));
        control_plane.metadata.uid = Some(site.member.id.uid.clone());
        annotate(&mut control_plane.metadata, keys::ADMITTED, site.member.admission.as_deref());
        cluster.metadata.labels = site.member.wave.map(|ring| [("ring".to_owned(), ring.to_string())].into());
        let is_admitted = site.member.admission.is_some() && {
            let view = PolicyView {
                policy: Arc::new(PolicyRules { spec: self.spec.clone(), ..Default::default() }),
                selects_namespace: true,
            };
            turn::check_policy(&control_plane, &cluster, Some(&view), &site.member.release).is_ok()
        };
        (turn::check_window(&control_plane.spec, self.now(), "").is_ok(), is_admitted)
    }

    /// The record, then the request, then the status. It may crash between any two.
    fn reconcile_control_plane(&mut self, position: usize) -> Result<(), String> {
        let site = self.sites[position].clone();
        let is_due = !site.is_unreachable && site.upgrading.is_none() && site.history[0] != site.member.release;
        let (is_open, is_admitted) = if is_due { self.gate(&site) } else { (false, false) };
        let starts = is_open && is_admitted;
        let has_started =
            if site.is_unreachable { site.member.has_started } else { starts || site.upgrading.is_some() };
        if has_started != site.member.has_started {
            self.write(position, |member| member.has_started = has_started);
        }
        if starts && self.is_prompt() {
            checker::judge_start(self, &site)?;
            self.sites[position].upgrading = Some((site.member.release.clone(), self.tick));
            self.starts += 1;
        }
        if self.is_prompt() {
            let changes = self.report(&self.sites[position], is_open && !is_admitted);
            if changes != site.member.changes {
                self.write(position, |member| member.changes = changes);
            }
        }
        Ok(())
    }

    fn report(&self, site: &Site, is_ready: bool) -> Option<ChangesStatus> {
        let before = site.member.changes.clone();
        if site.is_unreachable {
            return Some(ChangesStatus { ready: None, healthy_since: None, ..before? });
        }
        let running = site.upgrading.clone().map(|(name, since)| RunningChange {
            name,
            since: Some(Time(time(since))),
            failing: site.is_failing,
            applied: false,
        });
        let since = before.filter(|before| before.taken == site.history).and_then(|before| before.healthy_since);
        Some(ChangesStatus {
            taken: site.history.clone(),
            ready: is_ready.then(|| site.member.release.clone()),
            healthy_since: running.is_none().then(|| since.unwrap_or(Time(self.now()))),
            running,
            ..Default::default()
        })
    }
}
