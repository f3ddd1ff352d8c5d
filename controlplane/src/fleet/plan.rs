//! Decides which clusters a policy admits.

use std::collections::BTreeMap;

use k8s_openapi::jiff::Timestamp;
use openshift_agent_api::upgrade_policy::{UpgradePolicySpec, UpgradePolicyStatus};

use super::ledger::{BATCH, Ledger};
use super::member::{Member, MemberRef};
use super::rules::{Block, Rule};
use crate::context::turn::admission;

#[derive(Default)]
pub struct Input {
    pub now: Timestamp,
    pub name: String,
    pub spec: UpgradePolicySpec,
    pub ledger: Ledger,
    /// By namespace and name, which is the order of the queue.
    pub members: Vec<Member>,
    /// Some members may be missing, or older than others.
    pub is_incomplete: bool,
    #[cfg(test)]
    pub waived: Option<Rule>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    StoreLedger(Ledger),
    SetAdmission(MemberRef, Option<String>),
}

/// By the position of a wave, and a change that one of its clusters asks for.
pub type Blocks<'a> = BTreeMap<(usize, &'a str), Option<Block<'a>>>;

/// It admits nothing. Writing it gives the control plane a new version, which settles its entry in the ledger.
const WITHDRAWN: &str = "withdrawn";

pub fn plan(input: &Input) -> (Vec<Step>, UpgradePolicyStatus) {
    let mut blocks = Blocks::new();
    for (member, wave) in
        input.members.iter().filter(|member| member.counts).filter_map(|member| Some((member, member.wave?)))
    {
        for change in member.pending() {
            blocks.entry((wave, change)).or_insert_with(|| input.block(wave, change));
        }
    }
    let admitted = admitted(input, &blocks);
    (steps(input, &admitted), super::status::of(input, &blocks))
}

/// By UID: the admission of each cluster that should have one, and has not used it.
fn admitted<'a>(input: &'a Input, blocks: &Blocks) -> BTreeMap<&'a str, String> {
    let mut admitted = BTreeMap::new();
    if input.spec.is_paused() || input.spec.check().is_err() {
        return admitted;
    }
    for (position, wave) in input.spec.waves.iter().enumerate() {
        let held =
            input.members.iter().filter(|member| member.wave == Some(position) && input.holds_place(member)).count();
        let limit =
            if input.enforces(Rule::Limit) { wave.max_concurrent(input.in_wave(position).count()) } else { usize::MAX };
        let candidate = |member: &'a Member| {
            let change = member
                .ready()
                .filter(|change| matches!(blocks.get(&(position, change)), Some(None)) && !input.holds_place(member))?;
            Some((member, admission(&member.id.uid, &input.name, &wave.name, change)))
        };
        let mut queue = Vec::from_iter(input.in_wave(position).filter_map(candidate));
        queue.sort_by_key(|(member, admission)| member.admission.as_ref() != Some(admission));
        admitted.extend(
            queue
                .into_iter()
                .take(limit.saturating_sub(held))
                .map(|(member, admission)| (member.id.uid.as_str(), admission)),
        );
    }
    admitted
}

fn steps(input: &Input, admitted: &BTreeMap<&str, String>) -> Vec<Step> {
    let wanted = |member: &Member| admitted.get(member.id.uid.as_str());
    // A place is free only once the cache shows that its admission is gone.
    let is_void = |member: &&Member| {
        let is_in_use = input.holds_place(member) && !member.is_unknown;
        member.admission.is_some() && member.admission.as_ref() != wanted(member) && !is_in_use
    };
    let taken_back =
        Vec::from_iter(input.members.iter().filter(is_void).map(|member| Step::SetAdmission(member.id.clone(), None)));
    if !taken_back.is_empty() || input.is_incomplete {
        return taken_back;
    }
    let set = |member: &Member| {
        Step::SetAdmission(
            member.id.clone(),
            Some(wanted(member).map_or_else(|| format!("{WITHDRAWN} at {}", member.id.version), String::clone)),
        )
    };
    let new = input.members.iter().filter(|member| member.admission.is_none() && wanted(member).is_some());
    let new = Vec::from_iter(new.take(BATCH));
    match input.ledger.unsettled(&input.members) {
        _ if !input.enforces(Rule::Ledger) => new.into_iter().map(set).collect(),
        Some(unsettled) if !unsettled.is_empty() => unsettled.into_iter().map(set).collect(),
        Some(_) if !new.is_empty() => {
            vec![Step::StoreLedger(Ledger(new.into_iter().map(|member| member.id.clone()).collect()))]
        }
        _ => Vec::new(),
    }
}
