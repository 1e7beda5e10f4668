//! What each store costs, and how many threads it serves.

use std::sync::Barrier;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use callward::{Event, Host, Store};

use crate::process::{on_disk, variable};
use crate::table::{Figures, Work};
use crate::timing::{compare, is_allowed, ours};
use crate::work;

const ROUNDS: usize = 15;
const TIME_PER_ROUND: Duration = Duration::from_millis(200);

pub(crate) fn each() -> Result<()> {
    let memory = work::host(&work::allowlist())?;
    let events = work::mixed_calls("s");
    let folder = on_disk()?;
    let sqlite = memory.with_store(Store::open(folder.path().join("store.db"))?);
    let user = variable("PGUSER")?;
    let port = variable("PGPORT")?;
    let postgres = memory.with_store(Store::open(format!(
        "postgres://{user}@127.0.0.1:{port}/postgres?sslmode=disable"
    ))?);
    let stores = [
        ("In memory", &memory),
        ("SQLite", &sqlite),
        ("PostgreSQL, on loopback", &postgres),
    ];
    let engines = stores.map(|(name, host)| ours(name, host, &events));
    compare(
        &Work::new("The allowlist, by store"),
        events.len(),
        engines.into(),
    )
}

pub(crate) fn threads() -> Result<()> {
    const ONE: &str = "One thread";
    let memory = work::host(&work::allowlist())?;
    let folder = on_disk()?;
    let sqlite = memory.with_store(Store::open(folder.path().join("store.db"))?);
    let title = "Time for each decision that threads make together";
    for (work, host, many) in [
        (
            Work::new(format!("{title}, on SQLite")).at_most(0.25, ONE),
            &sqlite,
            16,
        ),
        (Work::new("The same in memory"), &memory, 2),
    ] {
        let mut times = [Vec::new(), Vec::new()];
        for _ in 0..ROUNDS {
            times[0].push(time_for_each(host, many)?);
            times[1].push(time_for_each(host, 1)?);
        }
        let names = [format!("{many} threads"), ONE.to_owned()];
        work.print(names.into_iter().zip(times.map(Figures::of_times)));
    }
    Ok(())
}

/// The time of a round, over all the decisions in it. Each thread has sessions of its own.
fn time_for_each(host: &Host, threads: usize) -> Result<Duration> {
    let barrier = Barrier::new(threads + 1);
    let decide = |thread| {
        let events = work::mixed_calls(&format!("thread{thread}-"));
        barrier.wait();
        let start = Instant::now();
        let in_time = events.iter().cycle();
        let mut in_time = in_time.take_while(|_| start.elapsed() < TIME_PER_ROUND);
        in_time.try_fold(0_u32, |count, text| {
            is_allowed(&host.evaluate(&Event::from_json(text))).map(|_| count + 1)
        })
    };
    std::thread::scope(|scope| {
        let spawn = |thread| scope.spawn(move || decide(thread));
        let threads: Vec<_> = (0..threads).map(spawn).collect();
        barrier.wait();
        let start = Instant::now();
        let counts = threads.into_iter().map(|thread| thread.join());
        let counts = counts.map(|count| count.map_err(|_| anyhow!("a thread panicked"))?);
        let count = counts.sum::<Result<u32>>()?;
        Ok(start.elapsed() / count)
    })
}
