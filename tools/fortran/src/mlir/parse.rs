//! Reads the generic form, in which each value of the file has a name of its own.

use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use rustc_hash::FxHashMap;

use super::text::{balanced_length, items, name_length};
use super::{Attributes, Block, Module, Op, Region, Type, Value, fresh_number};

impl std::str::FromStr for Module {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut parser = Parser {
            rest: text,
            numbers: FxHashMap::default(),
            texts: FxHashMap::default(),
        };
        parser.module().with_context(|| {
            let read = text.len() - parser.rest.len();
            let line = text[..read].lines().count();
            format!("cannot read line {line} of flang's MLIR")
        })
    }
}

struct Parser<'t> {
    rest: &'t str,
    /// By a value's name, and its place among the results of that name.
    numbers: FxHashMap<(&'t str, usize), u32>,
    /// Types and names recur, and are kept once.
    texts: FxHashMap<&'t str, Rc<str>>,
}

impl<'t> Parser<'t> {
    fn module(&mut self) -> Result<Module> {
        let mut aliases = Attributes::default();
        self.aliases(&mut aliases)?;
        let mut op = self.op()?;
        ensure!(op.is("builtin.module"), "expected a module");
        ensure!(op.regions.len() == 1, "expected one region");
        if op.regions[0].is_empty() {
            op.regions[0].push(Block::new(Vec::new(), Vec::new()));
        }
        self.aliases(&mut aliases)?;
        Ok(Module {
            aliases,
            op,
            resources: self.rest.to_owned(),
        })
    }

    fn aliases(&mut self, aliases: &mut Attributes) -> Result<()> {
        while self.sees("#") || self.sees("!") {
            let name = self.until(b" ");
            self.expect("=")?;
            aliases.0.push((name.into(), self.until(b"\n").into()));
        }
        Ok(())
    }

    /// Whether `start` comes next, after any spaces and comments.
    fn sees(&mut self, start: &str) -> bool {
        self.rest = self.rest.trim_ascii_start();
        while self.rest.starts_with("//") {
            let (_, after) = self.rest.split_once('\n').unwrap_or_default();
            self.rest = after.trim_ascii_start();
        }
        self.rest.starts_with(start)
    }

    fn accept(&mut self, start: &str) -> bool {
        self.sees(start) && !self.take(start.len()).is_empty()
    }

    fn expect(&mut self, start: &str) -> Result<()> {
        ensure!(self.accept(start), "expected `{start}`");
        Ok(())
    }

    fn take(&mut self, length: usize) -> &'t str {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        taken
    }

    fn until(&mut self, stops: &[u8]) -> &'t str {
        self.sees("");
        self.take(balanced_length(self.rest, stops))
    }

    /// The items between `open` and `close`, if that is what comes next.
    fn enclosed(&mut self, open: &str, close: &str) -> Result<Vec<&'t str>> {
        if !self.accept(open) {
            return Ok(Vec::new());
        }
        let inside = self.until(b"");
        self.expect(close)?;
        Ok(items(inside))
    }

    fn keep(&mut self, text: &'t str) -> Rc<str> {
        let kept = self.texts.entry(text).or_insert_with(|| text.into());
        kept.clone()
    }

    /// `name` is such as `%3` or `%3#1`.
    fn value(&mut self, name: &'t str, offset: usize, ty: &'t str) -> Result<Value> {
        let (name, place) = name.split_once('#').unwrap_or((name, "0"));
        let key = (name, place.parse::<usize>()? + offset);
        let number = *self.numbers.entry(key).or_insert_with(fresh_number);
        let ty = Type(self.keep(ty));
        Ok(Value { number, ty })
    }

    fn attributes(&mut self, open: &str, close: &str) -> Result<Attributes> {
        let pairs = self.enclosed(open, close)?.into_iter().map(|item| {
            let (name, value) = item.split_at(balanced_length(item, b" "));
            (
                self.keep(name),
                self.keep(value.trim_start_matches([' ', '='])),
            )
        });
        Ok(Attributes(pairs.collect()))
    }

    fn op(&mut self) -> Result<Op> {
        let mut names = Vec::new();
        if self.sees("%") {
            for group in items(self.until(b"=")) {
                let (name, count) = group.split_once(':').unwrap_or((group, "1"));
                names.extend((0..count.parse::<u16>()?).map(|place| (name, place.into())));
            }
            self.expect("=")?;
        }
        self.expect("\"")?;
        let name = self.take(name_length(self.rest));
        self.expect("\"")?;
        let operands = self.enclosed("(", ")")?;
        let successors = self.enclosed("[", "]")?;
        let properties = self.attributes("<{", "}>")?;
        let regions = self.regions()?;
        let attributes = self.attributes("{", "}")?;
        self.expect(":")?;
        let operand_types = self.enclosed("(", ")")?;
        self.expect("->")?;
        let result_types = match self.sees("(") {
            true => self.enclosed("(", ")")?,
            false => vec![self.until(b" \n")],
        };
        ensure!(
            (operands.len(), names.len()) == (operand_types.len(), result_types.len()),
            "expected a type for each value"
        );
        let location = if self.sees("loc(") {
            self.until(b" \n")
        } else {
            ""
        };
        let operands = operands.into_iter().map(|name| (name, 0));
        let mut values = |names: Vec<(&'t str, usize)>, types: Vec<&'t str>| {
            let pairs = names.into_iter().zip(types);
            Result::from_iter(pairs.map(|((name, place), ty)| self.value(name, place, ty)))
        };
        Ok(Op {
            results: values(names, result_types)?,
            operands: values(operands.collect(), operand_types)?,
            name: self.keep(name),
            successors: successors.into_iter().map(Rc::from).collect(),
            properties,
            regions,
            attributes,
            location: self.keep(location),
        })
    }

    fn regions(&mut self) -> Result<Vec<Region>> {
        let mut regions = Vec::new();
        if self.accept("(") {
            while regions.is_empty() || self.accept(",") {
                self.expect("{")?;
                let mut blocks = Vec::new();
                while !self.accept("}") {
                    blocks.push(self.block()?);
                }
                regions.push(blocks);
            }
            self.expect(")")?;
        }
        Ok(regions)
    }

    fn block(&mut self) -> Result<Block> {
        let mut block = Block::new(Vec::new(), Vec::new());
        if self.sees("^") {
            block.label = self.until(b"(:").into();
            for argument in self.enclosed("(", ")")? {
                let (name, rest) = argument.split_once(": ").context("expected a type")?;
                block
                    .arguments
                    .push(self.value(name, 0, without_location(rest))?);
            }
            self.expect(":")?;
        }
        while !self.sees("}") && !self.sees("^") {
            block.ops.push(self.op()?);
        }
        Ok(block)
    }
}

