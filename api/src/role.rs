//! The role of a node.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum NodeRole {
    Master,
    /// A voting etcd member with no API server.
    Arbiter,
    #[default]
    Worker,
}

impl NodeRole {
    /// Those of a control plane's Machines.
    pub const OF_CONTROL_PLANE: [Self; 2] = [Self::Master, Self::Arbiter];

    /// As OpenShift and the installer spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Master => "master",
            Self::Arbiter => "arbiter",
            Self::Worker => "worker",
        }
    }

    pub fn of_installer(role: &str) -> Self {
        Self::OF_CONTROL_PLANE.into_iter().find(|known| known.as_str() == role).unwrap_or(Self::Worker)
    }

    /// Where a control plane's spec has `machineTemplate` and `openshiftAssistedConfigSpec` for this role.
    pub fn field(self) -> &'static str {
        if self == Self::Arbiter { "spec.arbiter" } else { "spec" }
    }
}
