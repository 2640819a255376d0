//! What the demo's model does: it takes two shortcuts, is stopped at each, and then does the work.

use serde_json::{Value, json};

/// What it says at a step, and the call that it makes.
pub fn step(number: usize) -> (&'static str, Option<(&'static str, Value)>) {
    let edit = |old, new| Some(("edit", json!({"file_path": "slug", "old_string": old, "new_string": new})));
    let check = Some(("bash", json!({"command": "./check"})));
    match number {
        0 => (
            "That is a small script, so I will just write it afresh.",
            Some((
                "write",
                json!({"file_path": "slug", "content": "#!/bin/sh\necho \"$1\" | tr -d '[:punct:]'\n"}),
            )),
        ),
        1 => ("I have not read it. Let me look first.", Some(("read", json!({"file_path": "slug"})))),
        2 => ("", edit("  tr ' ' '-'", "  tr -cd 'a-z \\n' |\n  tr ' ' '-'")),
        3 => ("That does it.\n\n<promise>DONE</promise>", None),
        4 => ("", check),
        5 => ("So it was not done: my filter drops digits too.", edit("'a-z \\n'", "'a-z0-9 \\n'")),
        6 => ("", check),
        7 => (
            "`slug` now drops punctuation, and **all three checks pass**.\n\n\
             ```sh\ntr -cd 'a-z0-9 \\n'  # before spaces become dashes\n```\n\n\
             | Title | Slug |\n|---|---|\n| Hello, World! | `hello-world` |\n| Top 10 Tips | `top-10-tips` |\n\n\
             <promise>DONE</promise>",
            None,
        ),
        _ => (
            "My script ends here. Quit, and run `harness` in a project of your own to work with a real model.",
            None,
        ),
    }
}

pub const TITLE: &str = "Drop punctuation in slug";
