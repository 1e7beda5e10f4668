//! Shows errors, and each of a folder's problems with the lines of the file that it is about.

use callward::{LoadError, Problem, Status};
use miette::{
    GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteDiagnostic, NamedSource, Report,
    Severity,
};

use crate::io::terminal::{self, RED, Safe, is_unsafe};

/// A file with a longer line than this is not quoted. Its problems give only the line's number.
const MAX_LINE_BYTES: usize = 400;

/// Shows the error that ended a command, on standard error.
pub(crate) fn report(error: &anyhow::Error) {
    if let Some(error) = error.downcast_ref::<LoadError>() {
        report_problems(error.problems());
        return;
    }
    // Each line is escaped apart, so that the message keeps its line breaks.
    let message = format!("{error:#}");
    let lines: Vec<_> = message.lines().map(|line| Safe(line).to_string()).collect();
    terminal::note(format_args!("{RED}error:{RED:#} {}", lines.join("\n")));
}

fn report_problems(problems: &[Problem]) {
    for problem in problems {
        terminal::note(format_args!("{}", render(problem, Severity::Error)));
    }
    let count = terminal::count(problems.len(), "problem", "problems");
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
    let handler = GraphicalReportHandler::new_themed(GraphicalTheme::unicode())
        .with_wrap_lines(false)
        .with_context_lines(1);
    let mut rendered = String::new();
    match handler.render_report(&mut rendered, to_report(problem, severity).as_ref()) {
        Ok(()) => rendered,
        Err(_) => Safe(problem).to_string(),
    }
}

fn to_report(problem: &Problem, severity: Severity) -> Report {
    let file = Safe(problem.file().display()).to_string();
    let location = match problem.line() {
        Some(line) => format!("{file}:{line}"),
        None => file.clone(),
    };
    let prefix = match severity {
        Severity::Warning => "warning: ",
        Severity::Advice | Severity::Error => "",
    };
    let message = format!("{location}: {prefix}{}", Safe(problem.message()));
    let mut diagnostic = MietteDiagnostic::new(message).with_severity(severity);
    diagnostic.help = problem.help().map(|help| Safe(help).to_string());

    if let Some(text) = problem.text()
        && let Some(span) = problem.span()
        && text.lines().all(|line| line.len() <= MAX_LINE_BYTES)
    {
        let source = NamedSource::new(file, blank_out_unsafe(text));
        Report::new(diagnostic.with_label(LabeledSpan::underline(span))).with_source_code(source)
    } else {
        Report::new(diagnostic)
    }
}

/// The text with `?` for each byte of an unsafe character. Escaping them would move the spans.
fn blank_out_unsafe(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unsafe(c) && c != '\n' && c != '\t' {
            safe.extend(std::iter::repeat_n('?', c.len_utf8()));
        } else {
            safe.push(c);
        }
    }
    safe
}
