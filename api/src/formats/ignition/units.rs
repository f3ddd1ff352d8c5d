//! Ignition's rules for systemd units.

use serde_json::Value;

use super::{entries, field, unique};

const TYPES: &str = "service socket device mount automount swap target path timer snapshot slice scope";
/// Of Ignition's parser. systemd itself reads longer lines.
const LINE_LIMIT: usize = 2048;

pub fn check_names(config: &Value) -> Result<(), String> {
    let units = entries(config, "/systemd/units");
    unique(units.iter().map(|unit| field(unit, "name")), "unit")?;
    for unit in units {
        let name = field(unit, "name");
        if !name.rsplit_once('.').is_some_and(|(_, suffix)| TYPES.split(' ').any(|known| known == suffix)) {
            return Err(format!("has the unit {name:?}, whose name lacks a suffix such as .service"));
        }
        let dropins = || entries(unit, "/dropins").iter().map(|dropin| field(dropin, "name"));
        unique(dropins(), "drop-in")?;
        if let Some(dropin) = dropins().find(|dropin| !dropin.ends_with(".conf")) {
            return Err(format!("has the drop-in {dropin:?} of {name}, whose name must end in .conf"));
        }
    }
    Ok(())
}

pub fn check_contents(config: &Value) -> Result<(), String> {
    let units = entries(config, "/systemd/units").iter();
    for file in units.flat_map(|unit| std::iter::once(unit).chain(entries(unit, "/dropins"))) {
        if let Some((line, cause)) = first_fault(field(file, "contents")) {
            return Err(format!("has the unit file {:?}, whose line {line} {cause}", field(file, "name")));
        }
    }
    Ok(())
}

fn first_fault(contents: &str) -> Option<(usize, &'static str)> {
    let (mut has_section, mut is_continued) = (false, false);
    contents.lines().zip(1..).find_map(|(line, number)| {
        let text = line.trim();
        let cause = match text.strip_prefix('[') {
            _ if std::mem::replace(&mut is_continued, line.ends_with('\\')) => None,
            _ if line.len() >= LINE_LIMIT => Some("is too long for Ignition. Break it with a backslash"),
            _ if text.is_empty() || text.starts_with(['#', ';']) => None,
            Some(section) => {
                has_section = true;
                section.split_once(']').is_none_or(|(_, rest)| !rest.is_empty()).then_some("is no [Section] on its own")
            }
            None => (has_section && !text.contains('=')).then_some("is neither a [Section] nor Key=value"),
        };
        Some((number, cause?))
    })
}
