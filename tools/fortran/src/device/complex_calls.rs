//! Avoids calls with complex arguments or results, for which flang knows no convention on a GPU.
//!
//! ```text
//! fir.call @cexp(%z), fir.call @__divdc3(…)   =>   complex.exp %z, complex.div …
//! fir.call @csinh(%z), complex.pow %z, %w     =>   fir.call @__devicertl_csinh(%result, %re, %im, …)
//! func.func @f() -> complex<f64>              =>   func.func @f() -> tuple<f64, f64>
//! ```
//!
//! Legal since the device code of every Fortran file gets the same change. A function with `bind(c)` stays.

use anyhow::Result;

use crate::mlir::{Builder, Module, Op, Type, Value, symbols_in};
use crate::scope::rewrite;

/// The functions that MLIR writes out well.
const WRITTEN_OUT: [&str; 8] = ["abs", "cos", "exp", "log", "sin", "sqrt", "tan", "tanh"];
const IN_LIBRARY: [&str; 9] = [
    "acos", "acosh", "asin", "asinh", "atan", "atanh", "cosh", "pow", "sinh",
];
const USERS: [&str; 5] = [
    "fir.call",
    "fir.address_of",
    "func.return",
    "complex.pow",
    "complex.powi",
];

pub fn run(module: &mut Module) -> Result<()> {
    let mut changed = Vec::new();
    let is_c = |op: &Op| {
        ["fir.proc_attrs", "procedure_attrs"]
            .iter()
            .any(|it| op.get(it).is_some_and(|it| it.contains("bind_c")))
    };
    module.body().retain(|op| {
        !op.is("func.func")
            || !op.has("fir.runtime")
            || op.symbol().as_deref().and_then(library_name).is_none()
    });
    for function in module
        .body()
        .iter_mut()
        .filter(|op| op.is("func.func") && !is_c(op))
    {
        if let Some(ty) = with_pair(&function.get("function_type").unwrap_or_default().into()) {
            function.properties.set("function_type", ty.text());
            changed.extend(function.symbol());
        }
    }
    rewrite(module, &USERS, |mut op, builder, scope| {
        let symbol = op
            .get("callee")
            .or(op.get("symbol"))
            .and_then(|it| symbols_in(it).pop());
        let is_changed = symbol.as_ref().is_some_and(|it| changed.contains(it));
        let library = symbol.as_deref().and_then(library_name);
        let library =
            library.filter(|_| op.get("callee").and_then(|it| scope.symbol(it)).is_none());
        let results = std::mem::take(&mut op.results);
        let value = match (&*op.name, library) {
            ("fir.call", Some(name)) => from_library(name, &op.operands, &results[0].ty, builder),
            ("complex.pow", _) => from_library("pow", &op.operands, &results[0].ty, builder),
            ("complex.powi", _) => from_library("powi", &op.operands, &results[0].ty, builder),
            ("fir.address_of", _) if is_changed => {
                builder.value(op, with_pair(&results[0].ty).expect("it has changed"))
            }
            ("fir.call", _)
                if (is_changed || symbol.is_none() && !is_c(&op))
                    && results.iter().any(|it| pair(&it.ty).is_some()) =>
            {
                if let Some(ty) = symbol
                    .is_none()
                    .then(|| with_pair(&op.operands[0].ty))
                    .flatten()
                {
                    op.operands[0] = builder.convert(&op.operands[0], ty);
                }
                let returned = builder.value(op, pair(&results[0].ty).expect("it is complex"));
                repack(&returned, &results[0].ty, builder)
            }
            _ => {
                if op.is("func.return")
                    && scope
                        .function
                        .symbol()
                        .is_some_and(|it| changed.contains(&it))
                {
                    let ty = pair(&op.operands[0].ty).expect("it has changed");
                    op.operands[0] = repack(&op.operands[0], &ty, builder);
                }
                builder.push(Op { results, ..op });
                return Ok(());
            }
        };
        builder.push(Op {
            results,
            ..Op::new("fir.convert", [&value])
        });
        Ok(())
    })
}

/// The operation of a function of C's library, such as `exp` for `cexpf`.
fn library_name(symbol: &str) -> Option<&'static str> {
    if ["__divsc3", "__divdc3"].contains(&symbol) {
        return Some("div");
    }
    let name = symbol.strip_prefix('c')?;
    let mut names = WRITTEN_OUT.into_iter().chain(IN_LIBRARY);
    names.find(|it| name == *it || name.strip_suffix('f') == Some(it))
}

fn pair(complex: &Type) -> Option<Type> {
    let part = complex.inside("complex")?;
    Some(format!("tuple<{part}, {part}>").as_str().into())
}

/// The type of a function that returns a pair, if `function` returns a complex number.
fn with_pair(function: &Type) -> Option<Type> {
    let (parameters, results) = function.signature()?;
    Some(Type::function(&parameters, [&pair(results.first()?)?]))
}

/// The parts of a complex number or a pair.
fn parts(whole: &Value, builder: &mut Builder) -> Vec<Value> {
    let Some(part) = whole.ty.inside("complex").or(whole.ty.inside("tuple")) else {
        return vec![whole.clone()];
    };
    let extract =
        |number| Op::new("fir.extract_value", [whole]).with("coor", format!("[{number} : index]"));
    Vec::from([0, 1].map(|number| builder.value(extract(number), &part)))
}

fn join(parts: &[Value], ty: &Type, builder: &mut Builder) -> Value {
    let mut whole = builder.value(Op::new("fir.undefined", []), ty);
    for (number, part) in parts.iter().enumerate() {
        let insertion = Op::new("fir.insert_value", [&whole, part]);
        whole = builder.value(insertion.with("coor", format!("[{number} : index]")), ty);
    }
    whole
}

fn repack(whole: &Value, ty: &Type, builder: &mut Builder) -> Value {
    join(&parts(whole, builder), ty, builder)
}

fn from_library(name: &str, arguments: &[Value], ty: &Type, builder: &mut Builder) -> Value {
    if name == "div" {
        let [left, right] = [&arguments[..2], &arguments[2..]].map(|it| join(it, ty, builder));
        return builder.value(Op::new("complex.div", [&left, &right]), ty);
    }
    if WRITTEN_OUT.contains(&name) {
        return builder.value(Op::new(&format!("complex.{name}"), arguments), ty);
    }
    // The runtime has these in double precision alone.
    let mut words = vec![builder.local(&"complex<f64>".into())];
    for part in Vec::from_iter(arguments.iter().flat_map(|it| parts(it, builder))) {
        words.push(builder.convert(&part, if part.ty.is_integer() { "i64" } else { "f64" }));
    }
    builder.call(
        &format!("__devicertl_c{name}"),
        &Vec::from_iter(&words),
        &[],
    );
    builder.load(&words[0])
}
