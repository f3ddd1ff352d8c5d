//! The flags of the back end for the installer's Kubernetes API.

use clap::builder::BoolishValueParser;
use clap::{ArgAction, Args, ValueEnum};
use openshift_agent_runtime::{Error, Result};

/// The namespace and name of the Secret in which the installer's operator keeps its CA.
pub const DEFAULT_CA: (&str, &str) = ("assisted-installer", "assisted-installer-ca");

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum CaResource {
    Secret,
    Configmap,
}

/// Where the installer's services are, and which CA they use.
#[derive(Args, Clone, Debug)]
pub struct Addresses {
    /// Reach the installer through its Services, and not at the addresses that it publishes. On OpenShift, ISOs keep theirs.
    #[arg(long, env = "USE_INTERNAL_IMAGE_URL", action = ArgAction::Set, num_args = 0..=1, require_equals = true)]
    #[arg(default_value = "false", default_missing_value = "true", value_parser = BoolishValueParser::new())]
    pub use_internal_image_url: bool,

    /// The installer's Service.
    #[arg(long, env = "ASSISTED_SERVICE_NAME", default_value = "assisted-service")]
    pub assisted_service_name: String,

    /// Its namespace. Default: the InfraEnv's.
    #[arg(long, env = "ASSISTED_INSTALLER_NAMESPACE", default_value = "", hide_default_value = true)]
    pub assisted_installer_namespace: String,

    /// The Service that serves ISOs.
    #[arg(long, env = "IMAGE_SERVICE_NAME", default_value = "assisted-image-service")]
    pub image_service_name: String,

    /// Its namespace. Default: the manager's own.
    #[arg(long, env = "IMAGE_SERVICE_NAMESPACE", default_value = "", hide_default_value = true)]
    pub image_service_namespace: String,

    /// The object with the installer's CA. The default one may be missing.
    #[arg(long, env = "ASSISTED_CA_BUNDLE_NAME", default_value = DEFAULT_CA.1)]
    pub assisted_ca_bundle_name: String,

    /// Its namespace. Set both to nothing for no CA.
    #[arg(long, env = "ASSISTED_CA_BUNDLE_NAMESPACE", default_value = DEFAULT_CA.0)]
    pub assisted_ca_bundle_namespace: String,

    /// Its kind.
    #[arg(long, env = "ASSISTED_CA_BUNDLE_RESOURCE", value_enum, ignore_case = true, default_value = "secret")]
    pub assisted_ca_bundle_resource: CaResource,

    /// The key that holds the CA.
    #[arg(long, env = "ASSISTED_CA_BUNDLE_KEY", default_value = "ca.crt")]
    pub assisted_ca_bundle_key: String,
}

impl Addresses {
    /// Fills in what depends on the manager's own namespace, and refuses half a CA reference.
    pub fn complete(mut self, own_namespace: Option<&str>) -> Result<Self> {
        if self.assisted_ca_bundle_name.is_empty() != self.assisted_ca_bundle_namespace.is_empty() {
            return Err(Error::new("set both ASSISTED_CA_BUNDLE_NAME and ASSISTED_CA_BUNDLE_NAMESPACE, or neither"));
        }
        if self.image_service_namespace.is_empty() {
            self.image_service_namespace = own_namespace.unwrap_or_default().to_owned();
        }
        Ok(self)
    }
}
