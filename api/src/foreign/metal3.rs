//! Metal3: the infrastructure machine and the host behind it.

use std::collections::BTreeMap;

use kube::CustomResource;

use super::Condition;
use crate::check::labels;
use crate::common::LocalRef;
use crate::formats::bmc::Bmc;
use crate::formats::version::Architecture;
use crate::meta::Meta;

pub const INFRASTRUCTURE_GROUP: &str = "infrastructure.cluster.x-k8s.io";
pub const MACHINE_KIND: &str = "Metal3Machine";
pub const TEMPLATE_KIND: &str = "Metal3MachineTemplate";
pub const HOST_CRD: &str = "baremetalhosts.metal3.io";
pub const CLEANING_DISABLED: &str = "disabled";
/// The Node label by which every Metal3 release finds a host's Node.
pub const UUID_LABEL: &str = "metal3.io/uuid";
/// On an infrastructure machine: the namespace and name of the host that it has claimed.
pub const HOST_ANNOTATION: &str = "metal3.io/BareMetalHost";
pub const FAILURE_DOMAIN_LABEL: &str = "infrastructure.cluster.x-k8s.io/failure-domain";
/// On a free host: the control plane (`cp-NAME`) or MachineDeployment (`md-NAME`) that it is kept for.
pub const NODE_REUSE_LABEL: &str = "infrastructure.cluster.x-k8s.io/node-reuse";
/// Metal3 neither powers nor provisions such a host, and Ironic forgets it.
pub const DETACHED: &str = "baremetalhost.metal3.io/detached";
pub const REBOOT: &str = "reboot.metal3.io";
/// CAPM3 takes no host that has one of these.
const EXCLUDING_ANNOTATIONS: [&str; 3] =
    ["baremetalhost.metal3.io/paused", "capi.metal3.io/unhealthy", "capm3.metal3.io/unhealthy"];

partial_types! {
    /// Reads `v1beta1` as well as `v1beta2`.
    #[derive(CustomResource)]
    #[kube(group = "infrastructure.cluster.x-k8s.io", version = "v1beta2", kind = "Metal3Machine", namespaced)]
    #[kube(status = "Metal3MachineStatus", derive = "Default", derive = "PartialEq")]
    pub struct Metal3MachineSpec {
        pub data_template: Option<LocalRef>,
        pub image: Option<Image>,
        pub host_selector: HostSelector,
        pub automated_cleaning_mode: Option<String>,
    }

    pub struct Metal3MachineStatus {
        pub conditions: Vec<Condition>,
        /// Where `v1beta1` has the conditions that Cluster API reads.
        pub v1beta2: Option<NewerStatus>,
    }

    pub struct NewerStatus {
        pub conditions: Vec<Condition>,
    }

    #[derive(CustomResource)]
    #[kube(group = "infrastructure.cluster.x-k8s.io", version = "v1beta2", kind = "Metal3MachineTemplate", namespaced)]
    pub struct Metal3MachineTemplateSpec {
        pub template: MachineTemplate,
    }

    pub struct MachineTemplate {
        pub spec: Metal3MachineSpec,
    }

    #[derive(Eq, PartialOrd, Ord)]
    pub struct HostSelector {
        pub match_labels: BTreeMap<String, String>,
        pub match_expressions: Vec<Requirement>,
    }

    #[derive(Eq, PartialOrd, Ord)]
    pub struct Requirement {
        pub key: String,
        pub operator: String,
        pub values: Vec<String>,
    }

    pub struct Image {
        pub url: String,
        /// In `v1beta1`.
        pub format: Option<String>,
        /// In `v1beta2`.
        pub disk_format: Option<String>,
    }

    #[derive(CustomResource)]
    #[kube(group = "metal3.io", version = "v1alpha1", kind = "BareMetalHost", namespaced)]
    #[kube(status = "BareMetalHostStatus", derive = "Default", derive = "PartialEq")]
    pub struct BareMetalHostSpec {
        #[serde(rename = "bootMACAddress")]
        pub boot_mac_address: String,
        pub root_device_hints: Option<RootDeviceHints>,
        pub meta_data: Option<SecretRef>,
        pub consumer_ref: Option<ConsumerRef>,
        pub image: Option<Image>,
        pub automated_cleaning_mode: Option<String>,
        pub architecture: Option<String>,
        pub bmc: Option<BmcAccess>,
        pub online: Option<bool>,
        pub externally_provisioned: Option<bool>,
    }

    pub struct BmcAccess {
        pub address: String,
        pub credentials_name: String,
    }

    pub struct ConsumerRef {
        pub api_version: String,
        pub kind: String,
        pub name: String,
        pub namespace: String,
    }

    pub struct SecretRef {
        pub name: String,
    }

    pub struct RootDeviceHints {
        pub device_name: String,
        pub hctl: String,
        pub model: String,
        pub vendor: String,
        pub serial_number: String,
        pub min_size_gigabytes: Option<i64>,
        pub wwn: String,
        pub wwn_with_extension: String,
        pub wwn_vendor_extension: String,
        pub rotational: Option<bool>,
    }

    pub struct BareMetalHostStatus {
        pub hardware: Option<Hardware>,
        pub error_message: String,
        pub operational_status: String,
        pub powered_on: Option<bool>,
        pub provisioning: Provisioning,
    }

    pub struct Provisioning {
        pub state: String,
    }

    pub struct Hardware {
        pub hostname: String,
        pub cpu: Cpu,
        pub nics: Vec<Nic>,
        pub storage: Vec<Storage>,
    }

    pub struct Cpu {
        pub arch: String,
    }

    pub struct Nic {
        pub mac: String,
        pub ip: String,
    }

    pub struct Storage {
        pub name: String,
        pub alternate_names: Vec<String>,
        pub rotational: bool,
        pub size_bytes: i64,
        pub vendor: String,
        pub model: String,
        pub serial_number: String,
        pub wwn: String,
        pub wwn_with_extension: String,
        pub hctl: String,
    }
}

