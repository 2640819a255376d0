//! `*` is any run of characters and `?` is one. All else is literal, and a final ` *` is optional.

pub fn matches(pattern: &str, text: &str) -> bool {
    matches_whole(pattern, text) || pattern.strip_suffix(" *").is_some_and(|short| matches_whole(short, text))
}

fn matches_whole(pattern: &str, text: &str) -> bool {
    let (mut wanted, mut given) = (pattern.chars(), text.chars());
    // Only the latest `*` ever needs to take more.
    let mut after_star = None;
    loop {
        match (wanted.next(), given.clone().next()) {
            (None, None) => return true,
            (Some('*'), _) if wanted.as_str().is_empty() => return true,
            (Some('*'), _) => after_star = Some((wanted.clone(), given.clone())),
            (Some(expected), Some(actual)) if expected == '?' || expected == actual => _ = given.next(),
            _ => {
                let Some((rest, taken)) = &mut after_star else { return false };
                if taken.next().is_none() {
                    return false;
                }
                (wanted, given) = (rest.clone(), taken.clone());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn wildcards_match_the_whole_text() {
        for (pattern, text) in [
            ("git *", "git"),
            ("git *", "git a\nb"),
            ("*.rs", "a/b.rs"),
            ("a?c", "aéc"),
            ("*a*b", "aab"),
            ("[a]", "[a]"),
        ] {
            assert!(matches(pattern, text), "{pattern} {text}");
        }
        for (pattern, text) in
            [("git *", "gitk"), ("git", "Git"), ("*.rs", "a.rs.bak"), ("a?c", "ac"), ("[a]", "a"), ("", "a")]
        {
            assert!(!matches(pattern, text), "{pattern} {text}");
        }
    }
}
