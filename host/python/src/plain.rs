//! Writes Python's plain values as JSON, several times quicker than its `json` module does.

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString};

/// The host refuses far less. A value that holds itself ends here too.
const MAX_DEPTH: usize = 80;

/// `None` if it holds anything but dicts with text for keys, lists, text, usual numbers, booleans and `None`.
pub(crate) fn json(value: &Bound<'_, PyAny>) -> Option<Vec<u8>> {
    let mut text = Vec::with_capacity(512);
    write(value, &mut text, 0).map(|()| text)
}

fn write(value: &Bound<'_, PyAny>, text: &mut Vec<u8>, depth: usize) -> Option<()> {
    if depth > MAX_DEPTH || text.len() > callward::MAX_EVENT_BYTES {
        None
    } else if let Ok(string) = value.cast_exact::<PyString>() {
        serde_json::to_writer(text, string.to_str().ok()?).ok()
    } else if let Ok(dict) = value.cast_exact::<PyDict>() {
        each(*b"{}", dict.iter(), text, |(key, item), text| {
            write(key.cast_exact::<PyString>().ok()?, text, depth)?;
            text.push(b':');
            write(&item, text, depth + 1)
        })
    } else if let Ok(list) = value.cast_exact::<PyList>() {
        each(*b"[]", list.iter(), text, |item, text| {
            write(&item, text, depth + 1)
        })
    } else if let Ok(flag) = value.cast_exact::<PyBool>() {
        serde_json::to_writer(text, &flag.is_true()).ok()
    } else if value.is_exact_instance_of::<PyInt>() {
        serde_json::to_writer(text, &value.extract::<i64>().ok()?).ok()
    } else if let Ok(number) = value.cast_exact::<PyFloat>() {
        serde_json::to_writer(text, &serde_json::Number::from_f64(number.value())?).ok()
    } else {
        value.is_none().then(|| text.extend(b"null"))
    }
}

fn each<T>(
    [open, close]: [u8; 2],
    items: impl Iterator<Item = T>,
    text: &mut Vec<u8>,
    write: impl Fn(T, &mut Vec<u8>) -> Option<()>,
) -> Option<()> {
    text.push(open);
    for (place, item) in items.enumerate() {
        text.extend((place > 0).then_some(b','));
        write(item, text)?;
    }
    text.push(close);
    Some(())
}
