//! Where the values inside one operation come from, and where they are used.

use rustc_hash::FxHashMap;

use super::{Op, Value, unquoted};

pub struct Definitions<'m> {
    results: FxHashMap<u32, &'m Op>,
    /// The operation in whose region an argument is.
    owners: FxHashMap<u32, &'m Op>,
    users: FxHashMap<u32, Vec<&'m Op>>,
}

impl<'m> Definitions<'m> {
    pub fn inside(root: &'m Op) -> Self {
        let mut found = Self {
            results: FxHashMap::default(),
            owners: FxHashMap::default(),
            users: FxHashMap::default(),
        };
        for op in root.all() {
            let arguments = op.blocks().flat_map(|block| &block.arguments);
            found.owners.extend(arguments.map(|it| (it.number, op)));
            (found.results).extend(op.results.iter().map(|it| (it.number, op)));
            for operand in &op.operands {
                found.users.entry(operand.number).or_default().push(op);
            }
        }
        found
    }

    /// The operation whose result `value` is.
    pub fn of(&self, value: &Value) -> Option<&'m Op> {
        self.results.get(&value.number).copied()
    }

    /// The same, if it has that `name`.
    pub fn named(&self, value: &Value, name: &str) -> Option<&'m Op> {
        self.of(value).filter(|op| op.is(name))
    }

    pub fn owner(&self, argument: &Value) -> Option<&'m Op> {
        self.owners.get(&argument.number).copied()
    }

    pub fn defines(&self, value: &Value) -> bool {
        self.of(value).or(self.owner(value)).is_some()
    }

    pub fn users(&self, value: &Value) -> &[&'m Op] {
        self.users.get(&value.number).map_or(&[], Vec::as_slice)
    }

    pub fn integer(&self, value: &Value) -> Option<i64> {
        let op = self.of(value)?;
        match &*op.name {
            "arith.constant" => op.get("value")?.split(' ').next()?.parse().ok(),
            "fir.convert" if value.ty.is_integer() => self.integer(&op.operands[0]),
            _ => None,
        }
    }

    /// The values that flang stores in `address`, if that is a temporary of its own.
    fn contents(&self, address: &Value) -> impl Iterator<Item = &'m Value> {
        let is_temporary = self
            .named(address, "fir.alloca")
            .is_some_and(|it| !it.has("uniq_name"));
        let is_store =
            move |op: &&&Op| is_temporary && op.is("fir.store") && op.operands[1] == *address;
        self.users(address)
            .iter()
            .filter(is_store)
            .map(|op| &op.operands[0])
    }

    /// The first of them.
    pub fn content(&self, address: &Value) -> Option<&'m Value> {
        self.contents(address).next()
    }

    /// The declaration of the variable that `value` is the whole of, or describes.
    pub fn declaration(&self, value: &Value) -> Option<&'m Op> {
        let op = self.of(value)?;
        match &*op.name {
            "hlfir.declare" => Some(op),
            "fir.alloca" => self.contents(value).find_map(|it| self.declaration(it)),
            // flang reads an optional argument only if it is present.
            "fir.if" if op.results.len() == 1 => {
                self.declaration(&op.entry().ops.last()?.operands[0])
            }
            "fir.load" | "fir.box_addr" | "fir.box_offset" | "fir.convert" | "fir.embox"
            | "fir.emboxchar" => self.declaration(&op.operands[0]),
            _ => None,
        }
    }

    /// The storage that `value` is all or part of: an argument, a local, a global or a call's result.
    pub fn storage<'v>(&self, value: &'v Value) -> &'v Value
    where
        'm: 'v,
    {
        const VIEWS: [&str; 9] = [
            "hlfir.declare",
            "hlfir.designate",
            "hlfir.parent_comp",
            "fir.load",
            "fir.box_addr",
            "fir.convert",
            "fir.embox",
            "fir.rebox",
            "fir.unboxchar",
        ];
        match self.of(value).filter(|op| op.is_any(&VIEWS)) {
            Some(view) => self.storage(&view.operands[0]),
            None => value,
        }
    }
}

impl Op {
    /// Whether it declares a variable with that attribute of Fortran's, such as `optional`.
    pub fn declares(&self, attribute: &str) -> bool {
        let mut words = (self.get("fortran_attrs").unwrap_or_default()).split(['<', ',', ' ', '>']);
        words.any(|word| word == attribute)
    }

    /// The name in the source of the variable that it declares.
    pub fn variable_name(&self) -> String {
        let name = unquoted(self.get("uniq_name").unwrap_or_default());
        // flang puts a capital before each name in the path, and the names in lower case.
        let last = name.rsplit(|it: char| it.is_ascii_uppercase()).next();
        last.unwrap_or_default().to_owned()
    }
}
