//! The objects in which an OpenShift cluster has its mirrors.

use kube::api::{ApiResource, GroupVersionKind};

pub const CERTIFICATES: &str = "additional-registry-certificate";
const OPENSHIFT: &str = "config.openshift.io";

/// The names are the Go provider's, so an edit also reaches a cluster that it has installed.
#[derive(Debug, PartialEq)]
pub struct MirrorObject {
    pub file: &'static str,
    group: &'static str,
    pub kind: &'static str,
    pub namespace: &'static str,
    pub name: &'static str,
}

const fn set(file: &'static str, kind: &'static str) -> MirrorObject {
    MirrorObject { file, group: OPENSHIFT, kind, namespace: "", name: "additional-registry" }
}

pub const BY_DIGEST: MirrorObject = set("image-digest-mirror-set.json", "ImageDigestMirrorSet");
pub const BY_TAG: MirrorObject = set("image-tag-mirror-set.json", "ImageTagMirrorSet");
pub const TRUST: MirrorObject = MirrorObject {
    file: "additional-registry-certificate.json",
    group: "",
    kind: "ConfigMap",
    namespace: "openshift-config",
    name: CERTIFICATES,
};
/// The cluster has one, which its administrators edit too.
pub const IMAGE_CONFIG: MirrorObject = MirrorObject { name: "cluster", ..set("image-config.json", "Image") };
pub const SETS: [&MirrorObject; 2] = [&BY_DIGEST, &BY_TAG];
/// A mirror is trusted before it is used.
pub const ALL: [&MirrorObject; 4] = [&TRUST, &IMAGE_CONFIG, &BY_DIGEST, &BY_TAG];

impl MirrorObject {
    pub fn resource(&self) -> ApiResource {
        ApiResource::from_gvk(&GroupVersionKind::gvk(self.group, "v1", self.kind))
    }
}
