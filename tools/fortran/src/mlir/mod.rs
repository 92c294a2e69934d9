//! MLIR in its generic form, in which one small grammar serves every operation.
//!
//! Types and attributes stay text. Debian's shared MLIR has no C interface, and the passes look into few.

mod build;
mod definitions;
mod flow;
mod parse;
mod print;
mod text;
mod types;

use std::rc::Rc;
use std::sync::atomic::{AtomicU32, Ordering};

use rustc_hash::FxHashMap;

pub use build::{Builder, Comparison, LOCAL_MARK};
pub use definitions::Definitions;
pub use flow::Flow;
pub use text::{list, quoted, symbols_in, unquoted};
pub use types::Type;

/// A result or a block's argument. Two are the same value if they have the same number.
#[derive(Clone, Debug)]
pub struct Value {
    pub number: u32,
    pub ty: Type,
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.number == other.number
    }
}

impl Value {
    pub fn new(ty: impl Into<Type>) -> Self {
        let (number, ty) = (fresh_number(), ty.into());
        Self { number, ty }
    }
}

fn fresh_number() -> u32 {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// What is to take the place of the values with these numbers.
pub type Substitution = FxHashMap<u32, Value>;

/// Names with the text of their values, which is empty for a flag.
#[derive(Clone, Debug, Default)]
pub struct Attributes(Vec<(Rc<str>, Rc<str>)>);

impl Attributes {
    pub fn get(&self, name: &str) -> Option<&str> {
        let found = self.0.iter().find(|(each, _)| &**each == name);
        found.map(|(_, value)| &**value)
    }

    pub fn set(&mut self, name: &str, value: impl AsRef<str>) {
        match self.0.iter_mut().find(|(each, _)| &**each == name) {
            Some((_, old)) => *old = value.as_ref().into(),
            None => self.0.push((name.into(), value.as_ref().into())),
        }
    }

    pub fn remove(&mut self, name: &str) {
        self.0.retain(|(each, _)| &**each != name);
    }

    pub fn values(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(_, value)| &**value)
    }
}

#[derive(Clone, Debug)]
pub struct Block {
    pub label: Rc<str>,
    pub arguments: Vec<Value>,
    pub ops: Vec<Op>,
}

impl Block {
    pub fn new(arguments: Vec<Value>, ops: Vec<Op>) -> Self {
        let label = format!("^new{}", fresh_number()).into();
        Self {
            label,
            arguments,
            ops,
        }
    }
}

pub type Region = Vec<Block>;

#[derive(Clone, Debug)]
pub struct Op {
    pub name: Rc<str>,
    pub results: Vec<Value>,
    pub operands: Vec<Value>,
    pub successors: Vec<Rc<str>>,
    /// The attributes that belong to the operation's definition.
    pub properties: Attributes,
    pub regions: Vec<Region>,
    /// Those that any operation may have.
    pub attributes: Attributes,
    /// Such as `loc(#loc7)`.
    pub location: Rc<str>,
}

const SEGMENTS: &str = "operandSegmentSizes";

