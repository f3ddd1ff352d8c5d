//! The install-config override. The installer decodes it into its own, smaller idea of an install-config.

use serde_json::Value;

use super::networks::Install;
use super::{Verdict, proxy};
use crate::check::network::{self, Networks};
use crate::check::{Location, Problem, Problems, text};
use crate::common::Proxy;
use crate::keys;

const OVERRIDE: Location = Location::Annotation(keys::INSTALL_CONFIG_OVERRIDE);

enum Shape {
    Text,
    OneOf(&'static [&'static str]),
    Number,
    Flag,
    List(&'static Shape),
    Fields(&'static [(&'static str, Shape)]),
    Any,
}

use Shape::*;

const TEXTS: Shape = List(&Text);
const MIRRORS: Shape = List(&Fields(&[("source", Text), ("mirrors", TEXTS)]));
const POOL: Shape = Fields(&[
    ("hyperthreading", OneOf(&["", "Enabled", "Disabled"])),
    ("name", Text),
    ("replicas", Number),
    ("fencing", Any),
]);
const NETWORKING: Shape = Fields(&[
    ("networkType", Text),
    ("clusterNetwork", List(&Fields(&[("cidr", Text), ("hostPrefix", Number)]))),
    ("machineNetwork", List(&Fields(&[("cidr", Text)]))),
    ("serviceNetwork", TEXTS),
]);
const BARE_METAL: Shape = Fields(&[
    ("provisioningNetwork", OneOf(&["", "Managed", "Unmanaged", "Disabled"])),
    ("apiVIPs", TEXTS),
    ("apiVIP", Text),
    ("ingressVIPs", TEXTS),
    ("ingressVIP", Text),
    ("hosts", List(&Any)),
    ("clusterOSImage", Text),
    ("clusterProvisioningIP", Text),
    ("provisioningNetworkInterface", Text),
    ("provisioningNetworkCIDR", Text),
    ("provisioningDHCPRange", Text),
    ("additionalNTPServers", TEXTS),
    ("loadBalancer", Fields(&[("type", Text)])),
]);
const EXTERNAL: Shape = Fields(&[("platformName", Text), ("cloudControllerManager", Text)]);
/// As of assisted-service's `internal/installcfg/installcfg.go`.
const INSTALL_CONFIG: Shape = Fields(&[
    ("apiVersion", Text),
    ("baseDomain", Text),
    ("proxy", Fields(&[("httpProxy", Text), ("httpsProxy", Text), ("noProxy", Text)])),
    ("networking", NETWORKING),
    ("metadata", Fields(&[("name", Text)])),
    ("compute", List(&POOL)),
    ("controlPlane", POOL),
    ("arbiter", POOL),
    (
        "platform",
        Fields(&[
            ("baremetal", BARE_METAL),
            ("none", Fields(&[])),
            ("external", EXTERNAL),
            ("vsphere", Any),
            ("nutanix", Any),
        ]),
    ),
    ("bootstrapInPlace", Fields(&[("installationDisk", Text)])),
    ("fips", Flag),
    ("cpuPartitioningMode", OneOf(&["", "None", "AllNodes"])),
    ("pullSecret", Text),
    ("sshKey", Text),
    ("additionalTrustBundle", Text),
    ("additionalTrustBundlePolicy", OneOf(&["", "Proxyonly", "Always"])),
    ("imageContentSources", MIRRORS),
    ("imageDigestSources", MIRRORS),
    ("capabilities", Fields(&[("baselineCapabilitySet", Text), ("additionalEnabledCapabilities", TEXTS)])),
    ("featureSet", Text),
    ("featureGates", TEXTS),
    ("osImageStream", Text),
]);

pub fn check(install: &Install, verdict: &mut Verdict) {
    let given = install.settings.install_config.as_deref().and_then(|json| serde_json::from_str(json).ok());
    let Some(given) = given else { return };
    let config = decode(given, &INSTALL_CONFIG, "", verdict);
    let text = |pointer: &str| config.pointer(pointer).and_then(Value::as_str).filter(|it| !it.is_empty());
    let refusals = &mut verdict.refusals;
    if ["/imageContentSources", "/imageDigestSources"].iter().all(|list| !entries(&config, list).is_empty()) {
        refusals.add(OVERRIDE, "has both imageContentSources and imageDigestSources. Keep the second");
    }
    if let Some(cause) = text("/additionalTrustBundle").and_then(bundle_fault) {
        refusals.add(OVERRIDE, format!("its additionalTrustBundle {cause}"));
    }
    let [http_proxy, https_proxy, no_proxy] =
        ["httpProxy", "httpsProxy", "noProxy"].map(|key| text(&format!("/proxy/{key}")).map(str::to_owned));
    if let Err(cause) = proxy::exceptions_of_cluster(&Proxy { http_proxy, https_proxy, no_proxy }) {
        refusals.add(OVERRIDE, format!("in its proxy.noProxy, {cause}"));
    }
    refusals.keep(OVERRIDE, one_platform(install, &config));
    if let Some(networking) = config.get("networking") {
        check_networking(install, networking, verdict);
    }
}

