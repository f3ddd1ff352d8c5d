//! Checks of user input. Each turns a spec into settings that need no further checking, or into all of its problems.

pub mod addresses;
pub mod arbiter;
pub mod bare_metal_host;
pub mod capabilities;
mod choices;
pub mod cluster;
pub mod groups;
pub mod host;
pub mod installable;
pub mod installer;
pub mod labels;
pub mod network;
pub mod template;
pub mod text;

use std::fmt;

/// Where in the input a problem is. A field is a path such as `spec.config.baseDomain`.
#[derive(Clone, Debug, PartialEq)]
pub enum Location {
    Field(String),
    /// Either of two fields, or the two together.
    Fields([&'static str; 2]),
    Annotation(&'static str),
    /// A field of the object's Cluster.
    ClusterField(&'static str),
}

impl<T: Into<String>> From<T> for Location {
    fn from(field: T) -> Self {
        Self::Field(field.into())
    }
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Field(field) => out.write_str(field),
            Self::Fields([first, second]) => write!(out, "{first} and {second}"),
            Self::Annotation(key) => write!(out, "annotation {key}"),
            Self::ClusterField(field) => write!(out, "the Cluster's {field}"),
        }
    }
}

/// One thing wrong with the input.
#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub location: Location,
    pub message: String,
    /// What to do, where the field's own description does not say it.
    pub fix: Option<&'static str>,
    /// It was found by comparing with the Cluster's networks, or with their defaults if there is no Cluster.
    pub depends_on_cluster: bool,
}

impl Problem {
    pub fn new(location: impl Into<Location>, message: impl Into<String>) -> Self {
        let location = location.into();
        let depends_on_cluster = matches!(location, Location::ClusterField(_));
        Self { location, message: message.into(), fix: None, depends_on_cluster }
    }

    pub fn with_fix(self, fix: &'static str) -> Self {
        Self { fix: Some(fix), ..self }
    }
}

impl std::error::Error for Problem {}

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {}", self.location, self.message)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Problems(pub Vec<Problem>);

impl Problems {
    pub fn add(&mut self, location: impl Into<Location>, message: impl Into<String>) {
        self.0.push(Problem::new(location, message));
    }

    /// The value, or `None` once its error has been noted.
    pub fn keep<T>(&mut self, location: impl Into<Location>, result: Result<T, String>) -> Option<T> {
        result.map_err(|message| self.add(location, message)).ok()
    }

    pub fn push(&mut self, problem: Problem) {
        self.0.push(problem);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn or<T>(self, value: T) -> Result<T, Self> {
        if self.is_empty() { Ok(value) } else { Err(self) }
    }
}

impl fmt::Display for Problems {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<_> = self.0.iter().map(Problem::to_string).collect();
        out.write_str(&lines.join("; "))
    }
}