impl Image {
    /// True if the host boots it without writing it to disk.
    pub fn is_live_iso(&self) -> bool {
        self.disk_format.as_deref().or(self.format.as_deref()) == Some("live-iso")
    }
}

impl Metal3MachineSpec {
    pub fn boots_live_iso(&self) -> bool {
        self.image.as_ref().is_some_and(Image::is_live_iso)
    }

    /// True if the user has asked Metal3 to erase every disk, whenever it provisions or deprovisions the host.
    pub fn asks_for_cleaning(&self) -> bool {
        self.automated_cleaning_mode.as_deref().is_some_and(|mode| mode != CLEANING_DISABLED)
    }
}

impl Requirement {
    fn fault(&self) -> Option<String> {
        let Self { key, operator, values } = self;
        let is_number = |value: &String| value.parse::<i64>().is_ok();
        let need = match operator.to_lowercase().as_str() {
            "in" | "notin" => values.is_empty().then_some("at least one value"),
            "=" | "==" | "!=" => (values.len() != 1).then_some("exactly one value"),
            "exists" | "!" => (!values.is_empty()).then_some("an empty list of values"),
            "gt" | "lt" => (values.len() != 1 || !values.iter().all(is_number)).then_some("one whole number"),
            "doesnotexist" => return Some(format!("Metal3 knows the operator {operator} only as \"!\"")),
            _ => {
                return Some(format!(
                    "Metal3 has no operator {operator}. It has in, notin, exists, !, =, !=, gt and lt"
                ));
            }
        };
        need.map(|need| format!("the operator {operator} for {key} needs {need}"))
    }
}

impl HostSelector {
    /// Why CAPM3 would choose no host at all with it.
    pub fn fault(&self) -> Option<String> {
        let rules = || self.match_expressions.iter();
        let mut keys = self.match_labels.keys().chain(rules().map(|rule| &rule.key));
        let mut values = self.match_labels.values().chain(rules().flat_map(|rule| &rule.values));
        let invalid = keys.find(|key| !labels::is_key(key)).or_else(|| values.find(|value| !labels::is_value(value)));
        rules().find_map(Requirement::fault).or(invalid.map(|text| format!("{text:?} is not valid in a label")))
    }

    pub fn matches<'a>(&self, label: impl Fn(&str) -> Option<&'a str>) -> bool {
        let meets = |rule: &Requirement| {
            let value = label(&rule.key);
            let is_listed = value.is_some_and(|value| rule.values.iter().any(|listed| listed == value));
            let numbers = || Some((value?.parse::<i64>().ok()?, rule.values.first()?.parse::<i64>().ok()?));
            // Metal3 takes the operators of a label selector's text form, in any case.
            match rule.operator.to_lowercase().as_str() {
                "in" | "=" | "==" => is_listed,
                "notin" | "!=" => !is_listed,
                "exists" => value.is_some(),
                "!" => value.is_none(),
                "gt" => numbers().is_some_and(|(value, bound)| value > bound),
                "lt" => numbers().is_some_and(|(value, bound)| value < bound),
                _ => false,
            }
        };
        self.match_labels.iter().all(|(key, value)| label(key) == Some(value))
            && self.match_expressions.iter().all(meets)
    }
}

impl Metal3Machine {
    /// From here on Metal3 has copied the image to a host, or is about to.
    pub fn has_claimed_a_host(&self) -> bool {
        self.annotation(HOST_ANNOTATION).is_some()
    }

    /// The name of the host that Metal3 has claimed. Hosts in other namespaces are not ours to read.
    pub fn host_name(&self) -> Option<&str> {
        let (namespace, name) = self.annotation(HOST_ANNOTATION)?.split_once('/')?;
        (namespace == self.namespace()).then_some(name)
    }
}

