//! Searches and prunes the log.

use rusqlite::{Connection, named_params, params};

use crate::store::{Pruning, RecordFilter};
use crate::time::Time;

pub(super) fn search(
    connection: &Connection,
    filter: &RecordFilter,
) -> rusqlite::Result<Vec<(u64, String)>> {
    let mut after = i64::try_from(filter.after).unwrap_or(i64::MAX);
    // Only for the first page, since this reads the index from that time to its end.
    if let Some(since) = filter.since.filter(|_| after == 0) {
        let sql = "SELECT min(sequence) FROM records INDEXED BY records_by_time WHERE time >= ?1";
        match connection.query_row(sql, [since.millis()], |row| row.get::<_, Option<i64>>(0))? {
            Some(first) => after = first - 1,
            None => return Ok(Vec::new()),
        }
    }
    // An index serves only a condition that stands by itself.
    let sql = format!(
        "SELECT sequence, json FROM records
         WHERE sequence > :after AND {} AND {}
           AND (:tool IS NULL OR :tool IN (tool, server || '/' || tool))
           AND (:result IS NULL OR result = :result) AND (:cause IS NULL OR cause = :cause)
           AND (:since IS NULL OR time >= :since) AND (:until IS NULL OR time < :until)
         ORDER BY sequence {} LIMIT :limit",
        if filter.session.is_some() {
            "session = :session"
        } else {
            ":session IS NULL"
        },
        if filter.id.is_some() {
            "id = :id"
        } else {
            ":id IS NULL"
        },
        if filter.from_the_end { "DESC" } else { "ASC" },
    );
    let values = named_params! {
        ":after": after,
        ":session": filter.session,
        ":id": filter.id,
        ":tool": filter.tool,
        ":result": filter.result.map(|result| result.as_str()),
        ":cause": filter.cause.map(|cause| cause.as_str()),
        ":since": filter.since.map(Time::millis),
        ":until": filter.until.map(Time::millis),
        ":limit": filter.limit.and_then(|limit| i64::try_from(limit).ok()).unwrap_or(-1),
    };
    let mut select = connection.prepare(&sql)?;
    let rows = select.query_map(values, |row| {
        let json = String::from_utf8_lossy(row.get_ref(1)?.as_bytes()?).into_owned();
        Ok((row.get::<_, i64>(0)?.unsigned_abs(), json))
    })?;
    let mut rows = rows.collect::<rusqlite::Result<Vec<_>>>()?;
    rows.sort_unstable();
    Ok(rows)
}

/// The sequence numbers of the next records to prune.
pub(super) fn old(connection: &Connection, pruning: &Pruning) -> rusqlite::Result<Vec<i64>> {
    let namespace = if pruning.namespace.is_some() {
        "namespace = ?1"
    } else {
        "?1 IS NULL"
    };
    let sql = format!(
        "SELECT sequence FROM records WHERE {namespace} AND time < ?2 ORDER BY time LIMIT ?3"
    );
    let values = params![
        pruning.namespace.as_deref(),
        pruning.before.millis(),
        pruning.limit
    ];
    connection
        .prepare_cached(&sql)?
        .query_map(values, |row| row.get(0))?
        .collect()
}

pub(super) fn remove(connection: &Connection, sequences: &[i64]) -> rusqlite::Result<u64> {
    let mut delete = connection.prepare_cached("DELETE FROM records WHERE sequence = ?1")?;
    sequences.iter().try_fold(0, |removed, sequence| {
        Ok(removed + delete.execute([sequence])? as u64)
    })
}
