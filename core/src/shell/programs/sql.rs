//! Database shells. A statement reads if it starts like a query and has no word that writes.

use super::table::Invocation;
use crate::effect::How;
use crate::shell::stream::Stream;
use crate::shell::{Shell, UNKNOWN, is_known};
use crate::text::among;

const QUERIES: &str = "select with explain pragma show describe desc values table begin commit";
const WRITING_WORDS: &str =
    "insert update delete drop alter create truncate into attach writefile vacuum copy";
const READING_COMMANDS: &str = ".tables .schema .headers .header .mode .indexes .indices .databases .dump .width \
    .fullschema .dbinfo .timer .print .separator .nullvalue .quit .exit .help .show .eqp .version";

pub(super) fn run(shell: &mut Shell, call: &Invocation, input: &Stream) -> Stream {
    let mut scripts: Vec<_> = call.with_role("code").iter().map(|it| it.to_string()).collect();
    scripts.push(shell.text_of(input));
    let database = call.with_role("file").pop();
    let in_memory = among(&call.words[0], "sqlite3 duckdb") && database.is_none_or(|it| it == ":memory:");
    let mut writes = false;
    for line in scripts.iter().flat_map(|script| script.lines()) {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [".output" | ".once" | ".backup" | ".save" | ".clone" | "\\o", .., file] if file != "stdout" => {
                shell.write(file.trim_matches(['\'', '"']), Stream::unknown(), false);
            }
            [".import", ..] => writes = true,
            [command, ..] if command.starts_with(['.', '\\']) && !is_reading_command(command) => {
                _ = shell.doubt(line)
            }
            _ => {}
        }
    }
    let is_sql =
        |line: &&str| !line.trim_start().starts_with(['.', '\\']) && !line.trim_start().starts_with("--");
    let sql = scripts
        .iter()
        .map(|it| it.lines().filter(is_sql).collect::<Vec<_>>().join(" "))
        .collect::<Vec<_>>()
        .join(";");
    let unquoted = unquoted(&sql);
    writes |= !only_reads(&sql);
    match database {
        _ if !is_known(&sql)
            || ["attach", "writefile", "vacuum into", "copy "].iter().any(|it| unquoted.contains(it)) =>
        {
            shell.doubt(&call.text());
        }
        _ if !writes || in_memory || call.has("-readonly --readonly") => {}
        Some(file) => shell.change_at(file, How::Rework),
        None => shell.mutate(&call.text()),
    }
    Stream::unknown()
}

fn is_reading_command(command: &str) -> bool {
    among(command, READING_COMMANDS)
        || command.starts_with("\\d")
        || among(command, "\\l \\x \\q \\timing \\conninfo .output")
}

fn unquoted(sql: &str) -> String {
    sql.split('\'').step_by(2).collect::<Vec<_>>().join(" ").to_lowercase()
}

pub(in crate::shell) fn only_reads(sql: &str) -> bool {
    !sql.trim_start().starts_with(UNKNOWN) && unquoted(sql).split(';').all(reads)
}

fn reads(statement: &str) -> bool {
    let mut words =
        statement.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    match words.next() {
        None | Some("show") => true,
        Some("pragma") => !statement.contains('='),
        Some(first) => among(first, QUERIES) && !words.any(|word| among(word, WRITING_WORDS)),
    }
}
