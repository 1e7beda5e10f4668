//! One module for each command.

mod approvals;
mod build;
mod check;
mod completions;
mod console;
mod eval;
mod hook;
mod import;
mod init;
mod inspect;
mod log;
mod mcp;
mod new;
mod policies;
mod replay;
mod sessions;
mod state;
mod status;
mod test;
mod try_command;

use anyhow::Result;
use clap::Subcommand;

use crate::SUCCEEDED;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Write a starter folder of policies for a coding agent
    Init(init::Init),
    /// Turn the rules of Claude Code, Codex, Gemini CLI or omnigent into a policies folder
    Import(import::Import),
    /// Guard Claude Code, Codex, Gemini CLI, Copilot CLI or opencode
    Hook(hook::Hook),
    /// Show whether the coding agents are guarded here, and what is waiting
    Status(status::Status),
    /// Guard an MCP server, as a proxy in front of it
    Mcp(mcp::Mcp),
    /// Show the verdict and the facts for one shell command, without running it
    Try(try_command::Try),
    /// Judge events, and write one decision for each
    Eval(eval::Eval),
    /// Load a policies folder, and report every problem in it
    Check(check::Check),
    /// Run the scenarios that are kept beside the policies
    Test(test::Test),
    /// List the policies in the order that they run, with their phases, limits and digests
    Policies(policies::Policies),
    /// Show which recorded decisions a draft folder would change
    Replay(replay::Replay),
    /// Answer questions and read the log in a browser
    Console(console::Console),
    /// List, show, answer and revoke approvals
    Approvals(approvals::Approvals),
    /// Search, explain, summarise, export and prune the audit log
    Log(log::Log),
    /// List, show and reset what the policies remember
    State(state::State),
    /// Forget the state and approvals of sessions that are over
    Sessions(sessions::Sessions),
    /// Start a policy in CEL, Rego, Cedar, Rust, Python, JavaScript, TypeScript, Go or C
    New(new::New),
    /// Compile a policy with its language's toolchain
    Build(build::Build),
    /// Show a component's description, imports, size and digest
    Inspect(inspect::Inspect),
    /// Write a shell's script for completing these commands
    Completions(completions::Completions),
}

impl Command {
    /// Runs the command, and returns its exit status.
    pub(crate) fn run(self) -> Result<u8> {
        match self {
            // These choose their own exit status.
            Self::Build(command) => return command.run(),
            Self::Console(command) => return command.run(),
            Self::Hook(command) => return command.run(),
            Self::Import(command) => return command.run(),
            Self::Mcp(command) => return command.run(),
            Self::Status(command) => return command.run(),
            Self::Test(command) => return command.run(),
            // These have succeeded unless they return an error.
            Self::Approvals(command) => command.run()?,
            Self::Check(command) => command.run()?,
            Self::Completions(command) => command.run()?,
            Self::Eval(command) => command.run()?,
            Self::Init(command) => command.run()?,
            Self::Inspect(command) => command.run()?,
            Self::Log(command) => command.run()?,
            Self::New(command) => command.run()?,
            Self::Policies(command) => command.run()?,
            Self::Replay(command) => command.run()?,
            Self::Sessions(command) => command.run()?,
            Self::State(command) => command.run()?,
            Self::Try(command) => command.run()?,
        }
        Ok(SUCCEEDED)
    }
}
