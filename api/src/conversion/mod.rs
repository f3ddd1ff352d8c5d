//! Conversion between the stored API versions and the Go provider's older ones.
//!
//! It works on JSON and cannot fail on an object's content, because one failure would fail every list of the kind.
//! What the other version has no field for travels in an annotation, so a round trip loses nothing.

mod fields;
mod leftovers;
pub(crate) mod older;
#[cfg(test)]
mod tests;

use serde_json::Value;

use crate::{config, control_plane};
use leftovers::Leftovers;

type Rewrite = fn(&mut Value);

/// The object at `api_version`.
pub fn convert(mut object: Value, api_version: &str) -> Result<Value, String> {
    let text = |key| object.get(key).and_then(Value::as_str).unwrap_or_default().to_owned();
    let (kind, from) = (text("kind"), text("apiVersion"));
    let (group, older, newer, up, down): (_, _, _, Rewrite, Rewrite) = match kind.as_str() {
        config::KIND => (config::GROUP, "v1alpha1", "v1alpha2", fields::config_up, fields::config_down),
        config::TEMPLATE_KIND => (config::GROUP, "v1alpha1", "v1alpha2", |_| {}, fields::template_down),
        control_plane::KIND => {
            (control_plane::GROUP, "v1alpha2", "v1alpha3", fields::control_plane_up, fields::control_plane_down)
        }
        _ => return Err(format!("{kind:?} is not one of our kinds")),
    };
    let [older, newer] = [older, newer].map(|version| format!("{group}/{version}"));
    let (forth, back) = match (from.as_str(), api_version) {
        _ if from == api_version => return Ok(object),
        pair if pair == (&older, &newer) => (up, down),
        pair if pair == (&newer, &older) => (down, up),
        _ => return Err(format!("{kind} cannot be converted from {from} to {api_version}")),
    };
    let carried = Leftovers::take_from(&mut object);
    let mut converted = object.clone();
    forth(&mut converted);
    let plain = converted.clone();
    carried.restore(&mut converted);
    fields::carry_edits_to_nested_template(&mut converted, &plain);
    let mut returned = converted.clone();
    back(&mut returned);
    Leftovers::between(&returned, &object).put_on(&mut converted);
    set(&mut converted, &["apiVersion"], Some(api_version.into()));
    Ok(converted)
}

fn get<'a>(object: &'a Value, path: &[impl AsRef<str>]) -> Option<&'a Value> {
    path.iter().try_fold(object, |parent, key| parent.get(key.as_ref()))
}

/// Sets or removes a field, and returns what it held. Nothing happens if its parent is missing.
fn set(object: &mut Value, path: &[impl AsRef<str>], value: Option<Value>) -> Option<Value> {
    let (key, parents) = path.split_last()?;
    let parent = parents.iter().try_fold(object, |parent, key| parent.get_mut(key.as_ref()))?.as_object_mut()?;
    match value {
        Some(value) => parent.insert(key.as_ref().to_owned(), value),
        None => parent.remove(key.as_ref()),
    }
}
