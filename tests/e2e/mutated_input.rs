//! The fuzzer's checks, on seeded changes to its seeds.

#[path = "../fuzz/targets.rs"]
mod targets;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};

#[test]
fn every_reader_keeps_its_promise_on_mutated_input() {
    for target in targets::TARGETS {
        for seed in target.seeds {
            (target.check)(seed.as_bytes());
        }
        // Each change puts a part of the seed, or one byte, in the place of a few bytes.
        let change = (any::<[Index; 2]>(), 0..8_usize, 0..12_usize, any::<u8>());
        let inputs = (select(target.seeds), prop::collection::vec(change, 1..4)).prop_map(
            |(seed, changes)| {
                changes.into_iter().fold(
                    seed.as_bytes().to_vec(),
                    |mut input, ([to, from], removed, copied, byte)| {
                        let part = seed
                            .bytes()
                            .skip(from.index(seed.len()))
                            .take(copied)
                            .chain((copied == 0).then_some(byte));
                        let start = to.index(input.len());
                        input.splice(start..input.len().min(start + removed), part);
                        input
                    },
                )
            },
        );
        let config = Config {
            cases: 300,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        };
        let outcome = TestRunner::new(config).run(&inputs, |input| {
            (target.check)(&input);
            Ok(())
        });
        assert_eq!(outcome, Ok(()), "{}", target.name);
    }
}
