//! Each kind of trust is off by default, and reaches no further than it says.

use callward::Verdict::{self, Allow, Ask, Deny};

use super::{assert_verdict, permissions, turn_in};

const RULES: &str = "
    default = 'allow'
    shell.deny = ['git push']
    read.deny = ['**/.env']
    write.deny = ['**/hooks']";

#[track_caller]
fn assert_trusting(trust: &str, expected: Verdict, commands: &[&str]) {
    let scratch = permissions(&format!("{RULES}\n[config.trust]\n{trust}"));
    for name in [
        "app/scripts/t.sh",
        "app/t.sh",
        "app/out/a",
        "app/.env",
        "t.sh",
    ] {
        scratch.write(&format!("home/{name}"), "");
    }
    assert_verdict(&scratch.host(), &turn_in(&scratch), expected, commands);
}

#[test]
fn code_is_trusted_only_where_a_pattern_surely_covers_it() {
    let trusted = [
        "bash scripts/t.sh",
        "source scripts/t.sh && ls",
        "PATH=scripts:$PATH ls",
    ];
    let others = [
        "bash t.sh",
        "bash scripts/../t.sh",
        "bash ~/t.sh",
        "PATH=scripts:out:$PATH ls",
        "ls > scripts/t.sh; bash scripts/t.sh",
    ];
    assert_trusting("", Ask, &trusted);
    assert_trusting("code = ['scripts/**']", Allow, &trusted);
    assert_trusting("code = ['scripts/**']", Ask, &others);
}

#[test]
fn an_archive_is_trusted_only_in_the_folders_that_are_named() {
    let trust = "archives = ['out/**']";
    assert_trusting("", Ask, &["tar xf a.tar -C out"]);
    assert_trusting(trust, Allow, &["tar xf a.tar -C out"]);
    assert_trusting(
        trust,
        Ask,
        &["tar xf a.tar", "tar xf a.tar -C out; rm -r out"],
    );
    assert_trusting(trust, Deny, &["tar xf a.tar -C out/hooks"]);
}

#[test]
fn the_scratch_folder_is_trusted_but_still_judged() {
    assert_trusting("", Ask, &["touch \"$TMPDIR/a\""]);
    assert_trusting("tmpdir = true", Allow, &["touch \"$TMPDIR/a\""]);
    assert_trusting("tmpdir = true", Deny, &["touch \"$TMPDIR/hooks\""]);
}

#[test]
fn a_file_that_is_only_listed_can_be_let_through() {
    assert_trusting("", Deny, &["ls -l .env"]);
    assert_trusting("unshown = true", Allow, &["ls -l .env"]);
    assert_trusting("unshown = true", Deny, &["ls -l .env; cat .env"]);
}

#[test]
fn a_worktree_is_a_workspace_only_if_it_and_the_repository_name_each_other() {
    let rules = "default = 'ask'
        shell.allow = ['*']
        write = { allow = ['**'], deny = ['.github', '../fix/kept'] }";
    for (trust, expected) in [("", Ask), ("worktrees = true", Allow)] {
        let scratch = permissions(&format!("{rules}\n[config.trust]\n{trust}"));
        for name in ["fix", "claimed"] {
            let marker = scratch.path(&format!("home/{name}/.git"));
            let entry = format!("home/app/.git/worktrees/{name}/gitdir");
            scratch.write(&entry, format!("{}\n", marker.display()));
        }
        scratch.write("home/fix/.git", "gitdir: ../app/.git/worktrees/fix\n");

        let (host, turn) = (scratch.host(), turn_in(&scratch));
        assert_verdict(&host, &turn, expected, &["touch ../fix/src/a.rs"]);
        assert_verdict(&host, &turn, Ask, &["touch ../claimed/a", "touch ../fixed"]);
        assert_verdict(&host, &turn, Deny, &["touch ../fix/kept"]);
        if expected == Allow {
            assert_verdict(&host, &turn, Deny, &["touch ../fix/.github/x"]);
        }
    }
}

#[test]
fn relative_rules_hold_in_a_worktree_that_is_inside_the_workspace() {
    let rules = "default = 'allow'\nwrite = { deny = ['locked', '.claude/worktrees/w/kept'] }";
    for trust in ["", "worktrees = true"] {
        let scratch = permissions(&format!("{rules}\n[config.trust]\n{trust}"));
        let marker = "home/app/.claude/worktrees/w/.git";
        let marker = scratch.write(marker, "gitdir: ../../../.git/worktrees/w\n");
        scratch.write("home/app/.git/worktrees/w/gitdir", marker.to_str().unwrap());

        let (host, turn) = (scratch.host(), turn_in(&scratch));
        let touch = |path| format!("cd .claude/worktrees/w && touch {path}");
        assert_verdict(&host, &turn, Deny, &[&touch("locked/a"), &touch("kept")]);
        assert_verdict(&host, &turn, Allow, &[&touch("src/a")]);
    }
}
