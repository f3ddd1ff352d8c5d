//! `--to-directory`, run again and again.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use super::*;

impl Work {
    fn write(&self, list: &str, flags: &str) -> Ran {
        self.generate(list, &format!("--to-directory {} {flags}", self.path("sites").display()))
    }

    fn files(&self) -> BTreeMap<String, String> {
        let list = |directory: &Path| directory.read_dir().unwrap().map(|entry| entry.unwrap().path());
        let root = self.path("sites");
        let files = list(&root).flat_map(|path| if path.is_dir() { list(&path).collect() } else { vec![path] });
        files
            .map(|path| {
                (path.strip_prefix(&root).unwrap().display().to_string(), std::fs::read_to_string(&path).unwrap())
            })
            .collect()
    }

    /// The files that a run changes or adds.
    #[track_caller]
    fn changed_by(&self, list: &str, flags: &str, code: i32, parts: &[&str]) -> Vec<String> {
        let (before, ran) = (self.files(), self.write(list, flags));
        assert_eq!(ran.code, code, "{}", ran.err);
        assert_mentions(&ran.err, parts);
        self.files().into_iter().filter(|(name, text)| before.get(name) != Some(text)).map(|(name, _)| name).collect()
    }
}

fn written() -> Work {
    let work = Work::new();
    assert_eq!(work.write(&two_sites(), "").code, 0);
    work
}

#[test]
fn a_new_row_changes_only_its_own_site() {
    let work = written();
    assert_eq!(work.changed_by(&two_sites(), "", 0, &[]), [""; 0]);
    let grown = two_sites() + &row("north", 6, "worker");
    assert_eq!(
        work.changed_by(&grown, "", 0, &[]),
        ["north/group-workers.yaml", "north/host-h6.yaml", "north/kustomization.yaml"]
    );
    let only_east = HEADINGS.to_owned() + &row("east", 7, "");
    assert!(
        work.changed_by(&only_east, "", 0, &[])
            .iter()
            .all(|name| name.starts_with("east/") || name == "kustomization.yaml")
    );
    assert_mentions(&work.files()["kustomization.yaml"], &["east", "north", "south"]);
}

#[test]
fn consent_to_erase_goes_only_to_new_sites_and_to_those_that_are_named() {
    let work = written();
    let list = two_sites().replace("192.0.2.10,", "192.0.2.12,") + &row("east", 7, "");
    work.changed_by(&list, "--erase-for 1h", 0, &["not given to 2 sites"]);
    let consenting = || {
        Vec::from_iter(work.files().into_iter().filter(|(_, text)| text.contains("erase-until")).map(|(name, _)| name))
    };
    assert_eq!(consenting(), ["east/cluster.yaml"]);
    assert_eq!(run(&format!("check -R -f {}", work.path("sites").display()), "").code, 0);
    assert_eq!(work.changed_by(&list, "--erase-for 1h --site south", 0, &[]), ["south/cluster.yaml"]);
    assert_eq!(work.changed_by(&list, "", 0, &[]), [""; 0]);
    assert_eq!(consenting(), ["east/cluster.yaml", "south/cluster.yaml"]);
}

#[test]
fn an_edited_file_is_kept_and_holds_up_only_a_change_to_itself() {
    let work = written();
    work.file("sites/north/cluster.yaml", work.files()["north/cluster.yaml"].clone() + "# Mine.\n");
    work.file("sites/south/cluster.yaml", work.files()["south/cluster.yaml"].replace('\n', "\r\n"));
    assert_eq!(work.changed_by(&two_sites(), "", 0, &[]), [""; 0]);
    let changed =
        work.changed_by(&two_sites(), "--ntp-sources ntp.example.com", 1, &["north/cluster.yaml has been edited"]);
    assert_eq!(changed, ["south/cluster.yaml"]);
}

#[test]
fn what_would_take_a_running_host_away_is_refused() {
    let work = written();
    for (list, flags, cause) in [
        (edited(&two_sites(), &row("north", 4, "worker"), ""), "", "host-h4.yaml is no longer in the input"),
        (edited(&two_sites(), "h4,worker", "h4,master"), "", "the host's role would change"),
        (edited(&two_sites(), "south,h5", "south,renamed"), "", "host-h5.yaml is no longer in the input"),
        (two_sites(), "--class", "whether the site uses the class would change"),
        (edited(&two_sites(), "ab:00:05", "ab:00:09"), "", "the host's MAC address would change"),
        (two_sites() + &row("south", 6, "") + &row("south", 7, ""), "", "the control plane's topology would change"),
    ] {
        let changed = work.changed_by(&list, flags, 1, &[cause]);
        assert!(changed.iter().all(|name| !name.starts_with("north") && !name.starts_with("south")), "{changed:?}");
    }
}

#[test]
fn a_renamed_site_does_not_take_the_hosts_of_its_old_folder() {
    let work = written();
    let renamed = two_sites().replace("south", "sout");
    let changed =
        work.changed_by(&renamed, "--erase-for 1h", 1, &["52:54:00:ab:00:05 is the host of", "south/host-h5.yaml"]);
    assert_eq!(changed, [""; 0]);
}

