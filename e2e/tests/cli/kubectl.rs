//! Files and kubeconfigs, given to the real kubectl and to us.

use openshift_agent_lab::{lab::tool, programs, serve::Listener};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
};

use crate::support::*;

fn kubectl(arguments: &str, kubeconfig: &str) -> Result<String> {
    let mut command = std::process::Command::new(tool("kubectl")?);
    command.args(arguments.split(' ')).arg("--cache-dir=").env_clear().env("KUBECONFIG", kubeconfig);
    programs::run(&mut command, "")
}

fn object(name: &str, data: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n{data}")
}

#[test]
fn check_passes_a_directory_only_if_kubectl_reads_just_the_objects_that_a_reader_sees() -> Result<()> {
    let (one, two) = (object("one", "  a: b\n"), object("two", "  a: b\n"));
    let both = format!("{one}---\n{two}");
    let with = |data: &str| format!("{one}---\n{}", object("two", data));
    let json = ["one", "two"].map(|name| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}}));
    let mut texts = vec![
        both.clone(),
        both.replace('\n', "\r\n"),
        both.replace('\n', "\r"),
        format!("---\n{both}").replace('\n', "\r"),
        format!("\u{feff}---\n{both}---\n# nothing\n"),
        format!("%YAML 1.1\n---\n{both}"),
        format!("{both}...\n"),
        format!("{both}---\n...\n"),
        format!("{}\n{}", json[0], json[1]),
        format!("{}\n---\n{}", json[0], json[1]),
        json!(json).to_string(),
        json!({"apiVersion": "v1", "kind": "List", "items": json}).to_string(),
    ];
    let separators =
        ["...\n", "...\n---\n", "---\n\u{feff}", "--- # next\n", "---# next\n", "--- !!map\n", "----\n", "---\n\t\n"];
    texts.extend(separators.map(|separator| format!("{one}{separator}{two}")));
    let lines = ["\t", "  \t", "    \t", "\t# note", "      \t# note"];
    let values = ["b", "'b'", "|\n    b", "b # note"];
    texts.extend(values.iter().flat_map(|value| lines.map(|line| with(&format!("  a: {value}\n{line}\n  c: d\n")))));
    texts.extend(
        ["  a: \"b\"# note\n", "  a: 'b\n\t\n    c'\n", "  {a: 'b',\n\t\n   c: d}# note\n", "  a: b\n\t"].map(with),
    );
    let mut directories = Vec::from_iter(texts.into_iter().map(|text| vec![("site.yaml", text)]));
    directories.push(vec![("one.yaml", one.clone()), ("two.YAML", two.clone())]);
    directories.push(vec![("site.yml", both.clone()), (".old.yaml", object("old", "  a: b\n"))]);
    directories.push(vec![("site.yml", both), ("site.yaml.bak", "{".into())]);

    let (mut differences, mut passed) = (Vec::new(), 0);
    for files in &directories {
        let directory = tempfile::tempdir()?;
        files.iter().try_for_each(|(name, text)| std::fs::write(directory.path().join(name), text))?;
        let theirs = kubectl(&format!("annotate --local -o name -f {} a=b", directory.path().display()), "none");
        let ours =
            programs::run(std::process::Command::new(program()?).args(["check", "-f"]).arg(directory.path()), "");
        let is_as_seen = theirs.as_ref().is_ok_and(|names| names == "configmap/one\nconfigmap/two\n");
        passed += usize::from(is_as_seen);
        differences.extend(
            (ours.is_ok() != is_as_seen).then(|| format!("{files:?}: we say {ours:?}, and kubectl {theirs:?}")),
        );
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    assert!((10..directories.len() - 10).contains(&passed), "{passed} pass");
    Ok(())
}

/// A SOCKS5 proxy that leads to one server, whatever it is asked for.
async fn socks_proxy(server: String) -> Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("socks5://{}", listener.local_addr()?);
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            let server = server.clone();
            tokio::spawn(async move {
                for answer in [&[5, 0][..], &[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]] {
                    anyhow::ensure!(client.read(&mut [0; 300]).await? > 0);
                    client.write_all(answer).await?;
                }
                Ok(tokio::io::copy_bidirectional(&mut client, &mut TcpStream::connect(server).await?).await?)
            });
        }
    });
    Ok(url)
}

#[tokio::test]
async fn we_connect_with_each_kubeconfig_that_kubectl_connects_with() -> Result<()> {
    let site = Site::unstarted("kubeconfigs", Options::default()).await?;
    let (scratch, plain) = (&site.lab.scratch, parse_yaml(&site.api.kubeconfig())?.remove(0));
    let file = |cluster: Value, user: Value| {
        let mut config = plain.clone();
        for (pointer, patch) in [("/clusters/0/cluster", cluster), ("/users/0/user", user)] {
            let part = config.pointer_mut(pointer).context("no such part")?;
            *part = openshift_agent_lab::json::merged(part.take(), &patch);
        }
        scratch.write(&openshift_agent_lab::json::random_text(8), &config.to_string())
    };
    let (right, server) =
        (file(json!({}), json!({}))?, plain["clusters"][0].text("cluster.server").replace("https://", ""));
    let without_context = scratch.write("credentials-only", "apiVersion: v1\nkind: Config\ncurrent-context: \"\"\n")?;
    // Only the proxy makes this address lead anywhere.
    let closed = Listener::bind().await?.address;
    let socks = json!({"server": format!("https://{closed}"), "proxy-url": socks_proxy(server).await?});
    let pinned = json!({"certificate-authority-data": null, "certificate-authority": scratch.path.join("server.crt")});
    let (certificate, key) = site.lab.ca.issue_version_1("system:masters")?;
    let version_1 =
        json!({"token": null, "client-certificate-data": base64(certificate), "client-key-data": base64(key)});
    let stranger = json!({"certificate-authority-data": base64(&site.lab.service_ca)});
    for (kubeconfig, connects) in [
        (format!("no-such-file:{right}"), true),
        (format!("{without_context}:{right}"), true),
        (file(socks, json!({}))?, true),
        (file(pinned, json!({}))?, true),
        (file(json!({}), version_1)?, true),
        (file(stranger, json!({}))?, false),
    ] {
        let path = kubeconfig.clone();
        let theirs =
            tokio::task::spawn_blocking(move || kubectl("get --raw /api/v1/namespaces/default", &path)).await?;
        let ours = ended(command(&site, "status")?.env("KUBECONFIG", &kubeconfig).spawn()?).await?;
        assert_eq!((theirs.is_ok(), ours.code == Some(0)), (connects, connects), "{kubeconfig}: {theirs:?} {ours:?}");
    }
    Ok(())
}
