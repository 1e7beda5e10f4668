use callward_policy::{ConfigError, Error, Event, NoConfig, Phase, Policy, Verdict};

struct Curious;

impl Policy for Curious {
    type Config = NoConfig;
    const NAME: &str = "curious";
    const PHASES: &[Phase] = &[Phase::ToolCall, Phase::ToolResult];

    fn configure(_: NoConfig, _: &[Phase]) -> Result<Self, ConfigError> {
        Ok(Self)
    }

    fn evaluate(&self, event: &Event) -> Result<Verdict, Error> {
        assert!(event.phase() == Phase::ToolResult, "broken");
        let session = &event.turn().session;
        let agent = &event.turn().agents[1];
        let program = event.facts()?.commands.remove(0).program;
        let kept = event.state("key")?.unwrap_or("-".to_owned());
        let seen = event.label("seen")?.unwrap_or("-".to_owned());
        let reason = format!("{session} {agent} {program} {kept} {seen}");
        Ok(Verdict::allow()
            .reason(reason)
            .set("key", "kept")
            .label("seen", "yes"))
    }
}

callward_policy::export_policy!(Curious);
