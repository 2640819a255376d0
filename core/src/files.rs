//! What a file's name says about it.

use std::path::Path;

use crate::text::among;

const PROSE: &str = "md mdx markdown txt rst adoc org log";
const PROSE_NAMES: &str = "readme license licence notice changelog authors copying";
const SOURCE: &str = "rs py pyi js jsx mjs cjs ts tsx mts cts vue svelte go java kt kts scala groovy clj c h cc cpp \
    cxx hpp hh m mm cs fs swift dart rb php pl pm lua ex exs erl hs ml zig nim jl r sol gleam";
const DATABASES: &str = "db sqlite sqlite3 db3 duckdb mdb";

/// Directories that tools fill and can fill again. What looks precious inside them is not.
const REGENERATED: &str = "node_modules target build dist out vendor .venv venv env site-packages __pycache__ .cache \
    .tox .nox .mypy_cache .pytest_cache .ruff_cache .gradle .next .nuxt .turbo .svelte-kit .parcel-cache .terraform \
    .vs .idea coverage obj bin _build deps Pods .build .dart_tool cache tmp";

pub(crate) fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub(crate) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Changing it cannot break a check.
pub(crate) fn is_prose(path: &Path) -> bool {
    let name = name(path);
    let is_build_input = ["requirements", "cmakelists", "constraints"].iter().any(|it| name.starts_with(it));
    (among(&extension(path), PROSE) && !is_build_input) || among(&name, PROSE_NAMES)
}

/// Not prose, data, configuration or a shell script.
pub(crate) fn is_program_source(path: &Path) -> bool {
    among(&extension(path), SOURCE)
}

pub(crate) fn is_database(path: &Path) -> bool {
    among(&extension(path), DATABASES) && name(path) != "thumbs.db"
}

pub(crate) fn is_regenerated(directory: &Path) -> bool {
    among(&directory.file_name().unwrap_or_default().to_string_lossy(), REGENERATED)
}

/// Caches and droppings that nobody wrote.
pub(crate) fn is_litter(path: &Path) -> bool {
    among(&extension(path), "pyc pyo o class")
        || path.iter().any(|part| {
            among(
                &part.to_string_lossy(),
                "__pycache__ node_modules .DS_Store .pytest_cache .mypy_cache .ruff_cache",
            )
        })
}
