//! Reads the driver's errors. A server's error has a SQLSTATE code, which starts with its class.

use std::error::Error as _;

use tokio_postgres::Error;

/// A refused login.
const INVALID_AUTHORIZATION: &str = "28";
/// An unknown database.
const INVALID_CATALOG_NAME: &str = "3D";
/// An unknown schema.
const INVALID_SCHEMA_NAME: &str = "3F";
/// A missing privilege, table or column.
const SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION: &str = "42";

/// The classes of error that last until an operator changes something.
const PERMANENT_CLASSES: [&str; 4] = [
    INVALID_AUTHORIZATION,
    INVALID_CATALOG_NAME,
    INVALID_SCHEMA_NAME,
    SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION,
];

/// Whether the server refused in a way that trying again cannot help.
pub(super) fn is_permanent(error: &Error) -> bool {
    let Some(state) = error.code() else {
        return false;
    };
    let mut classes = PERMANENT_CLASSES.iter();
    classes.any(|class| state.code().starts_with(class))
}

/// The words for a message. They leave out the server's detail, which can quote a row.
pub(super) fn describe(error: &Error) -> String {
    if let Some(refusal) = error.as_db_error() {
        return refusal.message().to_owned();
    }
    match error.source() {
        Some(source) => format!("{error}: {source}"),
        None => error.to_string(),
    }
}
