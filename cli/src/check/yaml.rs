//! YAML and JSON as kubectl reads them, with the line of every field.

use std::collections::HashMap;

use openshift_agent_api::formats::yaml::with_spaced_comments;
use serde_json::map::Entry;
use serde_json::{Map, Value};
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, ScanError, StrInput, options};

use super::{input, kubectl};
use crate::field::Field;

const DEPTH_LIMIT: usize = 64;
/// What a value weighs beyond its text, when anchors and aliases copy it.
const OVERHEAD: usize = 32;
/// In all input, with a mapping counted as four. 32 MiB of real manifests have about three quarters as many.
const VALUE_LIMIT: usize = 5_000_000;

/// The lines of a value and of everything in it.
#[derive(Clone, Debug, Default)]
pub struct Place {
    pub line: usize,
    inner: Vec<(String, Place)>,
}

impl Place {
    /// The place of a field, or else of the nearest one around it.
    pub fn of(&self, field: &Field) -> &Self {
        let mut place = self;
        for key in &field.0 {
            let Some((_, inner)) = place.inner.iter().find(|(name, _)| name == key) else { break };
            place = inner;
        }
        place
    }

    pub fn into_field(self, key: &str) -> Self {
        self.inner.into_iter().find(|(name, _)| name == key).unwrap_or_default().1
    }

    pub fn into_items(self) -> impl Iterator<Item = Self> {
        self.inner.into_iter().map(|(_, place)| place)
    }
}

#[derive(Clone)]
pub struct Node {
    pub value: Value,
    pub place: Place,
    weight: usize,
    depth: usize,
}

pub struct Fault {
    pub line: usize,
    pub problem: String,
    pub fix: &'static str,
}

/// What all input together may still take. Memory goes by these, and not by the length of the text.
pub struct Budget {
    copied_bytes: usize,
    values: usize,
}

impl Default for Budget {
    fn default() -> Self {
        Self { copied_bytes: input::LIMIT, values: VALUE_LIMIT }
    }
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    lines_before: usize,
    anchors: HashMap<usize, Node>,
    budget: &'a mut Budget,
    faults: &'a mut Vec<Fault>,
}

/// The documents that could be read, and what is wrong with the text.
pub fn parse(text: &str, budget: &mut Budget) -> (Vec<Node>, Vec<Fault>) {
    let (mut documents, mut faults) = (Vec::new(), Vec::new());
    for chunk in kubectl::chunks(text, &mut faults) {
        let text = with_spaced_comments(chunk.text);
        let parser = Parser::new_from_str_with_options(&text, options! { emit_comments: false });
        let mut reader =
            Reader { parser, lines_before: chunk.lines_before, anchors: HashMap::new(), budget, faults: &mut faults };
        let mut own = Vec::new();
        let ended = loop {
            match reader.node(0) {
                Ok(Some(document)) => own.push(document),
                other => break other,
            }
        };
        let dropped = own.iter().skip(1).find(|document| !document.value.is_null());
        faults.extend(dropped.map(|document| chunk.dropped_document(document.place.line)));
        faults.extend(ended.err().or_else(|| chunk.fault()));
        documents.extend(own);
        if budget.values == 0 {
            break;
        }
    }
    (documents, faults)
}

fn too_deep(line: usize) -> Fault {
    Fault { line, problem: format!("this is nested over the limit of {DEPTH_LIMIT} levels"), fix: "Nest it less" }
}

