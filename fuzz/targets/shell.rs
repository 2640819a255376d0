//! A shell command, through the analysis and every gate.

#![no_main]

use omg_core::{Action, Policy};
use omg_fuzz::{act, scenario};

libfuzzer_sys::fuzz_target!(|command: &str| {
    act(&mut scenario(&Policy::default()), Action::Shell(command.to_owned()));
});
