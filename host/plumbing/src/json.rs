//! Mends JSON that is valid, but that Rust's strings cannot hold.

use std::ops::RangeInclusive;

const HIGH: RangeInclusive<u16> = 0xd800..=0xdbff;
const LOW: RangeInclusive<u16> = 0xdc00..=0xdfff;
const REPLACEMENT: &[u8] = br"\ufffd";
const ESCAPE_BYTES: usize = REPLACEMENT.len();

/// The same JSON with U+FFFD for each lone surrogate, or `None` if it has none.
///
/// JavaScript writes one when it cuts an emoji in two.
pub fn without_lone_surrogates(json: &[u8]) -> Option<Vec<u8>> {
    let mut mended: Option<Vec<u8>> = None;
    let mut at = 0;
    while let Some(offset) = json.get(at..)?.iter().position(|&byte| byte == b'\\') {
        at += offset;
        let unit = escaped_unit(json, at);
        let is_high = unit.is_some_and(|unit| HIGH.contains(&unit));
        let next = escaped_unit(json, at + ESCAPE_BYTES);
        if is_high && next.is_some_and(|next| LOW.contains(&next)) {
            at += 2 * ESCAPE_BYTES;
        } else if is_high || unit.is_some_and(|unit| LOW.contains(&unit)) {
            let copy = mended.get_or_insert_with(|| json.to_vec());
            copy.get_mut(at..at + ESCAPE_BYTES)?
                .copy_from_slice(REPLACEMENT);
            at += ESCAPE_BYTES;
        } else {
            // What is escaped may be a backslash itself.
            at = json.len().min(at + 2);
        }
    }
    mended
}

/// The UTF-16 code unit of the `\uXXXX` at this offset, if one is there.
fn escaped_unit(json: &[u8], at: usize) -> Option<u16> {
    let digits = json.get(at..at + ESCAPE_BYTES)?.strip_prefix(br"\u")?;
    u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}
