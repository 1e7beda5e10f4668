//! A cache that is damaged, unwritable or untrusted costs time and nothing else.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, SystemTime};

use callward::{Host, HostBuilder};
use serde_json::json;

use crate::support::*;

/// A guest that differs from every other by its name. Each test needs its own, because a component
/// that is in use is not compiled again.
fn guest(name: &str) -> Vec<u8> {
    let guest = Guest {
        data: name,
        ..Guest::default()
    };
    guest.build()
}

fn scratch(name: &str) -> Scratch {
    policies(&[]).with("a.wasm", guest(name))
}

/// Loads the folder, and counts the components that had to be compiled.
fn compilations(scratch: &Scratch, cache: &Path) -> usize {
    compilations_of(Host::builder(scratch.policies()).cache_dir(cache))
}

/// The counts of two loads, one after the other.
fn compilations_twice(scratch: &Scratch, cache: &Path) -> [usize; 2] {
    [compilations(scratch, cache), compilations(scratch, cache)]
}

fn compilations_of(builder: HostBuilder) -> usize {
    let count = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&count);
    let builder = builder.on_compile(move |_| {
        counter.fetch_add(1, Ordering::SeqCst);
    });
    let host = builder.load().unwrap();
    assert!(host.evaluate(&call("t", json!({}))).is_allowed());
    count.load(Ordering::SeqCst)
}

fn file_of_code(cache: &Path) -> PathBuf {
    let mut files = fs::read_dir(cache).unwrap().map(|it| it.unwrap().path());
    let is_code = |path: &PathBuf| path.extension().unwrap() == "cwasm";
    files.find(is_code).unwrap()
}

#[test]
fn a_damaged_file_is_compiled_again_and_replaced() {
    let scratch = scratch("damaged");
    let cache = scratch.path("cache");
    assert_eq!(compilations_twice(&scratch, &cache), [1, 0]);
    let damages: [fn(&mut Vec<u8>); 3] = [
        |bytes| bytes[5000] ^= 1,
        |bytes| bytes.truncate(999),
        Vec::clear,
    ];
    let damage_file = |damage: fn(&mut Vec<u8>)| {
        let mut bytes = fs::read(file_of_code(&cache)).unwrap();
        damage(&mut bytes);
        fs::write(file_of_code(&cache), bytes).unwrap();
    };
    // A short-lived host maps the file, where any other copies it.
    let short_lived = || {
        let builder = Host::builder(scratch.policies()).cache_dir(&cache);
        compilations_of(builder.short_lived())
    };
    for damage in damages {
        damage_file(damage);
        assert_eq!(compilations_twice(&scratch, &cache), [1, 0]);
        damage_file(damage);
        assert_eq!([short_lived(), short_lived()], [1, 0]);
    }
}

#[test]
fn files_in_use_stay_however_many_there_are_and_idle_ones_go() {
    let mut many = policies(&[]);
    for n in 0..70 {
        many = many.with(&format!("{n}.wasm"), guest(&format!("many {n}")));
    }
    let cache = many.path("cache");
    assert_eq!(compilations_twice(&many, &cache), [70, 0]);

    let long_ago = SystemTime::now() - Duration::from_secs(3 * 24 * 3600);
    let age_all = || {
        for entry in fs::read_dir(&cache).unwrap() {
            fs::File::open(entry.unwrap().path())
                .unwrap()
                .set_modified(long_ago)
                .unwrap();
        }
    };
    age_all();
    assert_eq!(compilations(&many, &cache), 0);
    assert_eq!(compilations(&scratch("new"), &cache), 1);
    assert_eq!(compilations(&many, &cache), 0);
    age_all();
    compilations(&scratch("newer"), &cache);
    assert_eq!(fs::read_dir(&cache).unwrap().count(), 64);
}

#[test]
fn a_cache_that_cannot_be_made_or_lies_among_the_policies_is_not_used() {
    let scratch = scratch("unusable");
    for cache in [
        scratch.write("file", "").join("cache"),
        scratch.path("policies/.cache"),
    ] {
        assert_eq!(compilations_twice(&scratch, &cache), [1, 1]);
    }
}

#[cfg(unix)]
#[test]
fn code_that_others_could_have_written_is_not_loaded() {
    use std::os::unix::fs::PermissionsExt;
    let scratch = scratch("shared");
    let cache = scratch.path("cache");
    compilations(&scratch, &cache);
    fs::set_permissions(file_of_code(&cache), PermissionsExt::from_mode(0o666)).unwrap();
    assert_eq!(compilations(&scratch, &cache), 1);
    fs::set_permissions(&cache, PermissionsExt::from_mode(0o777)).unwrap();
    assert_eq!(compilations(&scratch, &cache), 1);
}
