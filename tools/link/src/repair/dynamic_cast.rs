//! Makes `dynamic_cast` work without type information, which clang leaves out of device code.
//!
//! ```text
//! call @__devicertl_find_part(%object, %source, bytes, @name<To>, @name<From>)
//!   =>   select (the object's table is that of Derived), (%object + the offset of its To), … null
//! ```
//!
//! The header `device.h` turns each cast into that call. Virtual tables carry marks that say which classes
//! each of their parts serves, and the host's type information says which bases are not public. Legal
//! since the program has the tables of all classes that its device code constructs.

use std::collections::BTreeSet;

use anyhow::Result;
use devicertl_llvm::{Builder, Call, Module, Opcode, Predicate, Value, Variable};

use crate::ir::code::Program;
use crate::ir::names::entry;
use crate::ir::naming::demangle;
use crate::ir::source_facts::SourceFact;

/// A part's distance from the start of its object, negated, lies this far before its table's address.
const OFFSET_TO_TOP_BYTES: u64 = 16;

/// A class's virtual tables, which are one variable.
struct Tables<'m> {
    variable: Variable<'m>,
    /// Demangled.
    name: String,
    /// Each offset at which an object can point, with a class that such an object then has.
    marks: Vec<(u64, Value<'m>)>,
}

impl<'m> Tables<'m> {
    /// The class of a whole object that has them, or of such a base while it is constructed.
    fn class(&self) -> Option<&str> {
        let in_construction = self.name.strip_prefix("construction vtable for ");
        let in_construction = in_construction.and_then(|rest| Some(rest.split_once("-in-")?.0));
        self.name.strip_prefix("vtable for ").or(in_construction)
    }

    /// The marks that stand for their class. That of a class which is private to a file has no name.
    ///
    /// The first table has the class's mark and those of some bases, which are in more of `all`.
    fn own_marks(&self, all: &[Self]) -> Vec<Value<'m>> {
        let first = self.marks.iter().map(|&(offset, _)| offset).min();
        let own = self
            .marks
            .iter()
            .filter(|&&(offset, _)| Some(offset) == first);
        let count = |mark| {
            all.iter()
                .flat_map(|each| &each.marks)
                .filter(|&&(_, other)| other == mark)
                .count()
        };
        let counted: Vec<_> = own.map(|&(_, mark)| (count(mark), mark)).collect();
        let fewest = counted.iter().map(|&(count, _)| count).min();
        let rarest = counted
            .into_iter()
            .filter(|&(count, _)| Some(count) == fewest);
        rarest.map(|(_, mark)| mark).collect()
    }

    /// The offsets that have all the `wanted` marks.
    fn offsets_with(&self, wanted: &[Value<'m>]) -> Vec<u64> {
        let mut offsets: Vec<_> = self.marks.iter().map(|&(offset, _)| offset).collect();
        offsets.sort_unstable();
        offsets.dedup();
        offsets.retain(|&offset| {
            wanted
                .iter()
                .all(|&mark| self.marks.contains(&(offset, mark)))
        });
        offsets
    }
}

pub fn run(program: &mut Program<'_, '_>) -> Result<()> {
    let casts = program.calls_of(entry::FIND_PART);
    if casts.is_empty() {
        return Ok(());
    }
    let tables = |variable| Tables {
        variable,
        name: demangle(&variable.name()),
        marks: variable.class_marks(),
    };
    let mut all: Vec<_> = program.variables().into_iter().map(tables).collect();
    all.retain(|tables| !tables.marks.is_empty());
    let class = |symbol: String| demangle(&symbol).replacen("typeinfo for ", "", 1);
    let hidden = SourceFact::HiddenBase.read(program).into_iter();
    let hidden = BTreeSet::from_iter(hidden.map(|(whole, base)| (class(whole), class(base))));
    let is_public = |whole: &str, base: &str| !hidden.contains(&(whole.into(), base.into()));

    for cast in casts {
        let [Some(to), Some(from)] = [3, 4].map(|index| class_named_by(cast.operand(index))) else {
            continue;
        };
        // A class without tables is never constructed, alone or as a base. Classes that are private
        // to different files can have one name.
        let named = all.iter().filter(|tables| tables.class() == Some(&to));
        let mut classes: Vec<_> = named.map(|tables| tables.own_marks(&all)).collect();
        classes.dedup();
        let mut result = cast.ty().zero();
        for marks in classes {
            for tables in &all {
                let (offsets, whole) = (tables.offsets_with(&marks), tables.class().unwrap_or(""));
                // The cast goes to any part that is public and the only one of its class. Failing that,
                // it goes only to a part of which the source is a public base.
                let must_hold_source =
                    offsets.len() > 1 || !is_public(whole, &to) || !is_public(whole, &from);
                if !must_hold_source || is_public(&to, &from) {
                    result = choose(program, cast, tables, (&offsets, must_hold_source), result);
                }
            }
        }
        cast.replace_with(result);
    }
    Ok(())
}

/// The class for which `function` is an instance of the header's template.
fn class_named_by(function: Value<'_>) -> Option<String> {
    let name = demangle(&function.without_casts().name());
    let class = name.strip_prefix("void __devicertl::name<")?;
    Some(class.strip_suffix(">()")?.trim_end().to_owned())
}

/// The part that belongs to one of `offsets` if the object has these `tables`, and else `other`.
fn choose<'m>(
    program: &'m Module<'_>,
    cast: Call<'m>,
    tables: &Tables<'m>,
    (offsets, must_hold_source): (&[u64], bool),
    mut other: Value<'m>,
) -> Value<'m> {
    let (builder, word) = (Builder::before(*cast), program.context().integer(64));
    let [object, source, class_bytes] = [0, 1, 2].map(|index| cast.operand(index));
    let is_within = |address: Value<'m>, start: Value<'m>, bytes: Value<'m>| {
        let [address, start] =
            [address, start].map(|each| builder.cast(Opcode::LLVMPtrToInt, each, word));
        builder.compare(
            Predicate::LLVMIntULT,
            builder.binary(Opcode::LLVMSub, address, start),
            bytes,
        )
    };
    for &offset in offsets {
        // Every kernel must see the one copy that objects point to.
        tables.variable.give_identity();
        let start = builder.generic(tables.variable.value());
        let bytes = program.layout().size(tables.variable.content_type());
        // A class with no virtual function of its own points just past the end.
        let own_table = builder.load(program.context().pointer(), object).value();
        let mut is_found = is_within(own_table, builder.offset(start, 1), word.constant(bytes));
        let to_top = builder
            .load(word, builder.offset(start, offset - OFFSET_TO_TOP_BYTES))
            .value();
        let distance = builder.binary(Opcode::LLVMSub, word.zero(), to_top);
        let part = builder.index(program.context().integer(8), object, distance);
        if must_hold_source {
            // The size is zero unless the source's class is a base of the wanted one.
            is_found = builder.binary(
                Opcode::LLVMAnd,
                is_found,
                is_within(source, part, class_bytes),
            );
        }
        other = builder.select(is_found, part, other);
    }
    other
}
