//! The command's readers of input, without a process around them, for the fuzzer.

use std::sync::Arc;

use callward::Host;
use clap::ValueEnum;
use serde_json::Value;

use crate::adapters::hook::{self, Options, Runtime};
use crate::adapters::mcp::{message::Message, pipes};
use crate::open::StoreOption;

/// The texts that `eval` would judge.
pub fn events(stream: &[u8]) -> Vec<Vec<u8>> {
    crate::io::stream::events(stream)
        .into_iter()
        .flatten()
        .map_while(Result::ok)
        .collect()
}

/// What the hook of each runtime would write. An error is a block.
pub fn hooks(input: &[u8], host: &Host) -> Vec<anyhow::Result<Option<Value>>> {
    let options = Options {
        policies: Default::default(),
        store: StoreOption { store: None },
        unattended: false,
    };
    let answer = |&runtime: &Runtime| {
        let input = Arc::new(hook::read_input(runtime, input)?);
        Ok(hook::output::render(
            runtime,
            &input,
            &hook::judge(runtime, &options, &input, Arc::default(), || {
                Ok(host.clone())
            })?,
        ))
    };
    Runtime::value_variants().iter().map(answer).collect()
}

/// Each message that the proxy would take: the method that it sees, and the line that it would pass on.
pub fn messages(stream: &[u8]) -> Vec<(Option<String>, String)> {
    let messages = pipes::lines(stream).filter_map(|line| Message::parse(line).ok());
    messages
        .map(|message| (message.method, pipes::one_line(&message.fields)))
        .collect()
}
