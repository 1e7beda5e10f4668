//! `callward console invite`, `list` and `revoke`

use std::io::Write;
use std::time::Duration;

use anyhow::{Context, Result};
use callward::access::{Access, Grant, Role};
use clap::Args;
use serde_json::json;

use crate::io::terminal::{self, BOLD, Format, Safe};
use crate::io::time;
use crate::{FAILED, SUCCEEDED, console, open};

const MAX_NAME_CHARS: usize = 100;
const MAX_LIFETIME: Duration = Duration::from_secs(time::DAY);

#[derive(Args)]
pub(super) struct Invite {
    /// The name that their answers are recorded under
    #[arg(value_parser = parse_name)]
    name: String,
    /// Let them look, and not answer
    #[arg(long)]
    read_only: bool,
    /// How long the link works for, up to 24h
    #[arg(long = "for", value_name = "TIME", default_value = "15m", value_parser = parse_lifetime)]
    lifetime: Duration,
}

pub(super) fn parse_name(text: &str) -> Result<String, String> {
    let name = text.trim();
    if name.is_empty() || name.chars().count() > MAX_NAME_CHARS {
        return Err(format!("a name has 1 to {MAX_NAME_CHARS} characters"));
    }
    if name.contains(terminal::is_unsafe) {
        return Err("the name has an invisible character in it".to_owned());
    }
    Ok(name.to_owned())
}

fn parse_lifetime(text: &str) -> Result<Duration, &'static str> {
    match humantime::parse_duration(text) {
        Ok(time) if !time.is_zero() && time <= MAX_LIFETIME => Ok(time),
        _ => Err("write a time of up to 24h, such as 30m"),
    }
}

impl Invite {
    pub(super) fn run(self, access: &Access) -> Result<()> {
        let url = access.url()?.context(
            "No console has run on this store yet. Start `callward console` first, \
             or name its store with --store.",
        )?;
        let role = if self.read_only {
            Role::Read
        } else {
            Role::Answer
        };
        let grants = access.grants()?;
        let by = open::user();
        let invitation = access.invite(&self.name, role, self.lifetime, by.as_deref())?;
        print_link(&url, &invitation, &self.name, self.lifetime)?;

        let is_wider = |grant: &Grant| grant.name() == self.name && grant.role() == Role::Answer;
        if self.read_only && grants.iter().any(is_wider) {
            terminal::note(format_args!(
                "They can still answer, by an earlier link. To end that, revoke their access and \
                 invite them again."
            ));
        }
        Ok(())
    }
}

/// The link goes alone on standard output, and the words about it on standard error.
pub(super) fn print_link(
    url: &str,
    invitation: &str,
    name: &str,
    lifetime: Duration,
) -> Result<()> {
    terminal::note(format_args!(
        "This link signs in as {}. It works once, for {}:",
        Safe(name),
        humantime::format_duration(lifetime)
    ));
    let mut out = terminal::out();
    writeln!(out, "{}", Safe(console::sign_in_link(url, invitation)))?;
    Ok(out.flush()?)
}

pub(super) fn list(access: &Access, format: &Format) -> Result<()> {
    let grants = access.grants()?;
    let mut out = terminal::out();
    if grants.is_empty() && !format.is_json() {
        writeln!(out, "Nobody is invited or signed in.")?;
    }
    for grant in &grants {
        let status = if grant.is_signed_in() {
            "signed_in"
        } else {
            "invited"
        };
        let role = grant.role().as_str();
        let end = terminal::time(grant.expires_at()).to_string();
        if format.is_json() {
            let json =
                json!({"name": grant.name(), "role": role, "status": status, "expires_at": end});
            terminal::write_json(&json)?;
        } else {
            let name = Safe(grant.name());
            writeln!(
                out,
                "{BOLD}{name:<20}{BOLD:#}  {role:<6}  {status:<9}  until {end}"
            )?;
        }
    }
    Ok(())
}

pub(super) fn revoke(access: &Access, name: &str) -> Result<u8> {
    let count = access.revoke(name.trim(), open::user().as_deref())?;
    if count == 0 {
        terminal::note(format_args!(
            "Nobody named {} has access. `callward console list` shows who has.",
            Safe(name)
        ));
        return Ok(FAILED);
    }
    let ended = terminal::count(count, "invitation or sign-in", "invitations and sign-ins");
    terminal::note(format_args!(
        "Ended {ended}. The answers that they gave still hold."
    ));
    Ok(SUCCEEDED)
}
