//! A figure over several runs.

#[derive(Debug, PartialEq)]
pub struct Spread {
    pub lowest: f64,
    pub median: f64,
    pub highest: f64,
}

impl Spread {
    /// Of at least one.
    pub fn of(mut all: Vec<f64>) -> Self {
        all.sort_by(f64::total_cmp);
        let last = all.len() - 1;
        Self { lowest: all[0], median: f64::midpoint(all[last / 2], all[last.div_ceil(2)]), highest: all[last] }
    }
}

impl std::fmt::Display for Spread {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{:.1} ({:.1} to {:.1})", self.median, self.lowest, self.highest)
    }
}
