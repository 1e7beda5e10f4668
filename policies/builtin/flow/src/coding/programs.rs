//! What is known of programs and the network. Each list of names has spaces between them.

use std::collections::BTreeMap;
use std::sync::LazyLock;

/// The facts have the hosts of these, if they have any.
pub(super) const IN_FACTS: &str = "curl wget nc ncat netcat ssh autossh mosh scp sftp rsync";

/// These may be given a URL, and never fetch it. git's own are in the facts, or below.
pub(super) const TEXT_ONLY: &str = "echo printf test [ [[ export local declare readonly cat ls cd mkdir touch \
    grep egrep fgrep rg ag sed awk gawk jq yq cut tr basename dirname find diff git";

/// These can set a variable for the commands after them, or within them.
pub(super) const SET_VARIABLES: &str = "env export declare typeset local readonly read set eval";

/// These take a host without a scheme, as in the name of an image.
pub(super) const TAKE_BARE_HOSTS: &str = "docker podman nerdctl";

/// A project installs these. `npx` downloads any other that it lacks.
pub(super) const DEVELOPMENT_TOOLS: &str = "tsc eslint prettier biome oxlint stylelint jest vitest mocha \
    playwright cypress tsx ts-node vite next webpack rollup esbuild turbo nx prisma";

/// Programs that reach a host which the facts do not have, each with the subcommands that do. With
/// none, it always does. They are patterns as in `permissions`, with commas between them.
const UNNAMED_HOSTS: &[(&str, &str)] = &[
    (
        "gh glab hub tea svn http https xh xhs wget2 aria2c lynx w3m links elinks",
        "",
    ),
    (
        "telnet ftp lftp tftp socat websocat wscat grpcurl ngrok cloudflared http.server",
        "",
    ),
    (
        "dig nslookup host drill ping ping6 traceroute mtr whois nmap",
        "",
    ),
    ("mail mailx sendmail mutt msmtp swaks yt-dlp mongosh", ""),
    (
        "aws gcloud gsutil bq az azcopy s3cmd rclone doctl kubectl oc pulumi",
        "",
    ),
    (
        "fly flyctl heroku vercel netlify wrangler firebase railway ansible ansible-playbook",
        "",
    ),
    (
        "claude codex gemini copilot opencode uvx pnpx twine skopeo crane oras",
        "",
    ),
    (
        "terraform tofu",
        "init, plan, apply, destroy, import, refresh, get, login, state, output",
    ),
    (
        "helm",
        "install, upgrade, uninstall, rollback, pull, push, repo, search, dependency, get",
    ),
    (
        "git",
        "fetch, pull, push, ls-remote, send-email, send-pack, fetch-pack, http-push, http-fetch, \
         request-pull, remote-http, remote-https, imap-send, svn, daemon, remote update, \
         remote show, remote prune, remote add -f, submodule update, subtree pull, subtree push, \
         lfs clone, lfs fetch, lfs pull, lfs push, archive --remote, clone --recursive, \
         clone --recurse-submodules",
    ),
    ("hg", "clone, pull, push, incoming, outgoing"),
    (
        "npm pnpm yarn bun",
        "install, i, ci, add, update, up, upgrade, outdated, audit, view, info, show, search, \
         publish, unpublish, login, dlx, create, x",
    ),
    ("deno", "install, add, cache, publish, run npm:*, run jsr:*"),
    (
        "pip pipx",
        "install, inject, download, wheel, index, upgrade, run",
    ),
    (
        "uv",
        "add, sync, lock, publish, pip install, pip sync, pip compile, tool install, tool run, \
         python install, run --with, run -w",
    ),
    (
        "poetry pdm pipenv",
        "install, add, update, lock, sync, publish",
    ),
    (
        "conda mamba micromamba",
        "install, create, update, search, env create",
    ),
    (
        "cargo",
        "install, add, fetch, update, search, info, publish, login, yank",
    ),
    (
        "go",
        "get, install *@*, run *@*, list *@*, mod download, mod tidy",
    ),
    (
        "gem bundle composer",
        "install, update, add, require, fetch, push",
    ),
    ("dotnet", "restore, add package, tool install, nuget push"),
    ("mvn", "deploy, dependency:get"),
    (
        "apt apt-get dnf yum apk brew",
        "install, add, update, upgrade, download, tap",
    ),
    (
        "docker podman nerdctl",
        "run, create, pull, push, login, search, container run, image pull, image push, \
         compose pull, compose push",
    ),
    (
        "psql pg_dump mysql mysqldump redis-cli",
        "-h, --host, *host=*",
    ),
    ("openssl", "s_client, s_server"),
    ("nc ncat netcat", "-l, --listen"),
];

/// Whether a list has this name.
pub(super) fn is_listed(names: &str, name: &str) -> bool {
    let mut listed = names.as_bytes().split(|&byte| byte == b' ');
    listed.any(|listed| listed == name.as_bytes())
}

/// What [`UNNAMED_HOSTS`] has for a program.
pub(super) fn reaching_subcommands(program: &str) -> Option<&'static str> {
    static BY_NAME: LazyLock<BTreeMap<&str, &str>> =
        LazyLock::new(|| by_name(UNNAMED_HOSTS.iter().map(|&(names, its)| (its, names))));
    BY_NAME.get(program).copied()
}

/// Makes a table quick to search. Each row is a value, and its names with spaces between them.
pub(super) fn by_name<T: Copy>(
    rows: impl IntoIterator<Item = (T, &'static str)>,
) -> BTreeMap<&'static str, T> {
    let mut table = BTreeMap::new();
    for (value, names) in rows {
        for name in names.split(' ') {
            table.entry(name).or_insert(value);
        }
    }
    table
}
