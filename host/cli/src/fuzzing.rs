//! The command's readers of input, without a process around them, for the fuzzer.

use std::sync::Arc;

use anyhow::Result;
use callward::Host;
use serde_json::Value;

use crate::adapters::hook::input::Input;
use crate::adapters::hook::judge::judge;
use crate::adapters::hook::{Runtime, Setup, output, runtimes};
use crate::adapters::mcp::framing;
use crate::adapters::mcp::message::Message;
use crate::io::stream;

/// The texts that `eval` would judge.
pub fn events(input: &[u8]) -> Vec<Vec<u8>> {
    match stream::events(input) {
        Ok(texts) => texts.map_while(Result::ok).collect(),
        Err(_) => Vec::new(),
    }
}

/// What the hook of each runtime would write. An error is a block.
pub fn hooks(input: &[u8], host: &Host) -> Vec<Result<Option<Value>>> {
    runtimes::ALL
        .iter()
        .map(|runtime| hook_output(runtime, input, host))
        .collect()
}

fn hook_output(runtime: &'static Runtime, input: &[u8], host: &Host) -> Result<Option<Value>> {
    let setup = Setup::with_folders(Vec::new());
    let input = Arc::new(Input::read(runtime, input)?);
    let reply = judge(&input, &setup, Arc::default(), |_| Ok(host.clone()))?;
    Ok(output::render(&input, &reply))
}

/// For each message that the proxy would take, the method it sees and the line it would pass on.
pub fn messages(input: &[u8]) -> Vec<(Option<String>, String)> {
    framing::lines(input)
        .filter_map(|line| Message::parse(line).ok())
        .map(|message| (message.method, framing::to_line(&message.fields)))
        .collect()
}