#[test]
fn a_file_that_is_moved_away_comes_back_without_consent_and_an_edit_hides_no_new_role() {
    let work = written();
    std::fs::rename(work.path("sites/north/cluster.yaml"), work.path("sites/north/cluster.yaml.mine")).unwrap();
    assert_eq!(work.changed_by(&two_sites(), "--erase-for 1h", 0, &[]), ["north/cluster.yaml"]);
    assert!(work.files().values().all(|text| !text.contains("erase-until")));
    work.file("sites/north/host-h4.yaml", work.files()["north/host-h4.yaml"].clone() + "# Mine.\n");
    let ran = work.write(&edited(&two_sites(), "h4,worker", "h4,gpu"), "");
    assert!(ran.err.contains("role would change") && !ran.err.contains("Move it away"), "{}", ran.err);
}

#[test]
fn a_forgotten_flag_takes_no_setting_away() {
    for class in ["", "--class"] {
        let work = Work::new();
        assert_eq!(work.write(&two_sites(), &format!("{class} --upgrade-policy fleet")).code, 0);
        assert_eq!(work.changed_by(&two_sites(), class, 1, &["would lose the setting of --upgrade-policy"]), [""; 0]);
        let changed = work.changed_by(&two_sites(), &format!("{class} --allow-revert"), 0, &[]);
        assert_eq!(changed, ["north/cluster.yaml", "south/cluster.yaml"]);
        let moved = format!("base_domain,{HEADINGS}example.org,{}", row("south", 5, ""));
        work.changed_by(&moved, class, 1, &["the base domain would change"]);
    }
}

#[test]
fn a_copy_of_a_folder_is_not_listed_and_a_deleted_list_loses_no_site() {
    let work = written();
    std::fs::remove_file(work.path("sites/kustomization.yaml")).unwrap();
    assert_eq!(work.changed_by(&two_sites(), "--site south", 0, &[]), ["kustomization.yaml"]);
    assert_mentions(&work.files()["kustomization.yaml"], &["north", "south"]);
    assert!(
        Command::new("cp")
            .arg("-r")
            .args(["sites/south", "sites/south.bak"].map(|it| work.path(it)))
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(work.changed_by(&two_sites(), "", 0, &[]), [""; 0]);
}

#[test]
fn an_older_list_takes_no_version_label_or_secret_away() {
    let work = Work::new();
    let list = |headings: &str, cells: &str| format!("{headings},{HEADINGS}{cells},{}", row("south", 5, ""));
    let secret = format!("--pull-secret {}", work.file("pull", r#"{"auths": {"quay.io": {"auth": "YTpi"}}}"#));
    assert_eq!(
        work.write(&list("version,labels,bmc_username,bmc_password", "4.20.5,ring=late,admin,hunter2"), &secret).code,
        0
    );
    assert_eq!(work.changed_by(&list("labels", "ring=late"), &secret, 1, &["would lose its version 4.20.5"]), [""; 0]);
    assert_eq!(work.changed_by(&list("version", "4.20.5"), &secret, 1, &["would lose its label ring"]), [""; 0]);
    assert_eq!(work.changed_by(&list("version,labels", "4.20.5,ring=late"), &secret, 0, &[]), [""; 0]);
}

#[test]
fn no_site_gets_anothers_bmc_and_a_folder_that_was_deleted_gets_no_consent() {
    let work = written();
    let copy = HEADINGS.to_owned() + &row("east", 5, "").replace("ab:00:05", "ab:00:07");
    assert_eq!(work.changed_by(&copy, "--erase-for 1h", 1, &["Systems/1 is the host of"]), [""; 0]);
    std::fs::remove_dir_all(work.path("sites/south")).unwrap();
    work.changed_by(&two_sites(), "--erase-for 1h", 0, &["not given to 2 sites"]);
    assert!(work.files().values().all(|text| !text.contains("erase-until")));
    let inside = work.generate(two_sites(), &format!("--to-directory {}", work.path("sites/north").display()));
    assert_mentions(&inside.err, &["is the folder of one site"]);
}

#[test]
fn secrets_are_private_and_git_does_not_take_them() {
    let work = Work::new();
    let list = format!("bmc_username,bmc_password,{HEADINGS}admin,\"0123: #yes\",{}", row("south", 5, ""));
    assert!(!work.generate(&list, "").out.contains("0123"));
    let printed = objects(&work.generate(&list, "--show-secrets -o json"));
    assert_eq!(find(&printed, "Secret", "h5-bmc")["stringData"]["password"], "0123: #yes");

    assert_eq!(work.write(&list, "").code, 0);
    let holding =
        Vec::from_iter(work.files().into_iter().filter(|(_, text)| text.contains("0123")).map(|(name, _)| name));
    assert_eq!(holding, [".secrets/south.yaml"]);
    assert_eq!(work.path("sites/.secrets/south.yaml").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let git = |arguments: &[&str]| {
        Command::new("git").current_dir(work.path("sites")).args(arguments).output().unwrap().stdout
    };
    git(&["init"]);
    git(&["add", "--all"]);
    let added = String::from_utf8(git(&["ls-files"])).unwrap();
    assert!(added.contains("south/cluster.yaml") && !added.contains("secrets"), "{added}");
}

#[test]
fn an_edited_list_of_sites_holds_up_no_folder_and_check_says_what_it_has_not_read() {
    let work = written();
    work.file("sites/kustomization.yaml", work.files()["kustomization.yaml"].clone() + "# Mine.\n");
    let changed = work.changed_by(&(two_sites() + &row("east", 7, "")), "", 1, &["folders are up to date"]);
    assert!(changed.iter().any(|name| name == "east/cluster.yaml"), "{changed:?}");
    assert_mentions(&run(&format!("check -f {}", work.path("sites").display()), "").err, &["not read. Add -R"]);
}
