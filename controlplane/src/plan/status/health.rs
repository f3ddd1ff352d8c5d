//! How well an installed control plane is, as a whole and on each Machine.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use openshift_agent_api::control_plane::condition::{AVAILABLE, COMPONENTS_HEALTHY, ETCD_HEALTHY};
use openshift_agent_api::foreign;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use openshift_agent_api::role::NodeRole;
use openshift_agent_runtime::conditions::{self, false_, true_, unknown};

use crate::context::Context;
use crate::observed::etcd::EtcdSnapshot;
use crate::observed::machines::MachineObjects;
use crate::observed::workload::components_of;
use crate::observed::workload::{COMPONENTS, Component, WorkloadSnapshot};

const MEMBER_HEALTHY: &str = "EtcdMemberHealthy";

fn machine_condition_types(role: NodeRole) -> impl Iterator<Item = &'static str> {
    components_of(role).iter().map(|component| component.condition).chain([MEMBER_HEALTHY])
}

fn verdict(type_: &str, faults: impl Iterator<Item = String>) -> Condition {
    match faults.collect::<Vec<_>>().join("; ").as_str() {
        "" => true_(type_, Reason::Healthy, ""),
        faults => false_(type_, Reason::NotHealthy, faults),
    }
}

fn pod_condition(snapshot: &WorkloadSnapshot, component: &Component, node: &str) -> Condition {
    let (type_, about) = (component.condition, |state: &str| format!("Pod {}{node} {state}", component.prefix));
    match (snapshot.nodes.iter().find(|known| known.name == node), snapshot.pod(component, node)) {
        // Without its kubelet, a pod's status is only what it last was.
        (Some(known), _) if known.ready_since.is_none() => {
            unknown(type_, Reason::InspectionFailed, &format!("Node {node} is not ready"))
        }
        (_, None) => false_(type_, Reason::DoesNotExist, &about("does not exist")),
        (_, Some(pod)) if pod.is_ready => true_(type_, Reason::Running, ""),
        (_, Some(pod)) if pod.is_pending => false_(type_, Reason::Provisioning, &about("is starting")),
        (_, Some(_)) => false_(type_, Reason::Failed, &about("is not ready")),
    }
}

fn member_fault(etcd: &EtcdSnapshot, node: &str) -> Option<String> {
    match etcd.member_on(node) {
        None => Some(format!("Node {node} has no etcd member")),
        Some(member) => member.fault(),
    }
}

/// Without a sign of trouble nobody runs etcdctl, and the etcd operator's word is enough.
fn etcd_condition(
    type_: &str,
    snapshot: &WorkloadSnapshot,
    faults: impl FnOnce(&EtcdSnapshot) -> Vec<String>,
) -> Condition {
    match (&snapshot.etcd, snapshot.etcd_complaint(), &snapshot.etcd_operator) {
        (Some(Ok(etcd)), ..) => verdict(type_, faults(etcd).into_iter()),
        (Some(Err(error)), ..) => unknown(type_, Reason::InspectionFailed, &error.to_string()),
        (None, _, None) => unknown(type_, Reason::InspectionFailed, "the etcd operator reports nothing"),
        (None, complaint, Some(_)) => verdict(type_, complaint.map(|it| it.message.clone()).into_iter()),
    }
}

/// Why a cluster whose API answers is of no use all the same.
fn outage(snapshot: &WorkloadSnapshot) -> Option<String> {
    let has_quorum = match &snapshot.etcd {
        Some(Ok(etcd)) => etcd.has_quorum(),
        _ => {
            let mut reported = snapshot.etcd_operator.iter().flat_map(|operator| operator.conditions());
            !reported.any(|it| it.type_ == "EtcdMembersAvailable" && it.status == "False")
        }
    };
    let is_down = |component: &&Component| {
        let mut pods = snapshot.pods.iter().filter(|pod| pod.component == *component).peekable();
        pods.peek().is_some() && !pods.any(|pod| pod.is_ready)
    };
    if !has_quorum {
        Some("etcd has no quorum of healthy members".to_owned())
    } else if snapshot.nodes.iter().all(|node| node.is_arbiter || node.ready_since.is_none()) {
        Some("no control-plane Node is ready".to_owned())
    } else {
        COMPONENTS.into_iter().find(is_down).map(|it| format!("no pod {}* in {} is ready", it.prefix, it.namespace))
    }
}

