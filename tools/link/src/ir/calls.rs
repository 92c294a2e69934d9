//! Typed views of the calls with which compilers open regions, dispatch loops and reduce variables.

use devicertl::protocol::schedule;
use devicertl_llvm::{
    Attribute, Block, Builder, Call, Function, Instruction, Linkage, Module, Opcode, Value,
};

use super::code::Code;
use super::marks::{Mark, Origin, Role};
use super::names::{clang, entry};
use super::strided_loop::IndexType;

/// The size of each element of an array of captures or of a list of reduction variables.
pub const SLOT_BYTES: u64 = 8;

/// A call that opens a parallel region.
#[derive(Clone, Copy, PartialEq)]
pub struct Fork<'m>(pub Call<'m>);

impl<'m> Fork<'m> {
    const THREAD_NUMBER: usize = 1;
    const CONDITION: usize = 2;
    const THREADS: usize = 3;
    const BODY: usize = 5;
    const WRAPPER: usize = 6;
    const CAPTURES: usize = 7;
    const COUNT: usize = 8;
    /// A region's function has this many parameters before its captures.
    pub const FIXED_PARAMETERS: usize = 2;

    pub fn of(value: Value<'m>) -> Option<Self> {
        let call = value.as_call()?;
        (call.target_name() == clang::PARALLEL).then_some(Self(call))
    }

    pub fn all_in(function: Function<'m>) -> Vec<Self> {
        Vec::from_iter(function.calls().filter_map(|call| Self::of(call.value())))
    }

    pub fn all(module: &'m Module<'_>) -> Vec<Self> {
        let calls = module.function(clang::PARALLEL).map(Function::call_sites);
        calls.into_iter().flatten().map(Self).collect()
    }

    /// The construct's position in the source.
    pub fn source(self) -> Value<'m> {
        self.0.operand(0)
    }

    pub fn set_thread_number(self, number: Value<'_>) {
        self.0.set_operand(Self::THREAD_NUMBER, number);
    }

    /// The values of its `if` and `num_threads` clauses. The second is not positive if there is none.
    pub fn clauses(self) -> [Value<'m>; 2] {
        [Self::CONDITION, Self::THREADS].map(|index| self.0.operand(index))
    }

    /// The region's function, if the module has its body.
    pub fn body(self) -> Option<Function<'m>> {
        let body = self.0.operand(Self::BODY).as_function();
        body.filter(|body| body.is_defined())
    }

    /// The form of the region that workers call. A region of an SPMD kernel has none.
    pub fn wrapper(self) -> Option<Function<'m>> {
        self.0.operand(Self::WRAPPER).as_function()
    }

    /// The array of the region's captures.
    pub fn captures(self) -> Value<'m> {
        self.0.operand(Self::CAPTURES)
    }

    /// Has it run `body`, which takes its captures from the array `captures`.
    pub fn set_region(self, body: Function<'_>, captures: Value<'_>) {
        let count = body.parameters().len() - Self::FIXED_PARAMETERS;
        let count = self.0.operand(Self::COUNT).ty().constant(count as u64);
        self.0.set_operand(Self::BODY, body.value());
        self.0.set_operand(Self::CAPTURES, captures);
        self.0.set_operand(Self::COUNT, count);
    }

    /// Whether it is the `parallel` of `distribute parallel for`, which passes the team's bounds first.
    pub fn takes_bounds(self) -> bool {
        let parameters = self.body().map_or(Vec::new(), Function::parameters);
        let first = parameters.get(Self::FIXED_PARAMETERS);
        first.is_some_and(|first| first.name() == ".previous.lb.")
    }

    /// Gives the region the form in which workers can run it.
    pub fn add_wrapper(self, code: &'m Code<'_, '_>) {
        let Some(body) = self.body() else {
            return;
        };
        let (context, pointer) = (code.context(), code.context().pointer());
        let parameters = [context.integer(16), context.integer(32)];
        let name = format!("{}_wrapper", body.name());
        let wrapper = code.add_function(&name, context.void().function(&parameters));
        adopt_helper(wrapper, body);
        let builder = Builder::at_end(wrapper.add_block());
        let [number, list] =
            [context.integer(32), pointer].map(|ty| builder.generic(wrapper.add_local(ty).value()));
        builder.store(wrapper.parameters()[1], number);
        code.call(&builder, "__kmpc_get_shared_variables", &[list]);
        let captures = builder.load(pointer, list).value();
        let own = load_captures(&builder, captures, body, 0);
        builder.call(body, &[&[number, number], &own[..]].concat());
        builder.finish();
        self.0.set_operand(Self::WRAPPER, wrapper.value());
    }
}

