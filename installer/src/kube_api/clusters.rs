//! ClusterDeployments, AgentClusterInstalls and ClusterImageSets.

use std::sync::Arc;

use async_trait::async_trait;
use openshift_agent_api::control_plane::OpenshiftAssistedControlPlane as ControlPlane;
use openshift_agent_api::foreign::assisted::{
    AgentClusterInstall, ClusterDeployment, ClusterImageSet, ClusterImageSetSpec, ClusterMetadata,
};
use openshift_agent_api::meta::Meta;
use openshift_agent_api::names::installer_object_name;
use openshift_agent_runtime::cache::crds::Crds;
use openshift_agent_runtime::cache::{Cache, no_index};
use openshift_agent_runtime::hub::{Hub, WatchScope};
use openshift_agent_runtime::write::Write;
use openshift_agent_runtime::{Error, Result, Trigger};

use super::{INSTALL_CRD, Reader, is_ours, objects};
use crate::cluster::{ClusterChange, ClusterRequest, Presence};
use crate::host::Host;
use crate::{ClusterInstaller, Installer};

const INSTALL_FINALIZER: &str = "agentclusterinstall.agent-install.openshift.io/ai-deprovision";

pub struct KubeClusters {
    reader: Reader,
    image_sets: Arc<Cache<ClusterImageSet>>,
    crds: Crds,
}

impl KubeClusters {
    pub fn new(hub: &Hub) -> Self {
        Self {
            reader: Reader::new(hub),
            image_sets: hub.optional_cache(INSTALL_CRD, WatchScope::Cluster, no_index),
            crds: hub.crds.clone(),
        }
    }

    fn deployment(&self, owner: &ControlPlane) -> Result<Option<Arc<ClusterDeployment>>> {
        let found = self.reader.deployments.peek(owner.namespace(), &installer_object_name(owner.name()))?;
        Ok(found.filter(|deployment| is_ours(&**deployment, owner)))
    }

    fn install(&self, owner: &ControlPlane) -> Result<Option<Arc<AgentClusterInstall>>> {
        let found = self.reader.installs.peek(owner.namespace(), &installer_object_name(owner.name()))?;
        Ok(found.filter(|install| is_ours(&**install, owner)))
    }

    fn present(&self, owner: &ControlPlane) -> Result<(Arc<ClusterDeployment>, Arc<AgentClusterInstall>)> {
        self.deployment(owner)?
            .zip(self.install(owner)?)
            .ok_or_else(|| Error::stale("the installer's objects are gone"))
    }

    async fn ensure_image_set(&self, name: &str, image: &str) -> Result<()> {
        let spec = ClusterImageSetSpec { release_image: image.to_owned() };
        let write = match self.image_sets.peek("", name)? {
            Some(stored) => Write::edit(&stored, |set| set.spec = spec),
            None => Some(Write::Create(ClusterImageSet::new(name, spec))),
        };
        self.image_sets.write_any(write).await
    }

    /// The deployment comes before the install object, so that an import is never seen as a new cluster.
    async fn create(
        &self,
        owner: &ControlPlane,
        request: &ClusterRequest,
        imported: Option<ClusterMetadata>,
    ) -> Result<()> {
        if !self.crds.has(INSTALL_CRD) {
            let advice = "Install the Assisted Installer's operator, or make the control plane with spec.installer";
            return Err(Error::new(format!("the CRD {INSTALL_CRD} is not installed. {advice}")));
        }
        self.ensure_image_set(&objects::image_set_name(owner), &request.release_image).await?;
        let mark = |deployment: &mut ClusterDeployment| {
            if imported.is_some() && !deployment.spec.installed {
                (deployment.spec.installed, deployment.spec.cluster_metadata) = (true, imported.clone());
            }
        };
        let write = match self.deployment(owner)? {
            Some(stored) => Write::edit(&stored, mark),
            None => {
                let mut deployment = objects::deployment(owner, request);
                mark(&mut deployment);
                Some(Write::Create(deployment))
            }
        };
        self.reader.deployments.write_any(write).await?;
        let mut install = objects::install(owner, request);
        install.spec.cluster_metadata = imported;
        self.reader.installs.write_any(self.install(owner)?.is_none().then_some(Write::Create(install))).await
    }

