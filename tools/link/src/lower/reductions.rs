//! Packs a reduction's variables into one record of whole words, which the runtime moves itself.
//!
//! ```text
//! %r = call @__kmpc_nvptx_parallel_reduce_nowait_v2(…, %list, @shuffle, @warp_copy)
//!   =>   copy the variables to %record
//!        %r = call @__devicertl_reduce_team(%record, %spare, wide words, narrow words, @combine)
//!        copy them back
//! ```
//!
//! clang's callbacks move the variables in pieces of eight bytes, whatever their size and alignment, and
//! so overrun odd ones. Of its code only the combiner is left. Legal for variables that can be moved as
//! bytes, and the pass `object-reductions` has taken the others. Where each thread is a team, the teams
//! of a block are reduced first, since the runtime takes one value from each block.

use anyhow::Result;
use devicertl::protocol::ALIGNMENT;
use devicertl_llvm::{Attribute, Builder, Function, Instruction, Linkage, Module, Type, Value};

use crate::analysis::calls::{Functions, with_callees};
use crate::ir::calls::{Reduce, SLOT_BYTES, Scope};
use crate::ir::code::{Code, Program};
use crate::ir::descriptor;
use crate::ir::names::entry;

const WIDE_WORD: u64 = 8;
const NARROW_WORD: u64 = 4;
/// All that an instruction needs. A type does not show its `alignas`.
const MOST_ALIGNMENT: u64 = ALIGNMENT as u64;

struct Field<'m> {
    ty: Type<'m>,
    bytes: u64,
    offset: u64,
    /// The type of the descriptor that the list has in its place, for a Fortran array or allocatable.
    descriptor: Option<Type<'m>>,
}

/// Where each variable of a list lies in a record: wide words first, then narrow ones.
struct Record<'m> {
    fields: Vec<Field<'m>>,
    wide_words: u64,
    narrow_words: u64,
}

impl<'m> Record<'m> {
    fn of(program: &'m Module<'_>, reduce: Reduce<'m>) -> Self {
        let mut variables = reduce.remote_copies().into_iter().peekable();
        let mut fields = Vec::new();
        while let Some(local) = variables.next() {
            // flang follows a descriptor with a local for what it describes, and stores that one's address.
            let is_described = |data: &Instruction| descriptor::is_stored_in(data.value(), local);
            let data = variables.next_if(is_described);
            let ty = data.unwrap_or(local).allocated_type();
            fields.push(Field {
                ty,
                bytes: program.layout().size(ty),
                offset: 0,
                descriptor: data.map(|_| local.allocated_type()),
            });
        }

        // With the most aligned first, none needs padding in front of it.
        let alignment =
            |field: &Field| (1 << field.bytes.trailing_zeros().min(63)).min(MOST_ALIGNMENT);
        let mut order: Vec<_> = fields.iter_mut().collect();
        order.sort_by_key(|field| std::cmp::Reverse(alignment(field)));
        let (mut end, mut wide_end) = (0, 0);
        for field in order {
            field.offset = end;
            end += field.bytes.next_multiple_of(NARROW_WORD);
            if alignment(field) >= WIDE_WORD {
                wide_end = end;
            }
        }
        Self {
            fields,
            wide_words: wide_end / WIDE_WORD,
            narrow_words: (end - wide_end) / NARROW_WORD,
        }
    }

    fn bytes(&self) -> u64 {
        let words = self.wide_words * WIDE_WORD + self.narrow_words * NARROW_WORD;
        words.next_multiple_of(WIDE_WORD).max(WIDE_WORD)
    }

