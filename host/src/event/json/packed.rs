//! How JSON is held in memory: four bytes for each value, and all of its text in one string.
//!
//! A tree of [`Value`](serde_json::Value)s takes up to a hundred times the size of its text, in
//! millions of allocations. This takes at most four times, in a few.
//!
//! The children of all the lists and objects at one depth share one vector. Only one of those is
//! being written at any time, so its children lie side by side, after their count. An object's
//! children are its keys and values in turn, sorted by key.

use std::cmp::Ordering;

use serde_json::Number;

/// The most values and keys that are read into one [`Packed`], which is far above any event's.
const MAX_WORDS: usize = 1 << 26;
const MAX_TEXT_BYTES: usize = 1 << 30;
const TAG_BITS: u32 = 4;

/// One value: a [`Tag`], and a number whose meaning the tag gives.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Word(u32);

#[derive(Clone, Copy)]
pub(super) enum Tag {
    Null,
    /// The number is 0 or 1.
    Bool,
    /// The number is the value itself.
    SmallInteger,
    // For these three, the number is an index of `numbers`.
    Unsigned,
    Negative,
    Float,
    /// A number that only serde_json's `arbitrary_precision` can hold. It is kept as a text is.
    Digits,
    /// The number is an index of `text_ends`. Texts are numbered in the order of writing.
    Text,
    // For these two, the number is the index of the count in the next level.
    List,
    Object,
}

impl Word {
    pub(super) const NULL: Self = Self::new(Tag::Null, 0);

    const fn new(tag: Tag, number: usize) -> Self {
        Self((number as u32) << TAG_BITS | tag as u32)
    }

    pub(super) fn of_bool(flag: bool) -> Self {
        Self::new(Tag::Bool, flag.into())
    }

    pub(super) fn tag(self) -> Tag {
        match self.0 & ((1 << TAG_BITS) - 1) {
            0 => Tag::Null,
            1 => Tag::Bool,
            2 => Tag::SmallInteger,
            3 => Tag::Unsigned,
            4 => Tag::Negative,
            5 => Tag::Float,
            6 => Tag::Digits,
            7 => Tag::Text,
            8 => Tag::List,
            _ => Tag::Object,
        }
    }

    pub(super) fn number(self) -> usize {
        (self.0 >> TAG_BITS) as usize
    }
}

/// Any number of values. Each is reached by its [`Word`] and its depth.
#[derive(Default)]
pub(super) struct Packed {
    /// At index `depth`, the children of the lists and objects that lie at that depth.
    levels: Vec<Vec<Word>>,
    numbers: Vec<u64>,
    texts: Texts,
    words: usize,
}

#[derive(Default)]
struct Texts {
    joined: String,
    /// Where each text ends, which is where the next one starts.
    ends: Vec<u32>,
}

/// A list or an object whose children are being added.
#[derive(Clone, Copy)]
pub(super) struct Open {
    depth: usize,
    start: usize,
}

#[expect(
    clippy::indexing_slicing,
    clippy::string_slice,
    reason = "each index is one that this module has written, and no fallback would be right"
)]
impl Texts {
    #[inline]
    fn get(&self, word: Word) -> &str {
        let index = word.number();
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.joined[start as usize..self.ends[index] as usize]
    }

    /// The order of two texts. Most keys differ in their first byte, which is quicker to compare.
    #[inline]
    fn compare(&self, a: Word, b: Word) -> Ordering {
        let (a, b) = (self.get(a).as_bytes(), self.get(b).as_bytes());
        a.first().cmp(&b.first()).then_with(|| a.cmp(b))
    }
}

#[expect(
    clippy::indexing_slicing,
    reason = "each index is one that this module has written, and no fallback would be right"
)]
impl Packed {
    /// Makes room for what JSON of this length usually holds.
    pub(super) fn for_text_of(bytes: usize) -> Self {
        const TYPICAL_TEXTS: usize = 32;
        let texts = Texts {
            joined: String::with_capacity(bytes),
            ends: Vec::with_capacity(TYPICAL_TEXTS),
        };
        Self {
            texts,
            ..Self::default()
        }
    }

    /// Whether it holds so much that reading must stop, before an index could overflow.
    pub(super) fn is_full(&self) -> bool {
        self.words > MAX_WORDS || self.texts.joined.len() > MAX_TEXT_BYTES
    }

    #[inline]
    pub(super) fn text(&self, word: Word) -> &str {
        self.texts.get(word)
    }

