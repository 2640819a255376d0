//! Indents a replacement as the file is indented, where the quote that found it was indented otherwise.

/// A quoted line, and the indentation that it has in the file.
struct Pair<'a> {
    quoted: &'a str,
    from: &'a str,
    to: &'a str,
}

/// Does to the lines of `new` what turns the indentation of `quoted` into that of `found`.
pub(super) fn reindent(new: &str, quoted: &str, found: &str) -> String {
    let [quoted, found] =
        [quoted, found].map(|it| it.lines().filter(|line| !line.trim().is_empty()).collect::<Vec<_>>());
    // If the quote breaks its lines elsewhere, only the first ones are known to correspond.
    let known = if quoted.len() == found.len() { quoted.len() } else { 1 };
    let pairs = quoted.iter().zip(found).take(known);
    let pairs: Vec<_> =
        pairs.map(|(quoted, found)| Pair { quoted, from: indent(quoted), to: indent(found) }).collect();
    new.split('\n').map(|line| shift(line, &pairs)).collect::<Vec<_>>().join("\n")
}

fn shift(line: &str, pairs: &[Pair]) -> String {
    let own = indent(line);
    let nearest = pairs.iter().min_by_key(|it| (it.quoted != line, it.from.len().abs_diff(own.len())));
    let Some(Pair { from, to, .. }) = nearest.filter(|_| !line.trim().is_empty()) else {
        return line.to_owned();
    };
    // An indented pair shows what the file indents with, and how wide a tab is if only one side uses them.
    let sample = pairs.iter().find(|it| !it.from.is_empty() && !it.to.is_empty());
    let (numerator, denominator) = match sample {
        Some(it) if it.from[..1] != it.to[..1] => (it.to.len(), it.from.len()),
        _ => (1, 1),
    };
    let distance = own.len().abs_diff(from.len()) * numerator / denominator;
    let text = &line[own.len()..];
    if own.len() > from.len() {
        format!("{to}{}{text}", sample.map_or(own, |it| it.to)[..1].repeat(distance))
    } else {
        format!("{}{text}", &to[..to.len().saturating_sub(distance)])
    }
}

fn indent(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}
