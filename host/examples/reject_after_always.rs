//! An answer about one call beats a remembered one.

use anyhow::Context;
use callward::{Answer, Event, Host, Remember, Turn};
use serde_json::json;

fn main() -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("mail.cel"), r#"{"result": "ASK"}"#)?;
    let host = Host::builder(&folder).user_cache().load()?;

    let turn = Turn::interactive("s1");
    let send = |to: &str| host.evaluate(&Event::tool_call(&turn, "send", json!({"to": to})));
    let to_team = send("team");
    let to_team = to_team.approval().context("it did not ask")?;
    let to_everyone = send("everyone");
    let to_everyone = to_everyone.approval().context("it did not ask")?;

    let always = Answer::approve().remember(Remember::Tool);
    host.store().answer(to_team.id(), &always)?;
    host.store().answer(to_everyone.id(), &Answer::reject())?;

    for to in ["team", "everyone", "support"] {
        println!("{to}: {}", send(to).cause());
    }
    Ok(())
}
