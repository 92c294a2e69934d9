//! Computes inside a kernel what the host computes for its launch: loop bounds and the clauses' sizes.
//!
//! ```text
//! %last = fir.load %n                              omp.target map(%n -> %m) {
//! omp.target host_eval(%last -> %end) { … }   =>     %end = fir.load %m; … }
//! ```
//!
//! The device's copy of a variable is the one that counts, and it may differ from the host's. Legal since
//! flang maps each variable that the construct names. `prepare` runs on both sides, and passes by value
//! what cannot be computed again.

use anyhow::{Context, Result};

use crate::mlir::{Builder, Module, Op, Substitution, Value};
use crate::omp::{Clause, Construct, TARGET};
use crate::scope::{Scope, rewrite, rewrite_maps};

pub fn prepare(module: &mut Module) -> Result<()> {
    rewrite_maps(module, &[TARGET], |construct, builder, scope| {
        for value in construct.op.clause(Clause::HostValue).to_vec() {
            if Recomputation::new(construct, scope).value(&value).is_none() {
                construct.pass_value(scope, builder, &value);
            }
        }
        Ok(())
    })
}

pub fn run(module: &mut Module) -> Result<()> {
    rewrite(module, &[TARGET], |target, builder, scope| {
        let construct = Construct::new(target, scope);
        let mut recomputation = Recomputation::new(&construct, scope);
        let mut substitution = Substitution::default();
        let arguments = construct.op.arguments(Clause::HostValue).to_vec();
        for (value, argument) in construct
            .op
            .clause(Clause::HostValue)
            .iter()
            .zip(&arguments)
        {
            let again = recomputation
                .value(value)
                .context("a loop's bound is not passed to its kernel")?;
            substitution.insert(argument.number, again);
        }
        let (ops, mut target) = (recomputation.builder.ops, construct.op);
        let entry = &mut target.entry_mut().ops;
        let is_user = |op: &Op| arguments.iter().any(|it| op.uses(it));
        let place = entry.iter().position(is_user).unwrap_or(entry.len() - 1);
        entry.splice(place..place, ops);
        target.substitute(&substitution);
        target.set_arguments(Clause::HostValue, &[], &[]);
        builder.push(target);
        Ok(())
    })
}

struct Recomputation<'a, 'm> {
    construct: &'a Construct,
    scope: &'a Scope<'m>,
    builder: Builder,
    done: Substitution,
}

impl<'a, 'm> Recomputation<'a, 'm> {
    fn new(construct: &'a Construct, scope: &'a Scope<'m>) -> Self {
        Self {
            construct,
            scope,
            builder: Builder::at(&construct.op),
            done: Substitution::default(),
        }
    }

    /// The region's equal of the host's `value`.
    fn value(&mut self, value: &Value) -> Option<Value> {
        if let Some(known) = self.done.get(&value.number) {
            return Some(known.clone());
        }
        let mut by_value = self
            .construct
            .entries
            .iter()
            .filter(|it| it.map.is_by_value());
        let passed = by_value.find(|it| self.scope.content(it.map.address()) == Some(value));
        if let Some(entry) = passed.filter(|_| self.scope.integer(value).is_none()) {
            return Some(self.builder.load(&entry.argument));
        }
        let op = self.scope.of(value)?;
        if let Some(inner) = self.declared_again(op) {
            let place = op.results.iter().position(|it| it == value)?;
            return Some(inner.results[place].clone()).filter(|it| it.ty == value.ty);
        }
        if !self.can_repeat(op) {
            return None;
        }
        for operand in &op.operands {
            let inner = self.value(operand)?;
            self.done.insert(operand.number, inner);
        }
        self.builder.push(op.duplicate(&mut self.done));
        self.done.get(&value.number).cloned()
    }

    /// The region's declaration of the variable that `op` declares.
    fn declared_again(&self, op: &Op) -> Option<&'a Op> {
        let name = op.get("uniq_name").filter(|_| op.is("hlfir.declare"))?;
        let is_same = |it: &&Op| it.is("hlfir.declare") && it.get("uniq_name") == Some(name);
        self.construct.op.entry().ops.iter().rfind(is_same)
    }

    /// A temporary would need the operations that fill and free it, and a variable that is not mapped is
    /// the host's alone, unless it is a constant.
    fn can_repeat(&self, op: &Op) -> bool {
        let is_temporary = |it: &Value| it.ty.text().starts_with("!hlfir.expr");
        let global = op.get("symbol").and_then(|it| self.scope.symbol(it));
        op.regions.is_empty()
            && !op.is_any(&[
                "fir.alloca",
                "fir.allocmem",
                "fir.dummy_scope",
                "hlfir.copy_in",
            ])
            && !op.results.iter().any(is_temporary)
            && global.is_none_or(|it| it.has("constant") || it.has("omp.declare_target"))
    }
}
