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
        let (turn, program) = (event.turn(), event.facts()?.commands.remove(0).program);
        let [kept, seen] =
            [event.state("key")?, event.label("seen")?].map(|text| text.unwrap_or("-".to_owned()));
        let reason = format!(
            "{} {} {program} {kept} {seen}",
            turn.session, turn.agents[1]
        );
        Ok(Verdict::allow()
            .reason(reason)
            .set("key", "kept")
            .label("seen", "yes"))
    }
}

callward_policy::export_policy!(Curious);
