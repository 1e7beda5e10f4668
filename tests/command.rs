//! The `callward` command, for the tests to run.

fn main() -> std::process::ExitCode {
    callward_cli::run(std::env::args_os()).into()
}
