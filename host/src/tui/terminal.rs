//! Taking the terminal over, and giving it back whatever happens.

use std::io::{self, BufWriter, Stdout, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use crossterm::event::{
    DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture,
    KeyboardEnhancementFlags, PopKeyboardEnhancementFlags, PushKeyboardEnhancementFlags,
};
use crossterm::terminal::{self, BeginSynchronizedUpdate, Clear, ClearType, EndSynchronizedUpdate};
use crossterm::{cursor, execute, queue};
use ratatui::backend::CrosstermBackend;
use ratatui::{Frame, Terminal};

static IS_TAKEN: AtomicBool = AtomicBool::new(false);

/// The terminal is ours for as long as this lives.
pub struct Screen(Terminal<CrosstermBackend<BufWriter<Stdout>>>);

impl Screen {
    pub fn take(has_mouse: bool) -> io::Result<Self> {
        let screen =
            Self(Terminal::new(CrosstermBackend::new(BufWriter::with_capacity(1 << 16, io::stdout())))?);
        terminal::enable_raw_mode()?;
        IS_TAKEN.store(true, Ordering::SeqCst);
        // The flag makes Shift+Enter differ from Enter. It is set without asking, since an answer takes a round trip.
        let keys = PushKeyboardEnhancementFlags(KeyboardEnhancementFlags::DISAMBIGUATE_ESCAPE_CODES);
        execute!(
            io::stdout(),
            terminal::EnterAlternateScreen,
            Clear(ClearType::All),
            EnableBracketedPaste,
            keys
        )?;
        if has_mouse {
            execute!(io::stdout(), EnableMouseCapture)?;
        }
        Ok(screen)
    }

    pub fn draw(&mut self, paint: impl FnOnce(&mut Frame)) -> io::Result<()> {
        queue!(self.0.backend_mut(), BeginSynchronizedUpdate)?;
        self.0.draw(paint)?;
        execute!(self.0.backend_mut(), EndSynchronizedUpdate)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        give_back();
    }
}

fn give_back() {
    if IS_TAKEN.swap(false, Ordering::SeqCst) {
        let leave = terminal::LeaveAlternateScreen;
        _ = execute!(
            io::stdout(),
            EndSynchronizedUpdate,
            PopKeyboardEnhancementFlags,
            DisableMouseCapture,
            DisableBracketedPaste,
            leave,
            cursor::Show
        );
        _ = terminal::disable_raw_mode();
    }
}

/// A panic's message must land on the user's own screen. The engine survives one on its threads, and says so itself.
pub fn restore_on_panic() {
    let (report, own) = (std::panic::take_hook(), std::thread::current().id());
    std::panic::set_hook(Box::new(move |panic| {
        if std::thread::current().id() == own {
            give_back();
        }
        if !IS_TAKEN.load(Ordering::SeqCst) {
            report(panic);
        }
    }));
}

/// Through the terminal, so that it also works over SSH.
pub fn copy(text: &str) -> io::Result<()> {
    execute!(io::stdout(), crossterm::clipboard::CopyToClipboard::to_clipboard_from(text))?;
    io::stdout().flush()
}

/// Returns when the shell resumes us.
pub fn stop_process() -> io::Result<()> {
    Ok(rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::STOP)?)
}

/// Opens the text in the user's editor, and returns what they saved.
pub fn edit_externally(text: &str) -> anyhow::Result<String> {
    let file = tempfile::Builder::new().suffix(".md").tempfile()?;
    std::fs::write(&file, text)?;
    let editor =
        ["VISUAL", "EDITOR"].iter().find_map(|name| std::env::var(name).ok().filter(|it| !it.is_empty()));
    let editor = editor.as_deref().unwrap_or("vi");
    let status = std::process::Command::new("/bin/sh")
        .args(["-c", &format!("{editor} \"$1\""), "sh"])
        .arg(file.path())
        .status()?;
    anyhow::ensure!(
        status.success(),
        "`{editor}` ended with {status}, so the draft is unchanged. EDITOR names the program."
    );
    Ok(std::fs::read_to_string(&file)?.trim_end().to_owned())
}
