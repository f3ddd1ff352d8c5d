//! The host list, as people save it and as they get it wrong.

use std::io::{Cursor, Write};

use rust_xlsxwriter::{Formula, Workbook, Worksheet};
use zip::{ZipArchive, ZipWriter, write::SimpleFileOptions};

use super::*;

#[test]
fn the_defaults_are_the_safe_ones_and_check_finds_only_the_secrets_missing() {
    let work = Work::new();
    let all = objects(&work.generate(two_sites(), "-o json"));
    assert_eq!(
        find(&all, "Cluster", "north")["metadata"],
        json!({"name": "north", "namespace": "north", "labels": {"openshift-agent.cluster.x-k8s.io/protect": "true"}})
    );
    assert_eq!(find(&all, "MachineDeployment", "north-workers")["spec"]["rollout"]["strategy"]["type"], "OnDelete");
    assert_eq!(
        [3, 1],
        ["north", "south"].map(|site| find(&all, CONTROL_PLANE, site)["spec"]["replicas"].as_i64().unwrap())
    );
    assert!(all.iter().all(|object| object["kind"] != "Secret"));
    for flags in ["", "--class", "--metal3-api v1beta2", "--class --metal3-api v1beta2"] {
        let findings = check(work.generate(two_sites(), flags).out);
        assert_eq!(
            Vec::from_iter(findings.iter().filter(|it| !it["problem"].as_str().unwrap().starts_with("Secret "))),
            [&Value::Null; 0]
        );
    }
    assert_mentions(&work.generate(two_sites(), "--erase-for 2h").out, &["erase-until"]);
}

#[test]
fn every_way_to_save_the_list_gives_the_same_sites() {
    let (work, list) = (Work::new(), two_sites());
    let lines = || list.lines().map(str::to_owned);
    let each = |change: &dyn Fn(String) -> String| String::from_iter(lines().map(|line| change(line) + "\r\n"));
    let utf16 =
        Vec::from_iter(format!("\u{feff}{}", list.replace(',', "\t")).encode_utf16().flat_map(u16::to_le_bytes));
    let forms = [
        list.replace(',', ";"),
        format!("\u{feff}{list}"),
        format!("Hosts of 2027,,\n\n{}", edited(&list, "site,host,role,bmc,mac", "Site,HOST,Role,BMC,Mac"))
            .replace("api_vip", "API VIP"),
        each(&|line| Vec::from_iter(line.split(',').rev()).join(",")),
        each(&|line| line.replace(',', " , ") + ",\"a note, with a comma\"\r\n,,,"),
        list.replace("52:54:00:ab:00:", "52-54-00-AB-00-"),
        list.replace("52:54:00:ab:00:", "5254.00ab.00"),
        String::from_iter(
            lines().take(1).chain(lines().skip(1).collect::<Vec<_>>().into_iter().rev()).map(|line| line + "\n"),
        ),
    ];
    let clean = work.generate(&list, "").out;
    assert_mentions(&clean, &["52:54:00:ab:00:05"]);
    for form in forms.map(String::into_bytes).into_iter().chain([utf16]) {
        let ran = work.generate(&form, "");
        assert_eq!(ran.out, clean, "{}{}", String::from_utf8_lossy(&form), ran.err);
    }
    assert_eq!(from_workbook(&work, |_| {}).out, clean);
}

fn from_workbook(work: &Work, edit: impl Fn(&mut Worksheet)) -> Ran {
    from_xlsx(work, workbook(edit))
}

fn from_xlsx(work: &Work, bytes: Vec<u8>) -> Ran {
    run(&format!("generate -f {} {COMMON}", work.file("hosts.xlsx", bytes)), "")
}

fn workbook(edit: impl Fn(&mut Worksheet)) -> Vec<u8> {
    let mut workbook = Workbook::new();
    workbook.add_worksheet().write(0, 0, "Read me").unwrap();
    let sheet = workbook.add_worksheet();
    sheet.write(0, 0, "Hosts").unwrap();
    for (row, line) in (2..).zip(two_sites().lines()) {
        sheet.write_row(row, 1, line.split(',')).unwrap();
    }
    edit(sheet);
    workbook.save_to_buffer().unwrap()
}

