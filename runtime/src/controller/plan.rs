//! What a planner returns.

/// The steps of one feature. They are applied in order, up to the first that fails. Other features go on.
#[derive(Debug)]
pub struct Feature<Step> {
    pub name: &'static str,
    pub steps: Vec<Step>,
}

pub struct Plan<Step, Status> {
    pub features: Vec<Feature<Step>>,
    pub status: Status,
    /// Some feature could not be planned yet, so its lack of steps does not mean that its last failure is over.
    pub is_partial: bool,
}

impl<Step, Status> Plan<Step, Status> {
    pub fn without_steps(status: Status) -> Self {
        Self { features: Vec::new(), status, is_partial: false }
    }

    pub fn of_one_feature(name: &'static str, steps: Vec<Step>, status: Status) -> Self {
        Self { features: vec![Feature { name, steps }], status, is_partial: false }
    }

    /// Those of all features, in order.
    pub fn into_steps(self) -> Vec<Step> {
        self.features.into_iter().flat_map(|feature| feature.steps).collect()
    }
}
