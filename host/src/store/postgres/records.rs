//! Searches and prunes the log, without ever making a writer wait.

use std::time::{Duration, Instant};

use tokio_postgres::Client;
use tokio_postgres::types::Type;

use super::commit::{IS_LOG_LOCK, begin};
use super::pool::Outcome;
use crate::store::{Pruning, RecordFilter};
use crate::time::Time;

const POLL: Duration = Duration::from_millis(2);

/// A sequence number up to which every record is in. Records can commit out of order, and a follower must miss none.
///
/// A writer holds the log's lock, shared, from before it takes its number until it has committed.
async fn settled_end(client: &Client) -> Outcome<Option<i64>> {
    let last = client
        .query_typed_one("SELECT max(sequence) FROM callward_records", &[])
        .await?
        .try_get(0)?;
    let sql = format!(
        "SELECT coalesce(array_agg(virtualtransaction), '{{}}') FROM pg_locks
         WHERE {IS_LOG_LOCK} AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
           AND ($1 IS NULL OR virtualtransaction = ANY ($1))"
    );
    let mut writers: Option<Vec<String>> = None;
    loop {
        let left: Vec<String> = client
            .query_typed_one(&sql, &[(&writers, Type::TEXT_ARRAY)])
            .await?
            .try_get(0)?;
        if left.is_empty() {
            return Ok(last);
        }
        writers = Some(left);
        tokio::time::sleep(POLL).await;
    }
}

pub(super) async fn search(client: &Client, filter: RecordFilter) -> Outcome<Vec<(u64, String)>> {
    let last = settled_end(client).await?;
    let sql = format!(
        "SELECT sequence, json FROM callward_records
                 WHERE sequence > $1 AND sequence <= $2 AND ($3 IS NULL OR session = $3) AND ($4 IS NULL OR id = $4)
                   AND ($5 IS NULL OR $5 IN (tool, server || '/'::bytea || tool))
                   AND ($6 IS NULL OR result = $6) AND ($7 IS NULL OR cause = $7)
                   AND ($8 IS NULL OR time >= $8) AND ($9 IS NULL OR time < $9)
                 ORDER BY sequence {} LIMIT $10",
        if filter.from_the_end { "DESC" } else { "ASC" },
    );
    let rows = client
        .query_typed(
            &sql,
            &[
                (&i64::try_from(filter.after).unwrap_or(i64::MAX), Type::INT8),
                (&last, Type::INT8),
                (&filter.session.map(String::into_bytes), Type::BYTEA),
                (&filter.id, Type::TEXT),
                (&filter.tool.map(String::into_bytes), Type::BYTEA),
                (&filter.result.map(|result| result.as_str()), Type::TEXT),
                (&filter.cause.map(|cause| cause.as_str()), Type::TEXT),
                (&filter.since.map(Time::millis), Type::INT8),
                (&filter.until.map(Time::millis), Type::INT8),
                (
                    &filter.limit.and_then(|limit| i64::try_from(limit).ok()),
                    Type::INT8,
                ),
            ],
        )
        .await?;
    let mut records = rows
        .iter()
        .map(|row| Ok((row.try_get::<_, i64>(0)?.unsigned_abs(), row.try_get(1)?)))
        .collect::<Outcome<Vec<_>>>()?;
    records.sort_unstable();
    Ok(records)
}

pub(super) async fn prune(client: &Client, pruning: Pruning, deadline: Instant) -> Outcome<u64> {
    let namespace = pruning.namespace.as_deref();
    let before = pruning.before.millis();
    begin(client, deadline).await?;
    // Rows that another host is pruning are passed over, and not waited for.
    let sql = "WITH old AS (
            SELECT sequence FROM callward_records WHERE ($1 IS NULL OR namespace = $1) AND time < $2
            ORDER BY time LIMIT $3 FOR UPDATE SKIP LOCKED),
        gone AS (DELETE FROM callward_records WHERE sequence = ANY (ARRAY(SELECT sequence FROM old)) RETURNING 1)
        SELECT count(*) FROM gone";
    let limit = i64::from(pruning.limit);
    let row = client
        .query_typed_one(
            sql,
            &[
                (&namespace, Type::TEXT),
                (&before, Type::INT8),
                (&limit, Type::INT8),
            ],
        )
        .await?;
    client.batch_execute("COMMIT").await?;
    Ok(row.try_get::<_, i64>(0)?.unsigned_abs())
}
