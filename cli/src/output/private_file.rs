//! Files that hold a secret.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};

/// A new file of mode 0600 takes the place of whatever has that name, so no earlier mode and no link applies to it.
pub fn write(path: &Path, contents: &[u8]) -> Result<()> {
    let write = || {
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        file.write_all(contents)?;
        std::io::Result::Ok(file.persist(path).map(drop)?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
