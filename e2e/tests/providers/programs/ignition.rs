//! Our judgement of a user's Ignition config, beside that of `ignition-validate`. The simulated installer gives that
//! program each config that we generate.

use openshift_agent_api::formats::ignition::Override;
use openshift_agent_lab::programs::{all_or_skip, validate_ignition};

use crate::support::*;

fn cases() -> Vec<Value> {
    let sum = |function: &str, digits: usize| json!({"hash": format!("{function}-{}", "0".repeat(digits))});
    let sources = "data:,a%20b|data:,a b|data:,50%|data:,{}|data:;base64,YQ==|data:;base64,YQ|data:;base64,<BASE64>|data:;base64,YQ\n==|\
                   data:text/plain;charset=utf-8;base64,YQ==|data:plain/text,a|data:text/plain;utf8,a|data:YQ==|/etc/a|file:///a|\
                   https://a.example/b|https://{{host}}/b|tftp://a/b|s3://a/b|";
    let contents = sources.split('|').map(|source| json!({"source": source})).chain([
        json!({"source": "data:,", "compression": "gzip"}),
        json!({"source": "data:,", "compression": "xz"}),
        json!({"source": "data:,", "verification": sum("sha256", 64)}),
        json!({"source": "data:,", "verification": sum("sha512", 64)}),
        json!({"source": "data:,", "verification": sum("md5", 32)}),
        json!({"verification": sum("sha256", 64)}),
        json!({"source": "https://a", "httpHeaders": [{"name": "a", "value": "b"}]}),
        json!({"source": "https://a", "httpHeaders": [{"name": "a", "value": ""}]}),
        json!({"source": "data:,", "httpHeaders": [{"name": "a", "value": "b"}]}),
    ]);
    let files = contents.map(|contents| json!({"contents": contents})).chain([
        json!({"mode": 644}),
        json!({"mode": 4755}),
        json!({"append": [{"source": "nope"}]}),
        json!({"user": {"id": 0, "name": ""}}),
        json!({"user": {"id": 0, "name": "root"}}),
    ]);
    let partitions = [
        json!([{"number": 1, "startMiB": 1, "sizeMiB": 10}, {"label": "b", "startMiB": 11, "sizeMiB": 0}]),
        json!([{"number": 1, "startMiB": 1, "sizeMiB": 10}, {"label": "b", "startMiB": 10, "sizeMiB": 0}]),
        json!([{"number": 1}, {"number": 1}]),
        json!([{"label": "a"}, {"label": "a"}]),
        json!([{"sizeMiB": 1}]),
        json!([{"label": "a:b"}]),
        json!([{"number": 1, "typeGuid": "linux"}]),
        json!([{"number": 1, "shouldExist": false}]),
        json!([{"number": 1, "shouldExist": false, "sizeMiB": 1}]),
        json!([{"number": 1, "shouldExist": false}, {"label": "b"}]),
    ];
    let filesystems = [
        json!({"format": "xfs", "label": "containers", "path": "/var/lib/containers"}),
        json!({"format": "xfs", "label": "var-lib-containers"}),
        json!({"format": "ntfs"}),
        json!({"path": "/var"}),
        json!({"format": "ext4", "path": "/var/"}),
    ];
    let arrays = [json!({"level": "raid1"}), json!({"level": "raid7"}), json!({"level": "0", "spares": 1})];
    let tang = |server: Value| json!({"tang": [server]});
    let clevis = [
        json!({"tpm2": true}),
        tang(json!({"url": "http://a", "thumbprint": "t"})),
        tang(json!({"url": "http://a"})),
        json!({"custom": {"pin": "sss", "config": "{}"}, "tpm2": true}),
    ];
    let storage = (files.map(|file| json!({"files": [merged(json!({"path": "/a"}), &file)]})))
        .chain(partitions.map(|all| json!({"disks": [{"device": "/dev/sda", "partitions": all}]})))
        .chain(filesystems.map(|it| json!({"filesystems": [merged(json!({"device": "/dev/sda5"}), &it)]})))
        .chain(arrays.map(|it| json!({"raid": [merged(json!({"name": "a", "devices": ["/dev/sda"]}), &it)]})))
        .chain(clevis.map(|it| json!({"luks": [{"name": "a", "device": "/dev/sda", "clevis": it}]})))
        .chain([json!({"directories": [{"path": "/d"}], "links": [{"path": "/l", "target": "/d", "hard": true}]})]);
    let units = [
        "[Unit]\n# a\nA=b \\\n  c\n\n[Install]\n",
        "[Unit\nA=b",
        "[Unit] a\n",
        "[Service]\nExecStart=a\nb\n",
        "a\n[Unit]\n",
    ];
    let units = units.map(str::to_owned).into_iter().chain([format!("[Unit]\nA={}\n", "a".repeat(3000))]);
    (storage.map(|storage| json!({"storage": storage})))
        .chain(units.map(|contents| json!({"systemd": {"units": [{"name": "a.service", "contents": contents}]}})))
        .chain([
            json!({"systemd": {"units": [{"name": "a.snapshot"}]}}),
            json!({"passwd": {"users": [{"name": "core"}, {"name": "core"}]}}),
            json!({"passwd": {"users": [{"name": "core", "sshAuthorizedKeys": ["a", "a"]}]}}),
            json!({"ignition": {"config": {"merge": [{}]}}}),
            json!({"ignition": {"proxy": {"httpProxy": "proxy:3128"}}}),
            json!({"ignition": {"security": {"tls": {"certificateAuthorities": [{"source": "-----BEGIN"}]}}}}),
        ])
        .collect()
}

#[test]
fn we_refuse_what_ignition_refuses_and_nothing_else() -> Result<()> {
    let Some([program]) = all_or_skip(["ignition-validate"])? else { return Ok(()) };
    let (mut differences, mut refused) = (Vec::new(), 0);
    for case in cases() {
        let config = merged(json!({"ignition": {"version": "3.2.0"}}), &case).to_string();
        let (ours, theirs) =
            (Override::parse(&config).and_then(|it| it.validate()), validate_ignition(&program, &config));
        refused += usize::from(theirs.is_err());
        differences
            .extend((ours.is_ok() != theirs.is_ok()).then(|| format!("{case}: we say {ours:?}, and it {theirs:?}")));
    }
    assert_eq!(differences, [""; 0]);
    assert!((20..cases().len() - 15).contains(&refused), "{refused} of {} are refused", cases().len());
    Ok(())
}
