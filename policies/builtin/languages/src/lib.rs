//! What the built-in interpreters of CEL, Rego and Cedar share.

pub mod notes;
pub mod rule_names;
pub mod shape;
pub mod suggest;

/// The JSON pointer that these keys lead to.
pub fn pointer<Key: AsRef<str>>(keys: &[Key]) -> String {
    let mut pointer = String::new();
    for key in keys {
        pointer.push('/');
        pointer.push_str(&key.as_ref().replace('~', "~0").replace('/', "~1"));
    }
    pointer
}

/// Whether a JSON pointer may take this key for an index in a list, as no policy language does.
pub fn is_like_an_index(key: &str) -> bool {
    key.bytes().all(|byte| byte.is_ascii_digit())
}
