//! What `clusterctl-openshift generate` costs for a long host list.

use std::fmt::Write;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::usage::Usage;

fn host_list(hosts: usize, hosts_of_a_site: usize) -> Result<String> {
    let mut list =
        "site,host,role,bmc,mac,address,gateway,dns,vlan,disk,api_vip,ingress_vip,bmc_username,bmc_password\n"
            .to_owned();
    let vips = if hosts_of_a_site == 1 { "," } else { "192.0.2.10,192.0.2.11" };
    for number in 0..hosts {
        let (site, place) = (number / hosts_of_a_site, number % hosts_of_a_site);
        let role = if place < 3 { "master" } else { "worker" };
        let bmc = format!("redfish-virtualmedia://bmc-{number}.invalid/redfish/v1/Systems/1");
        let address = format!("192.0.2.{}/24", 20 + place);
        writeln!(
            list,
            "s{site},h{number},{role},{bmc},525400{number:06x},{address},192.0.2.1,192.0.2.1,7,sda,{vips},admin,lab"
        )?;
    }
    Ok(list)
}

pub fn run(hosts: usize) -> Result<()> {
    ensure!(hosts >= 5, "--generate starts at 5");
    let beside = || std::env::current_exe().map(|own| own.with_file_name(""));
    let program =
        std::env::var_os("LAB_PROVIDER_DIR").map_or_else(beside, |it| Ok(it.into()))?.join("clusterctl-openshift");
    for hosts_of_a_site in [5, 1] {
        let directory = tempfile::tempdir()?;
        let hosts = hosts - hosts % hosts_of_a_site;
        std::fs::write(directory.path().join("hosts.csv"), host_list(hosts, hosts_of_a_site)?)?;
        let mut command = Command::new(&program);
        command.args(
            "generate -f hosts.csv --to-directory sites --base-domain example.com --openshift-version 4.20.0"
                .split(' '),
        );
        let (began, mut peak) = (Instant::now(), 0.0);
        let mut child = command.current_dir(&directory).stdout(Stdio::null()).spawn()?;
        // Linux keeps the peak only for as long as the process runs.
        while child.try_wait()?.is_none() {
            peak = Usage::of(child.id()).map_or(peak, |usage| usage.peak_mib);
            std::thread::sleep(Duration::from_millis(5));
        }
        ensure!(child.wait()?.success(), "generate has failed");
        println!(
            "{hosts} hosts in sites of {hosts_of_a_site}: {:.1} s, at most {peak:.0} MiB",
            began.elapsed().as_secs_f64()
        );
    }
    Ok(())
}