impl Op {
    pub fn new<'a>(name: &str, operands: impl IntoIterator<Item = &'a Value>) -> Self {
        Self {
            name: name.into(),
            results: Vec::new(),
            operands: operands.into_iter().cloned().collect(),
            successors: Vec::new(),
            properties: Attributes::default(),
            regions: Vec::new(),
            attributes: Attributes::default(),
            location: "".into(),
        }
    }

    /// An operation whose operands come in groups of varying length.
    pub fn segmented(name: &str, segments: &[&[Value]]) -> Self {
        let mut op = Self::new(name, []);
        op.set_segments(segments);
        op
    }

    pub fn with(mut self, property: &str, value: impl AsRef<str>) -> Self {
        self.properties.set(property, value);
        self
    }

    pub fn with_region(mut self, region: Region) -> Self {
        self.regions.push(region);
        self
    }

    pub fn is(&self, name: &str) -> bool {
        &*self.name == name
    }

    pub fn is_any(&self, names: &[&str]) -> bool {
        names.contains(&&*self.name)
    }

    /// A property or an attribute.
    pub fn get(&self, name: &str) -> Option<&str> {
        (self.properties.get(name)).or_else(|| self.attributes.get(name))
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    /// The name of the symbol that it defines.
    pub fn symbol(&self) -> Option<String> {
        self.get("sym_name").map(unquoted)
    }

    pub fn segments(&self) -> Vec<&[Value]> {
        let mut rest = &self.operands[..];
        let sizes = self.get(SEGMENTS).map(list).unwrap_or_default();
        let take = |size: &str| rest.split_off(..size.parse().unwrap_or(0));
        sizes.into_iter().filter_map(take).collect()
    }

    pub fn set_segments(&mut self, segments: &[&[Value]]) {
        let sizes = Vec::from_iter(segments.iter().map(|each| each.len().to_string()));
        let sizes = format!("array<i32: {}>", sizes.join(", "));
        self.properties.set(SEGMENTS, sizes);
        self.operands = segments.concat();
    }

    pub fn set_segment(&mut self, index: usize, values: &[Value]) {
        let old = Vec::from_iter(self.segments().into_iter().map(<[Value]>::to_vec));
        let mut new = Vec::from_iter(old.iter().map(Vec::as_slice));
        new[index] = values;
        self.set_segments(&new);
    }

    /// The first block of its first region.
    pub fn entry(&self) -> &Block {
        &self.regions[0][0]
    }

    pub fn entry_mut(&mut self) -> &mut Block {
        &mut self.regions[0][0]
    }

    pub fn blocks(&self) -> impl Iterator<Item = &Block> {
        self.regions.iter().flatten()
    }

    pub fn blocks_mut(&mut self) -> impl Iterator<Item = &mut Block> {
        self.regions.iter_mut().flatten()
    }

    /// It and all the operations inside, each before what it holds.
    pub fn all(&self) -> impl Iterator<Item = &Op> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let op = pending.pop()?;
            let blocks = op.regions.iter().flatten();
            pending.extend(blocks.flat_map(|block| &block.ops).rev());
            Some(op)
        })
    }

    pub fn for_all(&mut self, change: &mut impl FnMut(&mut Op)) {
        change(self);
        let inner = self.blocks_mut().flat_map(|block| &mut block.ops);
        inner.for_each(|op| op.for_all(change));
    }

    /// Deletes the operations inside that `is_kept` rejects.
    pub fn retain(&mut self, is_kept: impl Fn(&Op) -> bool) {
        self.for_all(&mut |op| op.blocks_mut().for_each(|it| it.ops.retain(&is_kept)));
    }

    pub fn uses(&self, value: &Value) -> bool {
        self.all().any(|op| op.operands.contains(value))
    }

    pub fn substitute(&mut self, substitution: &Substitution) {
        self.for_all(&mut |op| {
            for operand in &mut op.operands {
                if let Some(new) = substitution.get(&operand.number) {
                    *operand = new.clone();
                }
            }
        });
    }

    pub fn replace_uses(&mut self, old: &Value, new: &Value) {
        self.substitute(&Substitution::from_iter([(old.number, new.clone())]));
    }

    /// A copy with values of its own. `substitution` gives it its operands, and gains those values.
    pub fn duplicate(&self, substitution: &mut Substitution) -> Op {
        let mut copy = self.clone();
        copy.for_all(&mut |op| {
            let arguments = op.regions.iter_mut().flatten();
            let arguments = arguments.flat_map(|block| &mut block.arguments);
            for value in op.results.iter_mut().chain(arguments) {
                let old = std::mem::replace(value, Value::new(value.ty.clone()));
                substitution.insert(old.number, value.clone());
            }
        });
        copy.substitute(substitution);
        copy
    }
}

/// A file of MLIR.
#[derive(Clone, Debug)]
pub struct Module {
    /// Such as `#loc7` and `loc("a.f90":3:1)`, each after those that it names.
    aliases: Attributes,
    pub op: Op,
    /// What follows the module, such as the bytes of large constants.
    resources: String,
}

impl Module {
    pub fn body(&mut self) -> &mut Vec<Op> {
        &mut self.op.entry_mut().ops
    }

    /// The file and the line of `op`, such as `a.f90:3`.
    pub fn position(&self, op: &Op) -> String {
        let (file, line) = self.file_and_line(op);
        format!("{file}:{line}")
    }

    pub fn file_and_line(&self, op: &Op) -> (String, u32) {
        let mut location = &*op.location;
        // A location in an included file starts with its own, before those of the `include` lines.
        while let Some(alias) = text::first_location_alias(location) {
            location = self.aliases.get(alias).unwrap_or_default();
        }
        text::file_and_line(location).unwrap_or_default()
    }
}
