//! From a host list to running sites. The lab keeps them all in one namespace.

use openshift_agent_lab::kinds::Metal3Version;
use openshift_agent_lab::{Hardware, lab::tool};

use crate::support::*;

/// Each site, and the roles of its hosts.
type Sites<'a> = &'a [(&'a str, &'a [&'a str])];

fn host_list(site: &Site, sites: Sites) -> Result<String> {
    let mut text =
        "Site;Host;Role;BMC;MAC;Address;Gateway;API VIP;Ingress VIP;BMC username;BMC password\r\n".to_owned();
    for (name, roles) in sites {
        for (index, role) in roles.iter().enumerate() {
            let host = format!("{name}-{index}");
            site.hardware(&host, |_| {});
            let mac = &Hardware::new(&host).macs[0];
            let network = if *name == "fixed" { "192.168.222.77/24;192.168.222.1" } else { ";" };
            let vips = if index == 1 && *role == "master" { "192.168.222.40;192.168.222.41" } else { ";" };
            text += &format!(
                "{name};{host};{role};redfish-virtualmedia://127.0.0.1:1/redfish/v1/Systems/{host};{mac};{network};{vips};admin;bmc-password\r\n"
            );
        }
    }
    site.keep_secret("bmc-password");
    write(site, "hosts.csv", &text)
}

async fn generate_and_apply(site: &Site, sites: Sites<'_>, flags: &str) -> Result<()> {
    let directory = site.lab.scratch.path.join(format!("{}-sites", site.namespace));
    let (hosts, secret) =
        (host_list(site, sites)?, write(site, "pull-secret", &site.pull_secret("generated-password"))?);
    let common =
        format!("--base-domain lab.example --openshift-version 4.20.0 --pull-secret {secret} --erase-for 1h {flags}");
    expect(
        site,
        &format!("generate -f {hosts} --to-directory {} {common}", directory.display()),
        0,
        &["kubectl apply -k"],
    )
    .await?;
    expect(site, &format!("check -R -f {}", directory.display()), 0, &["0 errors, 0 warnings"]).await?;
    let built =
        tokio::process::Command::new(tool("kubectl")?).env_clear().arg("kustomize").arg(&directory).output().await?;
    anyhow::ensure!(built.status.success(), "{built:?}");
    for (name, _) in sites {
        site.apply_yaml(&std::fs::read_to_string(directory.join(format!(".secrets/{name}.yaml")))?).await?;
    }
    for object in
        parse_yaml(&String::from_utf8(built.stdout)?)?.into_iter().filter(|object| object.kind() != "Namespace")
    {
        site.apply(object).await?;
    }
    for (name, roles) in sites {
        site.wait_installed(name, roles.len()).await?;
        expect(site, &format!("status {name} --watch --timeout 4m"), 0, &["Ready"]).await?;
    }
    Ok(())
}

#[tokio::test]
async fn five_sites_of_mixed_shapes_become_ready_and_a_new_row_replaces_no_host() -> Result<()> {
    let site = Site::new("generate").await?;
    let mut sites: [(&str, &[&str]); 5] = [
        ("single", &[""]),
        ("fixed", &[""]),
        ("pair", &["master", "master", "arbiter"]),
        ("compact", &["master", "master", "master"]),
        ("plant", &["master", "master", "master", "worker", "radio"]),
    ];
    generate_and_apply(&site, &sites, "").await?;
    let selectors = site.list("InfraEnv").await?.into_iter().filter(|it| it.has("spec.nmStateConfigLabelSelector"));
    assert!(selectors.into_iter().all(|it| it.name().starts_with("fixed")));
    assert_eq!(
        site.get(CONTROL_PLANE, "fixed")
            .await?
            .text("spec.openshiftAssistedConfigSpec.nmStateConfigLabelSelector.matchLabels.site"),
        "fixed"
    );

    sites[4].1 = &["master", "master", "master", "worker", "radio", "radio"];
    generate_and_apply(&site, &sites, "").await?;
    expect(&site, "nodegroup list plant", 0, &["plant radio 2 2", "plant workers 1 1"]).await?;
    assert_eq!(Vec::from_iter(site.hosts().values().map(|host| (host.boots.len(), host.installs.len()))), [(1, 1); 14]);
    site.finish().await
}

#[tokio::test]
async fn the_class_makes_a_single_node_and_two_with_an_arbiter_on_metal3s_newer_api() -> Result<()> {
    let site =
        Site::with_options("generate-class", Options { metal3: Metal3Version::V1beta2, ..Options::default() }).await?;
    let sites: Sites = &[("fixed", &[""]), ("pair", &["master", "master", "arbiter", "worker"])];
    generate_and_apply(&site, sites, "--class --metal3-api v1beta2").await?;
    assert_eq!(site.host("pair-2").installs[0].role, "arbiter");
    site.finish().await
}
