//! The affinity format, and what it expands to for the calling thread.

use core::cell::UnsafeCell;

use super::team::{Team, league_size, team_number};
use super::thread_state::ThreadState;
use super::variables::device_state;
use crate::base::abort::abort;
use crate::base::mutex::Mutex;
use crate::collective::fold::Group;
use crate::gpu::Gpu;

/// The longest format that can be set.
pub const MAX_FORMAT_BYTES: usize = 511;
const INITIAL_FORMAT: &[u8] = b"team %t of %T, level %L, thread %n of %N";

/// Each field's letter and name. The last four mean nothing on a GPU.
const FIELDS: [(u8, &[u8]); 10] = [
    (b't', b"team_num"),
    (b'T', b"num_teams"),
    (b'L', b"nesting_level"),
    (b'n', b"thread_num"),
    (b'N', b"num_threads"),
    (b'a', b"ancestor_tnum"),
    (b'H', b"host"),
    (b'P', b"process_id"),
    (b'i', b"native_thread_id"),
    (b'A', b"thread_affinity"),
];

/// *affinity-format-var*, once it is set.
struct Stored {
    lock: Mutex,
    format: UnsafeCell<(Option<usize>, [u8; MAX_FORMAT_BYTES])>,
}

// SAFETY: the format is reached only under the lock.
unsafe impl Sync for Stored {}

device_state! {
    static AFFINITY_FORMAT: Stored = Stored {
        lock: Mutex::new(),
        format: UnsafeCell::new((None, [0; MAX_FORMAT_BYTES])),
    };
}

/// Sets the device's format.
pub fn set_format<G: Gpu>(format: &[u8]) {
    if format.len() > MAX_FORMAT_BYTES {
        abort!(
            G,
            "an affinity format is longer than %llu bytes",
            MAX_FORMAT_BYTES
        );
    }
    AFFINITY_FORMAT.lock.run::<G, _>(|| {
        // SAFETY: under the lock.
        let (length, bytes) = unsafe { &mut *AFFINITY_FORMAT.format.get() };
        bytes[..format.len()].copy_from_slice(format);
        *length = Some(format.len());
    });
}

/// Runs `action` on the device's format.
pub fn with_format<G: Gpu>(action: impl FnOnce(&[u8])) {
    AFFINITY_FORMAT.lock.run::<G, _>(|| {
        // SAFETY: under the lock.
        let (length, bytes) = unsafe { &*AFFINITY_FORMAT.format.get() };
        action(
            length
                .and_then(|length| bytes.get(..length))
                .unwrap_or(INITIAL_FORMAT),
        );
    });
}

/// The value of the field with that `letter` for the calling thread, if it has one.
pub fn field<G: Gpu>(letter: u8) -> Option<i64> {
    let state = ThreadState::current::<G>();
    let ancestor = |level| Team::<G>::at_level(state, level).rank().into();
    Some(match letter {
        b't' => team_number::<G>(state).into(),
        b'T' => league_size::<G>().into(),
        b'L' => state.level().into(),
        b'n' => Team::<G>::innermost(state).rank().into(),
        b'N' => Team::<G>::innermost(state).size().into(),
        b'a' => state.level().checked_sub(1).map_or(-1, ancestor),
        _ => return None,
    })
}

/// Passes each byte of the expansion of `format` to `put`. A field is `%[0][.][width]letter` or
/// `%[0][.][width]{name}`. One that `value` does not know becomes `undefined`.
pub fn expand(mut format: &[u8], value: impl Fn(u8) -> Option<i64>, mut put: impl FnMut(u8)) {
    while let Some(&byte) = format.split_off_first() {
        if byte != b'%' || skip(&mut format, b'%') {
            put(byte);
            continue;
        }
        let pads_with_zeros = skip(&mut format, b'0');
        let is_right_justified = skip(&mut format, b'.');
        let mut width = 0u16;
        while let [digit @ b'0'..=b'9', rest @ ..] = format {
            width = width
                .saturating_mul(10)
                .saturating_add((digit - b'0').into());
            format = rest;
        }
        let value = take_letter(&mut format).and_then(&value);

        let mut digits = [0; 20];
        let text = value.map_or(&b"undefined"[..], |value| {
            decimal(value.unsigned_abs(), &mut digits)
        });
        let sign: &[u8] = if value.is_some_and(i64::is_negative) {
            b"-"
        } else {
            b""
        };
        let padding = usize::from(width).saturating_sub(sign.len() + text.len());
        let (before, zeros, after) = match is_right_justified {
            true if pads_with_zeros && value.is_some() => (0, padding, 0),
            true => (padding, 0, 0),
            false => (0, 0, padding),
        };
        (0..before).for_each(|_| put(b' '));
        sign.iter().for_each(|&byte| put(byte));
        (0..zeros).for_each(|_| put(b'0'));
        text.iter().for_each(|&byte| put(byte));
        (0..after).for_each(|_| put(b' '));
    }
}

fn skip(text: &mut &[u8], byte: u8) -> bool {
    text.first() == Some(&byte) && text.split_off_first().is_some()
}

fn take_letter(text: &mut &[u8]) -> Option<u8> {
    if !skip(text, b'{') {
        return text.split_off_first().copied();
    }
    let length = text.iter().take_while(|&&byte| byte != b'}').count();
    let name = text.split_off(..length)?;
    skip(text, b'}');
    // Comparing byte by byte needs no `memcmp`.
    let field = FIELDS.iter().find(|(_, known)| known.iter().eq(name))?;
    Some(field.0)
}

fn decimal(mut value: u64, digits: &mut [u8; 20]) -> &[u8] {
    let mut start = digits.len();
    for digit in digits.iter_mut().rev() {
        (*digit, value, start) = (b'0' + (value % 10) as u8, value / 10, start - 1);
        if value == 0 {
            break;
        }
    }
    digits.get(start..).unwrap_or_default()
}
