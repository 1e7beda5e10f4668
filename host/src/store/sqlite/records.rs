//! The statements on the table `records`, which is the log.

use rusqlite::{Connection, Result, named_params, params};
use serde_json::json;

use super::execute;
use crate::store::backend::{RawRecord, signed};
use crate::store::{Pruning, RecordFilter, Row};
use crate::time::Time;

/// SQLite takes a negative `LIMIT` to mean that there is none.
const NO_LIMIT: i64 = -1;

pub(super) fn append(connection: &Connection, row: &Row) -> Result<()> {
    let sql =
        "INSERT INTO records (id, time, session, server, tool, result, cause, json, namespace)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)";
    let values = params![
        row.id.as_str(),
        row.time.millis(),
        row.session.as_str(),
        row.server.as_str(),
        row.tool.as_str(),
        row.result.map(|result| result.as_str()),
        row.cause.map(|cause| cause.as_str()),
        row.json,
        row.namespace.as_str(),
    ];
    execute(connection, sql, values)?;
    Ok(())
}

/// The records that match, oldest first.
pub(super) fn search(connection: &Connection, filter: &RecordFilter) -> Result<Vec<RawRecord>> {
    let mut after = signed(filter.after);
    // Skipping ahead reads the index from that time to its end, so only the first page does it.
    if after == 0
        && let Some(since) = filter.since
    {
        let Some(first) = first_since(connection, since)? else {
            return Ok(Vec::new());
        };
        after = first - 1;
    }
    let limit = filter.limit.and_then(|limit| i64::try_from(limit).ok());
    let as_json = |sequences: &Vec<u64>| json!(sequences).to_string();
    let values = named_params! {
        ":after": after,
        ":before": filter.before.map_or(i64::MAX, signed),
        ":sequences": filter.sequences.as_ref().map(as_json),
        ":session": filter.session,
        ":id": filter.id,
        ":tool": filter.tool,
        ":result": filter.result.map(|result| result.as_str()),
        ":cause": filter.cause.map(|cause| cause.as_str()),
        ":since": filter.since.map(Time::millis),
        ":until": filter.until.map(Time::millis),
        ":limit": limit.unwrap_or(NO_LIMIT),
    };
    let mut records = connection
        .prepare(&search_sql(filter))?
        .query_map(values, raw_record)?
        .collect::<Result<Vec<_>>>()?;
    records.sort_unstable_by_key(|record| record.sequence);
    Ok(records)
}

/// The lowest sequence number among the records from this time on.
fn first_since(connection: &Connection, since: Time) -> Result<Option<i64>> {
    let sql = "SELECT min(sequence) FROM records INDEXED BY records_by_time WHERE time >= ?1";
    connection.query_row(sql, [since.millis()], |row| row.get(0))
}

fn search_sql(filter: &RecordFilter) -> String {
    // SQLite uses no index for a condition inside an `OR`, so these are written without one.
    // The `IS NULL` forms are always true. They only keep the parameter in the statement.
    let session = match filter.session {
        Some(_) => "session = :session",
        None => ":session IS NULL",
    };
    let id = match filter.id {
        Some(_) => "id = :id",
        None => ":id IS NULL",
    };
    let sequences = match filter.sequences {
        Some(_) => "sequence IN (SELECT value FROM json_each(:sequences))",
        None => ":sequences IS NULL",
    };
    let order = if filter.from_the_end { "DESC" } else { "ASC" };
    format!(
        "SELECT sequence, json FROM records
         WHERE sequence > :after AND sequence < :before AND {sequences} AND {session} AND {id}
           AND (:tool IS NULL OR :tool IN (tool, server || '/' || tool))
           AND (:result IS NULL OR result = :result) AND (:cause IS NULL OR cause = :cause)
           AND (:since IS NULL OR time >= :since) AND (:until IS NULL OR time < :until)
         ORDER BY sequence {order} LIMIT :limit"
    )
}

fn raw_record(row: &rusqlite::Row) -> Result<RawRecord> {
    let sequence: i64 = row.get(0)?;
    // A record that is no longer UTF-8 must not make the whole search fail.
    let json = String::from_utf8_lossy(row.get_ref(1)?.as_bytes()?);
    Ok(RawRecord {
        sequence: sequence.unsigned_abs(),
        json: json.into_owned(),
    })
}

/// The sequence numbers of the next records to prune.
pub(super) fn old(connection: &Connection, pruning: &Pruning) -> Result<Vec<i64>> {
    let namespace = match pruning.namespace {
        Some(_) => "namespace = ?1",
        None => "?1 IS NULL",
    };
    let sql = format!(
        "SELECT sequence FROM records WHERE {namespace} AND time < ?2 ORDER BY time LIMIT ?3"
    );
    let values = params![
        pruning.namespace.as_deref(),
        pruning.before.millis(),
        pruning.limit,
    ];
    connection
        .prepare_cached(&sql)?
        .query_map(values, |row| row.get(0))?
        .collect()
}

/// Returns how many of these records were still there.
pub(super) fn remove(connection: &Connection, sequences: &[i64]) -> Result<u64> {
    let sql = "DELETE FROM records WHERE sequence = ?1";
    let mut removed = 0;
    for sequence in sequences {
        removed += execute(connection, sql, [sequence])?;
    }
    Ok(removed)
}
