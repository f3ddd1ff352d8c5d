//! Reading what `-f` names.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

/// For all input together. 3,500 five-node clusters with their hosts take about half of it.
pub const LIMIT: usize = 32 << 20;

/// The directory in which `generate` keeps Secrets. It is hidden, and meant to be applied.
pub const SECRETS: &str = ".secrets";

pub struct InputFile {
    pub name: String,
    pub bytes: Vec<u8>,
    pub surprise: Option<Surprise>,
}

/// What kubectl does with a file in a directory, against what one would expect.
#[derive(Clone, Copy)]
pub enum Surprise {
    SkipsItsEnding,
    ReadsHiddenFile,
}

/// Reads everything before anything is parsed, so that too much input is refused at once.
pub fn read(paths: &[PathBuf], recursive: bool) -> Result<Vec<InputFile>> {
    let mut files = Vec::new();
    for path in paths {
        if path.is_dir() {
            let before = files.len();
            manifests_in(path, recursive, false, &mut files)
                .with_context(|| format!("cannot read {}", path.display()))?;
            let hint = if recursive { "" } else { ". Add -R to look in its directories" };
            ensure!(files.len() > before, "{} holds no .yaml, .yml or .json file{hint}", path.display());
        } else {
            files.push((path.clone(), None));
        }
    }
    let mut room = LIMIT;
    let read = |(path, surprise): &(PathBuf, _)| {
        let name = if path == "-" { "<stdin>".to_owned() } else { path.display().to_string() };
        let bytes = at_most(path, room + 1).with_context(|| format!("cannot read {name}"))?;
        let too_much = || format!("with {name} the input is over the limit of {} MiB. Check it in parts", LIMIT >> 20);
        room = room.checked_sub(bytes.len()).with_context(too_much)?;
        Ok(InputFile { name, bytes, surprise: *surprise })
    };
    files.iter().map(read).collect()
}

/// Hidden ones, such as Git's, do not count.
pub fn has_directories(path: &Path) -> bool {
    let mut entries = std::fs::read_dir(path).into_iter().flatten().flatten();
    entries.any(|entry| entry.path().is_dir() && !entry.file_name().to_string_lossy().starts_with('.'))
}

pub fn at_most(path: &Path, limit: usize) -> std::io::Result<Vec<u8>> {
    let reader: Box<dyn Read> = if path == "-" { Box::new(std::io::stdin()) } else { Box::new(File::open(path)?) };
    let mut bytes = Vec::new();
    reader.take(limit as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn manifests_in(
    directory: &Path,
    recursive: bool,
    is_hidden: bool,
    files: &mut Vec<(PathBuf, Option<Surprise>)>,
) -> std::io::Result<()> {
    const ENDINGS: [&str; 3] = [".yaml", ".yml", ".json"];
    let mut entries = std::fs::read_dir(directory)?.collect::<Result<Vec<_>, _>>()?;
    entries.sort_by_key(|entry| entry.file_name());
    for entry in entries {
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
        let is_hidden = is_hidden || (name.starts_with('.') && name != SECRETS);
        let has_ending = |name: &str| path.is_file() && ENDINGS.iter().any(|ending| name.ends_with(ending));
        if recursive && entry.file_type()?.is_dir() {
            manifests_in(&path, recursive, is_hidden, files)?;
        } else if has_ending(&name) {
            files.push((path, is_hidden.then_some(Surprise::ReadsHiddenFile)));
        } else if has_ending(&name.to_lowercase()) && !is_hidden {
            files.push((path, Some(Surprise::SkipsItsEnding)));
        }
    }
    Ok(())
}
