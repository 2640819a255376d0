//! Links `omg` statically where the C library allows it. Loading shared libraries is a third of the hook's time.
//!
//! `-C target-feature=+crt-static` cannot be set for one binary from a manifest, so the linker is given
//! stand-ins that turn each shared library that Rust asks for into its archive.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs, io};

const STAND_INS: [(&str, &str); 7] = [
    ("c", "GROUP(-l:libc.a -l:libgcc_eh.a -l:libgcc.a)"),
    ("m", "INPUT(-l:libm.a)"),
    ("gcc_s", ""),
    ("dl", ""),
    ("pthread", ""),
    ("rt", ""),
    ("util", ""),
];

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let variable = |name| env::var(name).unwrap_or_default();
    let is_native_glibc =
        variable("TARGET") == variable("HOST") && variable("TARGET").ends_with("-linux-gnu");
    if !is_native_glibc
        || variable("PROFILE") != "release"
        || variable("CARGO_CFG_TARGET_FEATURE").contains("crt-static")
    {
        return Ok(());
    }
    let directory = PathBuf::from(variable("OUT_DIR"));
    for (library, script) in STAND_INS {
        fs::write(directory.join(format!("lib{library}.so")), format!("/* static */ {script}\n"))?;
    }
    let arguments = [format!("-L{}", directory.display()), "-static".to_owned(), "-no-pie".to_owned()];

    // Some distributions ship the archives separately. There the ordinary dynamic build is made.
    let (source, program) = (directory.join("trial.rs"), directory.join("trial"));
    fs::write(
        &source,
        "fn main() { assert!(std::thread::spawn(|| std::panic::resume_unwind(Box::new(0))).join().is_err()) }",
    )?;
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.arg(&source).arg("-o").arg(&program).args(arguments.iter().map(|it| format!("-Clink-arg={it}")));
    let works = |command: &mut Command| command.output().is_ok_and(|output| output.status.success());
    if works(&mut rustc) && works(&mut Command::new(program)) {
        arguments.iter().for_each(|argument| println!("cargo::rustc-link-arg-bins={argument}"));
    }
    Ok(())
}
