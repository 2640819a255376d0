//! The command line itself. Having a test here also makes `cargo test` build the binary for the end-to-end tests.

use std::process::Command;

#[test]
fn help_is_pinned() {
    let help = |arguments: &[&str]| {
        let output =
            Command::new(env!("CARGO_BIN_EXE_harness")).args(arguments).arg("--help").env_clear().output();
        String::from_utf8_lossy(&output.map(|it| it.stdout).unwrap_or_default()).into_owned()
    };
    insta::assert_snapshot!([help(&[]), help(&["run"]), help(&["sessions"])].join("\n"));
}