/// A direct call of an outermost region, in an SPMD-ized kernel.
///
/// A region's second parameter points to a number that clang's code never reads. Here that is the size
/// of the team, or zero if the region is one for the whole block.
#[derive(Clone, Copy)]
pub struct RegionCall<'m>(pub Call<'m>);

impl<'m> RegionCall<'m> {
    const SIZE: usize = 1;

    pub fn of(call: Call<'m>) -> Option<Self> {
        call.target()
            .is_some_and(Role::is_region)
            .then_some(Self(call))
    }

    pub fn all_in(function: Function<'m>) -> Vec<Self> {
        function.calls().filter_map(Self::of).collect()
    }

    /// Loads the size of the team, in front of the call.
    pub fn size(self, module: &'m Module<'_>) -> Value<'m> {
        let (builder, ty) = (Builder::before(*self.0), module.context().integer(32));
        builder.load(ty, self.0.operand(Self::SIZE)).value()
    }

    /// Loads the size of the team, inside `region`.
    pub fn size_within(
        module: &'m Module<'_>,
        builder: &Builder<'m>,
        region: Function<'m>,
    ) -> Value<'m> {
        let address = region.parameters()[Self::SIZE];
        builder.load(module.context().integer(32), address).value()
    }
}

/// Loads the captures of `body` from the array `captures`, but for the first that are `skipped`.
pub fn load_captures<'m>(
    builder: &Builder<'m>,
    captures: Value<'m>,
    body: Function<'m>,
    skipped: usize,
) -> Vec<Value<'m>> {
    let parameters = body.parameters().into_iter().skip(Fork::FIXED_PARAMETERS);
    let load = |(index, parameter): (u64, Value<'m>)| {
        let slot = builder.offset(captures, index * SLOT_BYTES);
        builder.load(parameter.ty(), slot).value()
    };
    (0..).zip(parameters).skip(skipped).map(load).collect()
}

/// Makes the new function `helper` a private one for the same chip as `model`.
pub fn adopt_helper(helper: Function<'_>, model: Function<'_>) {
    helper.set_linkage(Linkage::Internal);
    helper.add(Attribute::Flag("convergent"));
    Origin::of(model).inspect(|origin| origin.put_on(helper));
    for key in ["target-cpu", "target-features"] {
        (model.text(key)).inspect(|value| helper.add(Attribute::Text(key, value)));
    }
}

/// A call that starts a loop whose threads ask for their chunks.
#[derive(Clone, Copy)]
pub struct DispatchInit<'m> {
    pub call: Call<'m>,
    pub ty: IndexType,
}

impl<'m> DispatchInit<'m> {
    pub fn all_in(function: Function<'m>) -> Vec<Self> {
        let of =
            |call| IndexType::of_call(call, "__kmpc_dispatch_init_").map(|ty| Self { call, ty });
        function.calls().filter_map(of).collect()
    }

    /// One of [`schedule`], without its modifiers.
    pub fn schedule(self) -> Option<i32> {
        Some(self.call.operand(2).as_integer()? as i32 & !schedule::MODIFIERS)
    }

    /// Its lower and upper bound, and its chunk size.
    pub fn bounds_and_chunk(self) -> [Value<'m>; 3] {
        [3, 4, 6].map(|index| self.call.operand(index))
    }

    /// The calls in its function that ask for a chunk of such a loop.
    pub fn requests(self) -> Vec<Call<'m>> {
        let name = self.ty.entry("__kmpc_dispatch_next_");
        Vec::from_iter(
            self.call
                .function()
                .calls()
                .filter(|it| it.target_name() == name),
        )
    }
}

