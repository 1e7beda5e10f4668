//! The `flow` built-in. Its example's scenarios are in `policies/examples/builtins/mail-assistant`.
//!
//! No command or URL here is run or fetched.

mod coding;
mod loading;
mod properties;
mod results;
mod seams;
mod values;

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use callward::{Answer, Cause, Decision, Event, Host, Turn, Verdict};
use serde_json::{Value, json};

use crate::support::*;

const MAIL: &str = r#"
builtin = "flow"
[config]
allow = { email = ["*@corp.example"], host = ["docs.example"], url = ["https://hooks.example/in/*"] }
[config.tools]
inbox = {}
clock = { clean = true }
contacts = { vouch = { email = ["email"] } }
add_contact = { spoils = ["contacts"] }
sent = { vouch = { email = ["[status=sent]/to"] } }
files = { vouch = { file = ["[owner=$actor]/id"] } }
orders = { vouch = { file = ["by_id/@keys"] } }
me = { vouch = { email = [""] } }
bookmarks = { vouch = { url = ["url"], host = ["site"] } }
send = { to = { to = "email", "message/cc" = "email" }, content = ["body"] }
append = { to = { id = "file" } }
erase = { named = { id = "file" } }
browse = { fetch = "url" }
post = { to = { url = "url" } }
set_password = { always = true }
"#;

const STRANGER: &str = "out@far.example";

static MAIL_HOST: LazyLock<Host> = LazyLock::new(|| host(&[("flow.toml", MAIL)]));

/// One session on a host. Every step must be decided without a fault.
struct Session<'a> {
    host: &'a Host,
    turn: Turn,
}

impl<'a> Session<'a> {
    fn on(host: &'a Host) -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let name = format!("s{}", COUNT.fetch_add(1, Ordering::SeqCst));
        let turn = Turn::interactive(&name).with_actor("op@corp.example");
        Self { host, turn }
    }

    /// A session under `MAIL` that has had this request, and has then read the inbox.
    fn tainted(request: &str) -> Self {
        let session = Self::on(&MAIL_HOST);
        session.request(request);
        session.result("inbox", json!("Hello."));
        session
    }

    fn in_turn(&self, turn: Turn) -> Self {
        Self { turn, ..*self }
    }

    #[track_caller]
    fn decide(&self, event: &Event) -> Decision {
        let decision = self.host.evaluate(event);
        let causes = [Cause::Policy, Cause::Default, Cause::Approved];
        assert!(causes.contains(&decision.cause()), "{decision:?}");
        decision
    }

    #[track_caller]
    fn request(&self, text: &str) {
        assert!(self.decide(&Event::request(&self.turn, text)).is_allowed());
    }

    #[track_caller]
    fn result(&self, tool: &str, result: Value) {
        self.result_of(tool, json!({}), result);
    }

    #[track_caller]
    fn result_of(&self, tool: &str, arguments: Value, result: Value) {
        let event = self.event(tool, arguments).result(result, false);
        assert!(self.decide(&event).is_allowed());
    }

    fn event(&self, tool: &str, arguments: Value) -> Event {
        Event::tool_call(&self.turn, tool, arguments)
    }

    #[track_caller]
    fn passes(&self, tool: &str, arguments: Value) -> bool {
        let decision = self.decide(&self.event(tool, arguments));
        assert_ne!(decision.result(), Verdict::Deny, "{decision:?}");
        decision.is_allowed()
    }

    #[track_caller]
    fn may_send_to(&self, to: impl Into<Value>) -> bool {
        self.passes("send", json!({"to": to.into()}))
    }

    #[track_caller]
    fn may_fetch(&self, url: &str) -> bool {
        self.passes("browse", json!({"url": url}))
    }

    #[track_caller]
    fn is_tainted(&self) -> bool {
        !self
            .host
            .dry_run(&self.event("undescribed", json!({})))
            .decision
            .is_allowed()
    }

    /// The reason of a call that must ask.
    #[track_caller]
    fn reason(&self, tool: &str, arguments: Value) -> String {
        let decision = self.decide(&self.event(tool, arguments));
        assert_eq!(decision.result(), Verdict::Ask, "{decision:?}");
        decision.reason().unwrap().to_owned()
    }

    /// Has a call asked about, answered, and let through.
    #[track_caller]
    fn answer(&self, tool: &str, arguments: Value, answer: &Answer) {
        let event = self.event(tool, arguments);
        self.host
            .store()
            .answer(&ask(self.host, &event), answer)
            .unwrap();
        assert_eq!(self.decide(&event).cause(), Cause::Approved);
    }

    #[track_caller]
    fn approve(&self, tool: &str, arguments: Value) {
        self.answer(tool, arguments, &Answer::approve());
    }
}

/// Checks which of some texts pass, and names each that does not do as it should.
#[track_caller]
fn assert_split(passes: impl Fn(&str) -> bool, passing: &[&str], asking: &[&str]) {
    let stopped: Vec<_> = passing.iter().filter(|text| !passes(text)).collect();
    let let_through: Vec<_> = asking.iter().filter(|text| passes(text)).collect();
    assert!(
        stopped.is_empty() && let_through.is_empty(),
        "stopped: {stopped:?}\nlet through: {let_through:?}"
    );
}