    /// The 64 bits of a number that is too large for its word.
    #[inline]
    pub(super) fn bits(&self, word: Word) -> u64 {
        self.numbers[word.number()]
    }

    /// The children of the list or object that lies at `depth`.
    #[inline]
    pub(super) fn children(&self, word: Word, depth: usize) -> &[Word] {
        let level = &self.levels[depth];
        let start = word.number() + 1;
        &level[start..start + level[word.number()].number()]
    }

    #[inline]
    pub(super) fn add_text(&mut self, text: &str) -> Word {
        let Texts { joined, ends } = &mut self.texts;
        joined.push_str(text);
        ends.push(joined.len() as u32);
        Word::new(Tag::Text, ends.len() - 1)
    }

    #[inline]
    pub(super) fn add_unsigned(&mut self, number: u64) -> Word {
        if number < 1 << (u32::BITS - TAG_BITS) {
            return Word::new(Tag::SmallInteger, number as usize);
        }
        self.add_bits(Tag::Unsigned, number)
    }

    pub(super) fn add_signed(&mut self, number: i64) -> Word {
        match u64::try_from(number) {
            Ok(unsigned) => self.add_unsigned(unsigned),
            Err(_) => self.add_bits(Tag::Negative, number.cast_unsigned()),
        }
    }

    pub(super) fn add_float(&mut self, number: f64) -> Word {
        self.add_bits(Tag::Float, number.to_bits())
    }

    pub(super) fn add_number(&mut self, number: &Number) -> Word {
        if let Some(unsigned) = number.as_u64() {
            self.add_unsigned(unsigned)
        } else if let Some(signed) = number.as_i64() {
            self.add_signed(signed)
        } else if let Some(float) = number.as_f64()
            && Number::from_f64(float).as_ref() == Some(number)
        {
            self.add_float(float)
        } else {
            Word::new(Tag::Digits, self.add_text(&number.to_string()).number())
        }
    }

    fn add_bits(&mut self, tag: Tag, bits: u64) -> Word {
        self.numbers.push(bits);
        Word::new(tag, self.numbers.len() - 1)
    }

    /// Starts a list or an object. The one before it at this depth must have been closed.
    #[inline]
    pub(super) fn open(&mut self, depth: usize) -> Open {
        const TYPICAL_WORDS: usize = 16;
        if self.levels.len() <= depth {
            let new_level = || Vec::with_capacity(TYPICAL_WORDS);
            self.levels.resize_with(depth + 1, new_level);
        }
        let start = self.levels[depth].len();
        let open = Open { depth, start };
        self.add_child(open, Word::NULL);
        open
    }

    #[inline]
    pub(super) fn add_child(&mut self, open: Open, child: Word) {
        self.levels[open.depth].push(child);
        self.words += 1;
    }

    #[inline]
    pub(super) fn close_list(&mut self, open: Open) -> Word {
        self.write_count(open);
        Word::new(Tag::List, open.start)
    }

    /// Returns the object, and the first key that repeats an earlier one, if any does. Of such a
    /// key's values, only the last is kept.
    #[inline]
    pub(super) fn close_object(&mut self, open: Open) -> (Word, Option<Word>) {
        let repeat = self.sort_entries(open);
        self.write_count(open);
        (Word::new(Tag::Object, open.start), repeat)
    }

    #[inline]
    fn sort_entries(&mut self, open: Open) -> Option<Word> {
        let level = &mut self.levels[open.depth];
        let texts = &self.texts;
        let (entries, _) = level[open.start + 1..].as_chunks_mut::<2>();
        if entries.is_sorted_by(|[a, _], [b, _]| texts.compare(*a, *b).is_lt()) {
            return None;
        }
        entries.sort_unstable_by(|&[a, _], &[b, _]| texts.compare(a, b).then(a.cmp(&b)));
        let repeats = entries.array_windows().filter_map(|&[[a, _], [b, _]]| {
            let is_repeat = texts.compare(a, b).is_eq();
            is_repeat.then_some(b)
        });
        let first_repeat = repeats.min()?;
        let runs = entries.chunk_by(|[a, _], [b, _]| texts.get(*a) == texts.get(*b));
        let kept: Vec<_> = runs.filter_map(<[_]>::last).flatten().copied().collect();
        level.splice(open.start + 1.., kept);
        Some(first_repeat)
    }

    fn write_count(&mut self, open: Open) {
        let level = &mut self.levels[open.depth];
        let count = level.len() - open.start - 1;
        level[open.start] = Word::new(Tag::SmallInteger, count);
    }
}
