//! The library's modules import in one direction only: the one that the manual shows.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// The modules in the first column of the manual's table of layers, in its order.
fn layers() -> Vec<String> {
    let manual = fs::read_to_string(repository().join("docs/architecture.md")).unwrap();
    let (_, section) = manual.split_once("\n## Layers\n").unwrap();
    let rows = section.lines().take_while(|line| !line.starts_with("## "));
    rows.filter_map(|row| Some(row.strip_prefix("| `")?.split_once('`')?.0.to_owned()))
        .collect()
}

struct SourceFile {
    /// Its module's path in the crate, such as `["store", "sqlite"]`.
    module: Vec<String>,
    /// Its text without comments.
    code: String,
}

/// Each of the library's files but `lib.rs`.
fn source_files() -> Vec<SourceFile> {
    let root = repository().join("host/src");
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(&root) {
        let path = entry.unwrap().into_path();
        if path.extension().is_none_or(|ending| ending != "rs") || path == root.join("lib.rs") {
            continue;
        }
        let relative = path.strip_prefix(&root).unwrap().with_extension("");
        let names = relative.iter().map(|name| name.to_str().unwrap());
        let text = fs::read_to_string(&path).unwrap();
        let code = text.lines().filter(|line| !line.trim().starts_with("//"));
        files.push(SourceFile {
            module: names
                .filter(|name| *name != "mod")
                .map(Into::into)
                .collect(),
            code: code.collect::<Vec<_>>().join("\n"),
        });
    }
    files
}

/// The first name of each path that starts with `crate::`, also within braces.
fn imports(code: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for path in code.split("crate::").skip(1) {
        let Some(group) = path.strip_prefix('{') else {
            names.push(first_name(path));
            continue;
        };
        let mut depth = 0;
        let items = group.split(|c| {
            depth += i32::from(c == '{') - i32::from(c == '}');
            depth < 0 || (depth == 0 && c == ',')
        });
        let items = items.map(str::trim).take_while(|item| !item.is_empty());
        names.extend(items.map(first_name));
    }
    names
}

fn first_name(path: &str) -> &str {
    let mut words = path.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.next().unwrap()
}

#[test]
fn the_manual_lists_every_module() {
    let modules = source_files()
        .into_iter()
        .map(|file| file.module[0].clone());
    assert_eq!(BTreeSet::from_iter(layers()), modules.collect());
}

#[test]
fn each_module_imports_only_from_those_listed_before_it() {
    let layers = layers();
    let mut wrong = Vec::new();
    for SourceFile { module, code } in source_files() {
        let own = layers.iter().position(|name| *name == module[0]).unwrap();
        // A name that the root re-exports is not in the table, so it is refused too.
        for name in imports(&code) {
            if !layers[..=own].iter().any(|layer| layer == name) {
                wrong.push(format!("{} imports crate::{name}", module.join("::")));
            }
        }
        let up_to_the_root = format!("\nuse {}", "super::".repeat(module.len()));
        if code.contains(&up_to_the_root) {
            wrong.push(format!("{} reaches the root by `super`", module.join("::")));
        }
    }
    assert_eq!(wrong, [""; 0], "see the layers in docs/architecture.md");
}

#[test]
fn only_the_sandbox_names_wasmtime() {
    let mut files = source_files();
    files.retain(|file| file.code.contains("wasmtime::"));
    let modules: BTreeSet<_> = files.iter().map(|file| &*file.module[0]).collect();
    assert_eq!(modules, ["sandbox"].into());
}

#[test]
fn imports_are_found_in_groups_and_in_expressions() {
    let code =
        "use crate::{a, b::{C, D},\n E,\n};\nuse crate::f::{G, H};\nlet x = (crate::i::j(), k);";
    assert_eq!(imports(code), ["a", "b", "E", "f", "i"]);
}
