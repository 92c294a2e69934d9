//! Runs the [table](table::PASSES) of passes, on the whole program and then on each unit.

mod table;
#[cfg(test)]
mod tests;

use anyhow::{Context as _, Result, bail, ensure};
use devicertl_llvm::{Function, Module};
use devicertl_toolkit::Vendor;

use crate::ir::code::{Code, Program};
use crate::ir::marks::{Mark, Origin};
use crate::ir::runtime::Runtime;
use crate::ir::workspace::{NotSpmd, Plan, Unit, Workspace};
use crate::options::{Options, PassOptions};
use crate::program::split;
use table::PASSES;

/// Why a pass is in the table.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// There is no image without it.
    Required,
    /// Some valid programs are wrong without it.
    Repair,
    /// It only makes code faster. The reference build has none of these.
    Optimization,
}

/// What a pass works on.
#[derive(Clone, Copy)]
enum Run {
    Program(fn(&mut Program<'_, '_>) -> Result<()>),
    /// Each function of the program that one of these has written.
    Functions(
        &'static [Origin],
        for<'m> fn(&'m Code<'_, '_>, Function<'m>) -> Result<()>,
    ),
    /// Cuts the program into units. Without it, all of the program is one.
    Split,
    Unit(fn(&mut Workspace<'_, '_>) -> Result<()>),
    /// A unit whose kernel is being SPMD-ized.
    Spmd(fn(&mut Workspace<'_, '_>, Plan) -> Result<()>),
    /// All units of an AMD image together, after the last optimization.
    Image(fn(&mut Code<'_, '_>) -> Result<()>),
}

struct Pass {
    name: &'static str,
    kind: Kind,
    run: Run,
    summary: &'static str,
    /// The passes without which it must not run.
    needs: &'static [&'static str],
    /// The vendor to whose code it is confined.
    vendor: Option<Vendor>,
}

impl Pass {
    fn named(name: &str) -> Result<&'static Self> {
        let found = PASSES.iter().find(|pass| pass.name == name);
        found
            .with_context(|| format!("there is no pass `{name}`; --list-passes prints their names"))
    }

    fn is_enabled(&self, options: &PassOptions) -> bool {
        let is_left_out = options.is_reference && self.kind == Kind::Optimization
            || options.disabled.iter().any(|name| name == self.name);
        let is_met = |name: &&str| Self::named(name).is_ok_and(|it| it.is_enabled(options));
        !is_left_out && self.needs.iter().all(is_met)
    }

    /// Has `work` run this pass on `subject`, unless it is left out. Before and after that it checks the
    /// code and adds it to `printed`, as far as the options ask.
    fn apply<'c, S>(
        &self,
        subject: &mut S,
        code: for<'s> fn(&'s S) -> &'s Module<'c>,
        options: &Options,
        printed: &mut String,
        work: impl FnOnce(&mut S) -> Result<()>,
    ) -> Result<()> {
        self.announce(code(subject), &options.passes, printed);
        let serves = self.vendor.is_none_or(|vendor| vendor == options.vendor());
        if serves && self.is_enabled(&options.passes) {
            work(subject)?;
        }
        self.inspect(code(subject), &options.passes, printed)
    }

    fn run_on_program(&self, program: &mut Program<'_, '_>) -> Result<()> {
        match self.run {
            Run::Program(run) => run(program),
            Run::Functions(origins, run) => {
                let mut functions = program.definitions();
                functions.retain(|&it| Origin::of(it).is_some_and(|it| origins.contains(&it)));
                functions.into_iter().try_for_each(|it| run(program, it))
            }
            _ => Ok(()),
        }
    }

    fn run_on_unit(&self, workspace: &mut Workspace<'_, '_>) -> Result<()> {
        match (self.run, workspace.plan) {
            (Run::Unit(run), _) => run(workspace),
            (Run::Spmd(run), Some(plan)) => run(workspace, plan),
            _ => Ok(()),
        }
    }

    /// Adds `module` to `printed`, if the options ask to see what the pass gets.
    fn announce(&self, module: &Module<'_>, options: &PassOptions, printed: &mut String) {
        if options.printed_before.iter().any(|name| name == self.name) {
            *printed += &format!("; *** IR before {} ***\n{module}\n", self.name);
        }
    }

    /// Checks `module` and adds it to `printed`, as far as the options ask for that.
    fn inspect(
        &self,
        module: &Module<'_>,
        options: &PassOptions,
        printed: &mut String,
    ) -> Result<()> {
        if options.printed_after.iter().any(|name| name == self.name) {
            *printed += &format!("; *** IR after {} ***\n{module}\n", self.name);
        }
        match options.verifies {
            true => verify(module).with_context(|| format!("after the pass `{}`", self.name)),
            false => Ok(()),
        }
    }
}

