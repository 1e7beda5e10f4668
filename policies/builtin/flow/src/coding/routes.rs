//! How one command reaches the network. The facts have a URL only where a command spells it out.

use callward_commands::{CommandPattern, Invocation, Match};
use callward_policy::Command;

use super::inline_code;
use super::programs::{
    DEVELOPMENT_TOOLS, IN_FACTS, TAKE_BARE_HOSTS, TEXT_ONLY, is_listed, reaching_subcommands,
};
use crate::link::{self, Link};

/// git's subcommands whose first operand is a remote's name, or else a URL that the facts have.
const GIT_TRANSFERS: [&str; 4] = ["fetch", "pull", "push", "ls-remote"];
/// With an option that starts so, they reach further remotes.
const GIT_MORE_REMOTES: [&str; 4] = ["--all", "--mu", "-m", "--recurse"];

const LOCAL_SCHEMES: [&str; 3] = ["file", "sqlite", "unix"];

pub(super) enum Route {
    /// By a host that cannot be told. This holds the program and its subcommand.
    Unnamed(String),
    /// It is given a URL of this host, and may fetch it.
    Host(String),
}

/// The ways in which a command reaches the network, beyond the URLs in the facts.
pub(super) fn routes(command: &Command) -> Vec<Route> {
    let invocation = Invocation::new(command);
    let name = invocation.name();
    let mut routes = Vec::new();
    let unnamed = match inline_code::python_module(command, name) {
        Some(module) => unnamed_route(&module, &Invocation::new(&module)),
        None => unnamed_route(command, &invocation),
    };
    routes.extend(unnamed.map(Route::Unnamed));
    if inline_code::reaches_network(command, name) {
        routes.push(Route::Unnamed(format!("{name} with inline code")));
    }
    if !is_listed(IN_FACTS, name) && !is_listed(TEXT_ONLY, name) {
        let words = command.args.iter();
        let mut urls: Vec<_> = words.clone().flat_map(|word| authorities(word)).collect();
        if is_listed(TAKE_BARE_HOSTS, name) {
            let links = words.flat_map(|word| link::find_all(word));
            urls.extend(links.filter(|link| !link.contains("://")));
        }
        for url in urls {
            routes.push(match Link::new(url).host {
                Some(host) => Route::Host(host),
                None => Route::Unnamed(name.to_owned()),
            });
        }
    }
    routes
}

/// All that stands between each `://` in a word and its path. A program may take the whole of that
/// for a user name and a host, so unlike a link in prose it does not end at punctuation.
fn authorities(word: &str) -> impl Iterator<Item = &str> {
    word.match_indices(':').filter_map(|(index, _)| {
        let (before, rest) = word.split_at(index);
        let rest = rest.strip_prefix("://")?;
        if LOCAL_SCHEMES.iter().any(|scheme| before.ends_with(scheme)) {
            return None;
        }
        let authority = rest.split(['/', '?', '#']).next()?;
        Some(authority.trim_end_matches(['"', '\'', ')', ']', '}']))
    })
}

/// The program and the subcommand by which a command reaches a host that the facts lack.
fn unnamed_route(command: &Command, invocation: &Invocation) -> Option<String> {
    let name = invocation.name();
    if matches!(command.args.as_slice(), [only] if ["--version", "--help"].contains(&only.as_str()))
    {
        return None;
    }
    match name {
        "git" if is_given_its_url(invocation) => return None,
        "npx" | "bunx" => return (!runs_development_tool(command)).then(|| name.to_owned()),
        "yarn" if is_bare_yarn(command) => return Some(name.to_owned()),
        _ => {}
    }

    // `pip3.12` is `pip`.
    let family = if name.starts_with("pip3") {
        "pip"
    } else {
        name
    };
    let subcommands = reaching_subcommands(family)?;
    if subcommands.is_empty() {
        return Some(match name {
            "gh" | "glab" => with_subcommands(name, command),
            _ => name.to_owned(),
        });
    }
    let possible = subcommands
        .split(',')
        .map(str::trim_ascii_start)
        .filter(|words| may_match(words, command, name));
    let mut patterns = possible.map(|words| format!("{name} {words}"));
    let matching = patterns.find(|text| match CommandPattern::parse(text) {
        Ok(pattern) => pattern.matches_widely(invocation) != Match::No,
        Err(_) => true,
    })?;
    let plain_words: Vec<_> = matching
        .split(' ')
        .filter(|word| !word.contains('*'))
        .collect();
    Some(plain_words.join(" "))
}

/// Saves parsing the patterns of subcommands that the command plainly lacks. npm takes a
/// subcommand in many spellings.
fn may_match(words: &str, command: &Command, name: &str) -> bool {
    let first = words.split(' ').next().unwrap_or(words);
    first.starts_with(['-', '*'])
        || name == "npm"
        || !command.computed.is_empty()
        || command
            .args
            .iter()
            .any(|word| word.eq_ignore_ascii_case(first))
}

fn runs_development_tool(npx: &Command) -> bool {
    match npx.args.first().map(String::as_str) {
        Some("--no" | "--no-install") => true,
        Some(tool) => is_listed(DEVELOPMENT_TOOLS, tool),
        None => false,
    }
}

/// With no subcommand, it installs.
fn is_bare_yarn(yarn: &Command) -> bool {
    yarn.args.iter().all(|word| word.starts_with("--"))
}

/// Such as `gh pr view`, which is what the operator would allow.
fn with_subcommands(name: &str, command: &Command) -> String {
    let is_subcommand =
        |word: &&str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_lowercase());
    let subcommands = command
        .args
        .iter()
        .map(String::as_str)
        .take(2)
        .take_while(is_subcommand);
    let words: Vec<_> = std::iter::once(name).chain(subcommands).collect();
    words.join(" ")
}

/// Whether a command of git's reaches only the URL that it names.
fn is_given_its_url(git: &Invocation) -> bool {
    let arguments = git.arguments();
    let mut options = arguments.options.iter();
    let reaches_more = |name: &str| GIT_MORE_REMOTES.iter().any(|more| name.starts_with(more));
    match arguments.operands.as_slice() {
        [subcommand, remote, ..] => {
            GIT_TRANSFERS.contains(&subcommand.word.text)
                && remote.may_be_value_of.is_none()
                && !remote.word.is_computed
                && (remote.word.text.contains("://") || remote.word.text.starts_with("git@"))
                && !options.any(|option| reaches_more(&option.name))
        }
        _ => false,
    }
}
