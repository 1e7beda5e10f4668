//! The text decoding and folder lookups that the callward library and command share.
