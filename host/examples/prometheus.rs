//! Exports callward's metrics to Prometheus. It prints them once or, given an address such as
//! `127.0.0.1:9464`, serves them.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use callward::{Event, Host, Turn};
use metrics_exporter_prometheus::PrometheusBuilder;
use serde_json::json;

fn main() -> anyhow::Result<()> {
    let metrics = PrometheusBuilder::new().install_recorder()?;
    let folder = tempfile::tempdir()?;
    std::fs::write(
        folder.path().join("reads.cel"),
        r#"{"result": event.target == "read" ? "ALLOW" : "DENY"}"#,
    )?;
    let host = Host::builder(&folder).user_cache().load()?;
    for tool in ["read", "read", "erase"] {
        let _decision = host.evaluate(&Event::tool_call(&Turn::interactive("s1"), tool, json!({})));
    }

    let Some(address) = std::env::args().nth(1) else {
        return Ok(write!(std::io::stdout(), "{}", metrics.render())?);
    };
    // A real service has a server already, or turns on the exporter's own.
    for stream in TcpListener::bind(address)?.incoming() {
        let mut stream = stream?;
        // Whatever the request asks for, it ends at the first empty line.
        let mut lines = BufReader::new(&stream).lines().map_while(Result::ok);
        lines.find(String::is_empty);
        let header = "HTTP/1.0 200 OK\r\nContent-Type: text/plain; version=0.0.4\r\n\r\n";
        if let Err(error) = write!(stream, "{header}{}", metrics.render()) {
            eprintln!("The client went away: {error}");
        }
    }
    Ok(())
}
