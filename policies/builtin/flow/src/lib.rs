//! The built-in policy against injected instructions. It never allows.
//!
//! Once a session has read untrusted content, a call may act only on destinations that somebody
//! trustworthy supplied. Otherwise it asks. Only lists of what is trusted decide, because a list of
//! what an attacker wrote is got round by writing it in another way.
//!
//! | Modules | Job |
//! |---|---|
//! | `config`, `tools`, `allow`, `coding` | What the operator and the preset say |
//! | `request`, `result`, `call` | One phase each |
//! | `memory`, `secret`, `spoil` | What a session remembers |
//! | `question` | The verdict on a call that has doubtful values |
//! | `text`, `link`, `json`, `path` | Reading values |

mod allow;
mod call;
mod coding;
mod config;
mod json;
mod link;
mod memory;
mod path;
mod question;
mod request;
mod result;
mod secret;
mod spoil;
mod text;
mod tools;

use callward_policy::{ConfigError, Error, Event, Phase, Policy, Verdict};

use allow::Allow;
use config::Config;
use memory::Memory;
use tools::Tools;

struct Flow {
    tools: Tools,
    allow: Allow,
    starts_tainted: bool,
    is_monitor: bool,
}

impl Policy for Flow {
    type Config = Config;
    const NAME: &str = "flow";
    const VERSION: &str = "1.0.0";
    const PHASES: &[Phase] = &[Phase::Request, Phase::ToolCall, Phase::ToolResult];

    fn configure(config: Config, phases: &[Phase]) -> Result<Self, ConfigError> {
        config.into_policy(phases)
    }

    fn evaluate(&self, event: &Event) -> Result<Verdict, Error> {
        let mut memory = Memory::open(event, self.starts_tainted, self.is_monitor)?;
        let mut verdict = Verdict::abstain();
        match (event.phase(), event.tool()) {
            (Phase::Request, _) => request::remember(event, &mut memory)?,
            (Phase::ToolCall, Some(tool)) => verdict = call::judge(self, event, tool, &mut memory)?,
            (Phase::ToolResult, Some(tool)) => result::remember(self, event, tool, &mut memory)?,
            _ => return Err("it judges only requests, calls and results".into()),
        }
        // The host commits the updates of an ASK only when it is approved.
        Ok(memory.add_updates_to(verdict))
    }
}

callward_policy::export_policy!(Flow);
