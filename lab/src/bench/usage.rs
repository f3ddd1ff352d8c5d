//! What a process has used, as Linux accounts for it.

use std::time::Duration;

use anyhow::{Context, Result};

#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub cpu: Duration,
    pub resident_mib: f64,
    pub peak_mib: f64,
    pub sockets: usize,
}

impl Usage {
    pub fn of(process: u32) -> Result<Self> {
        let read = |file: &str| std::fs::read_to_string(format!("/proc/{process}/{file}")).context("it has ended");
        let (stat, status) = (read("stat")?, read("status")?);
        // The program's name comes before the numbers, and may hold spaces. A tick is 10 ms on every architecture.
        let numbers = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
        let ticks = numbers.skip(11).take(2).map(str::parse::<u64>).sum::<Result<u64, _>>()?;
        let mib = |key: &str| {
            let line = status.lines().find_map(|line| line.strip_prefix(key)).context("no memory is reported")?;
            anyhow::Ok(line.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
        };
        let targets = std::fs::read_dir(format!("/proc/{process}/fd"))?.flatten().flat_map(|it| it.path().read_link());
        Ok(Self {
            cpu: Duration::from_millis(ticks * 10),
            resident_mib: mib("VmRSS:")?,
            peak_mib: mib("VmHWM:")?,
            sockets: targets.filter(|target| target.to_string_lossy().starts_with("socket:")).count(),
        })
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            cpu: self.cpu + other.cpu,
            resident_mib: self.resident_mib + other.resident_mib,
            peak_mib: self.peak_mib + other.peak_mib,
            sockets: self.sockets + other.sockets,
        }
    }
}