impl Reader<'_> {
    /// `None` at the end of the list, mapping or text.
    fn node(&mut self, depth: usize) -> Result<Option<Node>, Fault> {
        while let Some((event, span)) = self.parser.next_event().transpose().map_err(|error| self.syntax(&error))? {
            let line = self.lines_before + span.start.line();
            let mut node =
                Node { value: Value::Null, place: Place { line, inner: Vec::new() }, weight: OVERHEAD, depth: 0 };
            self.count(if matches!(event, Event::MappingStart(..)) { 4 } else { 1 }, line)?;
            let anchor = match event {
                Event::SequenceEnd | Event::MappingEnd | Event::StreamEnd => break,
                _ if depth > DEPTH_LIMIT => return Err(too_deep(line)),
                Event::Alias(anchor) => return self.alias(anchor, line, depth).map(Some),
                Event::Scalar(text, style, anchor, tag) => {
                    let is_text =
                        style != ScalarStyle::Plain || tag.is_some_and(|it| it.is_yaml_core_schema_tag("str"));
                    node.weight += text.len();
                    node.value = (!is_text).then(|| unquoted(&text)).flatten().unwrap_or_else(|| text.into());
                    anchor
                }
                Event::SequenceStart(_, anchor, _) => self.list(&mut node, depth + 1).map(|()| anchor)?,
                Event::MappingStart(_, anchor, _) => self.mapping(&mut node, depth + 1).map(|()| anchor)?,
                _ => continue,
            };
            if anchor != 0 {
                self.spend(node.weight, line)?;
                self.anchors.insert(anchor, node.clone());
            }
            return Ok(Some(node));
        }
        Ok(None)
    }

    fn syntax(&self, error: &ScanError) -> Fault {
        let (line, problem) =
            (self.lines_before + error.marker().line(), format!("this is not YAML or JSON: {}", error.info()));
        Fault {
            line,
            problem,
            fix: "Check the indentation, brackets and quotes here and just above. Indent with plain spaces, and quote a value that starts with * or @",
        }
    }

    fn count(&mut self, values: usize, line: usize) -> Result<(), Fault> {
        self.budget.values = self.budget.values.saturating_sub(values);
        let problem = || format!("the input is over the limit of {VALUE_LIMIT} values");
        (self.budget.values > 0).then_some(()).ok_or_else(|| Fault {
            line,
            problem: problem(),
            fix: "Check it in parts",
        })
    }

    fn spend(&mut self, weight: usize, line: usize) -> Result<(), Fault> {
        let problem = || format!("anchors and aliases expand to over the limit of {} MiB", input::LIMIT >> 20);
        let left = self.budget.copied_bytes.checked_sub(weight);
        self.budget.copied_bytes =
            left.ok_or_else(|| Fault { line, problem: problem(), fix: "Use fewer aliases within aliases" })?;
        Ok(())
    }

    fn alias(&mut self, anchor: usize, line: usize, depth: usize) -> Result<Node, Fault> {
        self.spend(self.anchors.get(&anchor).map_or(0, |node| node.weight), line)?;
        match self.anchors.get(&anchor) {
            Some(node) if depth + node.depth > DEPTH_LIMIT => Err(too_deep(line)),
            Some(node) => Ok(node.clone()),
            None => {
                Err(Fault { line, problem: "this alias is within its own anchor".into(), fix: "Write the value out" })
            }
        }
    }

    fn list(&mut self, node: &mut Node, depth: usize) -> Result<(), Fault> {
        let mut items = Vec::new();
        while let Some(item) = self.node(depth)? {
            node.count_in(&item);
            node.place.inner.push((items.len().to_string(), item.place));
            items.push(item.value);
        }
        node.value = items.into();
        Ok(())
    }

    fn mapping(&mut self, node: &mut Node, depth: usize) -> Result<(), Fault> {
        let (mut fields, mut merged) = (Map::new(), Vec::new());
        while let Some(key) = self.node(depth)? {
            let Some(entry) = self.node(depth)? else { break };
            node.count_in(&key);
            node.count_in(&entry);
            let line = key.place.line;
            let name = match key.value {
                Value::String(name) => name,
                Value::Array(_) | Value::Object(_) => {
                    let fix = "If this is a template, render it first. Otherwise put the value in quotes";
                    return Err(Fault { line, problem: "a list or a mapping is used as a key".into(), fix });
                }
                other => other.to_string(),
            };
            match entry.value {
                Value::Object(more) if name == "<<" => merged.push((more, entry.place)),
                Value::Array(all) if name == "<<" => {
                    let mappings = all.into_iter().map(|item| item.as_object().cloned().unwrap_or_default());
                    merged.extend(mappings.zip(entry.place.into_items()));
                }
                value => match fields.entry(name) {
                    Entry::Occupied(first) => {
                        let fix = "Remove one of the two, or put --- between two objects";
                        self.faults.push(Fault { line, problem: format!("the key {} is repeated", first.key()), fix });
                    }
                    Entry::Vacant(free) => {
                        node.place.inner.push((free.key().clone(), Place { line, ..entry.place }));
                        free.insert(value);
                    }
                },
            }
        }
        // A mapping's own keys win, then those of the earlier merge. Places are looked up in the same order.
        for (more, place) in merged {
            more.into_iter().for_each(|(name, value)| _ = fields.entry(name).or_insert(value));
            node.place.inner.extend(place.inner);
        }
        // The API server treats a field without a value as missing.
        fields.retain(|_, value| !value.is_null());
        node.value = fields.into();
        Ok(())
    }
}

impl Node {
    /// As JSON it is no longer than this, even if every character is escaped.
    pub fn most_bytes(&self) -> usize {
        self.weight * r"\u0000".len()
    }

    fn count_in(&mut self, inner: &Self) {
        self.weight += inner.weight;
        self.depth = self.depth.max(inner.depth + 1);
    }
}

/// The meaning of an unquoted word in YAML 1.1, which kubectl follows. `None` if it is text.
fn unquoted(word: &str) -> Option<Value> {
    match word {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "y" | "Y" | "on" | "On" | "ON" => Some(true.into()),
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "n" | "N" | "off" | "Off" | "OFF" => Some(false.into()),
        _ if word.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => number(&word.replace('_', "")),
        _ => None,
    }
}

fn number(digits: &str) -> Option<Value> {
    let prefixes = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8), ("", 10)];
    let whole =
        prefixes.iter().find_map(|(prefix, radix)| i64::from_str_radix(digits.strip_prefix(prefix)?, *radix).ok());
    let fraction = || digits.parse::<f64>().ok().filter(|number| number.is_finite());
    // On its way to the API server 3.0 becomes 3.
    whole.map(Value::from).or_else(|| fraction().and_then(|number| number.to_string().parse().ok()))
}

