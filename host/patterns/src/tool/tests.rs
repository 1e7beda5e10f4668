use super::*;

const BOTH: &[Dialect] = &[Dialect::Settings, Dialect::Limits];
const SETTINGS: &[Dialect] = &[Dialect::Settings];
const LIMITS: &[Dialect] = &[Dialect::Limits];

/// A tool is written `server/name`, or `name` for the runtime's own.
#[track_caller]
fn assert_selects(dialects: &[Dialect], text: &str, selected: &[&str], others: &[&str]) {
    for &dialect in dialects {
        let pattern = ToolPattern::new(text, dialect).unwrap();
        for tool in selected.iter().chain(others) {
            let (server, name) = tool.split_once('/').unwrap_or(("", tool));
            assert_eq!(
                pattern.matches(server, name),
                selected.contains(tool),
                "`{text}` in {dialect:?}, on `{tool}`"
            );
        }
    }
}

fn error(text: &str) -> String {
    ToolPattern::new(text, Dialect::Settings)
        .unwrap_err()
        .to_string()
}

#[test]
fn a_pattern_names_any_server_one_server_or_none() {
    assert_selects(BOTH, "rm", &["rm", "fs/rm"], &["rmdir", "rm/x"]);
    assert_selects(BOTH, "fs/rm", &["fs/rm"], &["rm", "db/rm"]);
    assert_selects(BOTH, "/rm", &["rm"], &["fs/rm"]);
    assert_selects(BOTH, "*/rm", &["rm", "fs/rm"], &["ls"]);
    assert_selects(BOTH, "mcp__fs__rm__all", &["fs/rm__all"], &["rm__all"]);
    assert_selects(BOTH, "mcp__fs", &["fs/rm"], &["fs", "db/rm"]);
}

#[test]
fn wildcards_match_any_character_even_a_slash_or_a_newline() {
    assert_selects(BOTH, "a*z", &["az", "s/a/z", "a\nz", "aéz"], &["Az", "aza"]);
    assert_selects(BOTH, "a?", &["ab", "s/a/"], &["a", "abc"]);
    assert_selects(BOTH, "a**z", &["az", "abz"], &["a"]);
}

#[test]
fn a_class_may_hold_its_own_signs() {
    assert_selects(BOTH, "[a-c_]", &["b", "_"], &["d", "-"]);
    assert_selects(BOTH, "[!a-c]", &["d", "!"], &["b"]);
    assert_selects(BOTH, "[]*-]", &["]", "*", "-"], &["a", "+"]);
}

#[test]
fn two_stars_and_a_slash_match_whole_folders_or_none() {
    assert_selects(BOTH, "s/**/x", &["s/x", "s/a/b/x"], &["s/ax"]);
    assert_selects(BOTH, "s/a/**/x", &["s/a/x", "s/a/b/x"], &["s/a/bx"]);
    assert_selects(BOTH, "s/**/", &["s/x"], &["t/x"]);
    assert_selects(SETTINGS, "s/a/**/", &["s/a/b/"], &["s/a/b"]);
    assert_selects(LIMITS, "s/a/**/", &["s/a/b/", "s/a/b"], &["s/b"]);
}

#[test]
fn braces_nest_and_drop_empty_choices() {
    assert_selects(SETTINGS, "{a,b{c,d*}}", &["a", "bc", "bde"], &["b"]);
    assert_selects(SETTINGS, "run{,_all}", &["run_all"], &["run"]);
    assert_selects(SETTINGS, "a{,{}}", &["a"], &["a{}"]);
    assert_selects(SETTINGS, r"{[,}],\,a}", &[",", "}", ",a"], &["a"]);
    assert_selects(BOTH, "a,b}", &["a,b}"], &["a"]);
}

#[test]
fn neither_many_choices_nor_many_stars_take_long() {
    let name = "a".repeat(2000);
    let (start, _) = name.split_at(64);
    assert_selects(SETTINGS, &"{a,?}".repeat(64), &[start], &[&name]);
    assert_selects(BOTH, &format!("{}b", "*a".repeat(64)), &[], &[&name]);
}

#[test]
fn each_dialect_keeps_the_meaning_that_it_was_released_with() {
    assert_selects(SETTINGS, "mcp__*", &["fs/rm"], &["rm"]);
    assert_selects(LIMITS, "mcp__*", &["fs/rm", "rm"], &[]);

    assert_selects(SETTINGS, r"a\*", &["a*"], &[r"a\b"]);
    assert_selects(LIMITS, r"a\*", &[r"a\b"], &["a*"]);

    assert_selects(SETTINGS, "[^a]", &["b"], &["a"]);
    assert_selects(LIMITS, "[^a]", &["a", "^"], &["b"]);

    assert_selects(SETTINGS, "[[:digit:]]", &["1"], &["d]"]);
    assert_selects(LIMITS, "[[:digit:]]", &["d]"], &["1"]);

    assert_selects(SETTINGS, "[a-c-e]", &["d"], &["-"]);
    assert_selects(LIMITS, "[a-c-e]", &["-"], &["d"]);

    assert_selects(SETTINGS, "é??", &["éé"], &["éa"]);
    assert_selects(LIMITS, "é?", &["éé", "éa"], &["éab"]);

    assert_selects(LIMITS, "{a*", &["{ab"], &["ab"]);
    assert_selects(LIMITS, "[z-a] ", &[], &["b ", "z "]);
}

#[test]
fn odd_patterns_in_settings_keep_their_released_meaning() {
    assert_selects(SETTINGS, "s/{**/**,x}", &["s/a/", "s/x"], &["s/a"]);
    assert_selects(SETTINGS, r"s/{a\,**}", &["s/a/b"], &["s/a,b"]);
    assert_selects(SETTINGS, "[a-é-b]", &["a", "b"], &["c"]);
    assert_selects(SETTINGS, "[é][é]", &["é"], &["éé"]);
}

#[test]
fn a_mistake_is_explained() {
    for text in ["", "fs/", " rm"] {
        assert_eq!(error(text), format!("`{text}` names no tool"));
    }
    assert_eq!(
        error("fs/[a"),
        "error parsing glob '[a': unclosed character class; missing ']'"
    );
    assert!(error("[é-a]").ends_with("invalid range; 'é' > 'a'"));
    assert!(error("{a/x,b/y}").contains("'{a': unclosed alternate group"));
    assert!(error("a*}").contains("unopened alternate group"));
    assert!(error(r"a\").ends_with(r"dangling '\'"));
    assert!(error(&"{".repeat(100_000)).ends_with("nested too deeply"));
}

#[test]
fn an_exact_name_outranks_an_exact_server() {
    let loosest_first = ["r*", "f*/r*", "fs/r*", "rm", "f*/rm", "fs/rm"];
    let ranks = loosest_first.map(|text| {
        let pattern = ToolPattern::new(text, Dialect::Settings).unwrap();
        pattern.exactness()
    });
    assert!(ranks.is_sorted_by(|looser, next| looser < next));
}
