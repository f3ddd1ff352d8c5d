//! How kubectl cuts a file into documents, and the YAML that its parser refuses although the standard allows it.

use openshift_agent_api::formats::yaml::stray_tab;
use serde_json::value::RawValue;

use super::yaml::Fault;

/// Of each, kubectl takes the first document.
pub struct Chunk<'a> {
    pub text: &'a str,
    pub lines_before: usize,
}

pub fn chunks<'a>(text: &'a str, faults: &mut Vec<Fault>) -> Vec<Chunk<'a>> {
    json_objects(text).unwrap_or_else(|| yaml_documents(text, faults))
}

/// In a row, as jq prints them.
fn json_objects(text: &str) -> Option<Vec<Chunk<'_>>> {
    let (mut rest, mut lines_before) = (text.trim_start().starts_with('{').then_some(text)?, 0);
    let row = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>().map(|json| {
        let text = json.ok()?.get();
        let (gap, after) = rest.split_at_checked(rest.len() - rest.trim_start().len())?;
        let chunk = Chunk { text, lines_before: lines_before + gap.matches('\n').count() };
        (rest, lines_before) = (after.get(text.len()..)?, chunk.lines_before + text.matches('\n').count());
        Some(chunk)
    });
    row.collect()
}

/// Only a line feed ends a line here, and only `---` a document.
fn yaml_documents<'a>(text: &'a str, faults: &mut Vec<Fault>) -> Vec<Chunk<'a>> {
    let (mut chunks, mut start, mut lines_before, mut end) = (Vec::new(), 0, 0, 0);
    let mut add = |range: std::ops::Range<usize>, lines_before| {
        let text = text.get(range).unwrap_or_default().trim_start_matches('\u{feff}');
        chunks.extend((!text.is_empty()).then_some(Chunk { text, lines_before }));
    };
    for (line, number) in text.split_inclusive('\n').zip(1..) {
        let at = end;
        end += line.len();
        let mut fault = |problem: &str, fix| faults.push(Fault { line: number, problem: problem.to_owned(), fix });
        match line.strip_prefix("---").map(str::trim) {
            Some(rest) if rest.is_empty() || (rest.starts_with('#') && !rest.contains('\r')) => {}
            Some(rest) => {
                let fix = if rest.contains('\r') { SAVE_WITH_LINE_FEEDS } else { "Start the object on the next line" };
                fault("kubectl refuses this: only a comment may follow --- on its line", fix);
                continue;
            }
            None if line.starts_with("%YAML") || line.starts_with("%TAG") => {
                fault("kubectl refuses a directive", "Remove this line")
            }
            None => continue,
        }
        add(start..at, lines_before);
        (start, lines_before) = (end, number);
    }
    add(start..end, lines_before);
    chunks
}

const SAVE_WITH_LINE_FEEDS: &str = "Save the file with LF or CRLF line ends, not with CR alone";

impl Chunk<'_> {
    pub fn dropped_document(&self, line: usize) -> Fault {
        let has_bare_returns = self.text.split('\r').skip(1).any(|after| !after.starts_with('\n'));
        let fix = if has_bare_returns { SAVE_WITH_LINE_FEEDS } else { "Put --- between the objects, in place of ..." };
        Fault {
            line,
            problem: "kubectl stops before this object, and says nothing of it or of those that follow".into(),
            fix,
        }
    }

    pub fn fault(&self) -> Option<Fault> {
        self.stray_end().or_else(|| self.stray_tab())
    }

    fn stray_end(&self) -> Option<Fault> {
        let mut lines = self.text.lines().map(str::trim_end).zip(self.lines_before + 1..);
        let (first, line) = lines.find(|(line, _)| line.trim_start().chars().next().is_some_and(|c| c != '#'))?;
        (first == "...").then(|| Fault {
            line,
            problem: "kubectl refuses ... where no object ends".into(),
            fix: "Remove this line",
        })
    }

    fn stray_tab(&self) -> Option<Fault> {
        let line = self.lines_before + stray_tab(self.text)?;
        Some(Fault { line, problem: "kubectl refuses the tab in this line".into(), fix: "Remove the tab" })
    }
}