/// The objects of a file, with those of a `List` taken out of it. The first mistake is an error.
pub fn objects(name: &str, bytes: &[u8]) -> anyhow::Result<Vec<Value>> {
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(bytes);
    anyhow::ensure!(!is_damaged, "{name} is not UTF-8 text");
    let (documents, faults) = parse(&text, &mut Budget::default());
    if let Some(Fault { line, problem, fix }) = faults.first() {
        anyhow::bail!("{name}:{line}: {problem}. {fix}");
    }
    let unlisted = |mut value: Value| match value.get_mut("items").map(Value::take) {
        Some(Value::Array(items)) => items,
        _ => vec![value],
    };
    Ok(documents.into_iter().flat_map(|document| unlisted(document.value)).filter(|value| !value.is_null()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn read(text: &str) -> (Vec<Node>, Vec<Fault>) {
        parse(text, &mut Budget::default())
    }

    #[test]
    fn words_mean_what_they_mean_to_kubectl() {
        let (documents, _) =
            read("[yes, 'yes', 4.20, 4.20.0, 3.0, 0644, 0x1f, -7, 52:54:00:00:00:01, !!str 1, {a: ~}]");
        assert_eq!(
            documents[0].value,
            json!([true, "yes", 4.2, "4.20.0", 3, 420, 31, -7, "52:54:00:00:00:01", "1", {}])
        );
    }

    #[test]
    fn a_merged_field_keeps_the_line_of_its_anchor() {
        let (documents, _) = read("a: &base\n  p: 1\n  q: 2\nb:\n  <<: *base\n  q: 3\n");
        assert_eq!(documents[0].value["b"], json!({"p": 1, "q": 3}));
        assert_eq!(["b.p", "b.q", "b.missing"].map(|field| documents[0].place.of(&field.into()).line), [2, 6, 4]);
    }

    #[test]
    fn the_documents_after_a_broken_one_are_read() {
        let (documents, faults) = read("a: 1\n b: 2\n---\nc: 1\nc: 2\n---\nd: {{ e }}\n---\nf: 1\n");
        assert_eq!(faults.iter().map(|fault| fault.line).collect::<Vec<_>>(), [2, 5, 7]);
        assert_eq!(documents.into_iter().map(|it| it.value).collect::<Vec<_>>(), [json!({"c": 1}), json!({"f": 1})]);
    }

    #[test]
    fn json_objects_in_a_row_keep_their_lines() {
        let (documents, _) = read("{\n\"a\": 1\n}\n\n{\"a\": 2}{\n\"a\": 3}\n");
        let found = documents.iter().map(|it| (it.value["a"].as_i64().unwrap(), it.place.of(&"a".into()).line));
        assert_eq!(found.collect::<Vec<_>>(), [(1, 2), (2, 5), (3, 6)]);
    }

    #[test]
    fn printed_text_is_still_text_to_kubectl() {
        let texts = json!(["y", "On", "NO", "~", "0644", "0x1f", "1_000", "4.20", "1e3", "", "a: b", "#", "<<"]);
        let printed = crate::output::screen::serialized(crate::output::screen::Format::Yaml, &texts).unwrap();
        assert_eq!(read(&printed).0[0].value, texts, "{printed}");
    }

    #[test]
    fn growth_and_depth_are_limited() {
        let doubling = (1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect::<String>();
        let stacked = (1..90).map(|n| format!("a{n}: &a{n} [*a{}]\n", n - 1)).collect::<String>();
        for (text, limit) in [
            (doubling, "32 MiB"),
            (stacked, "64 levels"),
            (format!("b: {}", "[".repeat(99) + &"]".repeat(99)), "64 levels"),
        ] {
            let (documents, faults) = read(&format!("a0: &a0 {}\n{text}", "x".repeat(9000)));
            assert!(documents.is_empty() && faults[0].problem.contains(limit), "{}", faults[0].problem);
        }
    }

    #[test]
    fn fuzzed_text_gives_documents_or_faults_on_lines_that_exist() {
        let yaml = "a: &a {b: [1, 'c']}\nd:\n  <<: *a\n  e: |\n    f\n---\n- !!str 1\n";
        for valid in [yaml, "{\"a\": [1]}\n{\"b\": null}"] {
            let pieces = ["", "\u{feff}", "\r", "\0", "é", "\t", "\"", "[", "{", ": ", "&a ", "*a", "<<: ", "\n---\n"];
            let replaced = |at| {
                pieces.map(|piece| {
                    let mut text = valid.to_owned();
                    text.replace_range(at..=at, piece);
                    text
                })
            };
            let mut outcomes = std::collections::BTreeSet::new();
            for text in (0..valid.len()).flat_map(replaced).chain(openshift_agent_fuzz::damaged(valid)) {
                let (_, faults) = read(&text);
                let lines = 1..=text.split(['\r', '\n']).count() + 1;
                assert!(faults.iter().all(|fault| lines.contains(&fault.line)), "{text:?}");
                outcomes.insert(faults.is_empty());
            }
            assert_eq!(outcomes.len(), 2, "{valid}");
        }
    }
}
