//! The variables that change what runs, and arithmetic, which can run what a variable holds.

use super::scan::is_name;
use super::{Shell, Word};

/// A `*` at either end stands for anything. Letter case is ignored, since some programs ignore it.
const POWERFUL: &str = "PATH NODE_PATH LIBRARY_PATH GCONV_PATH GIT_EXEC_PATH RIPGREP_CONFIG_PATH LD_* DYLD_* HOME PWD OLDPWD CDPATH IFS ENV BASH_* BASHOPTS SHELLOPTS GLOBIGNORE SHELL
    PS0 PS1 PS2 PS4 PROMPT_COMMAND ZDOTDIR FPATH XDG_CONFIG_* *EDITOR VISUAL *PAGER BROWSER LESS* *ASKPASS *_PROXY
    NODE_OPTIONS NPM_CONFIG_* YARN_* BUN_OPTIONS PYTHONPATH PYTHONHOME PYTHONSTARTUP PYTHONWARNINGS PYTHONBREAKPOINT
    PYTHONUSERBASE PYTEST_ADDOPTS PYTEST_PLUGINS PIP_* PERL5* PERLLIB RUBYOPT RUBYLIB GEM_HOME BUNDLE_GEMFILE CLASSPATH
    JAVA_HOME *JAVA_OPTIONS JAVA_TOOL_OPTIONS JAVA_OPTS MAVEN_OPTS GRADLE_OPTS SBT_OPTS ANT_OPTS
    DOTNET_STARTUP_HOOKS LUA_INIT PHPRC PHP_INI_SCAN_DIR GOFLAGS GOROOT
    GOTOOLCHAIN RUSTC RUSTC_* RUSTFLAGS RUSTDOC* RUSTUP_* CARGO_HOME CARGO_BUILD_* CARGO_ALIAS_* CARGO_ENCODED_* *_RUNNER
    *_LINKER CC CXX LD CARGO *MAKEFLAGS MAKEFILES GIT_SSH* GIT_CONFIG* GIT_DIR GIT_WORK_TREE GIT_EXTERNAL_DIFF GIT_PROXY_COMMAND
    GIT_COMMON_DIR GIT_INDEX_FILE SSLKEYLOGFILE
    GIT_TEMPLATE_DIR GIT_ALLOW_PROTOCOL TAR_OPTIONS CURL_HOME WGETRC RSYNC_RSH KUBECONFIG DOCKER_HOST OPENSSL_CONF CALLWARD_*";

impl Shell<'_> {
    /// `value` is `None` if it comes from elsewhere.
    pub(super) fn assign(&mut self, name: &str, value: Option<&Word>) {
        let upper = name.to_ascii_uppercase();
        let is_named = |pattern: &str| match (pattern.strip_prefix('*'), pattern.strip_suffix('*'))
        {
            (Some(end), _) => upper.ends_with(end),
            (_, Some(start)) => upper.starts_with(start),
            _ => upper == pattern,
        };
        // A script's own variables are in lower case, and only a few such names mean anything to a program.
        let is_read = name == upper
            || ["_PROXY", "NPM_CONFIG_"]
                .iter()
                .any(|part| upper.contains(part));
        let is_inert = (upper.ends_with("PAGER") || upper.ends_with("EDITOR"))
            && value.is_some_and(|value| matches!(value.text.as_str(), "cat" | "true" | ":" | ""));
        if is_read && !is_inert && POWERFUL.split_whitespace().any(is_named) {
            self.unknown(format_args!("the variable `{name}` changes what runs"));
        }
        let is_sum = |text: &str| {
            text.starts_with("$((") && text.ends_with("))") && text.matches(['$', '`']).count() == 1
        };
        if !value.is_some_and(|value| {
            value.text.parse::<i64>().is_ok() || (value.is_computed() && is_sum(&value.text))
        }) {
            self.texts.insert(name.to_owned());
        }
    }

    /// A word that names a variable, as `export` and `read` take them: `NAME` or `NAME=VALUE`.
    pub(super) fn variable(&mut self, word: &Word) {
        let rest = word.known().trim_start_matches(is_name);
        let name = word
            .known()
            .get(..word.known().len() - rest.len())
            .unwrap_or_default();
        if rest.starts_with('=') || rest.starts_with("+=") {
            self.assign(name, word.after(name.len() + 1).as_ref());
        } else if rest.is_empty() && !word.is_computed() {
            self.assign(name, None);
        } else {
            self.unknown(format_args!("the name of the variable {word} is computed"));
        }
    }

    /// The shell evaluates a variable's text as a sum in turn, and runs any command in a subscript there.
    pub(super) fn arithmetic(&mut self, sum: &str) {
        let mut names = sum.split(|c| !is_name(c)).filter(|name| !name.is_empty());
        let runs_a_command = sum.replace("$((", "").contains("$(") && sum.contains('[')
            || sum.contains('`') && sum.contains('[');
        if runs_a_command
            || names
                .clone()
                .any(|name| self.texts.contains(name) || name == "_")
        {
            self.unknown("it does arithmetic on text, which can run code");
        }
        if sum.contains('=') && names.any(|name| matches!(name, "PATH" | "HOME" | "IFS")) {
            self.unknown("its arithmetic may set a variable that changes what runs");
        }
    }
}
