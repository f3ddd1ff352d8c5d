//! One lab for all in this process who ask with the same options.

use std::sync::{Arc, Weak};

use anyhow::{Result, anyhow};
use parking_lot::Mutex;
use tokio::runtime::Runtime;

use super::{Lab, Options};

/// A lab apart stops when nobody holds this any more, since even an idle one takes processor time. The others run on.
pub struct SharedLab {
    pub lab: &'static Lab,
    /// Its own, since each test's ends with that test.
    runtime: Option<Runtime>,
}

/// Locked while its lab starts, which holds up no user of another.
type Slot = Mutex<Result<Weak<SharedLab>, String>>;

impl SharedLab {
    pub fn get(options: Options) -> Result<Arc<Self>> {
        static SLOTS: Mutex<Vec<(Options, Arc<Slot>)>> = Mutex::new(Vec::new());
        let slot = {
            let mut slots = SLOTS.lock();
            let known = slots.iter().find(|(known, _)| *known == options).map(|(_, slot)| slot.clone());
            known.unwrap_or_else(|| slots.push_mut((options, Arc::new(Mutex::new(Ok(Weak::new()))))).1.clone())
        };
        let mut slot = slot.lock();
        if let Some(running) = slot.as_ref().map_err(|error| anyhow!("{error}"))?.upgrade() {
            return Ok(running);
        }
        let started = std::thread::spawn(move || Self::start(options)).join();
        let started = started.unwrap_or_else(|_| Err(anyhow!("it panicked")));
        let started = started.map(Arc::new).map_err(|error| format!("the lab did not start: {error:#}"));
        *slot = started.as_ref().map(Arc::downgrade).map_err(Clone::clone);
        if options.apart.is_empty() {
            std::mem::forget(started.clone());
        }
        started.map_err(|error| anyhow!(error))
    }

    fn start(options: Options) -> Result<Self> {
        let runtime = Runtime::new()?;
        let lab = Box::leak(Box::new(runtime.block_on(Lab::start(options))?));
        Ok(Self { lab, runtime: Some(runtime) })
    }
}

impl Drop for SharedLab {
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
        self.lab.stop();
    }
}

impl Lab {
    /// The shared lab with these options, which then runs until the process ends.
    pub fn shared(options: Options) -> Result<&'static Self> {
        Ok(Box::leak(Box::new(SharedLab::get(options)?)).lab)
    }
}
