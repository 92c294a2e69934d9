//! The description of a kernel: what the step knows of it, and the constant from which the host
//! reads how to launch it.

use devicertl::protocol::mode;
use devicertl_llvm::{
    Attribute, Call, Function, Instruction, Module, Opcode, Value, Variable, closure,
};
use devicertl_toolkit::Vendor;

use super::names::is_named;

/// What the passes over the whole program tell a kernel's unit. Each fact starts at its safe value.
#[derive(Clone, Debug, Hash)]
pub struct KernelInfo {
    pub name: String,
    /// Whether each of its threads is a team.
    pub has_thread_teams: bool,
    /// Whether a call through a pointer, or into foreign code, may open a region, start a task or set a
    /// control variable.
    pub unseen_code_may_direct_team: bool,
    /// Whether any kernel could have stored the address of a variable in constant memory.
    pub may_meet_constant_memory: bool,
}

impl KernelInfo {
    pub fn new(name: String) -> Self {
        Self {
            name,
            has_thread_teams: false,
            unseen_code_may_direct_team: true,
            may_meet_constant_memory: true,
        }
    }
}

const ENVIRONMENT: &str = "_kernel_environment";

/// The symbols that make up `kernel`.
pub fn symbols_of(kernel: &str) -> [String; 3] {
    ["", ENVIRONMENT, "_dynamic_environment"].map(|suffix| format!("{kernel}{suffix}"))
}

/// `root`, and the parts of the target region of `kernel` that it calls directly. clang names a
/// region's parts after its kernel. From the kernel itself, these hold the serial code of `target`
/// and `teams`. From a parallel region, they hold its body if there is full debug information.
pub fn parts_from<'m>(root: Function<'m>, kernel: Function<'m>) -> Vec<Function<'m>> {
    let prefix = kernel.name();
    let is_part = |callee: &Function| callee.is_defined() && callee.name().starts_with(&prefix);
    let parts = closure([root], |function| {
        Vec::from_iter(function.calls().filter_map(Call::target).filter(is_part))
    });
    let mut parts = Vec::from_iter(parts);
    parts.sort_by_key(|part| part.name());
    parts
}

/// The local that the front end has called `name` in `function`.
pub fn local_named<'m>(function: Function<'m>, name: &str) -> Option<Instruction<'m>> {
    let mut code = function.entry().instructions();
    code.find(|each| each.opcode() == Opcode::LLVMAlloca && is_named(&each.name(), name))
}

/// The fields of a kernel's configuration, by their positions.
#[derive(Clone, Copy)]
pub enum Field {
    UsesWorkerLoop = 0,
    Mode = 2,
    /// Not positive if only the launch knows.
    MaxThreads = 4,
    /// Zero if there is no `num_teams` clause.
    MinTeams = 5,
    /// Not positive if only the launch knows.
    MaxTeams = 6,
    RecordBytes = 7,
    Records = 8,
}

/// The constant from which the host reads how to launch a kernel.
#[derive(Clone, Copy)]
pub struct Environment<'m>(Variable<'m>);

impl<'m> Environment<'m> {
    pub fn of(module: &'m Module<'_>, kernel: &str) -> Option<Self> {
        module.variable(&format!("{kernel}{ENVIRONMENT}")).map(Self)
    }

    fn whole(self) -> Value<'m> {
        self.0.initial_value().expect("clang defines it")
    }

    fn field(self, field: Field) -> Option<Value<'m>> {
        self.whole().part(0)?.part(field as usize)
    }

    pub fn has(self, field: Field) -> bool {
        self.field(field).is_some()
    }

    /// Zero for a negative value.
    pub fn get(self, field: Field) -> u64 {
        let value = self.field(field).and_then(Value::as_integer);
        value.unwrap_or_default().max(0) as u64
    }

    pub fn set(self, field: Field, value: u64) {
        let parts = |whole: Value<'m>| Vec::from_iter((0..).map_while(|index| whole.part(index)));
        let mut outer = parts(self.whole());
        let mut inner = parts(outer[0]);
        inner[field as usize] = inner[field as usize].ty().constant(value);
        outer[0] = outer[0].ty().constant_struct(&inner);
        self.0.define(self.whole().ty().constant_struct(&outer));
    }

    /// Lets a `kernel` that clang has limited to one thread have blocks of the default size.
    pub fn allow_default_block(self, kernel: Function<'_>, vendor: Vendor) {
        let (threads, key, lowest) = match vendor {
            Vendor::Nvidia => (128, "nvvm.maxntid", ""),
            Vendor::Amd => (256, "amdgpu-flat-work-group-size", "1,"),
        };
        // clang 19 states NVIDIA's limit in metadata, and its launches ask for one thread anyway.
        if self.get(Field::MaxThreads) == 1 && kernel.text(key).is_some() {
            self.set(Field::MaxThreads, threads);
            kernel.add(Attribute::Text(key, &format!("{lowest}{threads}")));
            kernel.add(Attribute::Text(
                "omp_target_thread_limit",
                &threads.to_string(),
            ));
        }
    }

    /// One of [`mode`].
    pub fn mode(self) -> u8 {
        self.get(Field::Mode) as u8
    }

    /// Sets the mode. Only a generic kernel has workers.
    pub fn set_mode(self, mode: u8) {
        self.set(Field::Mode, mode.into());
        self.set(Field::UsesWorkerLoop, (mode == mode::GENERIC).into());
    }
}