/// As openpyxl writes a formula: with an empty value that has no type.
fn uncomputed(workbook: Vec<u8>) -> Vec<u8> {
    let (mut old, mut new) = (ZipArchive::new(Cursor::new(workbook)).unwrap(), ZipWriter::new(Cursor::new(Vec::new())));
    for index in 0..old.len() {
        let mut file = old.by_index(index).unwrap();
        new.start_file(file.name().unwrap(), SimpleFileOptions::default()).unwrap();
        new.write_all(std::io::read_to_string(&mut file).unwrap().replace(r#" t="str""#, "").as_bytes()).unwrap();
    }
    new.finish().unwrap().into_inner()
}

#[test]
fn a_version_that_has_become_a_number_or_a_date_is_refused() {
    let work = Work::new();
    let ran = from_workbook(&work, |sheet| _ = sheet.write(2, 12, "version").unwrap().write(3, 12, 4.2).unwrap());
    assert_eq!((ran.code, ran.out.as_str()), (1, ""));
    assert_mentions(&ran.err, &["row 4, column version", "a number or a date"]);
    for version in ["4.2", "20.04.01", "4/20/2001"] {
        let list = format!("version,{HEADINGS}{version},{}", row("south", 5, ""));
        assert_mentions(&work.generate(list, "").err, &["row 2, column version", "a number or a date"]);
    }
}

#[test]
fn a_formula_counts_as_its_stored_value_and_is_refused_without_one() {
    let work = Work::new();
    let with_disk = |stored: &str| {
        workbook(|sheet| {
            sheet.set_formula_result_default("");
            sheet.write(2, 12, "disk").unwrap().write(3, 12, Formula::new("A1").set_result(stored)).unwrap();
        })
    };
    assert_mentions(&from_xlsx(&work, with_disk("sdq")).out, &["/dev/sdq"]);
    assert_eq!(from_xlsx(&work, with_disk("")).out, from_workbook(&work, |_| {}).out);
    assert_mentions(&from_xlsx(&work, with_disk("#N/A")).err, &["row 4, column disk: holds the error #N/A"]);
    let ran = from_xlsx(&work, uncomputed(with_disk("")));
    assert_eq!((ran.code, ran.out.as_str()), (1, ""));
    assert_mentions(&ran.err, &["row 4, column disk", "a formula without a stored value"]);
}

#[test]
fn all_mistakes_are_named_by_row_and_column_in_one_run_and_nothing_is_written() {
    let work = Work::new();
    let list =
        two_sites() + &row("east", 6, "") + &row("east", 7, "") + &row("west", 8, "mastr") + &row("kube-system", 9, "");
    let list = edited(&list, "52:54:00:ab:00:03", "52:54:00:ab:00:01");
    let list = edited(&list, "192.0.2.104/24", "192.0.2.104");
    let list = edited(&list, "redfish-virtualmedia://198.51.100.5/redfish/v1/Systems/1", "ipmi://198.51.100.5");
    let ran = work.generate(list, &format!("--to-directory {}", work.path("sites").display()));
    assert_mentions(
        &ran.err,
        &[
            "row 4, column mac: row 2 has the same",
            "row 5, column address",
            "row 6, column bmc",
            "row 7, column role: site east has 2 control-plane hosts",
            "row 9, column role",
            "row 10, column site",
        ],
    );
    assert_eq!(
        (ran.code, ran.err.matches("error: ").count(), work.path("sites").exists()),
        (1, 7, false),
        "{}",
        ran.err
    );
    assert_mentions(
        &work.generate(two_sites().replace("192.0.2.10,", "203.0.113.10,"), "").err,
        &["row 3, column api_vip"],
    );
    assert_mentions(
        &run(&format!("generate -f {}", work.file("a.csv", two_sites())), "").err,
        &["--base-domain", "--openshift-version"],
    );
}

#[test]
fn the_defaults_file_reaches_every_host_and_a_flag_wins() {
    let work = Work::new();
    work.file("key.pub", format!("ssh-ed25519 {SSH_KEY} ops\r\n"));
    work.file(
        "registries.conf",
        "[[registry]]\nlocation = \"quay.io\"\n[[registry.mirror]]\nlocation = \"mirror.example.com\"\n",
    );
    let defaults = "base-domain: other.example\nssh-key: key.pub\nmirrors: [registries.conf]\nntp-sources: [ntp.example.com]\nbond: 802.3ad\n\
                    http-proxy: http://proxy.example.com:3128\nimage-url: https://example.invalid/a.qcow2\nimage-checksum: https://example.invalid/a.sum\n";
    let list = edited(&two_sites(), "52:54:00:ab:00:04", "52:54:00:ab:00:04 52:54:00:ab:01:04");
    let all = objects(&work.generate(&list, &format!("-o json --defaults {}", work.file("defaults.yaml", defaults))));
    let own = &find(&all, CONTROL_PLANE, "north")["spec"];
    assert_eq!(
        (&own["config"]["baseDomain"], &own["config"]["imageRegistryRef"]["name"]),
        (&json!("example.com"), &json!("north-mirrors"))
    );
    let workers = &find(&all, "OpenshiftAssistedConfigTemplate", "north-workers")["spec"]["template"]["spec"];
    assert_eq!(workers, &own["openshiftAssistedConfigSpec"]);
    assert_mentions(&workers.to_string(), &[SSH_KEY, "ntp.example.com", "proxy.example.com"]);
    assert_eq!(
        find(&all, "Metal3MachineTemplate", "north-workers")["spec"]["template"]["spec"]["image"]["format"],
        "qcow2"
    );
    let bond = &find(&all, "NMStateConfig", "h4")["spec"]["config"]["interfaces"][2];
    assert_eq!(
        (&bond["link-aggregation"]["port"], &bond["ipv4"]["address"][0]["ip"]),
        (&json!(["eth0", "eth1"]), &json!("192.0.2.104"))
    );

    assert_mentions(&work.generate(&list, "").err, &["row 5, column mac", "--bond"]);
    assert_mentions(
        &work.generate(&list, &format!("--defaults {}", work.file("defaults.yaml", "ntp-source: a"))).err,
        &["ntp-source"],
    );
    assert_mentions(
        &work.generate(two_sites(), "--http-proxy http://me:secret@proxy.example.com").err,
        &["would go to Git"],
    );
}

#[test]
fn the_control_planes_addresses_choose_the_ip_families() {
    let work = Work::new();
    for (addresses, pods, machines) in [
        ("2001:db8::5/64,2001:db8::1", json!(["fd01::/48"]), Value::Null),
        (
            "2001:db8::5/64 192.0.2.5/24,",
            json!(["10.128.0.0/14", "fd01::/48"]),
            json!([{"cidr": "192.0.2.0/24"}, {"cidr": "2001:db8::/64"}]),
        ),
    ] {
        let all = objects(&work.generate(
            HEADINGS.to_owned() + &edited(&row("south", 5, ""), "192.0.2.105/24,192.0.2.1", addresses),
            "-o json",
        ));
        assert_eq!(find(&all, "Cluster", "south")["spec"]["clusterNetwork"]["pods"]["cidrBlocks"], pods);
        assert_eq!(find(&all, CONTROL_PLANE, "south")["spec"]["config"]["networking"]["machineNetwork"], machines);
    }
}

#[test]
fn hosts_of_an_ipv6_site_that_have_no_address_ask_for_one_of_ipv6() {
    let rows = (1..=3).map(|it| {
        format!("mast,h{it},redfish-virtualmedia://198.51.100.{it}/redfish/v1/Systems/1,52:54:00:ab:00:0{it},7,2001:db8::a,2001:db8::b\n")
    });
    let list = "site,host,bmc,mac,vlan,api_vip,ingress_vip\n".to_owned() + &String::from_iter(rows);
    let all = objects(&Work::new().generate(list, "-o json"));
    let vlan = &find(&all, "NMStateConfig", "h1")["spec"]["config"]["interfaces"][1];
    assert_eq!((&vlan["ipv4"]["enabled"], &vlan["ipv6"]["dhcp"]), (&json!(false), &json!(true)));
}

#[test]
fn a_host_that_is_in_two_lists_is_refused() {
    let work = Work::new();
    let other = work.file("other.csv", HEADINGS.to_owned() + &row("east", 5, ""));
    let ran = work.generate(two_sites(), &format!("-f {other}"));
    assert_eq!((ran.code, ran.out.as_str()), (1, ""));
    assert_mentions(&ran.err, &["52:54:00:ab:00:05 is a host of site east"]);
}

#[test]
fn check_warns_of_an_arbiter_that_shares_its_hosts() {
    let list = HEADINGS.to_owned() + &row("pair", 1, "") + &row("pair", 2, "master") + &row("pair", 3, "arbiter");
    let apart = Work::new().generate(list, "").out;
    let warns = |text: &str| check(text).iter().any(|it| it.to_string().contains("hostSelector of its own"));
    assert!(!warns(&apart) && warns(&apart.replace("pool: pair-arbiter", "pool: pair-control-plane")));
}

#[test]
fn what_would_be_lost_or_shared_in_silence_is_named() {
    let work = Work::new();
    let list = "site,host,bmc,mac,Node Role,bmc_username,bmc_password\n\
                a,h1,redfish-virtualmedia://198.51.100.1/redfish/v1/Systems/1,52:54:00:ab:00:01,master,admin,pa,ss\n\
                b,h2,redfish-virtualmedia://198.51.100.1/redfish/v1/Systems/1,52:54:00:ab:00:02,master,admin,pass\n";
    let ran = work.generate(list, "");
    assert_eq!((ran.code, ran.out.as_str()), (1, ""));
    assert_mentions(
        &ran.err,
        &["not read: Node Role", "row 2 has more cells", "row 3, column bmc: row 2 has the same"],
    );
}

#[test]
fn a_partition_or_a_size_is_not_taken_for_a_serial_number() {
    let work = Work::new();
    let with_disk = |disk: &str| work.generate(format!("disk,{HEADINGS}{disk},{}", row("south", 5, "")), "");
    for disk in
        ["sda1", "/dev/sda1", "nvme0", "nvme0n1p1", "pci-0000:00:1f.2-ata-1-part2", "480GB", "1.92 TB", "Disk 0"]
    {
        assert_mentions(&with_disk(disk).err, &["row 2, column disk", "no whole disk"]);
    }
    for serial in ["SDLF00123456", "S4EVNX0N12345GB"] {
        assert_mentions(&with_disk(serial).out, &[&format!("serialNumber: {serial}")]);
    }
}

#[test]
fn a_version_that_yaml_reads_as_a_number_is_refused() {
    let work = Work::new();
    let flags = format!("--defaults {}", work.file("defaults.yaml", "openshift-version: 4.20"));
    assert_mentions(&work.generate(two_sites(), &flags).err, &["openshift-version is a number", "4.20.0"]);
}
