//! Writes the generic form.

use std::fmt::{Display, Formatter, Result};

use super::{Attributes, Module, Op, Value};

fn separated<T>(
    out: &mut Formatter<'_>,
    [open, close]: [&str; 2],
    items: &[T],
    write: impl Fn(&mut Formatter<'_>, &T) -> Result,
) -> Result {
    out.write_str(open)?;
    for (index, item) in items.iter().enumerate() {
        out.write_str(if index == 0 { "" } else { ", " })?;
        write(out, item)?;
    }
    out.write_str(close)
}

fn name(out: &mut Formatter<'_>, value: &Value) -> Result {
    write!(out, "%{}", value.number)
}

fn attributes(out: &mut Formatter<'_>, brackets: [&str; 2], attributes: &Attributes) -> Result {
    if attributes.0.is_empty() {
        return Ok(());
    }
    separated(
        out,
        brackets,
        &attributes.0,
        |out, (name, value)| match value.is_empty() {
            true => out.write_str(name),
            false => write!(out, "{name} = {value}"),
        },
    )
}

impl Display for Op {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        if !self.results.is_empty() {
            separated(out, ["", " = "], &self.results, name)?;
        }
        write!(out, "\"{}\"", self.name)?;
        separated(out, ["(", ")"], &self.operands, name)?;
        if !self.successors.is_empty() {
            separated(out, ["[", "]"], &self.successors, |out, it| {
                out.write_str(it)
            })?;
        }
        attributes(out, [" <{", "}>"], &self.properties)?;
        if !self.regions.is_empty() {
            separated(out, [" (", ")"], &self.regions, |out, region| {
                out.write_str("{\n")?;
                for block in region {
                    out.write_str(&block.label)?;
                    if !block.arguments.is_empty() {
                        separated(out, ["(", ")"], &block.arguments, |out, it| {
                            write!(out, "%{}: {} {}", it.number, it.ty, self.location)
                        })?;
                    }
                    out.write_str(":\n")?;
                    block.ops.iter().try_for_each(|op| op.fmt(out))?;
                }
                out.write_str("}")
            })?;
        }
        attributes(out, [" {", "}"], &self.attributes)?;
        separated(out, [" : (", ")"], &self.operands, |out, it| it.ty.fmt(out))?;
        separated(out, [" -> (", ")"], &self.results, |out, it| it.ty.fmt(out))?;
        writeln!(out, " {}", self.location)
    }
}

impl Display for Module {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        for (name, value) in &self.aliases.0 {
            writeln!(out, "{name} = {value}")?;
        }
        write!(out, "{}{}", self.op, self.resources)
    }
}