/// The type of a block's argument, which may have spaces.
fn without_location(text: &str) -> &str {
    let mut end = 0;
    while end < text.len() && !text[end..].starts_with(" loc(") {
        end += usize::from(end > 0);
        end += balanced_length(&text[end..], b" ").max(usize::from(end == 0));
    }
    &text[..end.min(text.len())]
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    const SAMPLE: &str = r#"#loc1 = loc("a b\C3\A9.f90":3:1)
"builtin.module"() ({
  "func.func"() <{function_type = (() -> ()) -> i32, sym_name = "f"}> ({
  ^bb0(%arg0: () -> () loc("a \"loc(.f90":1:1)):
    "cf.br"()[^bb2] : () -> () loc(#loc2)
  ^bb1:  // pred: ^bb2
    "func.return"(%0#1) : (i32) -> () loc(#loc1)
  ^bb2:  // pred: ^bb0
    %0:2 = "x.pair"(%arg0) ({
    }, {
    }) {flag, "odd key" = "}>"} : (() -> ()) -> (!fir.char<1,?>, i32) loc(#loc1)
    "cf.br"()[^bb1] : () -> () loc(#loc1)
  }) : () -> () loc(#loc1)
}) : () -> () loc(#loc1)
#loc2 = loc(fused<#fir<loc_kind_array[ base,  inclusion]>>[#loc1, #loc1])
"#;

    #[test]
    fn what_is_printed_reads_back_the_same() {
        let module: Module = SAMPLE
            .parse::<Module>()
            .unwrap()
            .to_string()
            .parse()
            .unwrap();
        let op = |name| module.op.all().find(|op| op.is(name)).unwrap();
        let pair = op("x.pair");
        assert_eq!(op("func.return").operands, pair.results[1..]);
        assert_eq!(op("func.func").entry().arguments, pair.operands);
        assert_eq!(op("func.func").entry().arguments[0].ty, "() -> ()".into());
        assert_eq!(pair.results[0].ty, "!fir.char<1,?>".into());
        assert_eq!(pair.get("\"odd key\""), Some("\"}>\""));
        assert!(pair.has("flag") && pair.regions.len() == 2);
        assert_eq!(module.position(op("cf.br")), "a bé.f90:3");
    }

    proptest! {
        #[test]
        fn damaged_text_is_read_or_refused(start in 0..SAMPLE.len(), length in 0..9usize, new in "[ -~é]{0,3}") {
            let end = SAMPLE.len().min(start + length);
            let text = [&SAMPLE[..start], &new, &SAMPLE[end..]].concat();
            if let Err(error) = text.parse::<Module>() {
                prop_assert!(error.to_string().starts_with("cannot read line"));
            }
        }
    }
}
