// Tiles that might share their memory, after two that have their own.
use devicertl::tile::Tile;
use devicertl::*;

panic_handler!();

#[inline(never)]
fn make() -> Tile<[u32; 8]> {
    Tile::new(Team::current()) // REFUSED: LINE: it is outside a kernel, or behind recursion or a function pointer
}

kernel! { pub fn twice() { _ = (make(), make()) } }

kernel! { pub fn in_a_loop(count: u32) {
    let mut kept = None;
    for _ in 0..count {
        kept.replace(Tile::<[u32; 8]>::new(Team::current())); // REFUSED: LINE: it is in a loop
    }
} }

kernel! { pub fn by_a_pointer() { core::hint::black_box(make as fn() -> _)(); } }
