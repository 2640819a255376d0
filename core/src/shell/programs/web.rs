//! HTTP clients: which requests only fetch, and where a download lands.

use super::table::Invocation;
use crate::effect::How;
use crate::shell::Shell;
use crate::shell::stream::Stream;

/// Fields make `gh api` post, unless the method says otherwise or they are a GraphQL query.
pub(super) fn gh_api(shell: &mut Shell, call: &Invocation, _: &Stream) -> Stream {
    let fields = call.values("-f -F --field --raw-field");
    let is_query =
        call.operands == ["graphql"] && !fields.iter().any(|it| it.contains("mutation") || it.contains("=@"));
    if !call.has("-X --method") && ((!fields.is_empty() && !is_query) || call.has("--input")) {
        shell.mutate(&call.text());
    }
    Stream::unknown()
}

/// `curl -O` and `wget`, which name the file after the address.
pub(super) fn download(shell: &mut Shell, call: &Invocation, _: &Stream) -> Stream {
    let directory = call.value("--output-dir -P --directory-prefix").unwrap_or(".");
    for address in &call.operands {
        let path = address.split(['?', '#']).next().unwrap_or(address);
        match path.rsplit_once('/').filter(|(_, name)| call.words[0] == "curl" && !name.is_empty()) {
            Some((_, name)) => shell.write(&format!("{directory}/{name}"), Stream::unknown(), false),
            // wget picks a fresh name instead of overwriting.
            None => shell.change_at(directory, How::Fill),
        }
    }
    Stream::unknown()
}
