//! Spells a sound ECMAScript pattern as `fancy-regex` reads it.
//!
//! The two differ in much that kernel names call for: `\<` and `[[]` are plain characters only in ECMAScript, and its
//! `\w` is ASCII. So every character and class is written out.

const WORD: &str = "[0-9A-Za-z_]";
const SPACES: &str = r"\t-\r \xA0\x{1680}\x{2000}-\x{200A}\x{2028}\x{2029}\x{202F}\x{205F}\x{3000}\x{FEFF}";
const ANYTHING: &str = r"\x00-\x{10FFFF}";

pub struct Translation {
    pub text: String,
    /// Whether there is a negative look-around.
    pub is_negative: bool,
}

pub fn translate(source: &str) -> Translation {
    // A search tries every start anyway, and with this in front it would take a square number of steps.
    let source = source.strip_prefix(".*").filter(|rest| !rest.starts_with('?')).unwrap_or(source);
    // What `\1` means depends on the groups that follow it, so a first pass finds them.
    let all_groups = Translator::run(source, &[]).groups;
    let Translator { text, is_negative, .. } = Translator::run(source, &all_groups);
    Translation { text, is_negative }
}

#[derive(Default)]
struct Translator<'a> {
    rest: &'a str,
    text: String,
    is_negative: bool,
    /// The name of each capturing group so far.
    groups: Vec<Option<&'a str>>,
    all_groups: &'a [Option<&'a str>],
    open: Vec<OpenGroup>,
}

struct OpenGroup {
    /// Where it starts in the translation.
    start: usize,
    /// Its number, if it captures.
    number: Option<usize>,
    dot_takes_newlines: bool,
}

enum Atom {
    Character(u32),
    Class(String),
}

