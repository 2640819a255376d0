//! The top-level keys of a Markdown file's front matter, as text.
//!
//! This is deliberately not YAML: hosts accept `description: Use when: …`, so people write it.

use crate::text::normalise;

/// A Markdown file, split at its front matter.
#[derive(Clone, Debug, Default)]
pub struct Document {
    fields: Vec<Field>,
    /// What follows the front matter.
    pub body: String,
}

#[derive(Clone, Debug)]
struct Field {
    key: String,
    /// On one line.
    value: String,
    /// With its line breaks and indentation.
    block: String,
}

impl Document {
    /// A file with no front matter is all body. The error says what is malformed.
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = normalise(text);
        let mut lines = text.split_inclusive('\n');
        if lines.next().map(str::trim_end) != Some("---") {
            return Ok(Self { fields: Vec::new(), body: text.into_owned() });
        }
        let mut fields: Vec<Field> = Vec::new();
        loop {
            let line = lines.next().ok_or("its front matter has no closing `---`")?.trim_end();
            match (line.split_once(':'), fields.last_mut()) {
                _ if line == "---" => break,
                _ if line.is_empty() || line.starts_with('#') => {}
                (_, Some(field)) if line.starts_with([' ', '\t', '-', ']', '}']) => {
                    field.value.extend([" ", line.trim()]);
                    field.block.extend(["\n", line]);
                }
                (Some((key, value)), _) => fields.push(Field {
                    key: key.trim().to_lowercase(),
                    value: value.trim().to_owned(),
                    block: value.trim().to_owned(),
                }),
                (None, _) => {
                    return Err(format!(
                        "`{}` in its front matter is not `key: value`",
                        crate::text::clip(line, 40)
                    ));
                }
            }
        }
        let is_open = |value: &str| {
            [('[', ']'), ('{', '}'), ('"', '"')]
                .iter()
                .any(|(open, close)| value.strip_prefix(*open).is_some_and(|it| !it.contains(*close)))
        };
        match fields.iter().find(|field| is_open(&field.value)) {
            Some(Field { key, .. }) => Err(format!("the value of `{key}` in its front matter is not closed")),
            None => Ok(Self { fields, body: lines.collect::<String>().trim_start().to_owned() }),
        }
    }

    fn field(&self, key: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.key == key)
    }

    /// A nested value as it is written, for a YAML parser.
    pub fn block(&self, key: &str) -> Option<&str> {
        self.field(key).map(|field| field.block.as_str()).filter(|it| !it.is_empty())
    }

    /// A value without its quotes or block marker; `None` if it is absent or empty.
    pub fn get(&self, key: &str) -> Option<&str> {
        let value = self.field(key)?.value.trim();
        let quoted =
            ['"', '\''].into_iter().find_map(|quote| Some(value.strip_prefix(quote)?.rsplit_once(quote)?.0));
        let plain =
            || value.trim_start_matches(['>', '|', '-', ' ']).split(" #").next().unwrap_or_default().trim();
        Some(quoted.unwrap_or_else(plain)).filter(|it| !it.is_empty())
    }
}
