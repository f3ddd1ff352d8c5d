//! Changes to a cluster. Any reply may be lost, so what could be made twice is noted first, and looked for again.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use openshift_agent_api::common::filled;
use openshift_agent_api::control_plane::OpenshiftAssistedControlPlane as ControlPlane;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::names::{admin_kubeconfig_name, admin_password_name};
use openshift_agent_api::stored::record::{Identity, InstallRecord, RecordedRelease};
use openshift_agent_runtime::manifests;
use openshift_agent_runtime::{Error, Result, Trigger};
use reqwest::StatusCode;

use super::calls::MANIFEST_FOLDER;
use super::contents::Contents;
use super::replies::Cluster;
use super::requests::{Import, MovedVips, NewCluster, NewManifest};
use super::saved::{self, Credentials, SavedCluster};
use super::session::{Session, unless};
use super::{Rest, views};
use crate::cluster::{ClusterChange, ClusterRequest, Stage};
use crate::states;

/// Between two starts of an install whose preparation keeps failing. It begins at three polls, and doubles.
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);

pub struct Executor<'a> {
    pub rest: &'a Rest,
    pub session: &'a Session,
    pub owner: &'a ControlPlane,
    pub saved: SavedCluster,
    /// Those that the session calls.
    pub urls: Vec<String>,
}

