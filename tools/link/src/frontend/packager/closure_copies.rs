//! Keeps libomptarget from writing a pointer over the copy of `*this` in a mapped closure.
//!
//! clang asks it to translate a closure's `this`, also where the lambda has captured `[*this]`. Without its bit
//! for a pointer, that map is a literal which no parameter takes. Legal since the field holds no pointer.

use super::launches::{IMPLICIT, LITERAL, Launch, POINTER_AND_OBJECT};
use crate::analysis::addresses::is_copy_of_this;

const CAPTURE: i64 = POINTER_AND_OBJECT | LITERAL | IMPLICIT;

/// False if `launch` has no such map.
pub fn protect(launch: &Launch<'_, '_>) -> bool {
    let (mut types, mut is_changed) = (Vec::new(), false);
    for (number, entry) in launch.entries().into_iter().enumerate() {
        let field = || entry.start.or_else(|| launch.deferred_start(number));
        let is_copy = entry.map_type & CAPTURE == CAPTURE && field().is_some_and(is_copy_of_this);
        types.push(entry.map_type & !if is_copy { POINTER_AND_OBJECT } else { 0 });
        is_changed |= is_copy;
    }
    is_changed && launch.set_map_types(&types)
}
