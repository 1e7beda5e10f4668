//! Every connection keyword of libpq 18, its environment variable, and the values that it may have.

use Accepts::{Anything, Nothing, OneOf};

pub(super) struct Keyword {
    pub(super) name: &'static str,
    pub(super) variable: Option<&'static str>,
    pub(super) accepts: Accepts,
}

pub(super) enum Accepts {
    /// The code that reads the value checks it.
    Anything,
    OneOf(&'static [&'static str]),
    /// callward cannot do what the keyword asks for, and ignoring it could weaken the connection.
    Nothing,
}

const fn keyword(name: &'static str, variable: Option<&'static str>, accepts: Accepts) -> Keyword {
    Keyword {
        name,
        variable,
        accepts,
    }
}

pub(super) const KEYWORDS: &[Keyword] = &[
    // Which server.
    keyword("host", Some("PGHOST"), Anything),
    keyword("hostaddr", Some("PGHOSTADDR"), Anything),
    keyword("port", Some("PGPORT"), Anything),
    keyword(
        "load_balance_hosts",
        Some("PGLOADBALANCEHOSTS"),
        OneOf(&["disable", "random"]),
    ),
    keyword(
        "target_session_attrs",
        Some("PGTARGETSESSIONATTRS"),
        OneOf(&["any", "read-write", "read-only", "primary", "standby"]),
    ),
    // The session.
    keyword("dbname", Some("PGDATABASE"), Anything),
    keyword("user", Some("PGUSER"), Anything),
    keyword("password", Some("PGPASSWORD"), Anything),
    keyword("passfile", Some("PGPASSFILE"), Anything),
    keyword(
        "channel_binding",
        Some("PGCHANNELBINDING"),
        OneOf(&["disable", "prefer", "require"]),
    ),
    keyword("options", Some("PGOPTIONS"), Anything),
    keyword("application_name", Some("PGAPPNAME"), Anything),
    keyword("fallback_application_name", None, Anything),
    // TCP.
    keyword("connect_timeout", Some("PGCONNECT_TIMEOUT"), Anything),
    keyword("keepalives", None, Anything),
    keyword("keepalives_idle", None, Anything),
    keyword("keepalives_interval", None, Anything),
    keyword("keepalives_count", None, Anything),
    keyword("tcp_user_timeout", None, Anything),
    // TLS.
    keyword(
        "sslmode",
        Some("PGSSLMODE"),
        OneOf(&[
            "disable",
            "allow",
            "prefer",
            "require",
            "verify-ca",
            "verify-full",
        ]),
    ),
    keyword("sslrootcert", Some("PGSSLROOTCERT"), Anything),
    keyword("sslcert", Some("PGSSLCERT"), Anything),
    keyword("sslkey", Some("PGSSLKEY"), Anything),
    keyword(
        "sslcertmode",
        Some("PGSSLCERTMODE"),
        OneOf(&["disable", "allow"]),
    ),
    keyword(
        "sslnegotiation",
        Some("PGSSLNEGOTIATION"),
        OneOf(&["postgres", "direct"]),
    ),
    keyword("sslsni", Some("PGSSLSNI"), OneOf(&["0", "1"])),
    keyword(
        "ssl_min_protocol_version",
        Some("PGSSLMINPROTOCOLVERSION"),
        Anything,
    ),
    keyword(
        "ssl_max_protocol_version",
        Some("PGSSLMAXPROTOCOLVERSION"),
        Anything,
    ),
    // These are never read. Their values ask for what callward does anyway, or concern features
    // that it never uses.
    keyword("client_encoding", Some("PGCLIENTENCODING"), Anything),
    keyword("sslcompression", Some("PGSSLCOMPRESSION"), Anything),
    keyword(
        "gssencmode",
        Some("PGGSSENCMODE"),
        OneOf(&["disable", "prefer"]),
    ),
    keyword("gsslib", Some("PGGSSLIB"), Anything),
    keyword("gssdelegation", Some("PGGSSDELEGATION"), Anything),
    keyword("krbsrvname", Some("PGKRBSRVNAME"), Anything),
    keyword(
        "min_protocol_version",
        Some("PGMINPROTOCOLVERSION"),
        OneOf(&["3.0"]),
    ),
    keyword(
        "max_protocol_version",
        Some("PGMAXPROTOCOLVERSION"),
        OneOf(&["3.0", "3.2", "latest"]),
    ),
    keyword("replication", None, OneOf(&["0", "false", "no", "off"])),
    // Refused.
    keyword("service", Some("PGSERVICE"), Nothing),
    keyword("require_auth", Some("PGREQUIREAUTH"), Nothing),
    keyword("requirepeer", Some("PGREQUIREPEER"), Nothing),
    keyword("sslcrl", Some("PGSSLCRL"), Nothing),
    keyword("sslcrldir", Some("PGSSLCRLDIR"), Nothing),
    keyword("sslpassword", None, Nothing),
    keyword("sslkeylogfile", None, Nothing),
    keyword("scram_client_key", None, Nothing),
    keyword("scram_server_key", None, Nothing),
    keyword("oauth_issuer", None, Nothing),
    keyword("oauth_client_id", None, Nothing),
    keyword("oauth_client_secret", None, Nothing),
    keyword("oauth_scope", None, Nothing),
];

pub(super) fn find(name: &str) -> Option<&'static Keyword> {
    KEYWORDS.iter().find(|keyword| keyword.name == name)
}
