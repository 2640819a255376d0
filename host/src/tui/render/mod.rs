//! From text and messages to styled lines of a given width.

pub mod code;
pub mod markdown;
pub mod rows;
mod table;
pub mod text;
pub mod tool;

/// Only the terminal's own palette is used, so the user's dark or light theme decides how it looks.
pub mod style {
    use ratatui::style::Style;

    pub const PLAIN: Style = Style::new();
    pub const FAINT: Style = Style::new().dim();
    pub const STRONG: Style = Style::new().bold();
    pub const ACCENT: Style = Style::new().cyan();
    pub const GOOD: Style = Style::new().green();
    pub const BAD: Style = Style::new().red();
    /// Gates and asks. Yellow cannot be read on white.
    pub const NOTABLE: Style = Style::new().magenta();
}

pub type Lines = Vec<ratatui::text::Line<'static>>;