    /// `void(ptr into, ptr from)`, which has `combiner` combine two records.
    fn combine_function(&self, program: &'m Module<'_>, combiner: Function<'m>) -> Function<'m> {
        let (context, pointer) = (program.context(), program.context().pointer());
        let function = program.add_function("combine", context.void().function(&[pointer; 2]));
        function.set_linkage(Linkage::Internal);
        function.add_attributes_of(combiner);
        function.remove_flag("optnone");
        function.remove_flag("noinline");
        function.add(Attribute::Flag("alwaysinline"));
        let builder = Builder::at_end(function.add_block());
        let lists = function.parameters().into_iter().map(|record| {
            let list = function.add_local(pointer.array(self.fields.len() as u64));
            let list = builder.generic(list.value());
            for (index, field) in self.fields.iter().enumerate() {
                let slot = builder.offset(list, index as u64 * SLOT_BYTES);
                let mut variable = builder.offset(record, field.offset);
                if let Some(ty) = field.descriptor {
                    let descriptor = builder.generic(function.add_local(ty).value());
                    descriptor::fill(program, &builder, (descriptor, ty), (variable, field.ty));
                    variable = descriptor;
                }
                builder.store(variable, slot);
            }
            list
        });
        builder.call(combiner, &lists.collect::<Vec<_>>());
        builder.finish();
        function
    }
}

pub fn run(program: &mut Program<'_, '_>) -> Result<()> {
    let kernels = program
        .kernel_info
        .values()
        .filter(|it| it.has_thread_teams);
    let kernels = kernels.filter_map(|info| program.function(&info.name));
    let in_thread_teams = Functions::from_iter(kernels.flat_map(with_callees));
    for function in program.raw_functions() {
        for reduce in Reduce::all_in(function) {
            replace(program, reduce, in_thread_teams.contains(&function));
        }
    }
    Ok(())
}

fn replace<'m>(code: &'m Code<'_, '_>, reduce: Reduce<'m>, has_thread_teams: bool) {
    let (call, list) = (reduce.call, reduce.list());
    let Some(combiner) = reduce.combiner() else {
        return;
    };
    let (context, record) = (code.context(), Record::of(code, reduce));
    let builder = Builder::before(*call);
    let [own, spare] = [(); 2].map(|()| {
        let local = call
            .function()
            .add_local(context.integer(8).array(record.bytes()));
        local.set_alignment(MOST_ALIGNMENT as u32);
        builder.generic(local.value())
    });
    let copy = |to: Value<'m>, from: Value<'m>, field: &Field| {
        if field.ty.is_floating() || field.ty.bits().is_some() {
            builder.store(builder.load(field.ty, from).value(), to);
        } else {
            builder.copy(to, from, field.bytes, code.layout().alignment(field.ty));
        }
    };
    let pair = |(index, field): (usize, &Field)| {
        let slot = builder.offset(list, index as u64 * SLOT_BYTES);
        let mut variable = builder.load(context.pointer(), slot).value();
        if field.descriptor.is_some() {
            variable = builder.load(context.pointer(), variable).value();
        }
        (variable, builder.offset(own, field.offset))
    };
    let places: Vec<_> = record.fields.iter().enumerate().map(pair).collect();
    for (field, &(variable, packed)) in record.fields.iter().zip(&places) {
        copy(packed, variable, field);
    }

    let number = |value| context.integer(32).constant(value);
    let combine = record.combine_function(code, combiner).value();
    let (wide, narrow) = (number(record.wide_words), number(record.narrow_words));
    let mut arguments = vec![own, spare, wide, narrow, combine];
    let mut name = entry::REDUCE_TEAM;
    if reduce.scope == Scope::League {
        if has_thread_teams {
            code.call(&builder, entry::REDUCE_TEAM, &arguments);
        }
        let launch = code.call(&builder, entry::LAUNCH, &[]).value();
        arguments.extend([number(record.bytes()), number(0), launch]);
        name = entry::REDUCE_LEAGUE;
    }
    let has_total = code.call(&builder, name, &arguments);
    for (field, &(variable, packed)) in record.fields.iter().zip(&places) {
        copy(variable, packed, field);
    }
    reduce.replace_with(has_total.value());
}
