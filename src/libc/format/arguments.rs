//! Which argument a conversion takes: the next one, or POSIX's numbered one, as in `%2$d`.

use super::Conversion;

/// The values that follow a format. A clone goes on from the same place.
///
/// # Safety
/// The pointer for a `%s` is null or a C string, or as long as its precision. That for a `%n` is
/// to a variable of its length.
pub unsafe trait Arguments: Clone {
    /// The next `int`.
    fn int(&mut self) -> u32;
    /// The bits of the next `long`, pointer or `double`.
    fn word(&mut self) -> u64;
}

/// An argument that a conversion asks for.
#[derive(Clone, Copy)]
pub(super) struct Request {
    /// Its place in the list, from 1, if the format gives that.
    pub number: Option<u32>,
    /// Whether it is a word, and not an `int`.
    pub is_word: bool,
}

pub(super) struct Reader<'a, A> {
    format: &'a [u8],
    /// Stays at the first argument if they are numbered.
    list: A,
    /// Known from the first request on. A format must number all its arguments or none.
    is_numbered: Option<bool>,
}

impl<'a, A: Arguments> Reader<'a, A> {
    pub fn new(format: &'a [u8], list: A) -> Self {
        Self {
            format,
            list,
            is_numbered: None,
        }
    }

    /// Gives `None` if the format does not tell where the argument lies.
    pub fn take(&mut self, request: Request) -> Option<u64> {
        let is_numbered = request.number.is_some();
        if *self.is_numbered.get_or_insert(is_numbered) != is_numbered {
            return None;
        }
        let Some(number) = request.number else {
            return Some(next(&mut self.list, request.is_word));
        };
        let mut list = self.list.clone();
        for earlier in 1..number {
            next(&mut list, is_word(self.format, earlier)?);
        }
        Some(next(&mut list, request.is_word))
    }
}

fn next(list: &mut impl Arguments, is_word: bool) -> u64 {
    match is_word {
        true => list.word(),
        false => list.int().into(),
    }
}

/// Whether the argument with that `number` is a word. Searching the format for each spares a table
/// on the stack, and a limit on their count.
#[inline(never)]
fn is_word(mut format: &[u8], number: u32) -> Option<bool> {
    let mut found = None;
    while found.is_none() {
        if *format.split_off_first()? == b'%' {
            let mut note = |request: Request| {
                if request.number == Some(number) {
                    found = Some(request.is_word);
                }
                Some(0)
            };
            Conversion::parse(&mut format, &mut note)?;
        }
    }
    found
}