impl BareMetalHost {
    pub fn state(&self) -> &str {
        self.status.as_ref().map_or("", |status| &status.provisioning.state)
    }

    /// True once Metal3 has let go of it, which is some time after the annotation.
    pub fn is_detached(&self) -> bool {
        self.annotation(DETACHED).is_some()
            && self.status.as_ref().is_some_and(|it| it.operational_status == "detached")
    }

    /// What an inspection has found.
    pub fn hardware(&self) -> Option<&Hardware> {
        self.status.as_ref()?.hardware.as_ref()
    }

    /// The boot MAC address and those of the inspected network cards, as the installer writes them.
    pub fn macs(&self) -> Vec<String> {
        let inspected = self.hardware().into_iter().flat_map(|hardware| &hardware.nics).map(|nic| &nic.mac);
        let all = std::iter::once(&self.spec.boot_mac_address).chain(inspected);
        all.filter(|mac| !mac.is_empty()).map(|mac| mac.to_lowercase().replace('-', ":")).collect()
    }

    /// The name of the Metal3Machine that has claimed the host, or for which it is reserved.
    pub fn consumer(&self) -> Option<&str> {
        let consumer = self.spec.consumer_ref.as_ref()?;
        (consumer.kind == MACHINE_KIND && consumer.namespace == self.namespace()).then_some(&consumer.name)
    }

    /// True if it is neither provisioned nor on its way to or from that.
    pub fn is_available(&self) -> bool {
        matches!(self.state(), "available" | "ready") && self.spec.image.is_none()
    }

    /// True once deprovisioning has ended. A host with RAID or firmware settings is then prepared again.
    pub fn is_deprovisioned(&self) -> bool {
        self.is_available() || (self.state() == "preparing" && self.spec.image.is_none())
    }

    /// True if CAPM3 would pass it over, whatever its state and labels.
    pub fn is_excluded(&self) -> bool {
        self.is_deleting()
            || self.status.as_ref().is_some_and(|status| !status.error_message.is_empty())
            || EXCLUDING_ANNOTATIONS.iter().any(|key| self.annotation(key).is_some())
    }

    /// The variables that its config drive has without a data template.
    pub fn default_metadata(&self) -> BTreeMap<String, String> {
        let names = ["NAME", "METAL3_NAME", "LOCAL_HOSTNAME"].map(|key| (key, self.name()));
        let all = [("UUID", self.uid()), ("METAL3_NAMESPACE", self.namespace())].into_iter().chain(names);
        all.map(|(key, value)| (format!("METADATA_{key}"), value.to_owned())).collect()
    }

    /// Metal3 is updating its firmware.
    pub fn is_being_serviced(&self) -> bool {
        self.status.as_ref().is_some_and(|status| status.operational_status == "servicing")
    }

    pub fn is_powered_off(&self) -> bool {
        self.status.as_ref().is_some_and(|status| status.powered_on == Some(false))
    }

    pub fn architecture(&self) -> Option<Architecture> {
        let inspected = self.hardware().map(|hardware| &hardware.cpu.arch);
        self.spec.architecture.iter().chain(inspected).find_map(|name| Architecture::parse(name))
    }

    /// Why the host would hang on a live ISO.
    pub fn live_iso_fault(&self) -> Option<String> {
        let bmc = Bmc::parse(&self.spec.bmc.as_ref()?.address).ok().filter(Bmc::lacks_virtual_media)?;
        Some(format!("a live ISO needs virtual media, which {}:// lacks", bmc.driver))
    }

    pub fn matches(&self, selector: &HostSelector) -> bool {
        selector.matches(|key| self.label(key))
    }
}

impl std::fmt::Display for HostSelector {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let labels = self.match_labels.iter().map(|(key, value)| format!("{key}={value}"));
        let rules = self
            .match_expressions
            .iter()
            .map(|rule| format!("{} {} [{}]", rule.key, rule.operator, rule.values.join(", ")));
        out.write_str(
            &labels.chain(rules).reduce(|all, next| format!("{all}, {next}")).unwrap_or_else(|| "any host".to_owned()),
        )
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_selector_that_metal3_cannot_build_is_named() {
        let fault = |key: &str, operator: &str, values: &[&str]| {
            let selector = json!({"matchExpressions": [{"key": key, "operator": operator, "values": values}]});
            serde_json::from_value::<HostSelector>(selector).unwrap().fault().unwrap_or_default()
        };
        assert_eq!([fault("a", "NotIn", &["b"]), fault("a", "!", &[]), fault("a", "Gt", &["1"])], ["", "", ""]);
        assert!(fault("a", "DoesNotExist", &[]).contains("only as \"!\""));
        assert!(fault("a", "Equals", &["b"]).contains("no operator Equals"));
        assert!(fault("a", "in", &[]).contains("at least one"));
        assert!(fault("a", "exists", &["b"]).contains("an empty list"));
        assert!(fault("a b", "exists", &[]).contains("not valid in a label"));
    }
}