impl Executor<'_> {
    /// `contents` are those of the change's request.
    pub async fn apply(&mut self, change: &ClusterChange, contents: Option<&Contents>) -> Result<()> {
        let contents = || contents.ok_or_else(|| Error::stale("the request's contents were not read"));
        match change {
            ClusterChange::Create(request) => self.create(request, contents()?).await,
            ClusterChange::Import(request, identity) => self.import(request, identity).await,
            ClusterChange::Update(request) => self.update(request, contents()?).await,
            ClusterChange::RestoreRelease(image) => self.note(|it| it.request.release_image.clone_from(image)).await,
            ClusterChange::Hold => self.note(|it| it.held_from = Timestamp::UNIX_EPOCH).await,
            ClusterChange::Start => self.start().await,
            ClusterChange::SaveCredentials => self.save_credentials().await,
            ClusterChange::MarkInstalled => self.mark_installed().await,
            ClusterChange::Remove => self.remove().await,
            ClusterChange::Forget => saved::delete::<SavedCluster>(&self.rest.hub, self.owner).await,
        }
    }

    async fn note(&mut self, edit: impl FnOnce(&mut SavedCluster)) -> Result<()> {
        edit(&mut self.saved);
        self.saved.urls.clone_from(&self.urls);
        saved::save(&self.rest.hub, self.owner, &self.saved).await
    }

    fn release(&self) -> Result<RecordedRelease> {
        let release = InstallRecord::of(self.owner).map_err(Error::new)?.and_then(|record| record.release);
        release.ok_or_else(|| Error::stale("the release is not recorded yet"))
    }

    async fn live(&self) -> Result<Cluster> {
        let id = self.saved.id.as_deref().ok_or_else(|| Error::stale("the cluster is not registered"))?;
        self.session.cluster(id).await?.ok_or_else(|| Error::stale("the installer no longer knows the cluster"))
    }

    fn is_ours(&self, cluster: &Cluster) -> bool {
        let SavedCluster { tag, id, imported_as, .. } = &self.saved;
        let is_our_import =
            cluster.imported == Some(true) && imported_as.as_ref() == Some(&cluster.openshift_cluster_id);
        let has_our_tag = !tag.is_empty() && cluster.tags.split(',').any(|given| given == tag);
        id.as_ref() == Some(&cluster.id) || has_our_tag || is_our_import
    }

    async fn create(&mut self, request: &ClusterRequest, contents: &Contents) -> Result<()> {
        if self.saved.is_installed || self.saved.credentials > Credentials::None {
            return Err(Error::new(
                "the installer no longer knows this cluster, whose install has begun. It is not installed again",
            ));
        }
        // This also comes first so that a wrong URL or login leaves no state Secret, which would hold up a deletion.
        let mut found = self.session.clusters(None).await?;
        found.retain(|cluster| self.is_ours(cluster));
        let id = match found.split_first() {
            Some((oldest, repeats)) => {
                for repeat in repeats.iter().filter(|repeat| states::stage(&repeat.status) == Stage::Discovering) {
                    self.session.delete_cluster(repeat).await?;
                }
                oldest.id.clone()
            }
            None => self.register(request, contents).await?,
        };
        self.note(|saved| saved.id = Some(id)).await
    }

    async fn register(&mut self, request: &ClusterRequest, contents: &Contents) -> Result<String> {
        let release = self.release()?;
        let mut fresh = self.saved.begin_again(request);
        fresh.fields_sent = contents.fields_hash(&fresh, request);
        self.note(|saved| *saved = fresh).await?;
        let (fields, custom_image) = (contents.fields(&self.saved, request), filled(&self.owner.spec.release_image));
        Ok(self.session.create_cluster(&NewCluster::new(&request.settings, fields, &release, custom_image)).await?.id)
    }

    /// Takes up any record of this very cluster that accepts hosts, as after a lost reply or a lost state Secret.
    async fn import(&mut self, request: &ClusterRequest, identity: &Identity) -> Result<()> {
        let (openshift_id, release) = (&identity.cluster_id, self.release()?);
        let known = self.session.clusters(Some(openshift_id)).await?;
        let known =
            known.into_iter().find(|it| it.status == "adding-hosts" && it.openshift_cluster_id == *openshift_id);
        let fresh = SavedCluster {
            id: known.map(|known| known.id),
            imported_as: Some(openshift_id.clone()),
            is_installed: true,
            ..self.saved.begin_again(request)
        };
        self.note(|saved| *saved = fresh).await?;
        if self.saved.id.is_some() {
            return Ok(());
        }
        let cluster = self.session.import_cluster(&Import::new(&request.settings, openshift_id, &release)).await?;
        self.note(|saved| saved.id = Some(cluster.id)).await
    }

    async fn update(&mut self, request: &ClusterRequest, contents: &Contents) -> Result<()> {
        let id = self.saved.id.clone().ok_or_else(|| Error::stale("the cluster is not registered"))?;
        let (fields, files) = (contents.fields_hash(&self.saved, request), contents.files_hash(&self.saved));
        self.note(|saved| {
            saved.fields_sent.take_if(|sent| Some(&*sent) != fields.as_ref());
            saved.files_sent.take_if(|sent| Some(&*sent) != files.as_ref());
        })
        .await?;
        if self.saved.fields_sent != fields {
            self.session.update_cluster(&id, &contents.fields(&self.saved, request)).await?;
        }
        let networks = &request.settings.networks;
        if networks.has_vips() && views::vips_are_due(networks, &self.live().await?) {
            self.session.move_vips(&id, &MovedVips::new(networks)).await?;
        }
        if self.saved.files_sent != files {
            self.session.set_install_config(&id, request.settings.install_config.as_deref().unwrap_or("{}")).await?;
            for stored in self.session.manifests(&id).await? {
                if stored.folder == MANIFEST_FOLDER && !contents.has_manifest(&stored.file_name) {
                    self.session.delete_manifest(&id, &stored.file_name).await?;
                }
            }
            for config_map in &contents.config_maps {
                for (name, content) in &manifests::files(&self.rest.hub, config_map).await? {
                    self.session.put_manifest(&id, &NewManifest::new(name, content)).await?;
                }
            }
        }
        self.note(|saved| {
            (saved.request, saved.fields_sent, saved.files_sent) = (request.clone(), fields, files);
            saved.is_set_up = true;
        })
        .await
    }

    /// The plan came from a poll, and another host may have registered since.
    async fn start(&mut self) -> Result<()> {
        let cluster = self.live().await?;
        if !views::has_exactly_its_hosts(&self.saved, &cluster) {
            return Err(Error::stale("the cluster's hosts changed as the install was about to start"));
        }
        // The installer refuses a second start, so this one is noted afterwards. A note of one that was never sent
        // would only make the next wait longer.
        self.session.start_install(&cluster.id).await?;
        let first_pause = self.rest.options.installer_poll_interval * 3;
        let pause = first_pause.saturating_mul(2_u32.saturating_pow(self.saved.starts)).min(LONGEST_PAUSE);
        let held_from = Timestamp::now().checked_add(pause).unwrap_or(Timestamp::MAX);
        self.note(|saved| (saved.starts, saved.held_from) = (saved.starts.saturating_add(1), held_from)).await
    }

    async fn save_credentials(&mut self) -> Result<()> {
        let (cluster, hub, owner) = (self.live().await?, &*self.rest.hub, self.owner);
        let on_offer = views::credentials_on_offer(&cluster.status);
        let download =
            async |name: &str| match (self.session.credential(&cluster.id, name).await, states::stage(&cluster.status))
            {
                // An install can fail before it has any.
                (outcome, Stage::Failed) => unless(StatusCode::CONFLICT, outcome),
                (outcome, _) => outcome.map(Some),
            };
        let (kubeconfig, password) = (download("kubeconfig").await?, download("kubeadmin-password").await?);
        if let Some(kubeconfig) = kubeconfig {
            let unusable = |cause| Error::new(format!("the installer's kubeconfig {cause}"));
            openshift_agent_runtime::workload::parse(&kubeconfig).map_err(unusable)?;
            saved::ensure(hub, owner, &admin_kubeconfig_name(owner.name()), [("kubeconfig", &kubeconfig)]).await?;
        }
        if let Some(password) = password {
            let data = [("username", &b"kubeadmin"[..]), ("password", password.trim_ascii())];
            saved::ensure(hub, owner, &admin_password_name(owner.name()), data).await?;
        }
        self.note(|saved| saved.credentials = on_offer).await
    }

    async fn mark_installed(&mut self) -> Result<()> {
        let cluster = self.live().await?;
        if cluster.status != "adding-hosts" {
            self.session.allow_adding_hosts(&cluster.id).await?;
        }
        let (hub, namespace) = (&self.rest.hub, self.owner.namespace());
        let contents = Contents::read(hub, namespace, &self.saved.request, &Trigger::detached()).await.ok();
        self.note(|saved| {
            // From here on only the pull secret can change, and it is sent again only if it has.
            let current = contents.filter(|it| it.fields_hash(saved, &saved.request) == saved.fields_sent);
            (saved.is_installed, saved.files_sent) = (true, None);
            saved.request.manifests.clear();
            saved.fields_sent = current.and_then(|contents| contents.fields_hash(saved, &saved.request));
        })
        .await
    }

    /// Goes by the list, which also has any cluster whose registration outlasted our patience.
    async fn remove(&mut self) -> Result<()> {
        let mut listed = self.session.clusters(None).await?;
        // Another login of the organisation may have registered it.
        if let Some(id) = self.saved.id.as_ref().filter(|id| listed.iter().all(|cluster| cluster.id != **id)) {
            listed.extend(self.session.cluster(id).await?);
        }
        for cluster in listed.iter().filter(|cluster| self.is_ours(cluster)) {
            self.session.delete_cluster(cluster).await?;
        }
        // Each Machine removes its own infra-env, unless its state Secret or its control plane has gone first.
        if let Some(id) = &self.saved.id {
            for infra_env in self.session.infra_envs(id, None).await? {
                self.session.delete_infra_env(&infra_env.id).await?;
            }
        }
        let allowed = &self.rest.options.allowed_installer_urls;
        if self.urls.iter().all(|url| url.parse().is_ok_and(|url| allowed.permits(&url))) {
            return saved::delete::<SavedCluster>(&self.rest.hub, self.owner).await;
        }
        // Only the state Secret allows these URLs. The Machines that are left need them, and so does a retry or an import.
        self.note(|saved| *saved = SavedCluster::default()).await
    }
}
