//! A cache that is damaged, unwritable or untrusted costs time and nothing else.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use callward::{Host, HostBuilder};
use serde_json::json;

use crate::support::*;

/// Each test has its own guest, because one that is in use is not compiled again.
fn scratch(name: &str) -> Scratch {
    policies(&[]).with(
        "a.wasm",
        Guest {
            data: name,
            ..Guest::default()
        }
        .build(),
    )
}

fn compilations(scratch: &Scratch, cache: &Path) -> usize {
    compilations_of(Host::builder(scratch.policies()).cache_dir(cache))
}

fn compilations_of(builder: HostBuilder) -> usize {
    let count = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&count);
    let builder = builder.on_compile(move |_| {
        counter.fetch_add(1, Ordering::SeqCst);
    });
    assert!(
        builder
            .load()
            .unwrap()
            .evaluate(&call("t", json!({})))
            .is_allowed()
    );
    count.load(Ordering::SeqCst)
}

fn only_file(cache: &Path) -> PathBuf {
    fs::read_dir(cache).unwrap().next().unwrap().unwrap().path()
}

#[test]
fn a_damaged_file_is_compiled_again_and_replaced() {
    let scratch = scratch("damaged");
    let cache = scratch.path("cache");
    assert_eq!([(); 2].map(|()| compilations(&scratch, &cache)), [1, 0]);
    let damages: [fn(&mut Vec<u8>); 3] = [
        |bytes| bytes[5000] ^= 1,
        |bytes| bytes.truncate(999),
        Vec::clear,
    ];
    for damage in damages {
        let mut bytes = fs::read(only_file(&cache)).unwrap();
        damage(&mut bytes);
        fs::write(only_file(&cache), bytes).unwrap();
        assert_eq!([(); 2].map(|()| compilations(&scratch, &cache)), [1, 0]);

        let mut bytes = fs::read(only_file(&cache)).unwrap();
        damage(&mut bytes);
        fs::write(only_file(&cache), bytes).unwrap();
        let mapping = || {
            compilations_of(
                Host::builder(scratch.policies())
                    .cache_dir(&cache)
                    .short_lived(),
            )
        };
        assert_eq!([mapping(), mapping()], [1, 0]);
    }
}

#[test]
fn files_in_use_stay_however_many_there_are_and_idle_ones_go() {
    let guest = |name: String| {
        Guest {
            data: &name,
            ..Guest::default()
        }
        .build()
    };
    let many = (0..70).fold(policies(&[]), |all, n| {
        all.with(&format!("{n}.wasm"), guest(format!("many {n}")))
    });
    let cache = many.path("cache");
    assert_eq!([(); 2].map(|()| compilations(&many, &cache)), [70, 0]);

    let long_ago = std::time::SystemTime::now() - std::time::Duration::from_secs(3 * 24 * 3600);
    let age_all = || {
        for entry in fs::read_dir(&cache).unwrap() {
            fs::File::open(entry.unwrap().path())
                .unwrap()
                .set_modified(long_ago)
                .unwrap();
        }
    };
    age_all();
    assert_eq!(
        [
            compilations(&many, &cache),
            compilations(&scratch("new"), &cache),
            compilations(&many, &cache)
        ],
        [0, 1, 0]
    );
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
        assert_eq!([(); 2].map(|()| compilations(&scratch, &cache)), [1, 1]);
    }
}

#[cfg(unix)]
#[test]
fn code_that_others_could_have_written_is_not_loaded() {
    use std::os::unix::fs::PermissionsExt;
    let scratch = scratch("shared");
    let cache = scratch.path("cache");
    compilations(&scratch, &cache);
    fs::set_permissions(only_file(&cache), PermissionsExt::from_mode(0o666)).unwrap();
    assert_eq!(compilations(&scratch, &cache), 1);
    fs::set_permissions(&cache, PermissionsExt::from_mode(0o777)).unwrap();
    assert_eq!(compilations(&scratch, &cache), 1);
}