/// The fields that the installer knows, in its spelling, since Go reads their names in any case.
fn decode(value: Value, shape: &Shape, at: &str, verdict: &mut Verdict) -> Value {
    let wanted = match (shape, value) {
        (Fields(known), Value::Object(fields)) => {
            let decoded = fields.into_iter().filter_map(|(key, value)| {
                let at = if at.is_empty() { key.clone() } else { format!("{at}.{key}") };
                let found = known.iter().find(|(name, _)| name.eq_ignore_ascii_case(&key));
                if found.is_none() {
                    let problem =
                        Problem::new(OVERRIDE, format!("the installer refuses the field {at}, which it does not know"));
                    verdict.warnings.push(problem.with_fix("Remove the field, unless your installer is newer"));
                }
                found.map(|(name, shape)| (*name, decode(value, shape, &at, verdict)))
            });
            return decoded.collect();
        }
        (List(each), Value::Array(items)) => {
            return items.into_iter().map(|it| decode(it, each, at, verdict)).collect();
        }
        (OneOf(allowed), Value::String(text)) if allowed.contains(&text.as_str()) => return text.into(),
        (Number, value) if value.is_i64() => return value,
        (Any, value) | (_, value @ Value::Null) | (Text, value @ Value::String(_)) | (Flag, value @ Value::Bool(_)) => {
            return value;
        }
        (OneOf(allowed), _) => format!("one of{}", allowed.join(" ")),
        (Text, _) => "text".to_owned(),
        (Number, _) => "a whole number".to_owned(),
        (Flag, _) => "true or false, without quotes".to_owned(),
        (List(_), _) => "a list".to_owned(),
        (Fields(_), _) => "an object".to_owned(),
    };
    verdict.refusals.add(OVERRIDE, format!("its {at} must be {wanted}"));
    Value::Null
}

fn entries<'a>(config: &'a Value, pointer: &str) -> &'a [Value] {
    config.pointer(pointer).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

fn bundle_fault(pem: &str) -> Option<String> {
    let ends_well = pem.strip_suffix('\n').unwrap_or(pem).trim_end_matches('\r').ends_with("-----END CERTIFICATE-----");
    let trailing = || (!ends_well).then(|| "has text or an empty line after its last certificate".to_owned());
    text::certificates(pem).err().or_else(|| text::other_than_certificates(pem)).or_else(trailing)
}

/// The override is laid over the platform that the spec selects, and only `null` takes that one away.
fn one_platform(install: &Install, config: &Value) -> Result<(), String> {
    let Some(platforms) = config.get("platform").and_then(Value::as_object) else { return Ok(()) };
    let own = match install.settings {
        settings if settings.external_platform.is_some() => "external",
        settings if settings.networks.has_vips() => "baremetal",
        _ => "none",
    };
    let other = platforms.iter().find(|(name, fields)| *name != own && !fields.is_null());
    match other.filter(|_| platforms.get(own) != Some(&Value::Null)) {
        Some((name, _)) => {
            Err(format!("sets platform.{name}, but the spec selects {own}, and a cluster has one platform"))
        }
        None => Ok(()),
    }
}

/// The installer validates the spec's networks, and `openshift-install` those that the override makes of them.
fn check_networking(install: &Install, networking: &Value, verdict: &mut Verdict) {
    let (own, mut found) = (&install.settings.networks, Verdict::default());
    let mut cidrs = |list: &str| {
        let cidr = |entry: &Value| entry.get("cidr").unwrap_or(entry).as_str().unwrap_or_default().to_owned();
        let texts = networking.get(list)?.as_array()?.iter().map(cidr);
        Some(network::cidrs(format!("networking.{list}").into(), texts, &mut found.refusals))
    };
    let host_prefix = |index: usize| {
        let given = entries(networking, "/clusterNetwork").get(index)?.get("hostPrefix").and_then(Value::as_i64);
        given.and_then(|prefix| prefix.try_into().ok()).or(own.pods.get(index).map(|(_, prefix)| *prefix))
    };
    let with_prefixes =
        |pods: Vec<_>| pods.into_iter().zip(0..).map(|(it, at)| (it, host_prefix(at).unwrap_or_default())).collect();
    let network_type = networking.get("networkType").and_then(Value::as_str).map(str::to_owned);
    let networks = Networks {
        pods: cidrs("clusterNetwork").map_or_else(|| own.pods.clone(), with_prefixes),
        services: cidrs("serviceNetwork").unwrap_or_else(|| own.services.clone()),
        machines: cidrs("machineNetwork").unwrap_or_else(|| own.machines.clone()),
        network_type: network_type.or_else(|| own.network_type.clone()),
        ..own.clone()
    };
    network::compare(&networks, install.nodes(), &mut found.refusals);
    install.check(&networks, &mut found);
    // What is wrong without the override too is said at its own field.
    let mut without = Problems::default();
    network::compare(own, install.nodes(), &mut without);
    found.refusals.0.retain(|problem| !without.0.contains(problem) && !verdict.refusals.0.contains(problem));
    for problem in found.refusals.0 {
        let message =
            format!("with its networking, {}", problem.to_string().replace("spec.config.networking", "networking"));
        verdict.refusals.push(Problem { location: OVERRIDE, message, ..problem });
    }
}
