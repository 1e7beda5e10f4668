//! Shows errors, and each of a folder's problems at its place in its file.

use callward::{LoadError, Problem, Status};
use miette::{
    GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteDiagnostic, NamedSource, Report,
    Severity,
};

use crate::io::terminal::{self, RED, Safe, is_unsafe};

/// A longer line is not shown, only counted.
const MAX_LINE_BYTES: usize = 400;

pub(crate) fn report(error: &anyhow::Error) {
    let Some(error) = error.downcast_ref::<LoadError>() else {
        let lines: Vec<_> = format!("{error:#}")
            .lines()
            .map(|line| Safe(line).to_string())
            .collect();
        return terminal::note(format_args!("{RED}error:{RED:#} {}", lines.join("\n")));
    };
    error
        .problems()
        .iter()
        .for_each(|problem| terminal::note(format_args!("{}", render(problem, Severity::Error))));
    let count = terminal::count(error.problems().len(), "problem", "problems");
    terminal::note(format_args!(
        "{RED}error:{RED:#} {count}, so no policy was loaded."
    ));
}

/// Shows a loaded folder's warnings, and returns how many there are.
pub(crate) fn warn(status: &Status) -> usize {
    for warning in status.warnings() {
        terminal::note(format_args!("{}", render(warning, Severity::Warning)));
    }
    status.warnings().len()
}

fn render(problem: &Problem, severity: Severity) -> String {
    let file = Safe(problem.file().display()).to_string();
    let place = problem
        .line()
        .map_or_else(|| file.clone(), |line| format!("{file}:{line}"));
    let kind = if severity == Severity::Warning {
        "warning: "
    } else {
        ""
    };
    let mut diagnostic =
        MietteDiagnostic::new(format!("{place}: {kind}{}", Safe(problem.message())))
            .with_severity(severity);
    diagnostic.help = problem.help().map(|help| Safe(help).to_string());
    let shown = problem
        .text()
        .zip(problem.span())
        .filter(|(text, _)| text.lines().all(|line| line.len() <= MAX_LINE_BYTES));
    let report = match shown {
        Some((text, span)) => Report::new(diagnostic.with_label(LabeledSpan::underline(span)))
            .with_source_code(NamedSource::new(file, harmless(text))),
        None => Report::new(diagnostic),
    };
    let mut rendered = String::new();
    let handler = GraphicalReportHandler::new_themed(GraphicalTheme::unicode())
        .with_wrap_lines(false)
        .with_context_lines(1);
    handler
        .render_report(&mut rendered, report.as_ref())
        .map_or_else(|_| Safe(problem).to_string(), |()| rendered)
}

/// The text with `?` for each byte of an unsafe character, so that spans stay in place.
fn harmless(text: &str) -> String {
    let replaced = |c: char| {
        if is_unsafe(c) && c != '\n' && c != '\t' {
            "?".repeat(c.len_utf8())
        } else {
            c.to_string()
        }
    };
    text.chars().map(replaced).collect()
}
