//! Timing and printing.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use omg_tests::Request;

pub fn milliseconds(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1e3
}

#[track_caller]
pub fn time(command: &mut Command) -> f64 {
    let started = Instant::now();
    let status = command.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap();
    let elapsed = milliseconds(started.elapsed());
    assert!(status.success(), "{command:?}");
    elapsed
}

/// From each of the model's answers to the request that follows it.
pub fn steps(requests: &[Request]) -> Vec<f64> {
    requests.windows(2).map(|pair| milliseconds(pair[1].arrived - pair[0].answered)).collect()
}

pub fn percentile(values: impl IntoIterator<Item = f64>, percent: usize) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[(values.len() * percent / 100).min(values.len() - 1)]
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    percentile(values, 50)
}

pub fn title(name: &str, columns: &[&str]) {
    println!("\n| {name} | {} |\n|---|{}", columns.join(" | "), "--:|".repeat(columns.len()));
}

/// A figure that is not a number leaves its cell empty.
pub fn row(name: &str, figures: impl IntoIterator<Item = f64>) {
    let cell = |figure: f64| match figure {
        _ if figure.is_nan() => String::new(),
        _ if figure >= 100.0 || figure.fract() == 0.0 => format!("{figure:.0}"),
        _ if figure >= 10.0 => format!("{figure:.1}"),
        _ => format!("{figure:.2}"),
    };
    println!("| {name} | {} |", figures.into_iter().map(cell).collect::<Vec<_>>().join(" | "));
}

pub fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|n| line(n) + "\n").collect()
}

pub fn is_on_path(program: &str) -> bool {
    std::env::split_paths(&std::env::var_os("PATH").unwrap())
        .any(|directory| directory.join(program).is_file())
}
