//! The passes, in the order in which they run.

use anyhow::{Result, ensure};

use crate::mlir::Module;
use crate::{device, host};

struct Pass(&'static str, fn(&mut Module) -> Result<()>, &'static str);

#[rustfmt::skip]
const FOR_BOTH: &[Pass] = &[
    Pass("data-dependences", host::data_dependences::run, "Gives `target update`, `enter data` and `exit data` their `depend`"),
    Pass("concurrent-loops", host::concurrent_loops::run, "Spreads all indices of `do concurrent`, and brings back what it reduces"),
    Pass("serial-concurrent", host::serial_concurrent::run, "Refuses a `do concurrent` that flang leaves on the host"),
    Pass("lost-reductions", host::lost_reductions::run, "Warns of a reduction whose result never reaches the host"),
    Pass("private-cleanup", host::private_cleanup::run, "Frees the allocatable components of a private variable"),
    // Each of these takes the entries of `map` that the earlier ones have made.
    Pass("device-addresses", host::device_addresses::run, "Gives `use_device_addr` its effect for descriptors and optional arguments"),
    Pass("declared-allocatables", host::declared_allocatables::run, "Copies the data of a `declare target` allocatable"),
    Pass("absent-arguments", host::absent_arguments::run, "Maps nothing for an optional argument that is absent"),
    Pass("target-privates", host::target_privates::run, "Makes a target region's private aggregates on the host"),
    Pass("unused-maps", host::unused_maps::run, "Maps no elements of an array that is only made private"),
    Pass("component-maps", host::component_maps::run, "Maps a component behind a pointer as a variable of its own"),
    Pass("array-spans", host::array_spans::run, "Maps all the bytes from an array's lowest element to its highest"),
    Pass("descriptor-arguments", host::descriptor_arguments::run, "Gives a kernel an array's bounds as arguments"),
    Pass("launch-values", device::host_values::prepare, "Passes by value the loop bounds that a kernel cannot compute"),
];

#[rustfmt::skip]
const FOR_DEVICE: &[Pass] = &[
    // It reads the host's code, which the next one drops.
    Pass("host-values", device::host_values::run, "Computes loop bounds inside the kernel"),
    Pass("device-code", device::device_code::run, "Keeps of the host's module what the device needs"),
    Pass("device-refusals", device::refusals::run, "Refuses what flang would compile wrongly for a GPU"),
    Pass("private-arrays", device::private_arrays::run, "Takes the private copy of an array from the stack"),
    Pass("complex-calls", device::complex_calls::run, "Avoids calls with complex arguments or results"),
    Pass("integer-powers", device::integer_powers::run, "Calls the runtime for powers that flang cannot compile"),
    Pass("formatted-output", device::formatted_output::run, "Gives output with a format its own entry points"),
    // These two need a loop's own bounds, which `schedules` replaces.
    Pass("parallel-loops", device::parallel_loops::run, "Gives a team's threads a `simd` or `loop` in `distribute`"),
    Pass("linear", device::linear::run, "Gives each thread its own `linear` variables"),
    Pass("schedules", device::schedules::run, "Writes out `schedule`, `dist_schedule` and `ordered`"),
    Pass("sections", device::sections::run, "Makes a loop of `sections`"),
    Pass("nowait", device::nowait::run, "Tells the link step which loops have `nowait`"),
];

/// What follows `-mmlir --devicertl-`.
#[derive(Default)]
pub struct Options {
    printed_before: Vec<String>,
    printed_after: Vec<String>,
    disabled: Vec<String>,
    lists: bool,
}

impl Options {
    pub fn add(&mut self, option: &str) -> Result<()> {
        let (names, pass) = match option.split_once('=').unwrap_or((option, "")) {
            ("list-passes", "") => {
                self.lists = true;
                return Ok(());
            }
            ("print-before", pass) => (&mut self.printed_before, pass),
            ("print-after", pass) => (&mut self.printed_after, pass),
            ("disable-pass", pass) => (&mut self.disabled, pass),
            _ => anyhow::bail!("there is no option --devicertl-{option}"),
        };
        ensure!(
            FOR_BOTH.iter().chain(FOR_DEVICE).any(|it| it.0 == pass),
            "there is no pass `{pass}`; -mmlir --devicertl-list-passes prints their names"
        );
        names.push(pass.into());
        Ok(())
    }

    fn run(&self, passes: &[Pass], module: &mut Module) -> Result<()> {
        for Pass(name, run, summary) in passes {
            let is_among = |names: &[String]| names.iter().any(|it| it == name);
            if self.lists {
                println!("{name:24}{summary}");
            }
            if is_among(&self.printed_before) {
                eprintln!("; *** IR before {name} ***\n{}", module.op);
            }
            if !is_among(&self.disabled) {
                run(module)?;
            }
            if is_among(&self.printed_after) {
                eprintln!("; *** IR after {name} ***\n{}", module.op);
            }
        }
        Ok(())
    }
}

/// Repairs the host's module, and gives the device's.
pub fn run(host: &mut Module, options: &Options) -> Result<Module> {
    crate::omp::check_forms(host)?;
    options.run(FOR_BOTH, host)?;
    let mut device = host.clone();
    options.run(FOR_DEVICE, &mut device)?;
    Ok(device)
}
