//! A real registry as a disconnected site runs it: with a certificate from `openssl req -x509`, a login, and its
//! blobs in storage without TLS.

use std::{
    net::SocketAddr,
    path::{Path, PathBuf},
    process::Command,
};

use openshift_agent_lab::{
    process::{Process, free_address},
    programs::{all_or_skip, run},
    serve::{Listener, Request},
    tls,
};

use crate::support::*;

const LOGIN: &str = "site:lab-password";
const HTPASSWD: &str = "site:$2b$04$192L8OQhiZh/q.auUjqDoe/mneocHO/BIULggzq8pL.h8w/kSs8vu";
/// The lab's proxy knows no such host, so only the mirror can answer.
const SOURCE: &str = "gone.lab.example/ocp/release";
const TAG: &str = "4.20.0-x86_64";

struct Mirror {
    address: SocketAddr,
    certificate: String,
    directory: PathBuf,
    _process: Process,
}

impl Mirror {
    async fn start(site: &Site, program: &Path) -> Result<Self> {
        let (address, directory) = (free_address()?, site.lab.scratch.path.join(&site.namespace));
        let (storage, (certificate, key)) = (Listener::bind().await?, tls::self_signed("127.0.0.1", 2099)?);
        let settings = json!({
            "version": "0.1",
            "storage": {"filesystem": {"rootdirectory": directory}},
            "http": {"addr": address, "tls": {"certificate": directory.join("ca.crt"), "key": directory.join("key")}},
            "auth": {"htpasswd": {"realm": "lab", "path": directory.join("htpasswd")}},
            "middleware": {"storage": [{"name": "redirect", "options": {"baseurl": format!("http://{}", storage.address)}}]},
        });
        std::fs::create_dir(&directory)?;
        let pull_secret = json!({"auths": {address.to_string(): {"auth": base64(LOGIN)}}}).to_string();
        for (name, content) in [
            ("ca.crt", &*certificate),
            ("key", &key),
            ("htpasswd", HTPASSWD),
            ("auth", &pull_secret),
            ("yaml", &settings.to_string()),
        ] {
            std::fs::write(directory.join(name), content)?;
        }
        let root = directory.clone();
        storage.serve(None, move |request: Request| {
            // As storage that sends a client on to one of its buckets, and never needs the registry's login.
            let reply = http::Response::builder();
            let reply = match request.uri().path().strip_prefix("/bucket/") {
                _ if request.headers().contains_key("authorization") => reply.status(400).body(Vec::new()),
                Some(path) => reply.body(std::fs::read(root.join(path)).unwrap_or_default()),
                None => {
                    reply.status(307).header("location", format!("/bucket{}", request.uri().path())).body(Vec::new())
                }
            };
            async move { Some(reply.ok()?.map(Into::into)) }
        });
        let arguments = ["serve".to_owned(), directory.join("yaml").display().to_string()];
        let process = site.lab.scratch.spawn(&format!("{}.log", site.namespace), program, &arguments, &[])?;
        process.until(|| async { tokio::net::TcpStream::connect(address).await.is_ok() }).await?;
        Ok(Self { address, certificate, directory, _process: process })
    }

    /// Runs a client in the mirror's directory. Its only way out is the lab's proxy.
    async fn client(&self, site: &Site, program: &Path, arguments: &str) -> Result<String> {
        let (mut command, proxy) = (Command::new(program), format!("http://{}", site.lab.forward_proxy.address));
        command.args(arguments.split(' ')).current_dir(&self.directory).env_clear().env("HOME", &self.directory);
        command.env("HTTPS_PROXY", &proxy).env("HTTP_PROXY", &proxy).env("SSL_CERT_FILE", "ca.crt");
        tokio::task::spawn_blocking(move || run(&mut command, "")).await?
    }
}