fn verify(module: &Module<'_>) -> Result<()> {
    let advice = "the link step has broken this code, which is its own fault. Please report it. \
                  -Xoffload-linker --reference may build the program meanwhile";
    module.verify().context(advice)
}

/// The passes over the whole program, the split, and the passes over each unit.
fn stages() -> (&'static [Pass], &'static Pass, &'static [Pass]) {
    let split = PASSES
        .iter()
        .position(|pass| matches!(pass.run, Run::Split));
    let split = split.expect("the table has one");
    let image = PASSES.partition_point(|pass| !matches!(pass.run, Run::Image(_)));
    (&PASSES[..split], &PASSES[split], &PASSES[split + 1..image])
}

/// Fails unless the passes that `options` name exist, and can be left out if they are to be.
pub fn check(options: &PassOptions) -> Result<()> {
    for name in &options.disabled {
        let is_required = Pass::named(name)?.kind == Kind::Required;
        ensure!(
            !is_required,
            "the pass `{name}` cannot be disabled, since no image can be made without it"
        );
    }
    let mut printed = options.printed_before.iter().chain(&options.printed_after);
    printed.try_for_each(|name| Pass::named(name).map(drop))
}

/// A line for each pass, in order.
pub fn list() -> String {
    let width = PASSES.iter().map(|pass| pass.name.len()).max().unwrap_or(0);
    let line = |pass: &Pass| {
        let kind = match pass.kind {
            Kind::Required => "required",
            Kind::Repair => "repair",
            Kind::Optimization => "optimization",
        };
        format!("{:width$}  {kind:12}  {}\n", pass.name, pass.summary)
    };
    PASSES.iter().map(line).collect()
}

/// Runs the passes over the whole program, and cuts it into units.
pub fn into_units(mut program: Program<'_, '_>) -> Result<Vec<Unit>> {
    let (options, (passes, split, _)) = (program.options, stages());
    let mut printed = String::new();
    let outcome = passes.iter().try_for_each(|pass| {
        pass.apply(
            &mut program,
            |it| it,
            options,
            &mut printed,
            |it| pass.run_on_program(it),
        )
    });
    if outcome.is_ok() {
        split.announce(&program, &options.passes, &mut printed);
    }
    eprint!("{printed}");
    outcome?;
    match split.is_enabled(&options.passes) {
        true => split::into_units(program),
        false => Ok(vec![split::into_one_unit(program)?]),
    }
}

/// A unit after its last pass.
pub struct Compiled<'c> {
    pub module: Module<'c>,
    /// What was decided, for `--explain`.
    pub notes: Vec<String>,
    /// The IR that `--print-before` and `--print-after` have asked for.
    pub printed: String,
}

/// Runs the passes over `unit`. If its kernel turns out not to be SPMD-izable, they start again without that.
pub fn compile<'c>(unit: &Unit, runtime: &Runtime<'c>, options: &Options) -> Result<Compiled<'c>> {
    let mut obstacle: Option<NotSpmd> = None;
    loop {
        let mut workspace = Workspace::open(unit, runtime, options)?;
        obstacle.iter().for_each(|it| workspace.note_general(&it.0));
        let mut printed = String::new();
        let (_, split, passes) = stages();
        split.inspect(&workspace, &options.passes, &mut printed)?;
        let outcome = passes.iter().try_for_each(|pass| {
            let run = |it: &mut Workspace| match obstacle {
                Some(_) if pass.name == table::SPMDIZE => Ok(()),
                _ => pass.run_on_unit(it),
            };
            pass.apply(&mut workspace, |it| it, options, &mut printed, run)
        });
        match outcome.map_err(anyhow::Error::downcast::<NotSpmd>) {
            Ok(()) => {
                verify(&workspace)?;
                let Workspace { code, notes, .. } = workspace;
                let module = code.module;
                return Ok(Compiled {
                    module,
                    notes,
                    printed,
                });
            }
            Err(Ok(found)) => obstacle = Some(found),
            Err(Err(error)) => bail!(error),
        }
    }
}

/// Runs the passes over a whole AMD image.
pub fn finish_image(code: &mut Code<'_, '_>) -> Result<()> {
    let (options, mut printed) = (code.options, String::new());
    let outcome = PASSES.iter().try_for_each(|pass| match pass.run {
        Run::Image(run) => pass.apply(code, |it| it, options, &mut printed, run),
        _ => Ok(()),
    });
    eprint!("{printed}");
    outcome
}
