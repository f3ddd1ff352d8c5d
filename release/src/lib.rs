//! OpenShift release images: their names, their mirrors, and reading one from a registry.

mod blocking;
#[cfg(test)]
mod fuzz;
pub mod image;
mod installable;
mod mirror_sets;
pub mod mirrors;
mod payload;
mod registry;
pub mod update_service;

use std::time::Duration;

use openshift_agent_api::formats::pull_secret::{Login, PullSecret};

use image::ImageName;
use mirrors::{Mirrors, Source};
use registry::RegistryClient;

const DEADLINE: Duration = Duration::from_secs(120);

#[derive(Clone, Debug, PartialEq)]
pub struct Release {
    /// The image by digest, under its original repository. For a multi-architecture release it is the list.
    pub image: String,
    pub version: String,
    /// With a leading `v`.
    pub kubernetes_version: String,
}

/// Everything that decides the outcome of a lookup. Equal requests may share a result, and no others:
/// one tenant's mirror or login must not choose another's release.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Request {
    image: ImageName,
    sources: Vec<(Source, Option<Login>)>,
    certificates: Option<String>,
}

impl Request {
    pub fn new(image: ImageName, mirrors: &Mirrors, pull_secret: &PullSecret) -> Self {
        let with_login = |source: Source| {
            let login = pull_secret.login(&source.image.repository);
            (source, login)
        };
        let sources = mirrors.sources(&image).into_iter().map(with_login).collect();
        Self { image, sources, certificates: mirrors.certificates.clone() }
    }

    /// Tries each mirror, then the source. The error says what each of them answered.
    pub async fn read(self) -> Result<Release, String> {
        let mut failures = Vec::new();
        for (source, login) in &self.sources {
            let read = self.read_from(source, login.clone());
            let late = |_| Err(format!("no answer within {} s", DEADLINE.as_secs()));
            match tokio::time::timeout(DEADLINE, read).await.unwrap_or_else(late) {
                Ok(release) => return Ok(release),
                Err(cause) => failures.push(format!("{}: {cause}", source.image)),
            }
        }
        if failures.is_empty() {
            failures.push(format!("{}: registries.conf blocks it and has no mirror for it", self.image));
        }
        Err(format!("cannot read the release image {}", failures.join("; nor ")))
    }

    /// True if every place that it could come from answers that it has no such image.
    pub async fn is_missing(&self) -> bool {
        for (source, login) in &self.sources {
            let Ok(mut registry) = RegistryClient::new(source, login.clone(), self.certificates.as_deref()) else {
                return false;
            };
            if !registry.lacks(&source.image.reference).await {
                return false;
            }
        }
        !self.sources.is_empty()
    }

    async fn read_from(&self, source: &Source, login: Option<Login>) -> Result<Release, String> {
        let mut registry = RegistryClient::new(source, login, self.certificates.as_deref())?;
        let (digest, mut manifest) = registry.manifest(&source.image.reference).await?;
        // Every architecture of a list has the same versions.
        if let Some(child) = manifest.manifests.iter().find(|child| child.is_linux()) {
            manifest = registry.manifest(&child.digest).await?.1;
        }
        // The release's own files are in the last layer, unless someone has built on top of it.
        for layer in manifest.layers.iter().rev().take_while(|layer| layer.size <= payload::LAYER_LIMIT as u64) {
            let layer = registry.blob(&layer.digest, payload::LAYER_LIMIT).await?;
            let versions = tokio::task::spawn_blocking(move || payload::versions(&layer)).await;
            if let Some(versions) = versions.map_err(|error| error.to_string())?? {
                let image = format!("{}@{digest}", self.image.repository);
                return Ok(Release { image, version: versions.release, kubernetes_version: versions.kubernetes });
            }
        }
        Err(format!("it is no OpenShift release: its last layers of up to 32 MiB hold no {}", payload::REFERENCES))
    }
}
