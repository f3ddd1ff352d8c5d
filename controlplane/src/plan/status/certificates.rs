//! Certificates that run out: that of the admin kubeconfig, and those of the kubelets at a site that was off.

use base64::Engine;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use k8s_openapi::jiff::SignedDuration;
use k8s_openapi::jiff::Timestamp;
use openshift_agent_api::config::condition::KUBELET_CERTIFICATE_VALID;
use openshift_agent_api::control_plane::condition::{KUBECONFIG_VALID, KUBELET_CERTIFICATES_VALID};
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use openshift_agent_runtime::conditions::Wait;
use openshift_agent_runtime::{conditions, workload};

use crate::context::Context;
use crate::plan::Observed;

const WARNING_PERIOD: SignedDuration = SignedDuration::from_hours(30 * 24);

/// `None` for a token.
fn expiry(kubeconfig: &[u8]) -> Option<Timestamp> {
    let parsed = workload::parse(kubeconfig).ok()?;
    let context =
        parsed.contexts.iter().find(|it| Some(&it.name) == parsed.current_context.as_ref())?.context.as_ref()?;
    let user = parsed.auth_infos.iter().find(|it| Some(&it.name) == context.user.as_ref())?.auth_info.as_ref()?;
    let pem = base64::prelude::BASE64_STANDARD
        .decode(user.client_certificate_data.as_ref()?.replace(['\r', '\n'], ""))
        .ok()?;
    let (_, pem) = x509_parser::pem::parse_x509_pem(&pem).ok()?;
    Timestamp::from_second(pem.parse_x509().ok()?.validity().not_after.timestamp()).ok()
}

pub fn of_kubeconfig(cx: Context) -> Option<Condition> {
    let secret = cx.seen.published_kubeconfig().filter(|_| cx.is_installed())?;
    let end = expiry(workload::kubeconfig(secret)?)?;
    let tense = if end < cx.seen.now { "expired" } else { "expires" };
    let message = format!("the certificate in Secret {} {tense} at {end}", secret.name());
    Some(match end.duration_since(cx.seen.now) < WARNING_PERIOD {
        true => {
            let advice = "Make a new admin kubeconfig, and name its Secret in spec.kubeconfigSecretRef";
            conditions::false_(KUBECONFIG_VALID, Reason::KubeconfigExpiring, &format!("{message}. {advice}"))
        }
        false => conditions::true_(KUBECONFIG_VALID, Reason::Available, &message),
    })
}

/// Present only while the bootstrap provider finds one expired.
pub fn of_kubelets(seen: &Observed) -> Option<Condition> {
    let reports =
        seen.all_machines().filter_map(|objects| objects.config.as_ref()?.condition(KUBELET_CERTIFICATE_VALID));
    let mut expired = reports.filter(|report| report.reason == Reason::KubeletCertificateExpired);
    let first = &expired.next()?.message;
    let message = match expired.count() {
        0 => first.clone(),
        others => format!("{first}. The same holds for {others} more"),
    };
    Some(Wait::new(Reason::KubeletCertificateExpired, message).to_condition(KUBELET_CERTIFICATES_VALID))
}
