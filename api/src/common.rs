//! Fields that several kinds share.

use std::collections::BTreeMap;

wire_types! {
    /// Names an object in the same namespace.
    #[schemars(extend("x-kubernetes-map-type" = "atomic"))]
    pub struct LocalRef {
        /// The object's name.
        #[serde(default)]
        pub name: String,
    }

    /// Names an object in the same namespace. Its API version comes from the labels of its CRD.
    pub struct ContractRef {
        /// The object's API group.
        #[schemars(length(min = 1, max = 253))]
        pub api_group: String,
        /// The object's kind.
        #[schemars(length(min = 1, max = 63))]
        pub kind: String,
        /// The object's name.
        #[schemars(length(min = 1, max = 253))]
        pub name: String,
    }

    /// Labels and annotations for the objects made from a template.
    pub struct TemplateMeta {
        /// Labels to set.
        pub labels: BTreeMap<String, String>,
        /// Annotations to set.
        pub annotations: BTreeMap<String, String>,
    }

    /// An outbound proxy.
    pub struct Proxy {
        /// The proxy for HTTP requests, as an http:// URL.
        pub http_proxy: Option<String>,
        /// The proxy for HTTPS requests, as an http:// or https:// URL.
        pub https_proxy: Option<String>,
        /// Domains, addresses and CIDRs to reach directly, separated by commas.
        pub no_proxy: Option<String>,
    }

    /// How long each step of a Machine's deletion may take. 0 means no limit.
    pub struct MachineDeletion {
        /// The time allowed for draining the Node.
        #[schemars(range(min = 0))]
        pub node_drain_timeout_seconds: Option<i32>,
        /// The time allowed for volumes to detach.
        #[schemars(range(min = 0))]
        pub node_volume_detach_timeout_seconds: Option<i32>,
        /// The time allowed for deleting the Node. Cluster API's default is 10.
        #[schemars(range(min = 0))]
        pub node_deletion_timeout_seconds: Option<i32>,
    }

    /// A further condition that a Machine needs in order to be ready.
    pub struct ReadinessGate {
        /// The type of the Machine's condition.
        #[schemars(length(min = 1, max = 316))]
        pub condition_type: String,
        /// Positive (the default) if True is the good status, otherwise Negative.
        #[schemars(extend("enum" = ["Positive", "Negative"]))]
        pub polarity: Option<String>,
    }

    /// A taint that Cluster API puts on a Machine's Node.
    pub struct MachineTaint {
        /// The taint's key.
        #[schemars(length(min = 1, max = 317))]
        pub key: String,
        /// The taint's value.
        pub value: Option<String>,
        /// The taint's effect.
        #[schemars(extend("enum" = ["NoSchedule", "PreferNoSchedule", "NoExecute"]))]
        pub effect: String,
        /// Whether the taint is kept in place, or set only once.
        #[schemars(extend("enum" = ["Always", "OnInitialization"]))]
        pub propagation: String,
    }
}

impl LocalRef {
    pub fn to(name: impl Into<String>) -> Self {
        Self { name: name.into() }
    }
}

/// The name in a reference. The API server stores `{}` with an empty name, which refers to nothing.
pub fn referenced(reference: &Option<LocalRef>) -> Option<&str> {
    reference.as_ref().map(|reference| reference.name.as_str()).filter(|name| !name.is_empty())
}

/// The text of an optional field, unless it is blank.
pub fn filled(field: &Option<String>) -> Option<&str> {
    field.as_deref().map(str::trim).filter(|text| !text.is_empty())
}
