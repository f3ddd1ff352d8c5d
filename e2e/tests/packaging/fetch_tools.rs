//! The download path of `hack/fetch-tools.sh`, against a loopback stand-in for the release sites.

use std::{path::Path, process::Output};

use anyhow::Result;
use flate2::{Compression, write::GzEncoder};
use openshift_agent_lab::{
    json::sha256,
    lab::repository,
    serve::{Listener, Request},
};

const ARCHITECTURE: &str = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };

fn etcd_archive(release: &str) -> Result<Vec<u8>> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for program in ["etcd", "etcdctl"] {
        let mut header = tar::Header::new_ustar();
        header.set_size(program.len() as u64);
        header.set_mode(0o755);
        archive.append_data(&mut header, format!("{release}/{program}"), program.as_bytes())?;
    }
    Ok(archive.into_inner()?.finish()?)
}

/// Each program's content is its name. The file whose name ends in `tampered` does not match its checksum.
async fn fetch(tools: &Path, tampered: Option<&'static str>) -> Result<Output> {
    let listener = Listener::bind().await?;
    let base = format!("http://{}", listener.address);
    listener.serve(None, move |request: Request| async move {
        let mut path = request.uri().path().rsplit('/');
        let (file, release) = (path.next()?, format!("etcd-{}-linux-{ARCHITECTURE}", path.next()?));
        let content = match file {
            _ if tampered.is_some_and(|name| file.ends_with(name)) => b"something else".to_vec(),
            "SHA256SUMS" => {
                format!("0  other.zip\n{}  {release}.tar.gz\n", sha256(etcd_archive(&release).ok()?)).into()
            }
            "sha256sum.txt" => format!("{}  jq-linux-{ARCHITECTURE}\n", sha256("jq")).into(),
            _ if file.starts_with("jq-") => "jq".into(),
            _ if file.ends_with(".tar.gz") => etcd_archive(&release).ok()?,
            _ => file.strip_suffix(".sha256").map_or(file.into(), sha256).into(),
        };
        Some(http::Response::new(content.into()))
    });
    let mut command = tokio::process::Command::new(repository().join("hack/fetch-tools.sh"));
    command.env("TOOLS_DIR", tools).env("TOOLS_SOURCE", "download").env("no_proxy", "127.0.0.1");
    command.env("JQ_BASE_URL", &base);
    Ok(command.env("KUBERNETES_BASE_URL", &base).env("ETCD_BASE_URL", &base).output().await?)
}

#[tokio::test]
async fn programs_are_downloaded_once() -> Result<()> {
    let tools = tempfile::tempdir()?;
    let output = fetch(tools.path(), None).await?;
    assert!(output.status.success(), "{output:?}");
    assert!(fetch(tools.path(), Some("kubectl")).await?.status.success(), "a second run downloads nothing");
    for program in ["etcd", "etcdctl", "kube-apiserver", "kube-controller-manager", "kubectl", "jq"] {
        assert_eq!(std::fs::read_to_string(tools.path().join("bin").join(program))?, program);
    }
    Ok(())
}

#[tokio::test]
async fn a_bad_checksum_installs_nothing() -> Result<()> {
    for tampered in ["kubectl", ".tar.gz", "sha256sum.txt"] {
        let tools = tempfile::tempdir()?;
        let output = fetch(tools.path(), Some(tampered)).await?;
        assert!(!output.status.success() && String::from_utf8(output.stderr)?.contains("has checksum"));
        assert_eq!(std::fs::read_dir(tools.path().join("bin"))?.count(), 0);
    }
    Ok(())
}
