//! Standard output and standard error: lines, a display that is redrawn, JSON and YAML.

use std::collections::HashSet;
use std::io::{self, Write};

use anyhow::Result;
use clap::ValueEnum;
use console::Term;
use serde::Serialize;

use crate::output::text::{Line, Tone};

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Format {
    Json,
    Yaml,
}

pub struct Screen {
    term: Term,
    is_terminal: bool,
    has_colour: bool,
    /// What [`Screen::redraw`] last showed.
    frame: Vec<Line>,
}

impl Screen {
    pub fn stdout() -> Self {
        Self::new(Term::stdout())
    }

    pub fn stderr() -> Self {
        Self::new(Term::stderr())
    }

    fn new(term: Term) -> Self {
        let is_terminal = term.is_term() && std::env::var_os("TERM").is_none_or(|name| name != "dumb");
        let has_colour = is_terminal && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        Self { term, is_terminal, has_colour, frame: Vec::new() }
    }

    /// `None` off a terminal, where nothing is shortened or wrapped.
    pub fn width(&self) -> Option<usize> {
        self.is_terminal.then(|| self.term.size().1.into())
    }

    /// How many lines a display may have, the cursor's own left out.
    pub fn height(&self) -> Option<usize> {
        self.is_terminal.then(|| usize::from(self.term.size().0).saturating_sub(1))
    }

    fn rendered<'a>(&self, lines: impl IntoIterator<Item = &'a Line>) -> String {
        lines.into_iter().map(|line| if self.has_colour { line.coloured() } else { line.text() } + "\n").collect()
    }

    pub fn print(&mut self, lines: &[Line]) -> io::Result<()> {
        self.term.write_all(self.rendered(lines).as_bytes())
    }

    pub fn say(&mut self, text: impl AsRef<str>) -> io::Result<()> {
        self.print(&[Line::plain(text)])
    }

    /// Replaces the last display. Off a terminal it prints the lines that say something new.
    pub fn redraw(&mut self, lines: Vec<Line>) -> io::Result<()> {
        if lines == self.frame {
            return Ok(());
        }
        let text = if self.is_terminal {
            self.eraser() + &self.rendered(&lines)
        } else {
            let words = |line: &Line| line.text().split_whitespace().collect::<Vec<_>>().join(" ");
            let said: HashSet<_> = self.frame.iter().map(words).collect();
            self.rendered(lines.iter().filter(|line| !said.contains(&words(line))))
        };
        self.frame = lines;
        self.term.write_all(text.as_bytes())
    }

    /// Takes the display away, so that other output does not end up inside it.
    pub fn clear(&mut self) -> io::Result<()> {
        if self.is_terminal { self.redraw(Vec::new()) } else { Ok(()) }
    }

    fn eraser(&self) -> String {
        // A line takes several rows once the window has been made narrower.
        let width = self.width().unwrap_or_default().max(1);
        match self.frame.iter().map(|line| line.width().div_ceil(width).max(1)).sum() {
            0_usize => String::new(),
            rows => format!("\r\x1b[{rows}A\x1b[J"),
        }
    }

    /// The data if a format was asked for, and otherwise the lines.
    pub fn either(
        &mut self,
        format: Option<Format>,
        data: &impl Serialize,
        lines: impl FnOnce() -> Vec<Line>,
    ) -> Result<()> {
        match format {
            Some(format) => self.data(format, data),
            None => Ok(self.print(&lines())?),
        }
    }

    pub fn data(&mut self, format: Format, value: &impl Serialize) -> Result<()> {
        Ok(self.term.write_all(serialized(format, value)?.as_bytes())?)
    }
}

pub fn warn(text: impl AsRef<str>) -> io::Result<()> {
    Screen::stderr().print(&[Line::new(Tone::Warning, "warning: ").with(Tone::Plain, text)])
}

/// Only a clear yes counts. The end of the input is a no.
pub fn confirm(question: &str) -> io::Result<bool> {
    write!(io::stderr(), "{question} [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    if !answer.ends_with('\n') {
        Screen::stderr().say("")?;
    }
    Ok(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
}

/// One document. Those in YAML start with `---`, so that several in a row are one stream.
pub fn serialized(format: Format, value: &impl Serialize) -> Result<String> {
    Ok(match format {
        Format::Yaml => {
            // A folded SSH key or URL cannot be searched for.
            let options = serde_saphyr::ser_options! { folded_wrap_chars: usize::MAX };
            format!("---\n{}", serde_saphyr::to_string_with_options(value, options)?)
        }
        Format::Json => {
            // JSON escapes only the first 32 control characters. The others can occur nowhere but in its strings.
            let shown = |c: char| if c > '~' && c.is_control() { format!("\\u{:04x}", u32::from(c)) } else { c.into() };
            serde_json::to_string_pretty(value)?.chars().map(shown).collect::<String>() + "\n"
        }
    })
}

/// Prints each of them, and fails with `summary` if there is any.
pub fn refuse(mistakes: &[String], summary: &str) -> Result<()> {
    let mut screen = Screen::stderr();
    for mistake in mistakes {
        screen.print(&super::text::paragraph(Line::new(Tone::Bad, "error: "), mistake, screen.width()))?;
    }
    anyhow::ensure!(mistakes.is_empty(), "{summary}");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    #[test]
    fn data_keeps_its_text_and_cannot_act_on_the_terminal() {
        for text in ["a\x1b[31m", "a\u{9b}31m\u{7f}", "two\nlines\x1b\n", "52:54:00:00:00:01", "no"] {
            for format in [Format::Json, Format::Yaml] {
                let printed = serialized(format, &json!({"text": text})).unwrap();
                assert!(!printed.contains(|c: char| c != '\n' && c.is_control()), "{printed:?}");
                assert_eq!(serde_saphyr::from_str::<Value>(&printed).unwrap(), json!({"text": text}));
            }
        }
    }
}
