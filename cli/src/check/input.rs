//! Reading what `-f` names.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

/// For all input together. 3,500 five-node clusters with their hosts take about half of it.
pub const LIMIT: usize = 32 << 20;

pub struct InputFile {
    pub name: String,
    pub bytes: Vec<u8>,
}

/// Reads everything before anything is parsed, so that too much input is refused at once.
pub fn read(paths: &[PathBuf], recursive: bool) -> Result<Vec<InputFile>> {
    let mut files = Vec::new();
    for path in paths {
        if path.is_dir() {
            let before = files.len();
            manifests_in(path, recursive, &mut files).with_context(|| format!("cannot read {}", path.display()))?;
            let hint = if recursive { "" } else { ". Add -R to look in its directories" };
            ensure!(files.len() > before, "{} holds no .yaml, .yml or .json file{hint}", path.display());
        } else {
            files.push(path.clone());
        }
    }
    let mut room = LIMIT;
    let read = |path: &PathBuf| {
        let name = if path == "-" { "<stdin>".to_owned() } else { path.display().to_string() };
        let bytes = at_most(path, room + 1).with_context(|| format!("cannot read {name}"))?;
        let too_much = || format!("with {name} the input is over the limit of {} MiB. Check it in parts", LIMIT >> 20);
        room = room.checked_sub(bytes.len()).with_context(too_much)?;
        Ok(InputFile { name, bytes })
    };
    files.iter().map(read).collect()
}

fn at_most(path: &Path, limit: usize) -> std::io::Result<Vec<u8>> {
    let reader: Box<dyn Read> = if path == "-" { Box::new(std::io::stdin()) } else { Box::new(File::open(path)?) };
    let mut bytes = Vec::new();
    reader.take(limit as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn manifests_in(directory: &Path, recursive: bool, files: &mut Vec<PathBuf>) -> std::io::Result<()> {
    let mut entries = std::fs::read_dir(directory)?.collect::<Result<Vec<_>, _>>()?;
    entries.sort_by_key(|entry| entry.file_name());
    // Hidden entries are those of Git, CI and editors.
    for entry in entries.iter().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")) {
        let path = entry.path();
        let has_ending = |ending: &&str| path.extension().is_some_and(|it| it.eq_ignore_ascii_case(ending));
        if recursive && entry.file_type()?.is_dir() {
            manifests_in(&path, recursive, files)?;
        } else if !path.is_dir() && ["yaml", "yml", "json"].iter().any(has_ending) {
            files.push(path);
        }
    }
    Ok(())
}
