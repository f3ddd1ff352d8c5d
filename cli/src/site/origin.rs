//! Where a site is described, so that a mistake can name its place.

use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Default)]
pub struct Origin {
    pub file: String,
    /// In a host list: the site's first row that has something in a column.
    pub rows: BTreeMap<&'static str, usize>,
    /// The columns in which a mistake has been reported.
    pub faulty: BTreeSet<&'static str>,
    /// The fields of another installer's file that the site does not have.
    pub left_out: Vec<String>,
}

impl Origin {
    /// `row` is a host's. Without one, the column is one of the site.
    pub fn place(&self, column: &str, row: Option<usize>) -> Option<String> {
        let first = *self.rows.get("site")?;
        let row = row.or(self.rows.get(column).copied()).unwrap_or(first);
        Some(format!("{}: row {row}, column {column}", self.file))
    }
}
