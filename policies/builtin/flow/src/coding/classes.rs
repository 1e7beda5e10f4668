//! What each of the runtimes' own tools does. One that is not here is not described.
//!
//! Left out on purpose are those that upload, that run a script of their own, that schedule a
//! prompt, or that write to another session.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use callward_policy::{Tool, Turn};

use super::programs::by_name;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Class {
    /// It fetches its argument `url`.
    Fetches,
    /// It also fetches the URLs in a prompt.
    FetchesFromPrompt,
    /// It shows what outsiders wrote, and sends only to a service that the user chose.
    Searches,
    Files,
    Shell,
    /// It starts a sub-agent, or writes to one. That one's own calls are judged in this session.
    Delegates,
    /// The same, from a sub-agent. Its own sub-agent may get a new session, and what it writes to
    /// its parent may arrive as a request.
    DelegatesFurther,
    /// It reaches nothing outside the session, or only shows what a judged call has brought in.
    Inert,
}

const CLASSES: [(Class, &str); 7] = [
    (
        Class::Fetches,
        "WebFetch webfetch web_read browser_navigate",
    ),
    (Class::FetchesFromPrompt, "web_fetch"),
    (
        Class::Searches,
        "WebSearch websearch web_search google_web_search codesearch \
         ListMcpResourcesTool list_mcp_resources list_mcp_resource_templates",
    ),
    (
        Class::Files,
        "Read Write Edit MultiEdit NotebookEdit NotebookRead Glob Grep LS LSP Delete \
         read_file read_many_files write_file replace delete_file list_directory \
         grep_search search_file_content search_files apply_patch patch view_image \
         read write edit view create glob grep rg ls \
         str_replace_editor str_replace_based_edit_tool \
         developer__write developer__edit developer__text_editor developer__tree \
         sys_os_read sys_os_write sys_os_edit",
    ),
    (
        Class::Shell,
        "Bash Shell Monitor PowerShell powershell bash shell shell_command local_shell terminal \
         run_shell_command exec_command write_stdin execute_code shell_execute developer__shell \
         sys_os_shell sys_terminal_send",
    ),
    (
        Class::Delegates,
        "Agent Task task invoke_agent write_agent spawn_agent send_input resume_agent \
         collaborationspawn_agent collaborationsend_message collaborationfollowup_task",
    ),
    (
        Class::Inert,
        "AskUserQuestion BashOutput CronDelete CronList EnterPlanMode EnterWorktree ExitPlanMode \
         ExitWorktree KillShell ListAgents ReportFindings Skill TaskCreate TaskGet TaskList \
         TaskOutput TaskStop TaskUpdate TodoWrite ToolSearch \
         update_plan request_user_input request_user_input_async send_message_to_user_async \
         list_agent_models wait_agent close_agent collaborationwait_agent \
         collaborationlist_agents collaborationinterrupt_agent \
         activate_skill ask_user complete_task enter_plan_mode exit_plan_mode update_topic \
         write_todos list_background_processes read_background_output \
         list_agents read_agent list_bash read_bash stop_bash report_intent update_todo skill sql \
         fetch_copilot_cli_documentation \
         question todoread todowrite",
    ),
];

impl Class {
    pub(crate) fn of(tool: &Tool, turn: &Turn) -> Option<Self> {
        if !tool.server.is_empty() {
            return None;
        }
        static BY_NAME: LazyLock<BTreeMap<&str, Class>> = LazyLock::new(|| by_name(CLASSES));
        let class = *BY_NAME.get(tool.name.as_str())?;
        if class == Self::Delegates && turn.agents.len() > 1 {
            return Some(Self::DelegatesFurther);
        }
        Some(class)
    }

    /// Whether the links in its results count as held. The agent can write those of the others.
    pub(crate) fn brings_links(self) -> bool {
        matches!(
            self,
            Self::Fetches | Self::FetchesFromPrompt | Self::Searches
        )
    }
}
