//! Text with `$NAME` or `${NAME}` variables in it. Nothing else in it has a meaning, whatever a shell would think.

use std::collections::BTreeMap;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    Text(String),
    Variable(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Template(pub Vec<Part>);

fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn variable(name: &str) -> Result<Part, String> {
    if name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(is_name_character) {
        Ok(Part::Variable(name.to_owned()))
    } else {
        Err("has a $ that starts no variable such as $METADATA_NAME".to_owned())
    }
}

impl Template {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut pieces = text.split('$');
        let mut parts = vec![Part::Text(pieces.next().unwrap_or_default().to_owned())];
        for piece in pieces {
            let (name, rest) = match piece.strip_prefix('{') {
                Some(braced) => braced.split_once('}').unwrap_or_default(),
                None => piece.split_at(piece.find(|c| !is_name_character(c)).unwrap_or(piece.len())),
            };
            parts.extend([variable(name)?, Part::Text(rest.to_owned())]);
        }
        parts.retain(|part| *part != Part::Text(String::new()));
        Ok(Self(parts))
    }

    /// Like `parse`, but text without a `$` is the name of a variable too.
    pub fn parse_name(text: &str) -> Result<Self, String> {
        if text.contains('$') {
            return Self::parse(text);
        }
        // A name that no variable can have resolves to nothing, like any other unknown one.
        Ok(Self(variable(text).into_iter().collect()))
    }

    pub fn has_variables(&self) -> bool {
        self.0.iter().any(|part| matches!(part, Part::Variable(_)))
    }

    /// An unknown variable is empty.
    pub fn resolve(&self, variables: &BTreeMap<String, String>) -> String {
        let text = self.0.iter().map(|part| match part {
            Part::Text(text) => text.as_str(),
            Part::Variable(name) => variables.get(name).map_or("", String::as_str),
        });
        text.collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_are_found_anywhere() {
        let variables = [("A".to_owned(), "1".to_owned())].into();
        assert_eq!(Template::parse("x://$A/${A}y/$B'\"`").unwrap().resolve(&variables), "x://1/1y/'\"`");
        for name in ["A", "$A", "${A}"] {
            assert_eq!(Template::parse_name(name).unwrap().resolve(&variables), "1");
        }
    }

    #[test]
    fn shell_code_is_no_variable() {
        for text in ["$(reboot)", "${A:-x}", "${A", "$1", "a$"] {
            assert!(Template::parse(text).is_err(), "{text}");
        }
    }
}
