//! Makes outside text fit for a condition, an Event or a log line.

use std::sync::LazyLock;

use regex_lite::Regex;

/// Well below the limit of a condition's message, and enough for the failing validations of five hosts.
const LIMIT: usize = 8192;
/// A server's error can be its whole reply, and searching megabytes would stall every cluster.
const SEARCH_LIMIT: usize = 8 * LIMIT;

/// Text that every match contains, what to hide, and what stands in its place. Every condition passes through here
/// on every reconcile, and the first of the three spares most of them the search.
const SECRETS: [(&str, &str, &str); 11] = [
    // The installer quotes a whole pull secret when it lacks a registry. It may be cut short, or quoted again.
    ("auths", r#"(?s)\{[^{]*?\\*"auths\\*"(.*\}|.*)"#, "[pull secret]"),
    ("\"", r#"(\\*"(?:auth|password|identitytoken)\\*"\s*:\s*\\*")[^"\\]*"#, "${1}[hidden]"),
    ("=", r#"(?i)((?:api_key|image_token|token|signature)=)[^&\s"']+"#, "${1}[hidden]"),
    ("/by", r"(/by(?:apikey|token)/)[^/\s]+", "${1}[hidden]"),
    ("eyJ", r"eyJ[\w-]+\.[\w-]+\.[\w-]*", "[token]"),
    ("@", r"(://)[^/\s]+@", "${1}[hidden]@"),
    // A login before a host, in quotes. An image's digest follows an @ too.
    ("@", r#"(")[^\s"/:]+:[^\s"/]+@([\w.-]+(?:[/"]|:\d+[/"]))"#, "${1}[hidden]@${2}"),
    // As in a kernel argument.
    ("=", r#"(?i)(pass(?:word|phrase|wd)[\w.-]*=)(?:"[^"]*"|[^\s"']+)"#, "${1}[hidden]"),
    ("iscsi:", r#"(iscsi:)[^\s@"']+@"#, "${1}[hidden]@"),
    // The length spares a sentence such as "invalid bearer token".
    ("earer ", r"([Bb]earer )[\w.~+/=-]{12,}", "${1}[hidden]"),
    ("PRIVATE KEY", r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY.*", "[hidden]"),
];

/// What only may be a secret. A condition would lose selectors and advice to these, but a public archive can spare them.
const SUSPECTS: [(&str, &str, &str); 3] = [
    // Every kind of signed URL has its proof in the query.
    ("?", r#"(://[^\s?"']*\?)[^\s"']+"#, "${1}[hidden]"),
    ("=", r#"(?i)((?:pass|secret|token|key)[\w.-]*=)(?:"[^"]*"|[^\s"']+)"#, "${1}[hidden]"),
    (" ", r"(?i)(bearer )[\w.~+/=-]+", "${1}[hidden]"),
];

type Patterns = Vec<(&'static str, Regex, &'static str)>;

static SECRET_PATTERNS: LazyLock<Patterns> = LazyLock::new(|| compile(&SECRETS));
static SUSPECT_PATTERNS: LazyLock<Patterns> = LazyLock::new(|| compile(&SUSPECTS));

fn compile(list: &[(&'static str, &str, &'static str)]) -> Patterns {
    list.iter().filter_map(|(sign, pattern, mask)| Some((*sign, Regex::new(pattern).ok()?, *mask))).collect()
}

fn mask(text: &str, patterns: &Patterns) -> String {
    let likely = patterns.iter().filter(|(sign, ..)| text.contains(sign));
    likely.fold(text.to_owned(), |text, (_, secret, mask)| secret.replace_all(&text, *mask).into())
}

/// For text that may be published. It keeps its lines, and still has to pass through [`redact`].
pub fn hide_suspects(text: &str) -> String {
    mask(text, &SUSPECT_PATTERNS)
}

/// The text on one line, of bounded length, without credentials or control characters.
pub fn redact(text: &str) -> String {
    if text.len() > SEARCH_LIMIT {
        // Between words, since half of a credential may match no pattern.
        let (start, _) = text.split_at(text.floor_char_boundary(SEARCH_LIMIT - 4));
        return redact(&format!("{} ...", start.rsplit_once(char::is_whitespace).unwrap_or_default().0));
    }
    let masked = mask(text, &SECRET_PATTERNS);
    let words = masked.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let mut line = words.collect::<Vec<_>>().join(" ");
    if line.len() > LIMIT {
        line.truncate(line.floor_char_boundary(LIMIT - 3));
        line.push_str("...");
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pattern_compiles() {
        assert_eq!((SECRET_PATTERNS.len(), SUSPECT_PATTERNS.len()), (SECRETS.len(), SUSPECTS.len()));
    }

    #[test]
    fn the_cause_around_a_pull_secret_is_kept() {
        let said =
            r#"invalid data in secret a {"auths":{"r":{"auth":"YTpi"}}}: pull secret must contain auth for "q.io""#;
        assert_eq!(redact(said), r#"invalid data in secret a [pull secret]: pull secret must contain auth for "q.io""#);
    }

    #[test]
    fn no_form_of_secret_survives() {
        for text in [
            "{\n  \"auths\": {\n \"r\": {\"auth\": \"SECRET\"}\n }\n}",
            r#"cut short {"auths":{"r":{"email":"SECRET"#,
            r#"{\"auths\":{\"r\":{\"auth\":\"SECRET\"}}}"#,
            r#"{"r":{"password": "SECRET"}}"#,
            "GET http://a/files?api_key=SECRET&file_name=x",
            "https://a/byapikey/SECRET/4.20/full.iso",
            "bearer eyJhbGc.SECRET.c2ln",
            "rd.iscsi.password=SECRET quiet",
            "Authorization: Bearer sha256~SECRETSECRET",
            "-----BEGIN EC PRIVATE KEY-----\nSECRET",
            r#"refuse "user:SECRET@mirror:5000/a""#,
            "proxy http://user:p@SECRET@proxy:3128 is bad",
        ] {
            assert!(!redact(text).contains("SECRET"), "{}", redact(text));
        }
    }

    #[test]
    fn text_becomes_one_bounded_line() {
        assert_eq!(redact("a\n\t* b\u{1b}[31m\n"), "a * b [31m");
        assert!(redact(&"é".repeat(9000)).len() <= LIMIT);
    }

    #[test]
    fn a_huge_text_is_cut_before_the_search_and_not_within_a_credential() {
        assert_eq!(redact(&format!("it said {}", "é".repeat(1 << 20))), "it said ...");
        for gap in SEARCH_LIMIT - 30..SEARCH_LIMIT {
            let text = format!("at{}http://u:SECRET@proxy {}", " ".repeat(gap), "x".repeat(40));
            assert!(redact(&text).starts_with("at ") && !redact(&text).contains("u:"), "{}", redact(&text));
        }
    }
}
