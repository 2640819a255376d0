//! From keys, pastes and clicks to intents.

use std::time::{Duration, Instant};

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEventKind};

use super::Intent;
use super::app::App;
use super::keys::Action;

/// A key that was meant for the draft must not answer an ask that has just appeared.
const DEAF_FOR: Duration = Duration::from_millis(300);
const TYPING_PAUSE: Duration = Duration::from_millis(700);

impl App {
    /// Without mouse capture, terminals report a turn of the wheel as several arrow keys at once.
    pub fn take_wheel(&mut self, events: &[Event]) -> bool {
        let all_are =
            |code: KeyCode| events.len() >= 3 && events.iter().all(|it| *it == Event::Key(code.into()));
        let lines = events.len().cast_signed()
            * (isize::from(all_are(KeyCode::Down)) - isize::from(all_are(KeyCode::Up)));
        let is_wheel = lines != 0 && self.panels.is_empty() && self.completion.menu.is_none();
        self.shown().scroll.by(if is_wheel { lines } else { 0 });
        is_wheel
    }

    pub async fn take_input(&mut self, event: Event) {
        let intent = match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => self.key(key).await,
            Event::Paste(text) => {
                match self.panels.last_mut().filter(|it| it.takes_text()) {
                    Some(panel) => panel.paste(&text),
                    None => self.editor.paste(&text),
                }
                None
            }
            Event::Mouse(mouse) => {
                let line = usize::from(mouse.row.wrapping_sub(self.transcript_top));
                let view = self.shown();
                match mouse.kind {
                    MouseEventKind::ScrollUp => view.scroll.by(-3),
                    MouseEventKind::ScrollDown => view.scroll.by(3),
                    MouseEventKind::Down(MouseButton::Left) => {
                        view.scroll
                            .row_at(line)
                            .and_then(|at| view.rows.get_mut(at))
                            .into_iter()
                            .for_each(|row| row.is_toggled ^= true);
                    }
                    _ => {}
                }
                None
            }
            _ => None,
        };
        if let Some(intent) = intent {
            let outcome = self.carry_out(intent).await;
            self.report(outcome);
        }
        self.show_asks();
        self.complete();
    }

    async fn key(&mut self, key: KeyEvent) -> Option<Intent> {
        self.flash = None;
        let after_leader = std::mem::take(&mut self.after_leader);
        let action = self.keys.action(key, after_leader);
        if !self.panels.is_empty() && !matches!(action, Some(Action::Suspend | Action::Details)) {
            return self.key_in_panel(key);
        }
        if after_leader {
            return action.map(Intent::Do);
        }
        if self.child.is_some() {
            return match (key.code, action) {
                (KeyCode::Left, _) => Some(Intent::Sibling(-1)),
                (KeyCode::Right, _) => Some(Intent::Sibling(1)),
                (KeyCode::Up, _) | (_, Some(Action::Cancel | Action::Interrupt)) => {
                    self.child.take().and(None)
                }
                (_, action) => action
                    .filter(|it| !matches!(it, Action::Send | Action::SendAfterTurn | Action::Newline))
                    .map(Intent::Do),
            };
        }
        if let Some(menu) = &mut self.completion.menu {
            match key.code {
                KeyCode::Up | KeyCode::Down => {
                    menu.step(if key.code == KeyCode::Up { -1 } else { 1 });
                    return None;
                }
                KeyCode::Esc => return self.completion.menu.take().and(None),
                KeyCode::Tab | KeyCode::Enter if key.modifiers.is_empty() => {
                    return self.accept_completion(key.code == KeyCode::Enter);
                }
                _ => {}
            }
        }
        match action {
            Some(Action::Quit) if !self.editor.is_empty() => self.editor.key(key),
            Some(action) => return Some(Intent::Do(action)),
            None => {
                if key.code == KeyCode::Up {
                    self.load_history().await;
                }
                self.last_typed = matches!(key.code, KeyCode::Char(_)).then(Instant::now);
                self.editor.key(key);
            }
        }
        None
    }

    /// Enter runs what is already spelt out, and otherwise completes it like Tab.
    fn accept_completion(&mut self, is_enter: bool) -> Option<Intent> {
        let item = self.completion.menu.as_mut()?.current()?;
        let (label, intent) = (item.label.clone(), item.intent.clone());
        let is_spelt_out = self.editor.word().is_some_and(|(word, _)| word.trim_start_matches('@') == label);
        match intent {
            _ if is_enter && is_spelt_out => return Some(Intent::Do(Action::Send)),
            Intent::Insert(text) => self.editor.replace_word(&text),
            _ => {
                self.editor.replace_word(&(label + " "));
                return is_enter.then_some(Intent::Do(Action::Send));
            }
        }
        None
    }

    fn key_in_panel(&mut self, key: KeyEvent) -> Option<Intent> {
        let panel = self.panels.last_mut()?;
        let is_text = matches!(key.code, KeyCode::Char(_) | KeyCode::Backspace)
            && (key.modifiers - KeyModifiers::SHIFT).is_empty();
        if panel.is_uninvited
            && !self.editor.is_empty()
            && self.last_typed.is_some_and(|it| it.elapsed() < TYPING_PAUSE)
        {
            // The user is in the middle of a sentence, and may not have looked up yet.
            if is_text {
                self.last_typed = Some(Instant::now());
                self.editor.key(key);
            }
            return None;
        }
        if panel.is_uninvited && panel.opened.elapsed() < DEAF_FOR {
            return None;
        }
        let intent = panel.key(key)?;
        self.panels.pop();
        Some(intent)
    }

    async fn load_history(&mut self) {
        if !std::mem::replace(&mut self.has_history, true) {
            let mut earlier = self.engine.recent_prompts().await.unwrap_or_default();
            earlier.retain(|it| !self.editor.history.contains(it));
            self.editor.history.splice(..0, earlier.into_iter().rev());
        }
    }
}
