//! The `callward` command.

fn main() -> std::process::ExitCode {
    callward_cli::run(std::env::args_os()).into()
}
