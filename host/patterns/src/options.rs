//! Reads a command's words as options and operands, as `getopt` would.
//!
//! The [`Parser`] knows what all programs have in common: `-abc` is a group of options, a value is
//! attached to its option or else is the next word, and the options can end. A [`Syntax`] tells it
//! what is particular to one program.

/// One word of a command.
pub trait Word: Clone {
    /// The whole word.
    fn text(&self) -> &str;

    /// The start of the word, in which options are looked for. By default that is all of it.
    fn known(&self) -> &str {
        self.text()
    }

    /// What follows this many bytes, or `None` if fewer are [known](Self::known).
    fn after(&self, bytes: usize) -> Option<Self>;

    /// The part before any `=`: the `--color` of `--color=never`.
    fn option_name(&self) -> &str {
        let known = self.known();
        known.split_once('=').map_or(known, |(name, _)| name)
    }

    /// The part after the first `=`: the `never` of `--color=never`.
    fn option_value(&self) -> Option<Self> {
        self.after(self.option_name().len() + 1)
    }
}

impl Word for &str {
    fn text(&self) -> &str {
        self
    }

    fn after(&self, bytes: usize) -> Option<Self> {
        self.get(bytes..)
    }
}

/// How one program reads its words.
pub trait Syntax<W> {
    /// What this word is, where an option may stand. It is never asked about `--`.
    fn form(&self, word: &W) -> Form<W>;

    /// What one letter of a group is. `option` is the letter with a dash before it, and `rest` is
    /// the known part of the group that follows.
    fn letter(&self, option: &str, rest: &str) -> Letter;

    /// How many values this option takes.
    fn arity(&self, option: &str) -> Arity;
}

/// What a word is.
#[derive(Debug)]
pub enum Form<W> {
    /// It is no option.
    Operand,
    /// One option, such as `--output=x` or `-name`.
    Single {
        /// The option's name.
        name: String,
        /// The value that is attached to it.
        value: Option<W>,
    },
    /// A dash and options of one letter each, such as `-rf`.
    Group,
}

/// What one letter of a group is.
#[derive(Clone, Copy, Debug)]
pub enum Letter {
    /// It is no option, like the digit in `head -5`.
    Ignored,
    /// An option that more may follow.
    Flag,
    /// The group's last option. What follows it is ignored.
    Last,
    /// The group's last option. What follows it, if anything does, is its value.
    Valued {
        /// How many bytes stand between the letter and the value, such as one for `=`.
        separator_bytes: usize,
    },
}

/// How many values an option takes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arity {
    /// It leaves the next word alone.
    Zero,
    /// It takes the next word, unless a value is attached.
    One,
    /// It takes the next two words, which are not reported.
    Two,
}

/// What the [`Parser`] finds.
#[derive(Debug, PartialEq)]
pub enum Token<W> {
    /// An option.
    Option {
        /// Its name, with its dashes.
        name: String,
        /// Its value, whether that was attached or the next word.
        value: Option<W>,
    },
    /// An operand.
    Operand(W),
    /// `--`. The caller decides whether it [ends the options](Parser::end_options), because it may
    /// instead be the value of an option that is not known.
    DoubleDash,
    /// Every known letter of this group has been read. If some of the word is not known, it may
    /// hold more options.
    EndOfGroup(W),
}

/// An iterator over the options and operands in a command's words.
///
/// ```
/// use callward_patterns::options::{Arity, Form, Letter, Parser, Syntax, Token};
///
/// /// A program whose options are all flags of one letter.
/// struct Flags;
///
/// impl Syntax<&str> for Flags {
///     fn form<'a>(&self, word: &&'a str) -> Form<&'a str> {
///         if word.starts_with('-') { Form::Group } else { Form::Operand }
///     }
///
///     fn letter(&self, _option: &str, _rest: &str) -> Letter {
///         Letter::Flag
///     }
///
///     fn arity(&self, _option: &str) -> Arity {
///         Arity::Zero
///     }
/// }
///
/// let mut parser = Parser::new(&Flags, &["build", "-rf"]);
/// assert_eq!(parser.next(), Some(Token::Operand("build")));
/// assert_eq!(parser.next(), Some(Token::Option { name: "-r".into(), value: None }));
/// ```
pub struct Parser<'a, S, W> {
    syntax: &'a S,
    /// The words that have not been read.
    words: &'a [W],
    group: Option<Group<'a, W>>,
    have_options_ended: bool,
}

/// A group of options that is partly read.
struct Group<'a, W> {
    word: &'a W,
    /// Where its next letter starts, in bytes.
    offset: usize,
}

impl<'a, S: Syntax<W>, W: Word> Parser<'a, S, W> {
    /// Starts at the first of these words, which do not include the program's name.
    pub fn new(syntax: &'a S, words: &'a [W]) -> Self {
        Self {
            syntax,
            words,
            group: None,
            have_options_ended: false,
        }
    }

    /// Makes operands of all the remaining words.
    pub fn end_options(&mut self) {
        self.have_options_ended = true;
    }

    /// Whether [`end_options`](Self::end_options) has been called.
    pub fn have_options_ended(&self) -> bool {
        self.have_options_ended
    }

