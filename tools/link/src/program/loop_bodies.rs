//! Records which lambda or function object a library's kernel runs, so that reports can name it.
//!
//! ```text
//! define @"kernel in RAJA::forall<main::$_0>"() { … call @"main::$_0::operator()" … }
//!   =>   the same, and   @"…_loop_body" = constant { "lambda in main", "app.cpp", 12 }
//! ```
//!
//! The body is a call operator that the kernel reaches, and whose class is among the template
//! arguments of the function around the target region. Legal since no code uses the variable.

use anyhow::Result;
use devicertl_llvm::{AddressSpace, Function, Linkage};
use devicertl_toolkit::records::LoopBody;
use devicertl_toolkit::{qualified_name, target_region_symbol};

use crate::analysis::calls::reached_from;
use crate::ir::code::Program;

const CALL_OPERATOR: &str = "::operator()";
/// How the name of a closure's class begins, with and without linkage.
const LAMBDAS: [&str; 2] = ["{lambda", "$_"];

pub fn run(program: &mut Program<'_, '_>) -> Result<()> {
    for kernel in program.kernels() {
        if let Some(body) = body_of(kernel) {
            let (name, text) = body.variable(&kernel.name());
            let text = program.context().c_string(&text);
            let variable = program.define_constant(&name, text, AddressSpace::Global);
            variable.set_linkage(Linkage::External);
        }
    }
    Ok(())
}

fn body_of(kernel: Function<'_>) -> Option<LoopBody> {
    let symbol = kernel.name();
    let home = qualified_name(target_region_symbol(&symbol)?.0)?;
    let (scope, arguments) = home.split_once('<')?;
    let library = outermost_scope(scope);
    let candidates = reached_from([kernel]).into_iter().filter_map(|function| {
        // `cl` is the mangled name of a call operator, and spares most functions the demangler.
        let name = qualified_name(Some(&function.name()).filter(|it| it.contains("cl"))?)?;
        let (class, _) = name.rsplit_once(CALL_OPERATOR)?;
        let lambda = lambda_name(class);
        // An object whose call has a result is more likely a view of an array, or a reduction's operator.
        let is_body = lambda.is_some() || function.content_type().result().is_void();
        let scope = outermost_scope(class);
        if !is_body || scope == Some("std") || !arguments.contains(class) {
            return None;
        }
        // A library wraps the user's body in objects of its own, which the kernel calls first.
        let rank = (library.is_some() && scope == library, lambda.is_none());
        let (file, line) = function.source_line()?;
        let name = lambda.unwrap_or_else(|| format!("{class}{CALL_OPERATOR}"));
        let file = file.to_string_lossy().into();
        Some((rank, LoopBody { name, file, line }))
    });
    Some(candidates.min_by_key(|&(rank, _)| rank)?.1)
}

/// `RAJA` of `RAJA::policy::forall`.
fn outermost_scope(name: &str) -> Option<&str> {
    let (scope, _) = name.split_once("::")?;
    (!scope.contains(['<', '('])).then_some(scope)
}

/// What to call `class`, if it is that of a closure.
fn lambda_name(class: &str) -> Option<String> {
    // The last `::` outside brackets comes before the class's own name.
    let mut depth = 0;
    let mut letters = class.char_indices().rev();
    let colon = letters.find(|&(_, letter)| {
        depth += i32::from(">)}".contains(letter)) - i32::from("<({".contains(letter));
        depth == 0 && letter == ':'
    });
    let (scope, own) = class.split_at(colon.map_or(0, |(at, _)| at + 1));
    let is_lambda = LAMBDAS.iter().any(|start| own.starts_with(start));
    is_lambda.then(|| match scope.strip_suffix("::") {
        Some(function) => format!("lambda in {function}"),
        None => "lambda".into(),
    })
}