#[tokio::test]
async fn a_release_is_read_from_a_real_mirror_as_oc_and_skopeo_read_it() -> Result<()> {
    let Some([registry, skopeo, oc]) = all_or_skip(["docker-registry", "skopeo", "oc"])? else { return Ok(()) };
    let site = Site::new("real-mirror").await?;
    let mirror = Mirror::start(&site, &registry).await?;
    let (address, from) = (mirror.address, format!("{}/ocp/release:{TAG}", site.lab.registry.address));
    let flags = "--insecure-policy --preserve-digests --src-tls-verify=false --dest-authfile auth";
    mirror.client(&site, &skopeo, &format!("copy {flags} docker://{from} docker://{address}/copy:{TAG}")).await?;
    let info = mirror.client(&site, &oc, &format!("adm release info -a auth -o json {address}/copy:{TAG}")).await?;
    let info: Value = serde_json::from_str(&info)?;

    let conf = format!("[[registry]]\nlocation = '{SOURCE}'\n[[registry.mirror]]\nlocation = '{address}/copy'\n");
    let trusting = |pem: &str| config_map("mirrors", json!({"registries.conf": conf, "ca-bundle.crt": pem}));
    let logging_in = |login: &str| {
        let auths = json!({address.to_string(): {"auth": base64(login)}, "gone.lab.example": {"auth": ""}});
        pull_secret("c-pull-secret", &json!({"auths": auths}).to_string())
    };
    site.apply(trusting(&tls::self_signed("127.0.0.1", 2099)?.0)).await?;
    let cluster = single().patch(CONTROL_PLANE, config(json!({"imageRegistryRef": {"name": "mirrors"}})));
    site.apply_cluster(&cluster.patch(CONTROL_PLANE, annotation(REPOSITORY, SOURCE))).await?;
    site.apply(logging_in("site:wrong-password")).await?;
    site.wait_condition("c", "Ready", "False", &["ReleaseUnavailable", "invalid peer certificate"]).await?;
    site.apply(trusting(&mirror.certificate)).await?;
    site.wait_condition("c", "Ready", "False", &["401", "the pull secret's login"]).await?;
    site.apply(logging_in(LOGIN)).await?;
    let release = record_of(&site.wait_ready("c", 1).await?)["release"].clone();
    assert_eq!(release.text("image"), format!("{SOURCE}@{}", info.text("digest")));
    assert_eq!(release.text("version"), info.text("metadata.version"));
    assert_eq!(release.text("kubernetesVersion"), format!("v{}", info.text("displayVersions.kubernetes.Version")));
    assert_mentions(&installers_pull_secret(&site).unwrap_or_default(), &["gone.lab.example"]);

    let written = site.get("ConfigMap", "c-host-mirrors").await?;
    std::fs::write(mirror.directory.join("conf"), written["data"]["registries.conf"].as_str().context("no file")?)?;
    let inspect = format!("--registries-conf conf inspect --raw --authfile auth docker://{}", release.text("image"));
    assert_mentions(&mirror.client(&site, &skopeo, &inspect).await?, &["schemaVersion"]);
    site.finish().await
}

#[tokio::test]
async fn a_servers_own_certificate_in_the_bundle_still_needs_its_name_and_its_dates() -> Result<()> {
    let site = Site::new("pinned").await?;
    site.keep_field_managers();
    for (name, last_year, cause) in [("other.example", 2099, "not valid for name"), ("127.0.0.1", 2001, "Expired")] {
        let (listener, identity) = (Listener::bind().await?, tls::self_signed(name, last_year)?);
        let conf =
            format!("registry = [{{location = '{SOURCE}', mirror = [{{location = '{}/copy'}}]}}]", listener.address);
        listener.serve(Some(tls::server_config(&identity)?.into()), |_: Request| async { None });
        site.apply(config_map("mirrors", json!({"registries.conf": conf, "ca-bundle.crt": identity.0}))).await?;
        let cluster = single().patch(CONTROL_PLANE, config(json!({"imageRegistryRef": {"name": "mirrors"}})));
        site.apply_cluster(&cluster.patch(CONTROL_PLANE, annotation(REPOSITORY, SOURCE))).await?;
        site.wait_condition("c", "Ready", "False", &["ReleaseUnavailable", cause]).await?;
    }
    site.finish().await
}