/// Whose values a reduction combines.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Team,
    League,
}

/// A compiler's call that reduces a list of private variables. It gives 1 to the thread that is to
/// combine the total with the originals.
#[derive(Clone, Copy)]
pub struct Reduce<'m> {
    pub call: Call<'m>,
    pub scope: Scope,
    list_index: usize,
}

impl<'m> Reduce<'m> {
    /// The entry point that gives the host's records, just before a reduction over the teams.
    pub const BUFFER: &'static str = "__kmpc_reduction_get_fixed_buffer";

    pub fn of(call: Call<'m>) -> Option<Self> {
        let (scope, list_index) = match &*call.target_name() {
            "__kmpc_nvptx_parallel_reduce_nowait_v2" => (Scope::Team, 2),
            "__kmpc_nvptx_teams_reduce_nowait_v2" => (Scope::League, 4),
            // clang 23's.
            "__kmpc_gpu_xteam_reduce_nowait" => (Scope::League, 1),
            _ => return None,
        };
        Some(Self {
            call,
            scope,
            list_index,
        })
    }

    pub fn all_in(function: Function<'m>) -> Vec<Self> {
        function.calls().filter_map(Self::of).collect()
    }

    /// The array of the addresses of the private variables.
    pub fn list(self) -> Value<'m> {
        self.call.operand(self.list_index)
    }

    /// The callback that moves such a list between lanes.
    pub fn shuffle(self) -> Option<Function<'m>> {
        self.call.operand(self.list_index + 1).as_function()
    }

    /// The function that combines two such lists, which that callback calls.
    pub fn combiner(self) -> Option<Function<'m>> {
        let mut callees = self.shuffle()?.calls().filter_map(Call::target);
        callees.find(|it| it.is_defined())
    }

    /// The locals in which that callback keeps another lane's variables. They follow its parameters
    /// and a list.
    pub fn remote_copies(self) -> Vec<Instruction<'m>> {
        let copies = self.shuffle().into_iter().flat_map(|shuffle| {
            let code = shuffle.entry().instructions();
            let locals = code.filter(|each| each.opcode() == Opcode::LLVMAlloca);
            locals.skip(shuffle.parameters().len() + 1)
        });
        copies.collect()
    }

    /// The branch whose first edge leads to the code that combines with the originals, and the block that
    /// comes after that code.
    pub fn combination(self) -> Option<(Instruction<'m>, Block<'m>)> {
        let branch = self.call.block().terminator();
        let test = branch.condition()?.as_instruction()?;
        test.source(Opcode::LLVMICmp)
            .filter(|&tested| tested == self.call.value())?;
        match branch.block().successors()[..] {
            [_, done] => Some((branch, done)),
            _ => None,
        }
    }

    /// Replaces the call by `result`, and drops the request for the host's records that it made.
    pub fn replace_with(self, result: Value<'_>) {
        let is_buffer = |call: &Call| call.target_name() == Self::BUFFER;
        let buffer = self.call.operand(1).as_call().filter(is_buffer);
        self.call.replace_with(result);
        buffer
            .filter(|buffer| buffer.users().is_empty())
            .inspect(|buffer| buffer.erase());
    }
}

/// A call of the runtime's typed reduction over a kernel's teams.
#[derive(Clone, Copy)]
pub struct LeagueReduce<'m>(Call<'m>);

impl<'m> LeagueReduce<'m> {
    const BYTES: usize = 5;
    const RECORDS: usize = 6;

    pub fn of(call: Call<'m>) -> Option<Self> {
        (call.target_name() == entry::REDUCE_LEAGUE).then_some(Self(call))
    }

    /// The size of a record.
    pub fn bytes(self) -> u64 {
        self.0.operand(Self::BYTES).as_integer().unwrap_or_default() as u64
    }

    /// Says how many records the host provides.
    pub fn set_records(self, count: u64) {
        let ty = self.0.operand(Self::RECORDS).ty();
        self.0.set_operand(Self::RECORDS, ty.constant(count));
    }
}
