//! Follows assignments and arithmetic.
//!
//! The values of variables are not tracked. Only two things matter: whether the script sets a
//! variable that changes what later commands run, and whether it does arithmetic on text.

use super::scan::{Context, is_name_character, split_name};
use super::{Shell, Word};

/// The variables that change what a command runs, loads or connects to. A `*` at either end of a
/// name stands for any text.
const SENSITIVE_VARIABLES: &[&str] = &[
    // Where programs, libraries and configuration are looked up.
    "PATH LIBRARY_PATH GCONV_PATH LD_* DYLD_* XDG_CONFIG_* HOME PWD OLDPWD CDPATH",
    // The shell.
    "IFS ENV BASH_* BASHOPTS SHELLOPTS GLOBIGNORE SHELL ZDOTDIR FPATH",
    "PS0 PS1 PS2 PS4 PROMPT_COMMAND",
    // Programs that other programs start.
    "*EDITOR VISUAL *PAGER BROWSER LESS* *ASKPASS",
    // The network.
    "*_PROXY SSLKEYLOGFILE OPENSSL_CONF CURL_HOME WGETRC RSYNC_RSH KUBECONFIG DOCKER_HOST",
    // JavaScript.
    "NODE_PATH NODE_OPTIONS NPM_CONFIG_* YARN_* BUN_OPTIONS",
    // Python.
    "PYTHONPATH PYTHONHOME PYTHONSTARTUP PYTHONWARNINGS PYTHONBREAKPOINT PYTHONUSERBASE",
    "PYTEST_ADDOPTS PYTEST_PLUGINS PIP_*",
    // The JVM.
    "CLASSPATH JAVA_HOME *JAVA_OPTIONS JAVA_TOOL_OPTIONS JAVA_OPTS",
    "MAVEN_OPTS GRADLE_OPTS SBT_OPTS ANT_OPTS",
    // Rust, C and make.
    "RUSTC RUSTC_* RUSTFLAGS RUSTDOC* RUSTUP_* *_RUNNER *_LINKER",
    "CARGO CARGO_HOME CARGO_BUILD_* CARGO_ALIAS_* CARGO_ENCODED_*",
    "CC CXX LD *MAKEFLAGS MAKEFILES",
    // Other languages.
    "PERL5* PERLLIB RUBYOPT RUBYLIB GEM_HOME BUNDLE_GEMFILE DOTNET_STARTUP_HOOKS LUA_INIT",
    "PHPRC PHP_INI_SCAN_DIR GOFLAGS GOROOT GOTOOLCHAIN",
    // git.
    "GIT_EXEC_PATH GIT_SSH* GIT_CONFIG* GIT_DIR GIT_WORK_TREE GIT_COMMON_DIR GIT_INDEX_FILE",
    "GIT_EXTERNAL_DIFF GIT_PROXY_COMMAND GIT_TEMPLATE_DIR GIT_ALLOW_PROTOCOL",
    // Other tools, and callward itself.
    "RIPGREP_CONFIG_PATH TAR_OPTIONS CALLWARD_*",
];
/// Programs read a variable whose name contains one of these in any letter case.
const CASE_INSENSITIVE_PARTS: [&str; 2] = ["_PROXY", "NPM_CONFIG_"];
/// The values that turn a pager or an editor off.
const NO_OP_PROGRAMS: [&str; 4] = ["cat", "true", ":", ""];
/// The variables for which a mere number is enough to change what runs.
const SENSITIVE_AS_NUMBERS: [&str; 3] = ["PATH", "HOME", "IFS"];

impl Shell<'_> {
    /// Follows the setting of a variable. `value` is `None` if the script does not show it.
    pub(super) fn assign(&mut self, name: &str, value: Option<&Word>) {
        if is_sensitive(name) && !turns_helper_off(name, value) {
            self.unknown(format_args!("the variable `{name}` changes what runs"));
        }
        if !value.is_some_and(is_number) {
            self.text_variables.insert(name.to_owned());
        }
    }

    /// Follows a word that sets a variable, as `export` and `read` take: `NAME` or `NAME=VALUE`.
    pub(super) fn assign_word(&mut self, word: &Word) {
        let (name, rest) = split_name(word.known());
        if rest.starts_with('=') || rest.starts_with("+=") {
            let value = word.after(name.len() + 1);
            self.assign(name, value.as_ref());
        } else if rest.is_empty() && !word.is_computed() {
            self.assign(name, None);
        } else {
            self.unknown(format_args!("the name of the variable {word} is computed"));
        }
    }

    /// Follows an arithmetic expression that has not been expanded yet, as in `(( … ))`.
    pub(super) fn arithmetic_source(&mut self, source: &str) {
        self.value(source, Context::Expansion);
        self.arithmetic(source);
    }

    /// Checks an arithmetic expression for the ways in which it can run code.
    ///
    /// The shell evaluates the text of each variable in it as a further expression, and runs any
    /// command substitution in a subscript there. So `X='a[$(b)]'; echo $((X))` runs `b`.
    pub(super) fn arithmetic(&mut self, expression: &str) {
        let names: Vec<_> = expression
            .split(|c| !is_name_character(c))
            .filter(|name| !name.is_empty())
            .collect();
        // `$_` is the last argument of the previous command.
        let holds_text = |name: &&str| *name == "_" || self.text_variables.contains(*name);
        if has_command_and_subscript(expression) || names.iter().any(holds_text) {
            self.unknown("it does arithmetic on text, which can run code");
        }
        let has_sensitive_name = names.iter().any(|name| SENSITIVE_AS_NUMBERS.contains(name));
        if has_sensitive_name && expression.contains('=') {
            self.unknown("its arithmetic may set a variable that changes what runs");
        }
    }
}

fn is_sensitive(name: &str) -> bool {
    let upper = name.to_ascii_uppercase();
    // A script's own variables are usually in lower case, and programs read few such names.
    let mut parts = CASE_INSENSITIVE_PARTS.iter();
    if name != upper && !parts.any(|part| upper.contains(part)) {
        return false;
    }
    SENSITIVE_VARIABLES
        .iter()
        .flat_map(|group| group.split(' '))
        .any(|pattern| matches_pattern(pattern, &upper))
}

fn matches_pattern(pattern: &str, name: &str) -> bool {
    if let Some(suffix) = pattern.strip_prefix('*') {
        name.ends_with(suffix)
    } else if let Some(prefix) = pattern.strip_suffix('*') {
        name.starts_with(prefix)
    } else {
        name == pattern
    }
}

/// Whether an assignment only turns a pager or an editor off, as `GIT_PAGER=cat` does.
fn turns_helper_off(name: &str, value: Option<&Word>) -> bool {
    let name = name.to_ascii_uppercase();
    let names_helper = name.ends_with("PAGER") || name.ends_with("EDITOR");
    names_helper && value.is_some_and(|value| NO_OP_PROGRAMS.contains(&value.text.as_str()))
}

/// Whether a value is an integer, or a single `$((…))` with no other expansion in it.
fn is_number(value: &Word) -> bool {
    let text = &value.text;
    let is_arithmetic = value.is_computed()
        && text.starts_with("$((")
        && text.ends_with("))")
        && text.matches(['$', '`']).count() == 1;
    is_arithmetic || text.parse::<i64>().is_ok()
}

fn has_command_and_subscript(expression: &str) -> bool {
    let has_command = expression.replace("$((", "").contains("$(") || expression.contains('`');
    has_command && expression.contains('[')
}
