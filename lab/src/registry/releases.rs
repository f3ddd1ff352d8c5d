//! Release images with the layout of real ones, and almost nothing in them.

use std::collections::HashMap;

use anyhow::Result;
use axum::body::Bytes;
use serde_json::{Value, json};

use crate::json::sha256;

/// Each OpenShift version with its Kubernetes version.
pub const VERSIONS: &[(&str, &str)] = &[
    ("4.16.0", "1.29.5"),
    ("4.16.27", "1.29.10"),
    ("4.17.0", "1.30.4"),
    ("4.18.0", "1.31.5"),
    ("4.19.0", "1.32.5"),
    ("4.19.5", "1.32.6"),
    ("4.20.0", "1.33.5"),
    ("4.20.1", "1.33.6"),
    ("4.21.0", "1.34.2"),
    ("4.22.0", "1.35.3"),
    ("4.20.0-okd-scos.0", "1.33.4"),
];

const MANIFEST: &str = "application/vnd.docker.distribution.manifest.v2+json";
const LIST: &str = "application/vnd.docker.distribution.manifest.list.v2+json";
const LAYER: &str = "application/vnd.docker.image.rootfs.diff.tar.gzip";
const CONFIG: &str = "application/vnd.docker.container.image.v1+json";

#[derive(Clone, Debug, serde::Deserialize, serde::Serialize)]
pub struct Release {
    pub version: &'static str,
    pub kubernetes: &'static str,
    /// `x86_64`, `aarch64` or `multi`.
    pub architecture: &'static str,
    pub digest: String,
}

#[derive(Default)]
pub struct Catalogue {
    pub tags: HashMap<String, Release>,
    /// Media type and content, by digest.
    pub contents: HashMap<String, (&'static str, Bytes)>,
}

impl Catalogue {
    pub fn build() -> Result<Self> {
        let mut catalogue = Self::default();
        for &(version, kubernetes) in VERSIONS {
            let mut children = Vec::new();
            let mut tagged = Vec::new();
            for (architecture, platform) in [("x86_64", "amd64"), ("aarch64", "arm64")] {
                tagged.push((architecture, catalogue.image(version, kubernetes, platform, false)?));
                let mut child = catalogue.image(version, kubernetes, platform, true)?;
                child["platform"] = json!({"os": "linux", "architecture": platform});
                children.push(child);
            }
            let list = json!({"schemaVersion": 2, "mediaType": LIST, "manifests": children});
            tagged.push(("multi", catalogue.store(LIST, list.to_string())));
            for (architecture, descriptor) in tagged {
                let digest = descriptor["digest"].as_str().unwrap_or_default().into();
                let release = Release { version, kubernetes, architecture, digest };
                if version.contains("okd") && architecture == "x86_64" {
                    catalogue.tags.insert(version.into(), release.clone());
                }
                catalogue.tags.insert(format!("{version}-{architecture}"), release);
            }
        }
        Ok(catalogue)
    }

    fn store(&mut self, media_type: &'static str, content: impl Into<Bytes>) -> Value {
        let content = content.into();
        let digest = format!("sha256:{}", sha256(&content));
        let descriptor = json!({"mediaType": media_type, "size": content.len(), "digest": digest});
        self.contents.insert(digest, (media_type, content));
        descriptor
    }

    fn image(&mut self, version: &str, kubernetes: &str, platform: &str, multi: bool) -> Result<Value> {
        let component = |name: &str, versions: String| {
            let image = format!("quay.io/openshift-release-dev/ocp-v4.0-art-dev@sha256:{}", sha256(name));
            json!({
                "name": name,
                "annotations": {"io.openshift.build.versions": versions},
                "from": {"kind": "DockerImage", "name": image},
                "generation": null,
            })
        };
        // The format allows several pairs. The Go provider reads only one, and the benchmark gives it 4.20.0.
        let other_pair = if version == "4.20.0" { "" } else { "kubernetes-tests=1.0.0," };
        let references = json!({
            "kind": "ImageStream",
            "apiVersion": "image.openshift.io/v1",
            "metadata": {"name": version},
            "spec": {"tags": [
                component("cli", "kubectl=1.0.0".into()),
                component("hyperkube", format!("{other_pair}kubernetes={kubernetes}")),
            ]},
        });
        let mut metadata = json!({"kind": "cincinnati-metadata-v0", "version": version, "previous": []});
        if multi {
            metadata["metadata"] = json!({"release.openshift.io/architecture": "multi"});
        }
        let base = layer(&[("etc/os-release", json!("lab"))])?;
        let last = layer(&[
            ("release-manifests/image-references", references),
            ("release-manifests/release-metadata", metadata),
        ])?;
        let config =
            json!({"os": "linux", "architecture": platform, "config": {"Labels": {"io.openshift.release": version}}});
        let manifest = json!({
            "schemaVersion": 2,
            "mediaType": MANIFEST,
            "config": self.store(CONFIG, config.to_string()),
            "layers": [self.store(LAYER, base), self.store(LAYER, last)],
        });
        Ok(self.store(MANIFEST, manifest.to_string()))
    }
}

fn layer(files: &[(&str, Value)]) -> Result<Vec<u8>> {
    let mut archive = tar::Builder::new(Vec::new());
    for (path, content) in files {
        let content = content.to_string();
        let mut header = tar::Header::new_ustar();
        header.set_size(content.len() as u64);
        header.set_mode(0o444);
        archive.append_data(&mut header, path, content.as_bytes())?;
    }
    Ok(gzip(&archive.into_inner()?))
}

/// The stored objects of earlier releases name these digests. flate2's bytes change with the features of other crates.
fn gzip(plain: &[u8]) -> Vec<u8> {
    const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 4, 255];
    let mut checksum = flate2::Crc::new();
    checksum.update(plain);
    let deflated = miniz_oxide::deflate::compress_to_vec(plain, 1);
    [&HEADER[..], &deflated, &checksum.sum().to_le_bytes(), &checksum.amount().to_le_bytes()].concat()
}
