//! Lines for people to read. All text enters through [`Line::with`], which is what keeps escape sequences out.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Tone {
    #[default]
    Plain,
    Strong,
    Faint,
    Good,
    Warning,
    Bad,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Line(Vec<(Tone, String)>);

/// Control characters, and those that reorder the text around them.
fn acts_on_a_terminal(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\n' | '\r' | '\t' => shown.push(' '),
            c if acts_on_a_terminal(c) => shown.extend(c.escape_unicode()),
            c => shown.push(c),
        }
    }
    shown
}

/// As many characters as fit in `room` columns.
fn fitting(characters: impl Iterator<Item = char>, mut room: usize) -> Vec<char> {
    characters.take_while(|c| room.checked_sub(c.width().unwrap_or(0)).map(|left| room = left).is_some()).collect()
}

impl Line {
    pub fn new(tone: Tone, text: impl AsRef<str>) -> Self {
        Self::default().with(tone, text)
    }

    pub fn plain(text: impl AsRef<str>) -> Self {
        Self::new(Tone::Plain, text)
    }

    pub fn with(mut self, tone: Tone, text: impl AsRef<str>) -> Self {
        self.0.push((tone, printable(text.as_ref())));
        self
    }

    pub fn then(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    pub fn width(&self) -> usize {
        self.0.iter().map(|(_, text)| text.width()).sum()
    }

    pub fn text(&self) -> String {
        self.0.iter().map(|(_, text)| text.as_str()).collect()
    }

    pub fn coloured(&self) -> String {
        let paint = |(tone, text): &(Tone, String)| {
            let code = match tone {
                Tone::Plain => return text.clone(),
                Tone::Strong => "1",
                Tone::Faint => "2",
                Tone::Good => "32",
                Tone::Warning => "33",
                Tone::Bad => "31",
            };
            format!("\x1b[{code}m{text}\x1b[0m")
        };
        self.0.iter().map(paint).collect()
    }

    /// At most `room` columns. A name loses its middle, because generated names differ only at the end.
    pub fn shortened(self, room: usize) -> Self {
        if self.width() <= room {
            return self;
        }
        let (text, room) = (self.text(), room.saturating_sub(1));
        let end = fitting(text.chars().rev(), if text.contains(' ') { 0 } else { room / 2 });
        let start = fitting(text.chars(), room.saturating_sub(end.iter().filter_map(|c| c.width()).sum()));
        let tone = self.0.first().map(|(tone, _)| *tone).unwrap_or_default();
        Self(vec![(tone, start.into_iter().chain(['…']).chain(end.into_iter().rev()).collect())])
    }
}

/// `label`, then `text` broken at spaces and indented to match. Without a width it stays one line.
pub fn paragraph(label: Line, text: &str, width: Option<usize>) -> Vec<Line> {
    let indent = label.width();
    let room = width.map_or(usize::MAX, |width| width.saturating_sub(indent).max(20));
    let options = textwrap::Options::new(room).word_splitter(textwrap::WordSplitter::NoHyphenation);
    let text = printable(text);
    let rows = textwrap::wrap(text.trim(), options);
    let starts = std::iter::once(label).chain(std::iter::repeat(Line::plain(" ".repeat(indent))));
    starts.zip(rows).map(|(start, row)| start.with(Tone::Plain, row)).collect()
}

/// Columns as kubectl prints them. To fit `width`, the widest give way first, and the `spared` ones last.
pub fn table(header: &[&str], spared: &[&str], rows: Vec<Vec<Line>>, width: Option<usize>) -> Vec<Line> {
    const GAP: usize = 2;
    // A name that is shorter than this no longer tells its row from the others.
    const NARROW: usize = 10;
    let is_spared: Vec<_> = header.iter().map(|title| spared.contains(title)).collect();
    let header = header.iter().map(|title| Line::new(Tone::Faint, title)).collect::<Vec<_>>();
    let mut widths: Vec<_> = header.iter().map(Line::width).collect();
    for row in &rows {
        widths.iter_mut().zip(row).for_each(|(width, cell)| *width = cell.width().max(*width));
    }
    let needed = widths.iter().sum::<usize>() + GAP * widths.len().saturating_sub(1);
    for _ in width.unwrap_or(needed)..needed {
        let next = widths
            .iter_mut()
            .zip(&is_spared)
            .max_by_key(|(width, is_spared)| (**width > NARROW && !**is_spared, **width));
        next.into_iter().for_each(|(width, _)| *width = width.saturating_sub(1).max(1));
    }
    let lay_out = |row: Vec<Line>| {
        let (mut line, mut owed) = (Line::default(), 0);
        for (cell, width) in row.into_iter().zip(&widths) {
            let cell = cell.shortened(*width);
            let used = cell.width();
            // Padding waits for the next text, so that no line ends in spaces.
            if used > 0 {
                line = line.with(Tone::Plain, " ".repeat(std::mem::take(&mut owed))).then(cell);
            }
            owed += (width + GAP).saturating_sub(used);
        }
        line
    };
    std::iter::once(header).chain(rows).map(lay_out).collect()
}

/// Such as `1 host` and `2 hosts`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The known name that was most likely meant.
pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let allowed = (typed.len() / 3).clamp(1, 3);
    let distance = |name: &str| {
        let name = name.to_lowercase();
        let edits = (name.len().abs_diff(typed.len()) <= allowed).then(|| strsim::osa_distance(&typed, &name));
        let is_part = typed.len() >= 4 && name.contains(&typed);
        edits.filter(|edits| *edits <= allowed).or(is_part.then_some(name.len()))
    };
    known.into_iter().filter_map(|name| Some((distance(name)?, name))).min().map(|(_, name)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(lines: Vec<Line>) -> Vec<String> {
        lines.iter().map(Line::text).collect()
    }

    #[test]
    fn text_cannot_act_on_the_terminal() {
        let line = Line::plain("a\x1b[2J\u{9b}b\r\nc\u{202e}é");
        assert_eq!(line.coloured(), r"a\u{1b}[2J\u{9b}b  c\u{202e}é");
    }

    #[test]
    fn a_table_fits_by_shortening_its_widest_columns() {
        let rows = || vec![["site-workers-7d9f8-x2k4q", "ok", "日本語 is wide text"].map(Line::plain).to_vec()];
        assert_eq!(
            texts(table(&["NAME", "A", "NOTE"], &[], rows(), Some(32))),
            ["NAME           A   NOTE", "site-w…-x2k4q  ok  日本語 is wi…"]
        );
        assert_eq!(table(&["NAME", "A", "NOTE"], &[], rows(), None)[1].width(), 49);
    }

    #[test]
    fn a_paragraph_hangs_from_its_label() {
        let text = "one two three four five six seven";
        assert_eq!(
            texts(paragraph(Line::plain("To: "), text, Some(24))),
            ["To: one two three four", "    five six seven"]
        );
        assert_eq!(paragraph(Line::plain("To: "), text, None).len(), 1);
    }

    #[test]
    fn only_a_close_name_is_suggested() {
        let known = ["apiVIPs", "ingressVIPs", "baseDomain", "diskFormat"];
        for (typed, meant) in [("apiVips", "apiVIPs"), ("baseDomian", "baseDomain"), ("format", "diskFormat")] {
            assert_eq!(nearest(typed, known), Some(meant));
        }
        assert_eq!(nearest("colour", known), None);
    }
}
