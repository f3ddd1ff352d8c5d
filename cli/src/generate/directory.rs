//! Writes the folders. Each file starts with the hash of what was generated, which shows whether it has been edited.

use std::collections::{BTreeSet, HashMap};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use openshift_agent_api::keys;
use openshift_agent_api::stored::fingerprint::short_hash;
use serde_json::{Value, json};

use super::files::{self, Folder};
use super::{parallel, rerun};
use crate::Outcome;
use crate::check::input::SECRETS;
use crate::check::yaml;
use crate::field::items_at;
use crate::output::private_file;
use crate::output::screen::{self, Format, Screen, serialized};
use crate::output::text::counted;

const HEADER: &str = "# From clusterctl-openshift generate, which overwrites no edit. Hash: ";
const KUSTOMIZATION: &str = "kustomization.yaml";

/// Line ends and the consent to erase are no edit: Git changes the first, and `allow-erase` prints the second.
fn hash(text: &str) -> String {
    let has_consent = text.contains(keys::ERASE_UNTIL);
    let is_consent = |line: &str| has_consent && line.contains(keys::ERASE_UNTIL);
    let is_content = |line: &&str| !line.starts_with(HEADER) && !is_consent(line) && line.trim() != "annotations:";
    short_hash(Vec::from_iter(text.lines().filter(is_content)).join("\n").as_bytes())
}

fn generated_hash(text: &str) -> Option<&str> {
    text.lines().find_map(|line| line.strip_prefix(HEADER))
}

fn stored(path: &Path) -> Result<Option<String>> {
    match std::fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => {
            let bytes = read.with_context(|| format!("cannot read {}", path.display()))?;
            Ok(Some(encoding_rs::UTF_8.decode(&bytes).0.into_owned()))
        }
    }
}

/// For the sites that have a folder already.
#[derive(Clone, Copy)]
pub struct Options {
    pub renews_consent: bool,
    pub may_revert: bool,
}

#[derive(Default)]
struct Changes {
    writes: Vec<(PathBuf, String)>,
    conflicts: Vec<String>,
}

impl Changes {
    /// With `renews_consent`, the text's `erase-until` is written. Without, it is left out.
    fn add(&mut self, path: PathBuf, old: Option<String>, text: &str, options: Options) {
        let (wanted, shown) = (hash(text), path.display());
        let has_consent = text.contains(keys::ERASE_UNTIL);
        if let Some(old) = old {
            if generated_hash(&old) == Some(&wanted) && !(has_consent && options.renews_consent) {
                return;
            }
            // First, or the advice to move an edited file away would lead round it.
            if let Some(objection) = rerun::objection(&old, text, options.may_revert) {
                self.conflicts.push(format!("{shown}: {objection}"));
                return;
            }
            if ![generated_hash(&old), Some(&wanted)].contains(&Some(&hash(&old))) {
                self.conflicts.push(format!(
                    "{shown} has been edited, and would change. Move it away, run this again, and put your edit back"
                ));
                return;
            }
        }
        let text = if has_consent && !options.renews_consent { without_consent(text) } else { text.to_owned() };
        self.writes.push((path, format!("{HEADER}{wanted}\n{text}")));
    }

    /// A renamed site would be a second cluster on the servers of the first.
    fn refuse_taken_hosts(&mut self, root: &Path, folder: &Folder, owners: &HashMap<String, PathBuf>) {
        for file in folder.files.iter().filter(|file| is_file_of("host", &file.name)) {
            let own = root.join(&folder.name).join(&file.name);
            let taken = rerun::addresses(&file.text).filter_map(|address| Some((address, owners.get(address)?)));
            for (address, owner) in taken.filter(|(_, owner)| **owner != own) {
                self.conflicts.push(format!(
                    "site {}: {address} is the host of {}. If that does not run, delete its file first",
                    folder.name,
                    owner.display()
                ));
            }
        }
    }

    /// With a lower count alone, Cluster API would choose which host to wipe.
    fn refuse_removals(&mut self, directory: &Path, present: &BTreeSet<String>, folder: &Folder) -> Result<()> {
        for name in present {
            let path = directory.join(name);
            let is_wanted = folder.files.iter().any(|file| file.name == *name);
            let holds_nodes = is_file_of("host", name) || is_file_of("group", name);
            if !is_wanted && holds_nodes && stored(&path)?.is_some_and(|text| generated_hash(&text).is_some()) {
                self.conflicts.push(format!(
                    "{} is no longer in the input. If it is a running host, first remove that very node, as with nodegroup scale --remove. Then delete the file",
                    path.display()
                ));
            }
        }
        Ok(())
    }

