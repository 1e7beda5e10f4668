//! Prints the table, as Markdown.

use std::time::Duration;

pub(crate) fn print_head() {
    println!("| Work | Done by | Median | 99th percentile | First row, over this | Target |");
    println!("|---|---|---|---|---|---|");
}

/// The median and the 99th percentile of some measurements.
#[derive(Clone, Copy)]
pub(crate) struct Figures {
    pub(crate) median: f64,
    slow: f64,
    show: fn(f64) -> String,
}

impl Figures {
    pub(crate) fn of_times(times: impl IntoIterator<Item = Duration>) -> Self {
        Self::of(times.into_iter().map(|it| it.as_secs_f64()), as_time)
    }

    pub(crate) fn of_bytes(sizes: impl IntoIterator<Item = f64>) -> Self {
        Self::of(sizes, |bytes| {
            format!("{:.1} MiB", bytes / f64::from(1 << 20))
        })
    }

    fn of(values: impl IntoIterator<Item = f64>, show: fn(f64) -> String) -> Self {
        let mut values = Vec::from_iter(values);
        values.sort_by(f64::total_cmp);
        let [median, slow] = [50, 99].map(|percent| values[values.len() * percent / 100]);
        Self { median, slow, show }
    }
}

fn as_time(seconds: f64) -> String {
    match seconds {
        ..0.001 => format!("{:.1} µs", seconds * 1e6),
        ..1.0 => format!("{:.1} ms", seconds * 1e3),
        _ => format!("{seconds:.2} s"),
    }
}

/// Some rows that are compared with the first of them.
pub(crate) struct Work {
    title: String,
    /// The name of a row, and the most that its ratio should be.
    targets: Vec<(String, f64)>,
    /// The most that the first row should be.
    limit: Option<f64>,
}

impl Work {
    pub(crate) fn new(title: impl Into<String>) -> Self {
        Self {
            title: title.into(),
            targets: Vec::new(),
            limit: None,
        }
    }

    pub(crate) fn at_most(mut self, ratio: f64, of_row: &str) -> Self {
        self.targets.push((of_row.to_owned(), ratio));
        self
    }

    pub(crate) fn under(mut self, limit: f64) -> Self {
        self.limit = Some(limit);
        self
    }

    pub(crate) fn print(&self, rows: impl IntoIterator<Item = (String, Figures)>) {
        let mut first = None;
        for (name, Figures { median, slow, show }) in rows {
            let (title, ratio, target) = match first {
                None => {
                    let target = self.limit.map(|it| verdict(&show(it), median <= it));
                    (self.title.as_str(), String::new(), target)
                }
                Some(first) => {
                    let ratio: f64 = first / median;
                    let target = self.targets.iter().find(|(row, _)| *row == name);
                    let target = target.map(|(_, it)| verdict(&format!("{it}×"), ratio <= *it));
                    let digits = if ratio < 0.1 { 3 } else { 2 };
                    ("", format!("{ratio:.digits$}×"), target)
                }
            };
            let (usual, slow, target) = (show(median), show(slow), target.unwrap_or_default());
            println!("| {title} | {name} | {usual} | {slow} | {ratio} | {target} |");
            first.get_or_insert(median);
        }
    }
}

fn verdict(target: &str, is_met: bool) -> String {
    let outcome = if is_met { "met" } else { "**missed**" };
    format!("{target}: {outcome}")
}
