//! Runs the target that `FUZZ_TARGET` names under libFuzzer, with its seeds added to `FUZZ_CORPUS`.

#![no_main]
#![allow(
    clippy::unwrap_used,
    clippy::panic,
    clippy::indexing_slicing,
    reason = "tests"
)]

mod targets;

use std::sync::LazyLock;
use std::{env, fs, panic, process};

use targets::{TARGETS, Target};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    TARGETS
        .iter()
        .find(|target| target.name == env::var("FUZZ_TARGET").unwrap())
        .unwrap()
});

fn prepare() {
    for (index, seed) in TARGET.seeds.iter().enumerate() {
        fs::write(
            format!("{}/seed-{index}", env::var("FUZZ_CORPUS").unwrap()),
            seed,
        )
        .unwrap();
    }
    // A panic that the host would catch is a finding too, but for those of brush's tokenizer, which
    // are known.
    panic::set_hook(Box::new(|panic| {
        let file = panic.location().map_or("", |location| location.file());
        if !(file.contains("brush-parser") && file.ends_with("tokenizer.rs")) {
            eprintln!("{panic}");
            process::abort();
        }
    }));
}

libfuzzer_sys::fuzz_target!(init: prepare(), |input: &[u8]| (TARGET.check)(input));
