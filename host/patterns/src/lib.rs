//! The tool patterns, brace expansion and option parsing that callward and its built-in policies share.