/// `Available`, and the two conditions that say more.
pub fn of_control_plane(cx: Context, before: &[Condition]) -> [Condition; 3] {
    let types = [AVAILABLE, ETCD_HEALTHY, COMPONENTS_HEALTHY];
    let snapshot = match &cx.seen.workload {
        Some(Ok(snapshot)) => snapshot,
        Some(Err(error)) => {
            let reason = if error.is_wrong_cluster() { Reason::WrongCluster } else { Reason::ConnectionDown };
            return types.map(|type_| unknown(type_, reason, &error.to_string()));
        }
        None if cx.seen.published_kubeconfig().is_none() => {
            return types.map(|type_| unknown(type_, Reason::InspectionFailed, "there is no kubeconfig"));
        }
        // The cluster is being read.
        None => {
            let waiting = |type_| unknown(type_, Reason::Inspecting, "waiting for the cluster's API to answer");
            return types.map(|type_| conditions::find(before, type_).cloned().unwrap_or_else(|| waiting(type_)));
        }
    };
    let joined = || {
        cx.seen
            .live_machines()
            .filter(|it| it.machine.has_joined())
            .filter_map(|it| Some((it.role, cx.seen.node_of(it)?)))
    };
    let etcd = etcd_condition(ETCD_HEALTHY, snapshot, |etcd| {
        let without_member = joined()
            .map(|(_, node)| node)
            .filter(|node| etcd.member_on(node).is_none())
            .filter_map(|node| member_fault(etcd, node));
        etcd.members.iter().filter_map(|member| member.fault()).chain(without_member).collect()
    });
    let pods = joined()
        .flat_map(|(role, node)| components_of(role).iter().map(|component| pod_condition(snapshot, component, node)));
    let mut faults: Vec<_> = pods.filter(|pod| !conditions::is_true(pod)).map(|pod| pod.message).collect();
    faults.dedup();
    [
        outage(snapshot).map_or_else(
            || true_(AVAILABLE, Reason::Available, ""),
            |cause| false_(AVAILABLE, Reason::NotAvailable, &cause),
        ),
        etcd,
        verdict(COMPONENTS_HEALTHY, faults.into_iter()),
    ]
}

pub fn of_machine(cx: Context, objects: &MachineObjects) -> Vec<Condition> {
    let all = |condition: &dyn Fn(&str) -> Condition| machine_condition_types(objects.role).map(condition).collect();
    match (&cx.seen.workload, cx.seen.node_of(objects).filter(|_| objects.machine.has_joined())) {
        _ if objects.machine.is_deleting() => {
            all(&|type_| false_(type_, Reason::Deleting, "the Machine is being deleted"))
        }
        (Some(Ok(snapshot)), Some(node)) => {
            let etcd = etcd_condition(MEMBER_HEALTHY, snapshot, |etcd| Vec::from_iter(member_fault(etcd, node)));
            components_of(objects.role)
                .iter()
                .map(|component| pod_condition(snapshot, component, node))
                .chain([etcd])
                .collect()
        }
        (Some(Ok(_)), None) => all(&|type_| unknown(type_, Reason::InspectionFailed, "the Machine has no Node yet")),
        (Some(Err(_)), _) => all(&|type_| unknown(type_, Reason::ConnectionDown, "the cluster's API does not answer")),
        (None, _) => {
            let stored = machine_condition_types(objects.role)
                .filter_map(|it| foreign::condition(objects.machine.conditions(), it));
            let keep = |it: &foreign::Condition| Condition {
                status: it.status.clone(),
                reason: it.reason.clone(),
                ..true_(&it.type_, Reason::Healthy, &it.message)
            };
            stored.map(keep).collect()
        }
    }
}
