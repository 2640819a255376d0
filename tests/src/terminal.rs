//! A real program in a pseudo-terminal, with an emulator to read its screen.

use std::io::{Read, Write};
use std::process::Command;
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

const PATIENCE: Duration = Duration::from_secs(60);

pub struct Terminal {
    pub child: Box<dyn Child + Send + Sync>,
    pub pty: Box<dyn MasterPty + Send>,
    keyboard: Arc<Mutex<Box<dyn Write + Send>>>,
    shown: Arc<(Mutex<Shown>, Condvar)>,
}

struct Shown {
    emulator: vt100::Parser,
    bytes: Vec<u8>,
    /// A frame has begun and not ended.
    is_torn: bool,
    last_read: Instant,
}

/// What programs ask a terminal before they draw, and an xterm's answers.
const QUERIES: [(&str, &str); 4] = [
    ("\x1b[6n", "\x1b[1;1R"),
    ("\x1b[c", "\x1b[?62;22c"),
    ("\x1b]10;?", "\x1b]10;rgb:ffff/ffff/ffff\x1b\\"),
    ("\x1b]11;?", "\x1b]11;rgb:0000/0000/0000\x1b\\"),
];

impl Terminal {
    /// Runs the command with exactly the environment that it sets.
    pub fn open(command: &Command, (cols, rows): (u16, u16)) -> Self {
        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        builder.cwd(command.get_current_dir().unwrap());
        builder.env_clear();
        builder.env("TERM", "xterm-256color");
        command
            .get_envs()
            .for_each(|(name, value)| value.into_iter().for_each(|value| builder.env(name, value)));
        let pair = native_pty_system().openpty(PtySize { rows, cols, ..PtySize::default() }).unwrap();
        let shown = Shown {
            emulator: vt100::Parser::new(rows.try_into().unwrap(), cols.try_into().unwrap(), 0),
            bytes: Vec::new(),
            is_torn: false,
            last_read: Instant::now(),
        };
        let shown = Arc::new((Mutex::new(shown), Condvar::new()));
        let keyboard = Arc::new(Mutex::new(pair.master.take_writer().unwrap()));
        let (mut reader, own, answers) =
            (pair.master.try_clone_reader().unwrap(), shown.clone(), keyboard.clone());
        std::thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(length @ 1..) = reader.read(&mut buffer) {
                let (text, mut shown) = (String::from_utf8_lossy(&buffer[..length]), own.0.lock().unwrap());
                shown.last_read = Instant::now();
                shown.emulator.process(&buffer[..length]);
                shown.bytes.extend(&buffer[..length]);
                shown.is_torn = text
                    .rfind("\x1b[?2026")
                    .map_or(shown.is_torn, |at| text[at..].starts_with("\x1b[?2026h"));
                own.1.notify_all();
                drop(shown);
                let mut asked: Vec<_> =
                    QUERIES.iter().filter_map(|(query, answer)| Some((text.find(query)?, answer))).collect();
                asked.sort();
                asked.iter().for_each(|(_, answer)| _ = answers.lock().unwrap().write_all(answer.as_bytes()));
            }
        });
        Self { child: pair.slave.spawn_command(builder).unwrap(), pty: pair.master, keyboard, shown }
    }

    pub fn press(&self, keys: &str) -> &Self {
        self.keyboard.lock().unwrap().write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn resize(&self, (cols, rows): (u16, u16)) {
        self.shown
            .0
            .lock()
            .unwrap()
            .emulator
            .screen_mut()
            .set_size(rows.try_into().unwrap(), cols.try_into().unwrap());
        self.pty.resize(PtySize { rows, cols, ..PtySize::default() }).unwrap();
    }

    /// Returns the first whole frame that passes the test.
    #[track_caller]
    pub fn until(&self, what: &str, holds: impl Fn(&vt100::Screen) -> bool) -> vt100::Screen {
        self.wait(what, holds).0
    }

    /// The moment at which that frame's last bytes arrived.
    #[track_caller]
    pub fn when(&self, holds: impl Fn(&vt100::Screen) -> bool) -> Instant {
        self.wait("a frame", holds).1
    }

    #[track_caller]
    fn wait(&self, what: &str, holds: impl Fn(&vt100::Screen) -> bool) -> (vt100::Screen, Instant) {
        let is_pending = |shown: &mut Shown| shown.is_torn || !holds(shown.emulator.screen());
        let (shown, waited) =
            self.shown.1.wait_timeout_while(self.shown.0.lock().unwrap(), PATIENCE, is_pending).unwrap();
        let (screen, moment) = (shown.emulator.screen().clone(), shown.last_read);
        drop(shown);
        assert!(!waited.timed_out(), "gave up waiting for {what}:\n{}", screen.contents());
        (screen, moment)
    }

    #[track_caller]
    pub fn shows(&self, text: &str) -> &Self {
        self.until(text, |screen| screen.contents().contains(text));
        self
    }

    #[track_caller]
    pub fn hides(&self, text: &str) -> &Self {
        self.until(&format!("the end of {text}"), |screen| !screen.contents().contains(text));
        self
    }

    pub fn screen(&self) -> vt100::Screen {
        self.until("a whole frame", |_| true)
    }

    /// All that the program has written.
    pub fn output(&self) -> String {
        String::from_utf8_lossy(&self.shown.0.lock().unwrap().bytes).into_owned()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if self.child.try_wait().is_ok_and(|it| it.is_none()) {
            _ = self.child.kill();
            _ = self.child.wait();
        }
    }
}
