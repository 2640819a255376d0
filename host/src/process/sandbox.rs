//! Limits what a child may write, by Landlock. Both it and seccomp bind the thread that asks for them, and
//! whatever that starts, so the child is started from a thread that does nothing else.

use std::io;
use std::path::PathBuf;

use tokio::process::{Child, Command};

pub struct Sandbox {
    /// A private directory, which becomes the child's `TMPDIR`.
    pub scratch: PathBuf,
    /// Files and directories. Those that do not exist are left out.
    pub writable: Vec<PathBuf>,
    /// Landlock does not cover modes, owners, times and attributes. If set, changing them has no effect anywhere.
    pub freezes_metadata: bool,
}

impl Sandbox {
    pub(super) fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        command.env("TMPDIR", &self.scratch);
        let runtime = tokio::runtime::Handle::current();
        std::thread::scope(|scope| {
            let confined = scope.spawn(|| {
                let _entered = runtime.enter();
                self.confine_thread()
                    .map_err(|error| io::Error::other(format!("the sandbox failed: {error}")))?;
                command.spawn()
            });
            confined.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }
}

#[cfg(not(target_os = "linux"))]
impl Sandbox {
    pub fn is_available() -> bool {
        false
    }

    fn confine_thread(&self) -> anyhow::Result<()> {
        anyhow::bail!("it needs Linux")
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use landlock::{
        ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr,
        RulesetError, path_beneath_rules,
    };
    use seccompiler::{
        BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
        SeccompRule,
    };

    /// The first that covers truncation: Linux 6.2.
    const NEEDED: ABI = ABI::V3;
    const DEVICES: [&str; 4] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/tty"];

    /// `fchmodat2`, `setxattrat`, `removexattrat` and `file_setattr` have one number on all architectures.
    const METADATA_CALLS: &[i64] = {
        use libc::*;
        &[
            SYS_fchmod,
            SYS_fchmodat,
            SYS_fchown,
            SYS_fchownat,
            SYS_setxattr,
            SYS_lsetxattr,
            SYS_fsetxattr,
            SYS_removexattr,
            SYS_lremovexattr,
            SYS_fremovexattr,
            452,
            463,
            466,
            469,
        ]
    };
    #[cfg(target_arch = "x86_64")]
    const OLDER_METADATA_CALLS: &[i64] = &[
        libc::SYS_chmod,
        libc::SYS_chown,
        libc::SYS_lchown,
        libc::SYS_utime,
        libc::SYS_utimes,
        libc::SYS_futimesat,
    ];
    #[cfg(not(target_arch = "x86_64"))]
    const OLDER_METADATA_CALLS: &[i64] = &[];

    fn ruleset() -> Result<RulesetCreated, RulesetError> {
        let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
        strict.handle_access(AccessFs::from_write(NEEDED))?.create()
    }

    /// These calls do nothing, and return this error number.
    fn answer(calls: std::collections::BTreeMap<i64, Vec<SeccompRule>>, errno: u32) -> anyhow::Result<()> {
        let filter = SeccompFilter::new(
            calls,
            SeccompAction::Allow,
            SeccompAction::Errno(errno),
            std::env::consts::ARCH.try_into()?,
        )?;
        Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
    }

    impl super::Sandbox {
        pub fn is_available() -> bool {
            ruleset().is_ok()
        }

        pub(super) fn confine_thread(&self) -> anyhow::Result<()> {
            let paths = self
                .writable
                .iter()
                .chain([&self.scratch])
                .map(AsRef::as_ref)
                .chain(DEVICES.map(std::path::Path::new));
            ruleset()?.add_rules(path_beneath_rules(paths, AccessFs::from_write(NEEDED)))?.restrict_self()?;
            if self.freezes_metadata {
                let with_path = |test| {
                    anyhow::Ok(vec![SeccompRule::new(vec![SeccompCondition::new(
                        1,
                        SeccompCmpArgLen::Qword,
                        test,
                        0,
                    )?])?])
                };
                let calls = METADATA_CALLS.iter().chain(OLDER_METADATA_CALLS).map(|call| (*call, Vec::new()));
                // An error would break `touch`, `cp -p` and `git clone` in the scratch directory too.
                answer(calls.chain([(libc::SYS_utimensat, with_path(SeccompCmpOp::Eq)?)]).collect(), 0)?;
                // `touch` tries this after it fails to open a file, and must not then report success.
                answer(
                    [(libc::SYS_utimensat, with_path(SeccompCmpOp::Ne)?)].into(),
                    libc::EACCES.cast_unsigned(),
                )?;
            }
            Ok(())
        }
    }
}