    /// True if there was anything to write.
    fn write(&self, directory: &Path) -> Result<bool> {
        let (own, secrets): (Vec<_>, Vec<_>) =
            self.writes.iter().partition(|(path, _)| path.parent() == Some(directory));
        secrets.iter().try_for_each(|(path, text)| private_file::write(path, text.as_bytes()))?;
        if directory.exists() {
            own.iter().try_for_each(|(path, text)| replace(path, text))?;
        } else {
            create(directory, &own).with_context(|| format!("cannot make {}", directory.display()))?;
        }
        Ok(!self.writes.is_empty())
    }
}

/// The annotation is a Cluster's only one, and the Cluster is the first object of its file.
fn without_consent(text: &str) -> String {
    let mut lines = Vec::from_iter(text.split_inclusive('\n'));
    if let Some(position) = lines.iter().position(|line| line.contains(keys::ERASE_UNTIL)) {
        lines.drain(position.saturating_sub(1)..=position);
    }
    lines.concat()
}

/// Half a file would pass for an edited one.
fn replace(path: &Path, text: &str) -> Result<()> {
    let write = || {
        let mut file = tempfile::Builder::new()
            .permissions(std::fs::Permissions::from_mode(0o666))
            .tempfile_in(path.parent().unwrap_or(path))?;
        file.write_all(text.as_bytes())?;
        std::io::Result::Ok(file.persist(path).map(drop)?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// The folder appears whole.
fn create(directory: &Path, files: &[&(PathBuf, String)]) -> std::io::Result<()> {
    let mode = std::fs::Permissions::from_mode(0o777);
    let mut staged = tempfile::Builder::new().permissions(mode).tempdir_in(directory.parent().unwrap_or(directory))?;
    for (path, text) in files {
        std::fs::write(staged.path().join(path.file_name().unwrap_or_default()), text)?;
    }
    std::fs::rename(staged.path(), directory)?;
    staged.disable_cleanup(true);
    Ok(())
}

fn prepare(root: &Path, has_secrets: bool) -> Result<()> {
    let innermost = if has_secrets { root.join(SECRETS) } else { root.to_owned() };
    std::fs::create_dir_all(&innermost).with_context(|| format!("cannot make {}", innermost.display()))?;
    if has_secrets { replace(&innermost.join(".gitignore"), "*\n") } else { Ok(()) }
}

fn names_in(directory: &Path) -> Result<BTreeSet<String>> {
    match std::fs::read_dir(directory) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(BTreeSet::new()),
        entries => {
            let entries = entries.with_context(|| format!("cannot read {}", directory.display()))?;
            entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
        }
    }
}

fn kustomization<'a>(resources: impl Iterator<Item = &'a String>) -> Result<String> {
    let resources = Vec::from_iter(resources);
    serialized(
        Format::Yaml,
        &json!({"apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization", "resources": resources}),
    )
}

fn is_file_of(sort: &str, name: &str) -> bool {
    name.starts_with(&format!("{sort}-")) && name.ends_with(".yaml")
}

/// The folders that are applied, or were until they were taken away. A copy of one, or an overlay, is not among them.
fn listed(root: &Path) -> Result<BTreeSet<String>> {
    let top = stored(&root.join(KUSTOMIZATION))?.and_then(|text| yaml::objects("", text.as_bytes()).ok()?.pop());
    let is_generated =
        |name: &String| [files::CLUSTER, "class.yaml"].iter().any(|it| root.join(name).join(it).is_file());
    Ok(match &top {
        Some(top) => items_at(top, "resources").iter().filter_map(Value::as_str).map(str::to_owned).collect(),
        None => names_in(root)?.into_iter().filter(is_generated).collect(),
    })
}

/// The file of each BMC address and boot MAC address.
fn host_files(root: &Path, folders: &BTreeSet<String>) -> Result<HashMap<String, PathBuf>> {
    let mut owners = HashMap::new();
    for directory in folders.iter().map(|name| root.join(name)) {
        for name in names_in(&directory)?.into_iter().filter(|name| is_file_of("host", name)) {
            let (text, path) = (stored(&directory.join(&name))?, directory.join(name));
            owners.extend(text.iter().flat_map(|text| rerun::addresses(text)).map(|it| (it.to_owned(), path.clone())));
        }
    }
    Ok(owners)
}

fn changes_of(root: &Path, folder: &Folder, options: Options) -> Result<Changes> {
    let (mut changes, directory) = (Changes::default(), root.join(&folder.name));
    let (present, list) = (names_in(&directory)?, kustomization(folder.files.iter().map(|file| &file.name))?);
    changes.refuse_removals(&directory, &present, folder)?;
    for (name, text) in folder.files.iter().map(|file| (file.name.as_str(), &file.text)).chain([(KUSTOMIZATION, &list)])
    {
        let path = directory.join(name);
        let old = if present.is_empty() { None } else { stored(&path)? };
        changes.add(path, old, text, options);
    }
    if let Some(secrets) = &folder.secrets {
        let path = root.join(SECRETS).join(format!("{}.yaml", folder.name));
        let old = stored(&path)?;
        let different = old.as_ref().filter(|old| generated_hash(old) != Some(&hash(secrets)));
        let merged = different.map(|old| rerun::with_earlier_secrets(old, secrets)).transpose()?;
        changes.add(path, old, merged.as_ref().unwrap_or(secrets), options);
    }
    Ok(changes)
}

/// A site with a conflict is left as it is, and holds up no other.
pub fn write(root: &Path, folders: &[Folder], options: Options) -> Result<Outcome> {
    // A site that has left the input stays listed, since a prune would delete it.
    let (mut before, mut all) = (names_in(root)?, listed(root)?);
    ensure!(
        !before.contains(files::CLUSTER),
        "{} is the folder of one site. Name the directory above it",
        root.display()
    );
    before.extend(all.iter().cloned());
    all.retain(|name| root.join(name).join(KUSTOMIZATION).is_file());
    let owners = host_files(root, &all)?;
    let has_secrets = folders.iter().any(|folder| folder.secrets.is_some());
    prepare(root, has_secrets)?;
    let renews_consent = |folder: &Folder| options.renews_consent || !before.contains(&folder.name);
    let write_one = |folder: &Folder| {
        let mut changes = changes_of(root, folder, Options { renews_consent: renews_consent(folder), ..options })?;
        changes.refuse_taken_hosts(root, folder, &owners);
        let is_written = changes.conflicts.is_empty() && changes.write(&root.join(&folder.name))?;
        anyhow::Ok((is_written, changes.conflicts))
    };
    let results = parallel::shares(folders, |share| share.iter().map(write_one).collect::<Result<Vec<_>>>())?;
    let (mut conflicts, mut written) = (Vec::new(), 0);
    for (folder, (is_written, own_conflicts)) in folders.iter().zip(results.into_iter().flatten()) {
        all.extend(own_conflicts.is_empty().then(|| folder.name.clone()));
        written += usize::from(is_written);
        conflicts.extend(own_conflicts);
    }
    let has_consent = |folder: &&Folder| {
        folder.files.iter().any(|file| file.name == files::CLUSTER && file.text.contains(keys::ERASE_UNTIL))
    };
    let without_consent = folders.iter().filter(|folder| !renews_consent(folder)).filter(has_consent).count();
    let mut top = Changes::default();
    top.add(root.join(KUSTOMIZATION), stored(&root.join(KUSTOMIZATION))?, &kustomization(all.iter())?, options);
    let summary = match conflicts.is_empty() {
        true => "the sites' folders are up to date, but their list was left as it is",
        false => "the folders of these files were left as they are",
    };
    conflicts.append(&mut top.conflicts);
    top.write(root)?;
    if without_consent > 0 {
        screen::warn(format!(
            "--erase-for is not given to {} that had a folder. To give it, name one with --site",
            counted(without_consent, "site")
        ))?;
    }
    let shown = root.display();
    let mut screen = Screen::stdout();
    screen.say(format!("{written} of {} changed in {shown}.", counted(folders.len(), "folder")))?;
    screen::refuse(&conflicts, summary)?;
    let secrets = has_secrets.then(|| format!(" && kubectl apply -f {}", root.join(SECRETS).display()));
    screen.say(format!("To apply them: kubectl apply -k {shown}{}", secrets.unwrap_or_default()))?;
    Ok(Outcome::Fine)
}
