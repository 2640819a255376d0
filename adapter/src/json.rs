//! A JSON object whose values are only decoded when they are asked for.
//!
//! Envelopes carry whole files and command outputs that no gate looks at. Missing and mistyped fields read as
//! absent, because hosts change their envelopes without notice.

use std::borrow::Cow;
use std::fmt;

use serde::de::{self, Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

#[derive(Clone, Debug, Default)]
pub struct Json<'a> {
    fields: Vec<(Cow<'a, str>, &'a RawValue)>,
}

impl<'a> Json<'a> {
    pub fn parse(text: &'a str) -> serde_json::Result<Self> {
        let mut json = Self::default();
        serde_json::Deserializer::from_str(text).deserialize_map(Fields(&mut json))?;
        Ok(json)
    }

    /// The fields that are complete, however the text ends.
    pub fn parse_start(text: &'a str) -> Self {
        let mut json = Self::default();
        _ = serde_json::Deserializer::from_str(text).deserialize_map(Fields(&mut json));
        json
    }

    /// The JSON text of the first of these fields, separated by spaces, that is there and not null.
    pub fn raw(&self, names: &str) -> Option<&'a str> {
        let field = |name| self.fields.iter().find(|(key, _)| key == name).map(|(_, value)| value.get());
        names.split(' ').filter_map(field).find(|raw| *raw != "null")
    }

    pub fn has(&self, names: &str) -> bool {
        self.raw(names).is_some()
    }

    pub fn text(&self, names: &str) -> Option<String> {
        string(self.raw(names)?)
    }

    /// Not empty.
    pub fn word(&self, names: &str) -> Option<String> {
        self.text(names).filter(|text| !text.is_empty())
    }

    pub fn is(&self, names: &str, expected: &str) -> bool {
        self.text(names).is_some_and(|text| text == expected)
    }

    pub fn flag(&self, names: &str) -> bool {
        self.raw(names) == Some("true")
    }

    pub fn number<T: std::str::FromStr>(&self, names: &str) -> Option<T> {
        self.raw(names)?.trim_matches('"').parse().ok()
    }

    /// Empty if it is absent.
    pub fn object(&self, names: &str) -> Self {
        self.raw(names).map(Self::parse_start).unwrap_or_default()
    }

    pub fn objects(&self, names: &str) -> Vec<Self> {
        self.raw(names).map(elements).unwrap_or_default().into_iter().map(Self::parse_start).collect()
    }

    pub fn texts(&self, names: &str) -> Vec<String> {
        self.raw(names).map(elements).unwrap_or_default().into_iter().filter_map(string).collect()
    }

    /// Every field, as an object.
    pub fn members(&self) -> impl Iterator<Item = (&str, Self)> {
        self.fields.iter().map(|(key, value)| (key.as_ref(), Self::parse_start(value.get())))
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().map(|(key, _)| key.as_ref())
    }

    /// Every string at any depth of a field, a line each, for results whose shape we do not rely on.
    pub fn all_text(&self, names: &str) -> String {
        fn collect(value: &serde_json::Value, all: &mut String) {
            match value {
                serde_json::Value::String(text) => all.extend([text, "\n"]),
                serde_json::Value::Array(items) => items.iter().for_each(|item| collect(item, all)),
                serde_json::Value::Object(fields) => fields.values().for_each(|value| collect(value, all)),
                _ => {}
            }
        }
        let mut all = String::new();
        collect(
            &self.raw(names).and_then(|raw| serde_json::from_str(raw).ok()).unwrap_or_default(),
            &mut all,
        );
        all
    }
}

fn elements(raw: &str) -> Vec<&str> {
    serde_json::from_str::<Vec<&RawValue>>(raw).unwrap_or_default().into_iter().map(RawValue::get).collect()
}

fn string(raw: &str) -> Option<String> {
    raw.starts_with('"').then(|| serde_json::from_str::<Text>(raw).ok())?.map(|text| text.0.into_owned())
}

struct Fields<'j, 'a>(&'j mut Json<'a>);

impl<'a> Visitor<'a> for Fields<'_, 'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some((Text(key), value)) = map.next_entry()? {
            self.0.fields.push((key, value));
        }
        Ok(())
    }
}

/// A string read as bytes, since JavaScript hosts cut text in the middle of surrogate pairs.
struct Text<'a>(Cow<'a, str>);

impl<'a> Deserialize<'a> for Text<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        struct Bytes;
        impl<'a> Visitor<'a> for Bytes {
            type Value = Text<'a>;
            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a string")
            }
            fn visit_borrowed_bytes<E: de::Error>(self, bytes: &'a [u8]) -> Result<Text<'a>, E> {
                Ok(Text(String::from_utf8_lossy(bytes)))
            }
            fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<Text<'a>, E> {
                Ok(Text(String::from_utf8_lossy(bytes).into_owned().into()))
            }
        }
        deserializer.deserialize_bytes(Bytes)
    }
}
