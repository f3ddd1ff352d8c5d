use crate::support::*;

#[test]
fn wrong_usage_is_status_2_and_names_the_cause() {
    for (arguments, cause) in [
        ("check", "--filename"),
        ("status a -A", "-n in place of -A"),
        ("status -o wide", "json, yaml"),
        ("status a/b", "lower-case letters"),
        ("status a --watch --timeout 10", "with the unit s, m or h"),
        ("upgrade a --to 4.21", "no version like"),
        ("upgrade a --to 4.21.0 --wait --dry-run", "cannot be used with"),
        ("nodegroup scale a b", "--replicas"),
        ("nodegroup add a b --taint gpu", "NoSchedule"),
    ] {
        let ran = run(arguments, "");
        assert_eq!(ran.code, 2, "{arguments}");
        assert_mentions(&ran.err, &[cause]);
    }
}

#[test]
fn a_missing_file_is_status_1_and_is_named() {
    for (arguments, cause) in [
        ("check -f nowhere.yaml", "nowhere.yaml"),
        ("status --kubeconfig nowhere", "nowhere"),
        ("doctor", "no-such-file"),
    ] {
        let ran = run(arguments, "");
        assert_eq!(ran.code, 1, "{arguments}");
        assert_mentions(&ran.err, &[cause]);
    }
}

#[test]
fn each_shell_gets_completions() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert_mentions(
            &run(&format!("completion {shell}"), "").out,
            &["clusterctl-openshift", "nodegroup", "host-selector"],
        );
    }
}

#[test]
fn bash_completes_past_the_first_word() {
    let ask = "COMP_WORDS=(clusterctl-openshift nodegroup sc) COMP_CWORD=2\n\
               $(complete -p clusterctl-openshift | grep -o ' _[^ ]*') clusterctl-openshift sc nodegroup\n\
               echo \"${COMPREPLY[@]}\"";
    let script = format!("{}\n{ask}", run("completion bash", "").out);
    let output = std::process::Command::new("bash").args(["-c", &script]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "scale\n");
}
