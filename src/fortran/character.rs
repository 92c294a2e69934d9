//! The intrinsics on characters. Those that take no descriptor are for the default kind.

use core::cmp::Ordering;
use core::iter::empty;
use core::slice::{Chunks, from_raw_parts};

use super::Source;
use super::descriptor::Descriptor;

/// The shorter text counts as padded with blanks.
fn compare(left: &[u8], right: &[u8]) -> Ordering {
    let padded = |text: &[u8], index| text.get(index).copied().unwrap_or(b' ');
    let orders =
        (0..left.len().max(right.len())).map(|it| padded(left, it).cmp(&padded(right, it)));
    orders.fold(Ordering::Equal, Ordering::then)
}

/// The number, from 1, of the first or last of `count` places that passes `test`, or else 0.
fn find(count: usize, is_backwards: bool, test: impl Fn(&usize) -> bool) -> usize {
    let found = match is_backwards {
        true => (0..count).rfind(test),
        false => (0..count).find(test),
    };
    found.map_or(0, |index| index + 1)
}

fn is_blank(character: &&[u8]) -> bool {
    matches!(character, [b' '] | [b' ', 0] | [b' ', 0, 0, 0])
}

/// The characters of the element of `texts` at `position`, which nothing writes while they are in use.
unsafe fn characters<'a>(texts: Descriptor, position: usize) -> Chunks<'a, u8> {
    // SAFETY: the caller's promise.
    unsafe { texts.text(position) }.chunks(texts.character_bytes().unwrap_or(1))
}

/// That element without the blanks at its end.
pub unsafe fn trimmed<'a>(texts: Descriptor, position: usize) -> &'a [u8] {
    // SAFETY: the caller's promise, and the result is the start of the element.
    unsafe {
        let kept = characters(texts, position).rev().skip_while(is_blank);
        from_raw_parts(texts.element(position), kept.map(<[u8]>::len).sum())
    }
}

/// Sets a default character `variable`, which the caller owns, to `text`, cut or padded.
pub unsafe fn assign_text(variable: Descriptor, text: &[u8]) {
    for (at, byte) in
        (0..variable.element_bytes()).zip(text.iter().chain(core::iter::repeat(&b' ')))
    {
        // SAFETY: the variable has that many bytes.
        unsafe { variable.base().add(at).write(*byte) }
    }
}

/// Makes `result` a copy of `texts`, each rotated left by as many bytes as `distance` gives for it.
unsafe fn rotate(result: Descriptor, texts: Descriptor, distance: fn(Chunks<'_, u8>) -> usize) {
    // SAFETY: the caller owns the result, whose elements have the length of the texts.
    unsafe {
        result.create(texts, texts.extents());
        for (position, element) in result.elements().enumerate() {
            let text = texts.text(position);
            let rotated = text
                .iter()
                .cycle()
                .skip(distance(characters(texts, position)))
                .take(text.len());
            rotated
                .enumerate()
                .for_each(|(index, &each)| element.add(index).write(each));
        }
    }
}

/// Makes `result` a scalar of that many `copies` of `text`, whose characters are those of `model`.
unsafe fn repeat(result: Descriptor, model: Descriptor, text: &[u8], copies: usize) {
    // SAFETY: the caller owns the result, which gets room for them all.
    unsafe {
        result.create_as(model.header().kind, text.len() * copies, None, empty());
        for copy in 0..copies {
            result
                .base()
                .add(copy * text.len())
                .copy_from(text.as_ptr(), text.len());
        }
    }
}

entry_points! {
    fn CharacterCompareScalar1(left: *const u8, right: *const u8, left_length: usize, right_length: usize) -> i32 {
        compare(from_raw_parts(left, left_length), from_raw_parts(right, right_length)) as i32
    }

    fn Index1(text: *const u8, length: usize, part: *const u8, part_length: usize, is_backwards: bool) -> usize {
        let places = (length + 1).saturating_sub(part_length);
        find(places, is_backwards, |&at| (0..part_length).all(|it| *text.add(at + it) == *part.add(it)))
    }

    fn Scan1(text: *const u8, length: usize, set: *const u8, members: usize, is_backwards: bool) -> usize {
        find(length, is_backwards, |&at| (0..members).any(|it| *set.add(it) == *text.add(at)))
    }

    fn Verify1(text: *const u8, length: usize, set: *const u8, members: usize, is_backwards: bool) -> usize {
        find(length, is_backwards, |&at| (0..members).all(|it| *set.add(it) != *text.add(at)))
    }

    fn Adjustl(result: Descriptor, texts: Descriptor, _: Source, _: i32) {
        rotate(result, texts, |text| text.take_while(is_blank).map(<[u8]>::len).sum())
    }

    fn Adjustr(result: Descriptor, texts: Descriptor, _: Source, _: i32) {
        rotate(result, texts, |text| text.rev().skip_while(is_blank).map(<[u8]>::len).sum())
    }

    fn Trim(result: Descriptor, text: Descriptor, _: Source, _: i32) {
        repeat(result, text, trimmed(text, 0), 1)
    }

    fn Repeat(result: Descriptor, text: Descriptor, copies: isize, _: Source, _: i32) {
        repeat(result, text, text.text(0), copies.max(0) as usize)
    }
}