    async fn edit_install(&self, owner: &ControlPlane, edit: impl FnOnce(&mut AgentClusterInstall)) -> Result<()> {
        self.reader.installs.write_any(Write::edit(&self.present(owner)?.1, edit)).await
    }

    /// The installer finalizes the install object while it reconciles the deployment, so that goes second.
    async fn remove(&self, owner: &ControlPlane) -> Result<()> {
        let (deployments, installs) = (&self.reader.deployments, &self.reader.installs);
        match (self.deployment(owner)?, self.install(owner)?) {
            (deployment, Some(install)) if !install.is_deleting() => {
                // One that the Go provider made lacks this.
                let preserve = deployment.and_then(|it| Write::edit(&it, |it| it.spec.preserve_on_delete = true));
                deployments.write_any(preserve).await?;
                installs.write(&Write::Delete(install)).await?;
            }
            (Some(_), Some(_)) => {}
            (Some(deployment), None) => {
                let unprotect = Write::edit(&deployment, objects::allow_deletion);
                deployments.write_any(unprotect.or_else(|| Write::delete(&deployment))).await?;
            }
            (None, Some(install)) => {
                // Nothing else will ever release it. The cache may merely be behind, though.
                if deployments.get_live(install.namespace(), install.name()).await?.is_none() {
                    installs.write_any(Write::remove_finalizer(&install, INSTALL_FINALIZER)).await?;
                }
            }
            (None, None) => {
                // A set that the Go provider made is left, since a cluster in another namespace may use it too.
                let set = self.image_sets.peek("", &objects::image_set_name(owner))?;
                self.image_sets.write_any(set.map(Write::Delete)).await?;
            }
        }
        Ok(())
    }
}

impl Installer for KubeClusters {
    fn cluster(&self, owner: &ControlPlane, trigger: &Trigger) -> Result<Presence> {
        let image = |name: &str| Ok(self.image_sets.get("", name, trigger)?.map(|set| set.spec.release_image.clone()));
        Ok(match self.reader.cluster(owner, trigger, |name| image(name).map(Option::unwrap_or_default))? {
            Presence::Absent if image(&objects::image_set_name(owner))?.is_some() => Presence::Partial,
            other => other,
        })
    }

    fn hosts(&self, owner: &ControlPlane, trigger: &Trigger) -> Result<Vec<Host>> {
        self.reader.hosts_of_cluster(owner, trigger)
    }
}

#[async_trait]
impl ClusterInstaller for KubeClusters {
    async fn change(&self, owner: &ControlPlane, change: &ClusterChange) -> Result<()> {
        match change {
            ClusterChange::Create(request) => self.create(owner, request, None).await,
            ClusterChange::Import(request, identity) => {
                self.create(owner, request, Some(objects::imported(owner, identity))).await
            }
            ClusterChange::Update(request) => {
                self.edit_install(owner, |install| objects::configure(install, request)).await
            }
            ClusterChange::RestoreRelease(image) => match &self.present(owner)?.1.spec.image_set_ref {
                Some(set) => self.ensure_image_set(&set.name, image).await,
                None => Ok(()),
            },
            ClusterChange::Hold => self.edit_install(owner, |install| install.spec.hold_installation = true).await,
            ClusterChange::Start => self.edit_install(owner, |install| install.spec.hold_installation = false).await,
            // The installer writes them itself.
            ClusterChange::SaveCredentials => Ok(()),
            ClusterChange::MarkInstalled => {
                let (deployment, install) = self.present(owner)?;
                let mark = Write::edit(&deployment, |deployment| {
                    (deployment.spec.installed, deployment.spec.preserve_on_delete) = (true, true);
                    deployment.spec.cluster_metadata = install.spec.cluster_metadata.clone();
                });
                self.reader.deployments.write_any(mark).await
            }
            // These objects are in our own namespace, and no other control plane's.
            ClusterChange::Remove | ClusterChange::Forget => self.remove(owner).await,
        }
    }
}
