use std::env;
use std::process::Command;

/// Runs this program again with `--isolated` added, an empty environment, and no network but loopback.
pub fn again_in_isolation() -> bool {
    let is_root = Command::new("id").arg("-u").output().unwrap().stdout == b"0\n";
    let mut unshare = Command::new("unshare");
    unshare.env_clear().env("PATH", env::var("PATH").unwrap() + ":/usr/sbin:/sbin");
    unshare.args((!is_root).then_some("--map-root-user"));
    unshare.args(["--net", "sh", "-c", "ip link set lo up && exec \"$@\"", "sh"]);
    unshare.arg(env::current_exe().unwrap()).args(env::args_os().skip(1)).arg("--isolated");
    unshare.status().unwrap().success()
}
