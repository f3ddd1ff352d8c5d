//! Where the YAML of Kubernetes' Go libraries differs from the standard's.

use std::borrow::Cow;

use serde_saphyr::granit_parser::{ErrorKind, Parser, ScanError, options};

/// Each repair reads the text again from its start.
const MOST_BYTES_REREAD: usize = 4 << 20;

fn first_error(text: &str) -> Option<ScanError> {
    Parser::new_from_str_with_options(text, options! { emit_comments: false }).find_map(Result::err)
}

/// Go takes `"value"# note` for a value and a comment, where the standard needs a space between them.
pub fn with_spaced_comments(text: &str) -> Cow<'_, str> {
    let (mut text, mut reread) = (Cow::Borrowed(text), 0);
    let is_suspect = ["\"#", "'#", "]#", "}#", "[#", "{#", ",#"].iter().any(|pair| text.contains(pair));
    while is_suspect && reread < MOST_BYTES_REREAD {
        let error = first_error(&text).filter(|error| matches!(error.kind(), ErrorKind::CommentNotSeparated));
        let Some((at, _)) = error.and_then(|error| text.char_indices().nth(error.marker().index())) else { break };
        text.to_mut().insert(at, ' ');
        reread += at;
    }
    text
}

/// The first mistake, with its line. It quotes nothing.
pub fn syntax_error(text: &str) -> Option<String> {
    first_error(&with_spaced_comments(text)).map(|error| format!("line {}: {}", error.marker().line(), error.info()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_comment_gets_a_space() {
        let text = "a: \"é\"# one\nb: |\n  \"kept\"# as it is\nc: [1]# two\nd: e\"#f\n";
        assert_eq!(with_spaced_comments(text), text.replace("# one", " # one").replace("# two", " # two"));
        assert_eq!(syntax_error(text), None);
        assert!(syntax_error("a: 1\n b: 2\n").unwrap().starts_with("line 2: "));
    }
}
