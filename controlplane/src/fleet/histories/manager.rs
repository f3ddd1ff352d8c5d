//! One shard's manager: its caches lag, its writes are conditional, and it crashes between any two.

use super::checker;
use super::world::{POLICY, World};
use crate::fleet::plan::{Input, Step, plan};
use crate::fleet::rules::Rule;

pub struct Manager {
    cache: Input,
    policy_version: u64,
    restores: usize,
}

impl Manager {
    pub fn new(world: &World, waived: Option<Rule>) -> Self {
        let cache = Input {
            name: POLICY.to_owned(),
            spec: world.spec.clone(),
            members: world.members(),
            waived,
            ..Default::default()
        };
        Self { cache, policy_version: 0, restores: 0 }
    }

    /// Each kind has a watch of its own.
    fn catch_up(&mut self, world: &mut World) {
        let has_restarted = std::mem::replace(&mut self.restores, world.restores) != world.restores;
        self.cache.now = world.now();
        if has_restarted || !world.has_faults || world.rng.u8(..3) == 0 {
            self.cache.members = world.members();
        }
        if has_restarted || world.is_prompt() {
            (self.cache.spec, self.cache.ledger, self.policy_version) =
                (world.spec.clone(), world.ledger.clone(), world.policy_version);
        }
    }

    pub fn reconcile(&mut self, world: &mut World) -> Result<(), String> {
        for _ in 0..3 {
            self.catch_up(world);
            for step in plan(&self.cache).0 {
                if world.is_prompt() {
                    self.take(step, world)?;
                }
            }
        }
        Ok(())
    }

    fn take(&self, step: Step, world: &mut World) -> Result<(), String> {
        match step {
            Step::StoreLedger(ledger) if self.policy_version == world.policy_version => {
                world.ledger = ledger;
                world.policy_version += 1;
            }
            Step::StoreLedger(_) => {}
            Step::SetAdmission(id, admission) => {
                let Some(position) = world.sites.iter().position(|site| site.member.id == id) else { return Ok(()) };
                if admission.as_ref().is_some_and(|admission| admission.contains(POLICY)) {
                    checker::judge_admission(world, &world.sites[position], &self.cache)?;
                }
                world.write(position, |member| member.admission = admission);
            }
        }
        Ok(())
    }
}
