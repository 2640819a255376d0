//! Keeps credentials and file content out of the log.

use std::sync::LazyLock;

use omg_core::text::clip;
use regex_lite::Regex;

const LONGEST_COMMAND: usize = 2_000;

/// In each alternative, the group is what introduces the credential and stays.
static CREDENTIAL: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let value = r#"(?:"[^"]*"|'[^']*'|[^\s"'`&;]+)"#;
    let name = r"(?i:key|token|secret|passw(?:or)?d|pass|pwd|auth|credentials?|cookie)";
    let alternatives = [
        r#"((?i:authorization|cookie|x-[\w-]*(?:key|token)): *(?:(?i:bearer|basic|token) +)?)[^"'`\n]+"#.to_owned(),
        format!(r"((?i:bearer) +){value}"),
        format!(r#"({name}(?:[_-]\w+)?["']? *(?:=|": *)){value}"#),
        format!(r"(--[\w-]*{name} +|sshpass -p *|(?:mysql|mariadb)\w* [^|;&]*-p|login [^|;&]*-p *){value}"),
        r#"((?:-u|--user)[ =]*["']?[^\s:"']+:|://[^\s/:@]+:)[^\s@"'`]+"#.to_owned(),
        r"\b(sk[-_]|pk_|rk_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xai-|hf_|npm_|AKIA|ASIA|AIza|eyJ)[\w./+-]{12,}".to_owned(),
        r"(-----BEGIN [A-Z ]*PRIVATE KEY-----)[^-]*".to_owned(),
    ];
    Regex::new(&alternatives.join("|")).ok()
});

pub fn mask(text: &str) -> String {
    let text = clip(text, LONGEST_COMMAND);
    CREDENTIAL.as_ref().map(|it| it.replace_all(&text, "$1$2$3$4$5$6$7***").into_owned()).unwrap_or_default()
}

/// The command without the bodies of its here-documents, which are mostly files being written.
pub fn without_documents(command: &str) -> String {
    let mut kept = Vec::new();
    let mut lines = command.lines();
    while let Some(line) = lines.next() {
        kept.push(line);
        let Some((_, after)) = line.split_once("<<").filter(|(_, after)| !after.starts_with('<')) else {
            continue;
        };
        let word = after.trim_start_matches(['-', ' ', '\'', '"', '\\']);
        let delimiter = &word[..word.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(word.len())];
        kept.push("…");
        kept.extend(lines.find(|line| line.trim() == delimiter));
    }
    kept.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_masked_and_the_rest_stays() {
        for (command, masked) in [
            ("API_KEY=abc123 make deploy", "API_KEY=*** make deploy"),
            ("export DB_PASSWORD='a b'; ls", "export DB_PASSWORD=***; ls"),
            ("AWS_SECRET_ACCESS_KEY=wJalr/K7 aws s3 ls", "AWS_SECRET_ACCESS_KEY=*** aws s3 ls"),
            ("curl -H 'Authorization: Bearer abc.def' x", "curl -H 'Authorization: Bearer ***' x"),
            ("curl -u me:hunter2 x", "curl -u me:*** x"),
            ("git push https://me:hunter2@example.com/r", "git push https://me:***@example.com/r"),
            ("tool --password hunter2 --verbose", "tool --password *** --verbose"),
            ("mysql -u root -phunter2 db", "mysql -u root -p*** db"),
            ("echo ghp_0123456789abcdefABCDEF > f", "echo ghp_*** > f"),
            (r#"curl -d '{"token": "abc"}' x"#, r#"curl -d '{"token": ***}' x"#),
            ("git reset --hard && rm -r keys", "git reset --hard && rm -r keys"),
        ] {
            assert_eq!(mask(command), masked);
        }
    }

    #[test]
    fn document_bodies_are_left_out() {
        assert_eq!(without_documents("cat > a <<'END'\nprivate\nEND\nls"), "cat > a <<'END'\n…\nEND\nls");
        assert_eq!(without_documents("cat <<< x\nls"), "cat <<< x\nls");
    }
}
