//! Programs by others that tests run against, pinned in `peers/package.json`.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The path of a peer's executable. The first test to need one installs them all.
pub fn peer(name: &str) -> PathBuf {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("peers");
    let executable = directory.join("node_modules/.bin").join(name);
    let lock = File::open(&directory).unwrap();
    lock.lock().unwrap();
    if !executable.exists() {
        let output = Command::new("npm")
            .args(["install", "--no-package-lock", "--ignore-scripts", "--no-audit", "--no-fund"])
            .current_dir(&directory)
            .output()
            .expect("this test needs Node.js and npm");
        assert!(executable.exists(), "npm did not install {name}: {output:?}");
    }
    executable
}
