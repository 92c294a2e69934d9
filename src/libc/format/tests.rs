//! Each kind of conversion against the host's C library.

use core::ffi::{c_char, c_int};
use std::ffi::CString;
use std::string::String;
use std::{format, vec};

use proptest::prelude::*;

use super::{Arguments, Output, write};

unsafe extern "C" {
    fn snprintf(buffer: *mut u8, room: usize, format: *const c_char, ...) -> c_int;
}

/// The same bits for every argument.
#[derive(Clone)]
struct Always(u64);

// SAFETY: the one test with `%s` passes a C string, and none has `%n`.
unsafe impl Arguments for Always {
    fn int(&mut self) -> u32 {
        self.0 as u32
    }

    fn word(&mut self) -> u64 {
        self.0
    }
}

/// Compares the buffers and the lengths. `host` calls `snprintf` with the one argument.
fn check(format: &str, room: usize, bits: u64, host: impl Fn(*mut u8, *const c_char) -> c_int) {
    let (mut ours, mut theirs) = (vec![b'?'; room + 1], vec![b'?'; room + 1]);
    let expected = host(theirs.as_mut_ptr(), CString::new(format).unwrap().as_ptr());
    // SAFETY: the buffer is that long.
    let mut out = unsafe { Output::new(ours.as_mut_ptr(), room) };
    write(&mut out, format.as_bytes(), Always(bits)).unwrap();
    let length = out.finish();
    assert_eq!(
        (String::from_utf8_lossy(&ours), length),
        (String::from_utf8_lossy(&theirs), expected as usize),
        "{format} of {bits:#x}"
    );
}

/// Values with the size of each, which must be the one that is asked for.
#[derive(Clone)]
struct Typed<'a>(&'a [(usize, u64)]);

impl Typed<'_> {
    fn next(&mut self, size: usize) -> u64 {
        let &(passed, value) = self.0.split_off_first().unwrap();
        assert_eq!(passed, size);
        value
    }
}

// SAFETY: its one test passes a C string for `%s`, and has no `%n`.
unsafe impl Arguments for Typed<'_> {
    fn int(&mut self) -> u32 {
        self.next(4) as u32
    }

    fn word(&mut self) -> u64 {
        self.next(8)
    }
}

fn rooms() -> impl Strategy<Value = usize> {
    prop_oneof![0..12usize, Just(1200), Just(1200)]
}

fn doubles() -> impl Strategy<Value = f64> {
    let ties = (-20_000..20_000, 0..12)
        .prop_map(|(count, halvings)| f64::from(count) / f64::from(1 << halvings));
    let nines = (-8..20, 1..17i32)
        .prop_map(|(power, nines)| 10f64.powi(power) * (1.0 - 10f64.powi(-nines)));
    let edges = vec![
        0.0,
        -0.0,
        f64::MAX,
        f64::MIN_POSITIVE.next_down(),
        5e-324,
        f64::NAN,
        f64::NEG_INFINITY,
    ];
    prop_oneof![
        any::<u64>().prop_map(f64::from_bits),
        ties,
        nines,
        prop::sample::select(edges)
    ]
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(4000))]

    #[test]
    fn integers(
        format in "<%[-+ #0]{0,3}([1-9][0-9]?)?(\\.[0-9]{0,2})?(hh|h|l|ll|z)?[diuoxXbB]%%>",
        (value, shift) in (any::<i64>(), 0..64u32),
        room in rooms(),
    ) {
        // SAFETY: the buffer has the room, and the one argument is as wide as any conversion.
        let host = |buffer, format| unsafe { snprintf(buffer, room, format, value >> shift) };
        check(&format, room, (value >> shift) as u64, host);
    }

    /// glibc drops the zeros of `%#g` where rounding carries, against the standard. So `#` is left out there.
    #[test]
    fn floats(
        format in "%([-+ 0]{0,3}([1-9][0-9]?)?(\\.[0-9]{0,2}|\\.800)?[aAeEfFgG]|#[0-9]?(\\.[0-9])?[aef])",
        value in doubles(),
        room in rooms(),
    ) {
        // SAFETY: the buffer has the room, and the one argument is a double.
        let host = |buffer, format| unsafe { snprintf(buffer, room, format, value) };
        check(&format, room, value.to_bits(), host);
    }

    #[test]
    fn numbered_arguments(
        parts in Just(vec!["%1$d", "%2$*1$.*4$f", "%3$-*4$s", "%%", "%5$#lx", "%4$03hd", "%3$.2s"]).prop_shuffle(),
        (width, precision) in (-9..9i32, -2..9i32),
    ) {
        let (format, text) = (CString::new(parts.join("|")).unwrap(), c"text".as_ptr());
        let (mut ours, mut theirs) = ([0; 200], [0; 200]);
        // SAFETY: the buffer has the room, and the arguments are those of the format.
        unsafe { snprintf(theirs.as_mut_ptr(), 200, format.as_ptr(), width, 2.5f64, text, precision, 1i64 << 40) };
        let list = [(4, width as u64), (8, 2.5f64.to_bits()), (8, text as u64), (4, precision as u64), (8, 1 << 40)];
        // SAFETY: the buffer is that long.
        let mut out = unsafe { Output::new(ours.as_mut_ptr(), 200) };
        write(&mut out, format.as_bytes(), Typed(&list)).unwrap();
        prop_assert_eq!(String::from_utf8_lossy(&ours), String::from_utf8_lossy(&theirs));
    }

    #[test]
    fn texts(format in "%-?([1-9])?((\\.[0-9])?s|c|p)", text in "[a-z]{0,12}", room in rooms()) {
        let text = CString::new(text).unwrap();
        // SAFETY: the buffer has the room, and a C string serves each of these conversions.
        let host = |buffer, format| unsafe { snprintf(buffer, room, format, text.as_ptr()) };
        check(&format, room, text.as_ptr() as u64, host);
    }
}

#[test]
fn an_unknown_conversion_or_an_argument_without_a_place_is_refused() {
    for conversion in [
        "", "ls", "lc", "Lf", "y", "m", "w32d", "0$d", "2$d", "1$d %d", "d %1$d", "1$*d",
    ] {
        // SAFETY: nothing is written to no room.
        let mut out = unsafe { Output::new(core::ptr::null_mut(), 0) };
        let format = format!("%{conversion}");
        assert_eq!(write(&mut out, format.as_bytes(), Always(0)), None);
    }
}