impl<'a> Translator<'a> {
    fn run(source: &'a str, all_groups: &'a [Option<&'a str>]) -> Self {
        let mut translator = Self { rest: source, all_groups, ..Self::default() };
        while let Some(next) = translator.next() {
            let piece = translator.piece(next);
            translator.text += &piece;
        }
        translator
    }

    fn piece(&mut self, first: char) -> String {
        match first {
            '^' | '$' | '|' | '*' | '+' | '?' => first.into(),
            '.' if self.dot_takes_newlines() => format!("[{ANYTHING}]"),
            '.' => r"[^\n\r\x{2028}\x{2029}]".into(),
            '(' => self.open_group(),
            ')' => self.close_group(),
            '[' => self.class(),
            '{' => self.counts().unwrap_or_else(|| character('{'.into())),
            '\\' if self.take("b") => format!("(?:(?<={WORD})(?!{WORD})|(?<!{WORD})(?={WORD}))"),
            '\\' if self.take("B") => format!("(?:(?<={WORD})(?={WORD})|(?<!{WORD})(?!{WORD}))"),
            '\\' => self.back_reference().unwrap_or_else(|| self.escape().spelled()),
            _ => character(first.into()),
        }
    }

    fn open_group(&mut self) -> String {
        let mut group =
            OpenGroup { start: self.text.len(), number: None, dot_takes_newlines: self.dot_takes_newlines() };
        let opening = if let Some(kind) = ["?:", "?=", "?!", "?<=", "?<!"].into_iter().find(|kind| self.take(kind)) {
            self.is_negative |= kind.ends_with('!');
            format!("({kind}")
        } else if !self.rest.starts_with("?<") && self.take("?") {
            let flags = self.take_until(':');
            let (on, off) = flags.split_once('-').unwrap_or((flags, ""));
            group.dot_takes_newlines = on.contains('s') || group.dot_takes_newlines && !off.contains('s');
            format!("(?{}:", flags.trim_end_matches('-'))
        } else {
            let name = self.take("?<").then(|| self.take_until('>'));
            self.groups.push(name);
            group.number = Some(self.groups.len());
            "(".into()
        };
        self.open.push(group);
        opening
    }

    fn close_group(&mut self) -> String {
        let Some(group) = self.open.pop().filter(|_| self.rest.starts_with(['*', '+', '?', '{'])) else {
            return ")".into();
        };
        // The other syntax refuses to repeat a look-ahead or an empty group, unless it is one of several choices.
        self.text.insert_str(group.start, &format!("(?:[^{ANYTHING}]|"));
        "))".into()
    }

    fn dot_takes_newlines(&self) -> bool {
        self.open.last().is_some_and(|group| group.dot_takes_newlines)
    }

    /// `{2}`, `{2,}` or `{2,5}`. Any other brace is a plain character.
    fn counts(&mut self) -> Option<String> {
        let (counts, rest) = self.rest.split_once('}')?;
        let (least, most) = counts.split_once(',').unwrap_or((counts, ""));
        let is_sound = !least.is_empty() && least.bytes().chain(most.bytes()).all(|byte| byte.is_ascii_digit());
        is_sound.then(|| {
            self.rest = rest;
            format!("{{{counts}}}")
        })
    }

    /// A group that has captured nothing counts as empty.
    fn back_reference(&mut self) -> Option<String> {
        let numbers: Vec<usize> = if self.all_groups.iter().any(Option::is_some) && self.take("k<") {
            let name = self.take_until('>');
            (1..).zip(self.all_groups).filter(|(_, group)| **group == Some(name)).map(|(number, _)| number).collect()
        } else {
            let rest = self.rest.trim_start_matches(|next: char| next.is_ascii_digit());
            let number = self.rest[..self.rest.len() - rest.len()].parse().ok()?;
            if self.rest.starts_with('0') || number > self.all_groups.len() {
                return None;
            }
            self.rest = rest;
            vec![number]
        };
        let is_closed =
            |&number: &usize| number <= self.groups.len() && self.open.iter().all(|group| group.number != Some(number));
        let references: String =
            numbers.into_iter().filter(is_closed).map(|number| format!(r"(?({number})\{number}|)")).collect();
        Some(format!("(?:[^{ANYTHING}]|{references})"))
    }

    fn class(&mut self) -> String {
        let is_negated = self.take("^");
        let mut items = String::new();
        while let Some(first) = self.class_atom() {
            let last = (!self.rest.starts_with("-]") && self.take("-")).then(|| self.class_atom()).flatten();
            items += &match (first, last) {
                (Atom::Character(first), Some(Atom::Character(last))) => {
                    format!("{}-{}", character(first), character(last))
                }
                (first, Some(last)) => first.spelled() + &character('-'.into()) + &last.spelled(),
                (first, None) => first.spelled(),
            };
        }
        match (items.is_empty(), is_negated) {
            (true, true) => format!("[{ANYTHING}]"),
            (true, false) => format!("[^{ANYTHING}]"),
            (false, true) => format!("[^{items}]"),
            (false, false) => format!("[{items}]"),
        }
    }

    /// `None` at the closing bracket.
    fn class_atom(&mut self) -> Option<Atom> {
        Some(match self.next().filter(|&next| next != ']')? {
            '\\' if self.take("b") => Atom::Character(8),
            '\\' => self.escape(),
            plain => Atom::Character(plain.into()),
        })
    }

    /// What follows a backslash.
    fn escape(&mut self) -> Atom {
        let octal_digits = if self.rest.starts_with(['0', '1', '2', '3']) { 3 } else { 2 };
        if let Some(code) = (1..=octal_digits).rev().find_map(|digits| self.take_number(digits, 8)) {
            return Atom::Character(code);
        }
        let letter = self.next().unwrap_or('\\');
        let class = |items: &str| Atom::Class(format!("[{}{items}]", if letter.is_uppercase() { "^" } else { "" }));
        let code = match letter {
            'd' | 'D' => return class("0-9"),
            'w' | 'W' => return class("0-9A-Za-z_"),
            's' | 'S' => return class(SPACES),
            't' => Some(9),
            'n' => Some(10),
            'v' => Some(11),
            'f' => Some(12),
            'r' => Some(13),
            'c' => self.next().map(|control| u32::from(control) % 32),
            'x' => self.take_number(2, 16),
            'u' => self.take_number(4, 16).or_else(|| self.take_braced_number()),
            _ => None,
        };
        Atom::Character(code.unwrap_or(letter.into()))
    }

    fn next(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    fn take(&mut self, expected: &str) -> bool {
        self.rest.strip_prefix(expected).map(|rest| self.rest = rest).is_some()
    }

    fn take_until(&mut self, end: char) -> &'a str {
        let (taken, rest) = self.rest.split_once(end).unwrap_or((self.rest, ""));
        self.rest = rest;
        taken
    }

    fn take_number(&mut self, digits: usize, radix: u32) -> Option<u32> {
        let (number, rest) = self.rest.split_at_checked(digits)?;
        let number = number.chars().try_fold(0, |sum, digit| Some(sum * radix + digit.to_digit(radix)?))?;
        self.rest = rest;
        Some(number)
    }

    fn take_braced_number(&mut self) -> Option<u32> {
        let (digits, rest) = self.rest.strip_prefix('{')?.split_once('}')?;
        let number = u32::from_str_radix(digits, 16).ok().filter(|&number| number <= char::MAX.into())?;
        self.rest = rest;
        Some(number)
    }
}

impl Atom {
    fn spelled(self) -> String {
        match self {
            Self::Character(code) => character(code),
            Self::Class(class) => class,
        }
    }
}

/// No name holds half of a surrogate pair, so the nearest character below stands in for one.
fn character(code: u32) -> String {
    format!(r"\x{{{:X}}}", if char::from_u32(code).is_some() { code } else { 0xD7FF })
}
