//! The parsers of image names and mirrors must not panic on damaged input, and what one accepts it must accept again.

use openshift_agent_fuzz::fuzz;

use crate::image::ImageName;
use crate::mirrors::{CONF_KEY, Mirrors};

#[test]
fn image_names() {
    let again = |name: ImageName| assert_eq!(ImageName::parse(&name.to_string()), Ok(name));
    fuzz("m.example:5000/a/b:4.20.0-x86_64", ImageName::parse, again);
    fuzz(&format!("[fd00::1]:5000/a@sha256:{}", "0a".repeat(32)), ImageName::parse, again);
}

#[test]
fn mirrors() {
    let image = ImageName::parse("q.example/a/b:1").unwrap();
    let again = |mirrors: Mirrors| {
        assert_eq!(Mirrors::parse(&mirrors.to_conf(), None).unwrap().sources(&image), mirrors.sources(&image));
    };
    let file = |name: &'static str| move |text: &str| Mirrors::from_files(&[(name.to_owned(), text.to_owned())].into());
    let conf = "[[registry]]\nprefix = '*.example'\nblocked = true\n[[registry.mirror]]\nlocation = 'm.example:5000/a'";
    fuzz(conf, file(CONF_KEY), again);
    fuzz("spec:\n  imageDigestMirrors:\n  - {source: q.example/a, mirrors: [m.example/a]}", file("a.yaml"), again);
}

#[test]
fn yaml_that_multiplies_itself_is_refused() {
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", vec![format!("*a{}", n - 1); 9].join(","));
    let bomb = format!("a0: &a0 [x]\n{}spec: {{imageTagMirrors: *a12}}", (1..=12).map(level).collect::<String>());
    assert!(Mirrors::default().add_manifests(&bomb).is_err());
}
