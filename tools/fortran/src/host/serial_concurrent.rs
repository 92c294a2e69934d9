//! Refuses a `do concurrent` that flang leaves on the host although it was asked to offload it.
//!
//! ```text
//! !$omp target data map(a)
//! do concurrent (i = 1:n); select case (a(i)); …     ! runs on the host's copy of `a`
//! ```
//!
//! It changes nothing. flang does that with any loop whose body branches. Where the file keeps no data on
//! the device, the loop is probably only slow, and gets a warning.

use anyhow::{Result, ensure};

use crate::mlir::Module;
use crate::omp::{DATA_CONSTRUCTS, TARGET};
use crate::scope::rewrite;

/// The module has this attribute if the command line has that request.
pub const OFFLOADS_CONCURRENT: &str = "devicertl.offloads_do_concurrent";
const LOOPS: [&str; 4] = [
    "omp.loop_nest",
    "fir.do_concurrent.loop",
    "fir.do_loop",
    TARGET,
];

pub fn run(module: &mut Module) -> Result<()> {
    if !module.op.has(OFFLOADS_CONCURRENT) {
        return Ok(());
    }
    let keeps_data = module.op.all().any(|op| op.is_any(DATA_CONSTRUCTS));
    let mut reported = Vec::new();
    rewrite(module, &["fir.store"], |store, builder, scope| {
        // Only the index of such a loop has a name in the source, and no place among the variables.
        let declaration = scope.named(&store.operands[1], "hlfir.declare");
        let local = declaration.and_then(|it| scope.named(&it.operands[0], "fir.alloca"));
        let index =
            local.filter(|it| it.has("bindc_name") && !it.has("uniq_name") && !it.has("pinned"));
        let is_on_host = !scope.function.has("omp.declare_target")
            && !scope.enclosing.iter().any(|it| LOOPS.contains(&&**it));
        if let Some(position) = index
            .filter(|_| is_on_host)
            .map(|it| scope.module.position(it))
        {
            let problem = format!(
                "{position}: flang runs this `do concurrent` on the host, since its body has `select case`, \
                 `exit`, `cycle` or `goto`. Use `if` instead, or write the loop with `!$omp target teams loop`."
            );
            ensure!(
                !keeps_data,
                "{problem} It would not see the data on the device."
            );
            if !reported.contains(&position) {
                eprintln!("devicertl: warning: {problem}");
                reported.push(position);
            }
        }
        builder.push(store);
        Ok(())
    })
}
