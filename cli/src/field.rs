//! The way to a field within an object.

use std::fmt;

use json_patch::jsonptr::{Pointer, PointerBuf};
use serde_json::Value;

/// Keys and list positions, outermost first.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Field(pub Vec<String>);

impl From<&str> for Field {
    /// From keys with dots between them.
    fn from(dotted: &str) -> Self {
        Self(dotted.split('.').filter(|key| !key.is_empty()).map(str::to_owned).collect())
    }
}

impl Field {
    pub fn from_pointer(pointer: &str) -> Self {
        Self(Pointer::parse(pointer).into_iter().flat_map(Pointer::tokens).map(|key| key.decoded().into()).collect())
    }

    pub fn pointer(&self) -> String {
        PointerBuf::from_tokens(&self.0).to_string()
    }

    pub fn child(&self, key: impl ToString) -> Self {
        self.join(&[key.to_string()])
    }

    pub fn join(&self, keys: &[String]) -> Self {
        Self([&self.0, keys].concat())
    }

    /// True if one of the two is the other, or lies within it.
    pub fn touches(&self, other: &Self) -> bool {
        self.0.starts_with(&other.0) || other.0.starts_with(&self.0)
    }

    pub fn of<'a>(&self, object: &'a Value) -> Option<&'a Value> {
        self.0.iter().map(String::as_str).try_fold(object, inner)
    }

    /// Sets the field, making the mappings on the way to it.
    pub fn set(&self, object: &mut Value, value: Value) {
        let place = self.0.iter().try_fold(object, |parent, key| {
            if parent.is_null() {
                *parent = Value::Object(Default::default());
            }
            match parent {
                Value::Array(items) => items.get_mut(key.parse::<usize>().ok()?),
                _ => Some(parent.as_object_mut()?.entry(key).or_insert(Value::Null)),
            }
        });
        if let Some(place) = place {
            *place = value;
        }
    }

    pub fn remove(&self, object: &mut Value) -> Option<Value> {
        let (key, parents) = self.0.split_last()?;
        match object.pointer_mut(&Self(parents.to_vec()).pointer())? {
            Value::Array(items) => key.parse().ok().filter(|index| *index < items.len()).map(|it| items.remove(it)),
            parent => parent.as_object_mut()?.remove(key),
        }
    }

    /// Each text at or within this field.
    pub fn texts<'a>(&self, object: &'a Value) -> Vec<(Self, &'a str)> {
        match self.of(object) {
            Some(Value::String(text)) => vec![(self.clone(), text)],
            Some(Value::Array(items)) => (0..items.len()).flat_map(|index| self.child(index).texts(object)).collect(),
            Some(Value::Object(fields)) => fields.keys().flat_map(|key| self.child(key).texts(object)).collect(),
            _ => Vec::new(),
        }
    }
}

impl fmt::Display for Field {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, key) in self.0.iter().enumerate() {
            match key {
                _ if key.parse::<usize>().is_ok() => write!(out, "[{key}]")?,
                _ if key.contains(['.', '/', ' ']) => write!(out, "[{key:?}]")?,
                _ => write!(out, "{}{key}", if position == 0 { "" } else { "." })?,
            }
        }
        Ok(())
    }
}

fn inner<'a>(parent: &'a Value, key: &str) -> Option<&'a Value> {
    match parent {
        Value::Array(items) => items.get(key.parse::<usize>().ok()?),
        _ => parent.get(key),
    }
}

/// The value at a dotted path.
pub fn at<'a>(object: &'a Value, dotted: &str) -> Option<&'a Value> {
    dotted.split('.').filter(|key| !key.is_empty()).try_fold(object, inner)
}

/// The text at a dotted path, or nothing.
pub fn text_at<'a>(object: &'a Value, dotted: &str) -> &'a str {
    dotted.split('.').try_fold(object, |parent, key| parent.get(key)).and_then(Value::as_str).unwrap_or_default()
}

/// The list at a dotted path, or an empty one.
pub fn items_at<'a>(object: &'a Value, dotted: &str) -> &'a [Value] {
    at(object, dotted).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}
