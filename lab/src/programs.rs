//! Real programs that not every machine can have. `hack/fetch-programs.sh` gets them.

use std::{
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Result, ensure};

use crate::lab::tool;

/// `None` if one is missing, and then the test is to end. With `REQUIRE_PROGRAMS`, as in CI, that is an error.
pub fn all_or_skip<const N: usize>(names: [&str; N]) -> Result<Option<[PathBuf; N]>> {
    match names.into_iter().map(tool).collect::<Result<Vec<_>>>() {
        Ok(paths) => Ok(paths.try_into().ok()),
        Err(missing) if std::env::var_os("REQUIRE_PROGRAMS").is_some() => Err(missing),
        Err(_) => {
            // Unlike `eprintln!`, this gets past the test harness.
            let test = std::thread::current().name().unwrap_or_default().to_owned();
            writeln!(std::io::stderr(), "SKIPPED {test}: it needs {}", names.join(", "))?;
            Ok(None)
        }
    }
}

/// All that the program has printed, which is also the error if it fails.
pub fn run(command: &mut Command, input: &str) -> Result<String> {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    // It may end without reading.
    child.stdin.take().map(|mut stdin| stdin.write_all(input.as_bytes()));
    let output = child.wait_with_output()?;
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    ensure!(output.status.success(), "{}", printed.trim());
    Ok(printed)
}

pub fn validate_ignition(program: &Path, config: &str) -> Result<()> {
    run(Command::new(program).arg("-"), config).map(drop)
}
