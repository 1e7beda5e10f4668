//! The statements on the table `callward_records`, which is the log. None makes a writer wait.

use std::time::Duration;

use tokio_postgres::Client;
use tokio_postgres::types::Type;

use super::Values;
use super::failure::Failure;
use super::locks::{FIXED_LOCKS, LOG_LOCK};
use crate::store::backend::{RawRecord, signed};
use crate::store::{Pruning, RecordFilter, Row};
use crate::time::Time;

/// How often a reader looks whether the writers that it waits for have finished.
const WRITER_POLL_INTERVAL: Duration = Duration::from_millis(2);

/// The value of `pg_locks.objsubid` for an advisory lock whose key is two integers.
const KEY_OF_TWO_INTEGERS: i16 = 2;

/// Adds a record. It takes the log's lock, shared, before the record gets its sequence number.
pub(super) async fn append(client: &Client, row: &Row) -> Result<(), Failure> {
    let sql = format!(
        "INSERT INTO callward_records
            (id, time, session, server, tool, result, cause, json, namespace)
         SELECT $1, $2, $3, $4, $5, $6, $7, $8, $9
         FROM pg_advisory_xact_lock_shared({FIXED_LOCKS}, {LOG_LOCK})"
    );
    let values: Values = &[
        (&row.id.as_str(), Type::TEXT),
        (&row.time.millis(), Type::INT8),
        (&row.session.as_bytes(), Type::BYTEA),
        (&row.server.as_bytes(), Type::BYTEA),
        (&row.tool.as_bytes(), Type::BYTEA),
        (&row.result.map(|result| result.as_str()), Type::TEXT),
        (&row.cause.map(|cause| cause.as_str()), Type::TEXT),
        (&row.json, Type::TEXT),
        (&row.namespace.as_str(), Type::TEXT),
    ];
    client.query_typed(&sql, values).await?;
    Ok(())
}

/// The records that match, oldest first.
pub(super) async fn search(
    client: &Client,
    filter: &RecordFilter,
) -> Result<Vec<RawRecord>, Failure> {
    // Records can commit out of order. Once the present writers have finished, no record can still
    // appear below `last`, so a reader that follows the log misses none.
    let last = last_sequence(client).await?;
    wait_for_present_writers(client).await?;

    let order = if filter.from_the_end { "DESC" } else { "ASC" };
    let sql = format!(
        "SELECT sequence, json FROM callward_records
         WHERE sequence > $1 AND sequence <= $2
           AND ($3 IS NULL OR session = $3) AND ($4 IS NULL OR id = $4)
           AND ($5 IS NULL OR $5 IN (tool, server || '/'::bytea || tool))
           AND ($6 IS NULL OR result = $6) AND ($7 IS NULL OR cause = $7)
           AND ($8 IS NULL OR time >= $8) AND ($9 IS NULL OR time < $9)
           AND ($11 IS NULL OR sequence < $11) AND ($12 IS NULL OR sequence = ANY ($12))
         ORDER BY sequence {order} LIMIT $10"
    );
    let after = signed(filter.after);
    let as_signed = |sequences: &Vec<u64>| Vec::from_iter(sequences.iter().copied().map(signed));
    let limit = filter.limit.and_then(|limit| i64::try_from(limit).ok());
    let values: Values = &[
        (&after, Type::INT8),
        (&last, Type::INT8),
        (&filter.session.as_deref().map(str::as_bytes), Type::BYTEA),
        (&filter.id, Type::TEXT),
        (&filter.tool.as_deref().map(str::as_bytes), Type::BYTEA),
        (&filter.result.map(|result| result.as_str()), Type::TEXT),
        (&filter.cause.map(|cause| cause.as_str()), Type::TEXT),
        (&filter.since.map(Time::millis), Type::INT8),
        (&filter.until.map(Time::millis), Type::INT8),
        (&limit, Type::INT8),
        (&filter.before.map(signed), Type::INT8),
        (&filter.sequences.as_ref().map(as_signed), Type::INT8_ARRAY),
    ];
    let mut records = Vec::new();
    for row in client.query_typed(&sql, values).await? {
        records.push(RawRecord {
            sequence: row.try_get::<_, i64>(0)?.unsigned_abs(),
            json: row.try_get(1)?,
        });
    }
    records.sort_unstable_by_key(|record| record.sequence);
    Ok(records)
}

/// The highest sequence number that has been committed, or `None` if the log is empty.
async fn last_sequence(client: &Client) -> Result<Option<i64>, Failure> {
    let sql = "SELECT max(sequence) FROM callward_records";
    Ok(client.query_typed_one(sql, &[]).await?.try_get(0)?)
}

/// Waits for the transactions that hold the log's lock now, and not for any that take it later.
///
/// It watches them in `pg_locks`. Asking for the lock itself would make new writers wait too.
async fn wait_for_present_writers(client: &Client) -> Result<(), Failure> {
    let sql = format!(
        "SELECT coalesce(array_agg(virtualtransaction), '{{}}') FROM pg_locks
         WHERE locktype = 'advisory' AND objsubid = {KEY_OF_TWO_INTEGERS}
           AND classid = {FIXED_LOCKS} AND objid = {LOG_LOCK}
           AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
           AND ($1 IS NULL OR virtualtransaction = ANY ($1))"
    );
    let mut awaited: Option<Vec<String>> = None;
    loop {
        let values: Values = &[(&awaited, Type::TEXT_ARRAY)];
        let unfinished: Vec<String> = client.query_typed_one(&sql, values).await?.try_get(0)?;
        if unfinished.is_empty() {
            return Ok(());
        }
        awaited = Some(unfinished);
        tokio::time::sleep(WRITER_POLL_INTERVAL).await;
    }
}

/// Removes old records, and returns how many. It skips those that another host is removing.
pub(super) async fn prune(client: &Client, pruning: &Pruning) -> Result<u64, Failure> {
    let sql = "WITH
        old AS (
            SELECT sequence FROM callward_records
            WHERE ($1 IS NULL OR namespace = $1) AND time < $2
            ORDER BY time LIMIT $3 FOR UPDATE SKIP LOCKED),
        removed AS (
            DELETE FROM callward_records WHERE sequence = ANY (ARRAY(SELECT sequence FROM old))
            RETURNING 1)
        SELECT count(*) FROM removed";
    let values: Values = &[
        (&pruning.namespace.as_deref(), Type::TEXT),
        (&pruning.before.millis(), Type::INT8),
        (&i64::from(pruning.limit), Type::INT8),
    ];
    let removed: i64 = client.query_typed_one(sql, values).await?.try_get(0)?;
    Ok(removed.unsigned_abs())
}
