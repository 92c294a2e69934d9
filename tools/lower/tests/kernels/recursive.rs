// The first kernels have a stack with a bound, and the others do not.
use core::fmt;
use core::hint::black_box;
use devicertl::*;

panic_handler!(formatted);

fn walk(depth: u32, parent: &[u32; 4]) -> u32 {
    let own = black_box(parent.map(|x| x + 1));
    if depth == 0 { own[0] } else { walk(depth - 1, &own) ^ own[1] }
}

fn divisor(a: u32, b: u32) -> u32 {
    if b == 0 { a } else { divisor(b, a % b) }
}

#[derive(Debug)]
pub struct Point { pub x: u32, pub others: (u8, Option<u32>) }

kernel! {
    pub fn in_tail_position(a: u32, b: u32) { black_box(divisor(a, b)); }
    pub fn formatting(x: u32) { println!("{:#?} {x}", Point { x, others: (1, Some(x)) }) }
    pub fn formatting_of_all_kinds(x: &[f32], at: usize) {
        let text = &black_box("größe")[at..];
        println!("{x:8.2?} {:>9} {text:?} {:e} {:?}", &&text, x[0], (at..9, Ok::<_, u8>('x'), format_args!("{at:#x}")));
    }
    pub fn formatting_of_an_object(x: u32) { println!("{}", black_box(&x as &dyn fmt::Display)) }
    pub fn by_an_object(x: u32) { black_box(black_box(&(|y| x + y) as &dyn Fn(u32) -> u32)(1)); }
    pub fn by_a_pointer(x: u32) { black_box(black_box(divisor as fn(u32, u32) -> u32)(x, 6)); }
    pub unsafe fn promised() {
        unsafe { thread::assume_stack_suffices() };
        black_box(walk(black_box(3), &[0; 4]));
    }
}

kernel! { pub fn directly(depth: u32) { black_box(walk(depth, &[0; 4])); } } // REFUSED: in `directly`, `recursive::walk` can call itself

pub struct Knot(fn(&Knot, u64) -> u64);

fn tie(knot: &Knot, depth: u64) -> u64 {
    if depth == 0 { 0 } else { black_box((knot.0)(knot, depth - 1)) }
}

kernel! { pub fn through_data(depth: u64) { tie(black_box(&Knot(tie)), depth); } } // REFUSED: in `through_data`, `recursive::tie` can

struct Nested(u32);

impl fmt::Display for Nested {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 == 0 { Ok(()) } else { write!(out, "({})", Nested(self.0 - 1)) }
    }
}

kernel! { pub fn through_formatting(depth: u32) { println!("{}", Nested(depth)) } } // REFUSED: in `through_formatting`, `<recursive::Nested as