    /// The first word that has not been read.
    pub fn peek_word(&self) -> Option<&'a W> {
        self.words.first()
    }

    /// Takes the value of an option from the following words, unless one is attached.
    ///
    /// The parser does this for each option that it finds. Call it for one that was found in
    /// another way, such as the `f` of `tar xf archive`.
    pub fn take_value(&mut self, option: &str, attached: Option<W>) -> Option<W> {
        match self.syntax.arity(option) {
            Arity::Zero => attached,
            Arity::One => attached.or_else(|| self.next_word().cloned()),
            Arity::Two => {
                self.next_word();
                self.next_word();
                None
            }
        }
    }

    fn next_word(&mut self) -> Option<&'a W> {
        self.words.split_off_first()
    }

    fn option(&mut self, name: String, attached: Option<W>) -> Token<W> {
        let value = self.take_value(&name, attached);
        Token::Option { name, value }
    }

    fn next_in_group(&mut self, Group { word, mut offset }: Group<'a, W>) -> Token<W> {
        let mut letters = word.known().get(offset..).unwrap_or("").chars();
        while let Some(letter) = letters.next() {
            offset += letter.len_utf8();
            let name = format!("-{letter}");
            let attached = match self.syntax.letter(&name, letters.as_str()) {
                Letter::Ignored => continue,
                Letter::Flag => {
                    self.group = Some(Group { word, offset });
                    None
                }
                Letter::Valued { separator_bytes } if offset < word.text().len() => {
                    word.after(offset + separator_bytes)
                }
                Letter::Valued { .. } | Letter::Last => None,
            };
            return self.option(name, attached);
        }
        Token::EndOfGroup(word.clone())
    }
}

impl<S: Syntax<W>, W: Word> Iterator for Parser<'_, S, W> {
    type Item = Token<W>;

    fn next(&mut self) -> Option<Token<W>> {
        if let Some(group) = self.group.take() {
            return Some(self.next_in_group(group));
        }
        let word = self.next_word()?;
        if self.have_options_ended {
            return Some(Token::Operand(word.clone()));
        }
        if word.text() == "--" {
            return Some(Token::DoubleDash);
        }
        Some(match self.syntax.form(word) {
            Form::Operand => Token::Operand(word.clone()),
            Form::Single { name, value } => self.option(name, value),
            Form::Group => {
                let offset = "-".len();
                self.next_in_group(Group { word, offset })
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `-o` and `--out` take a value, `--pair` takes two, `-i` takes a suffix, and digits count.
    struct Example;

    impl Syntax<&str> for Example {
        fn form<'a>(&self, word: &&'a str) -> Form<&'a str> {
            if word.starts_with("--") {
                Form::Single {
                    name: word.option_name().to_owned(),
                    value: word.option_value(),
                }
            } else if word.starts_with('-') {
                Form::Group
            } else {
                Form::Operand
            }
        }

        fn letter(&self, option: &str, rest: &str) -> Letter {
            match option {
                "-5" => Letter::Ignored,
                "-i" => Letter::Last,
                "-o" => Letter::Valued {
                    separator_bytes: usize::from(rest.starts_with('=')),
                },
                _ => Letter::Flag,
            }
        }

        fn arity(&self, option: &str) -> Arity {
            match option {
                "-o" | "--out" => Arity::One,
                "--pair" => Arity::Two,
                _ => Arity::Zero,
            }
        }
    }

    /// Shows an option's value as `name:value`, an operand as `<text>` and a group's end as `.`.
    fn parsed(line: &str) -> String {
        let words: Vec<_> = line.split(' ').collect();
        let mut parser = Parser::new(&Example, &words);
        let mut shown = Vec::new();
        while let Some(token) = parser.next() {
            match token {
                Token::Option { name, value } => match value {
                    Some(value) => shown.push(format!("{name}:{value}")),
                    None => shown.push(name),
                },
                Token::Operand(text) => shown.push(format!("<{text}>")),
                Token::DoubleDash => parser.end_options(),
                Token::EndOfGroup(_) => shown.push(".".to_owned()),
            }
        }
        shown.join(" ")
    }

    #[test]
    fn a_value_is_attached_or_is_the_next_word() {
        assert_eq!(parsed("-oa -o=b -o c d"), "-o:a -o:b -o:c <d>");
        assert_eq!(parsed("--out=a=b --out -c"), "--out:a=b --out:-c");
        assert_eq!(parsed("--out= a -o= b -o"), "--out: <a> -o: <b> -o");
    }

    #[test]
    fn a_group_ends_at_the_option_that_takes_its_rest() {
        assert_eq!(parsed("-r5é a"), "-r -é . <a>");
        assert_eq!(parsed("-rof -ri.bak a"), "-r -o:f -r -i <a>");
    }

    #[test]
    fn a_pair_of_values_is_passed_over() {
        assert_eq!(parsed("--pair a -b c"), "--pair <c>");
    }

    #[test]
    fn a_double_dash_ends_the_options_unless_it_is_a_value() {
        assert_eq!(parsed("-o -- --a -- -b --"), "-o:-- --a <-b> <-->");
    }
}
