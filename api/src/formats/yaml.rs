//! Where the YAML of Kubernetes' Go libraries differs from the standard's.

use std::borrow::Cow;

use serde_saphyr::granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, Span, StructureStyle, options};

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

/// The number of a line that is blank or a comment, and has a tab that Go refuses.
pub fn stray_tab(text: &str) -> Option<usize> {
    let spaces_before_tab = |line: &str| {
        let rest = line.trim_start_matches(' ');
        (rest.starts_with('\t') && rest.trim_start().chars().next().is_none_or(|c| c == '#'))
            .then(|| line.len() - rest.len())
    };
    let mut suspects =
        text.lines().zip(1..).filter_map(|(line, number)| Some((number, spaces_before_tab(line)?))).peekable();
    suspects.peek()?;
    let ends_its_line = |span: &Span| {
        let rest = span.end.byte_offset().and_then(|end| text.get(end..)).unwrap_or_default();
        rest.trim_start_matches([' ', '\t']).starts_with(['\r', '\n'])
    };
    // After each event: how many spaces make a tab harmless, until the next event.
    let (mut columns, mut flow_depth, mut needed) = (Vec::new(), 0_usize, None);
    let mut check_before = |line: usize, needed: Option<usize>| {
        std::iter::from_fn(|| suspects.next_if(|(number, _)| *number < line))
            .find(|(_, spaces)| needed.is_none_or(|needed| *spaces < needed))
    };
    let mut events = Parser::new_from_str_with_options(text, options! { emit_comments: false }).map_while(Result::ok);
    let found = events.find_map(|(event, span)| {
        let is_block_end =
            flow_depth == 0 && matches!(event, Event::SequenceEnd | Event::MappingEnd | Event::DocumentEnd);
        let next_line = if matches!(event, Event::StreamEnd) { usize::MAX } else { span.start.line() };
        let found = check_before(next_line, if flow_depth > 0 { Some(0) } else { needed });
        let within = columns.last().map(|column: &usize| column + 1);
        needed = match &event {
            Event::Scalar(_, ScalarStyle::Plain, ..) if span.start != span.end && ends_its_line(&span) => within,
            Event::Scalar(_, ScalarStyle::Literal | ScalarStyle::Folded, ..) => Some(span.start.col()),
            Event::Scalar(..) => check_before(span.end.line(), Some(0)).and(None),
            _ => needed.filter(|_| is_block_end),
        };
        match event {
            Event::SequenceStart(StructureStyle::Flow, ..) | Event::MappingStart(StructureStyle::Flow, ..) => {
                flow_depth += 1
            }
            Event::SequenceStart(..) | Event::MappingStart(..) => columns.push(span.start.col()),
            Event::SequenceEnd | Event::MappingEnd if flow_depth > 0 => flow_depth -= 1,
            Event::SequenceEnd | Event::MappingEnd => drop(columns.pop()),
            _ => {}
        }
        found
    });
    found.map(|(line, _)| line)
}

/// The first mistake, with its line. It quotes nothing.
pub fn syntax_error(text: &str) -> Option<String> {
    let text = with_spaced_comments(text);
    let error = first_error(&text).map(|error| format!("line {}: {}", error.marker().line(), error.info()));
    error.or_else(|| Some(format!("line {}: it has a tab", stray_tab(&text)?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_comment_gets_a_space() {
        let text = "a: \"é\"# one\nb: |\n  \"kept\"# as it is\nc: [1]# two\nd: e\"#f\n";
        assert_eq!(with_spaced_comments(text), text.replace("# one", " # one").replace("# two", " # two"));
        assert_eq!(syntax_error(text), None);
        assert_eq!(syntax_error("a: 'b'\n\t\nc: d\n").unwrap(), "line 2: it has a tab");
        assert!(syntax_error("a: 1\n b: 2\n").unwrap().starts_with("line 2: "));
    }
}
