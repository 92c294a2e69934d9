//! Writes new operations.

use std::rc::Rc;

use super::{Block, Op, Substitution, Type, Value, quoted};

/// On a new local, until it is moved to where its function or region starts.
pub const LOCAL_MARK: &str = "devicertl.local";

/// The predicates of `arith.cmpi`. Those with an order are signed.
#[derive(Clone, Copy)]
pub enum Comparison {
    Equal = 0,
    Unequal = 1,
    Less = 2,
}

/// A run of operations that share a place in the source.
pub struct Builder {
    pub ops: Vec<Op>,
    location: Rc<str>,
}

impl Op {
    /// Adds what `write` writes wherever control leaves its region.
    pub fn before_region_ends(&mut self, mut write: impl FnMut(&mut Builder)) {
        for block in self.blocks_mut() {
            if let Some(end) = block
                .ops
                .pop_if(|op| op.is_any(&["omp.terminator", "omp.yield"]))
            {
                let mut builder = Builder::at(&end);
                write(&mut builder);
                block.ops.extend(builder.ops.into_iter().chain([end]));
            }
        }
    }
}

impl Builder {
    pub fn at(op: &Op) -> Self {
        let (ops, location) = (Vec::new(), op.location.clone());
        Self { ops, location }
    }

    /// An empty one for the same place.
    pub fn fresh(&self) -> Self {
        let (ops, location) = (Vec::new(), self.location.clone());
        Self { ops, location }
    }

    pub fn push(&mut self, mut op: Op) {
        if op.location.is_empty() {
            op.location = self.location.clone();
        }
        self.ops.push(op);
    }

    pub fn values(&mut self, mut op: Op, types: &[Type]) -> Vec<Value> {
        let results = Vec::from_iter(types.iter().map(Value::new));
        op.results = results.clone();
        self.push(op);
        results
    }

    pub fn value(&mut self, op: Op, ty: impl Into<Type>) -> Value {
        self.values(op, &[ty.into()]).remove(0)
    }

    pub fn constant(&mut self, number: i64, ty: impl Into<Type>) -> Value {
        let ty = ty.into();
        let constant = Op::new("arith.constant", []).with("value", format!("{number} : {ty}"));
        self.value(constant, ty)
    }

    pub fn index(&mut self, number: i64) -> Value {
        self.constant(number, "index")
    }

    pub fn zero(&mut self, ty: &Type) -> Value {
        match ty.is_integer() {
            true => self.constant(0, ty),
            false => self.value(Op::new("fir.zero_bits", []), ty),
        }
    }

    /// `name` is of the dialect `arith`, such as `addi`.
    pub fn binary(&mut self, name: &str, left: &Value, right: &Value) -> Value {
        self.value(Op::new(&format!("arith.{name}"), [left, right]), &left.ty)
    }

    pub fn add(&mut self, left: &Value, right: &Value) -> Value {
        self.binary("addi", left, right)
    }

    pub fn plus(&mut self, left: &Value, number: i64) -> Value {
        let right = self.constant(number, &left.ty);
        self.add(left, &right)
    }

    pub fn subtract(&mut self, left: &Value, right: &Value) -> Value {
        self.binary("subi", left, right)
    }

    pub fn multiply(&mut self, left: &Value, right: &Value) -> Value {
        self.binary("muli", left, right)
    }

    pub fn at_least(&mut self, value: &Value, least: i64) -> Value {
        let least = self.constant(least, &value.ty);
        self.binary("maxsi", value, &least)
    }

    pub fn compare(&mut self, left: &Value, comparison: Comparison, right: &Value) -> Value {
        let predicate = format!("{} : i64", comparison as u8);
        let op = Op::new("arith.cmpi", [left, right]).with("predicate", predicate);
        self.value(op, "i1")
    }

    /// Whether a number or an address is not zero.
    pub fn is_set(&mut self, value: &Value) -> Value {
        let (number, zero) = (self.convert(value, "index"), self.index(0));
        self.compare(&number, Comparison::Unequal, &zero)
    }

    pub fn select(&mut self, condition: &Value, then: &Value, otherwise: &Value) -> Value {
        self.value(
            Op::new("arith.select", [condition, then, otherwise]),
            &then.ty,
        )
    }

    pub fn convert(&mut self, value: &Value, ty: impl Into<Type>) -> Value {
        match ty.into() {
            ty if ty == value.ty => value.clone(),
            ty => self.value(Op::new("fir.convert", [value]), ty),
        }
    }

    pub fn local(&mut self, ty: &Type) -> Value {
        let mut local = Op::segmented("fir.alloca", &[&[], &[]]).with("in_type", ty.text());
        local.attributes.set(LOCAL_MARK, "");
        self.value(local, ty.reference())
    }

    /// A new local that holds `value`.
    pub fn spill(&mut self, value: &Value) -> Value {
        let local = self.local(&value.ty);
        self.store(value, &local);
        local
    }

    pub fn load(&mut self, address: &Value) -> Value {
        let ty = address.ty.pointee().expect("only a reference is loaded");
        self.value(Op::new("fir.load", [address]), ty)
    }

    pub fn store(&mut self, value: &Value, address: &Value) {
        self.push(Op::new("fir.store", [value, address]));
    }

    /// The address that lies that many `bytes` after `base`, for [`load_raw`](Self::load_raw) and its like.
    pub fn offset(&mut self, base: &Value, bytes: &Value) -> Value {
        let (base, bytes) = (self.convert(base, "!llvm.ptr"), self.convert(bytes, "i64"));
        let op = Op::new("llvm.getelementptr", [&base, &bytes]).with("elem_type", "i8");
        // That number says that the index is an operand.
        self.value(
            op.with("rawConstantIndices", "array<i32: -2147483648>"),
            "!llvm.ptr",
        )
    }

    /// Reads an index with no claim about the type of the memory, as Fortran's own accesses have.
    pub fn load_raw(&mut self, base: &Value, offset: usize) -> Value {
        let offset = self.index(offset as i64);
        let address = self.offset(base, &offset);
        let word = self.value(Op::new("llvm.load", [&address]), "i64");
        self.convert(&word, "index")
    }

    pub fn store_raw(&mut self, index: &Value, base: &Value, offset: usize) {
        let (word, offset) = (self.convert(index, "i64"), self.index(offset as i64));
        let address = self.offset(base, &offset);
        self.push(Op::new("llvm.store", [&word, &address]));
    }

    pub fn copy_bytes(&mut self, to: &Value, from: &Value, bytes: &Value) {
        let [to, from] = [to, from].map(|it| self.convert(it, "!llvm.ptr"));
        let bytes = self.convert(bytes, "i64");
        self.push(Op::new("llvm.intr.memcpy", [&to, &from, &bytes]).with("isVolatile", "false"));
    }

    /// The callee gets its declaration once the pass is over.
    pub fn call(&mut self, callee: &str, arguments: &[&Value], results: &[Type]) -> Vec<Value> {
        let call = Op::new("fir.call", arguments.iter().copied());
        self.values(call.with("callee", format!("@{callee}")), results)
    }

    /// Calls a routine of OpenMP by its name in C, and gives its result.
    pub fn call_routine(&mut self, routine: &str, arguments: &[&Value], result: &str) -> Value {
        self.call(routine, arguments, &[result.into()]).remove(0)
    }

    /// The address of a C string.
    pub fn string(&mut self, text: &str) -> Value {
        let (mut literal, size) = (Op::new("fir.string_lit", []), text.len() + 1);
        literal.attributes.set("size", format!("{size} : i64"));
        literal
            .attributes
            .set("value", quoted(&format!("{text}\0")));
        let characters = self.value(literal, &*format!("!fir.char<1,{size}>"));
        let local = self.spill(&characters);
        self.convert(&local, "!fir.ref<i8>")
    }

    /// A block with those `arguments` that ends by giving what `body` gives to its `terminator`.
    pub fn block(
        &self,
        arguments: &[Value],
        terminator: &str,
        body: impl FnOnce(&mut Self) -> Vec<Value>,
    ) -> Block {
        let mut inner = self.fresh();
        let results = body(&mut inner);
        inner.push(Op::new(terminator, &results));
        Block::new(arguments.to_vec(), inner.ops)
    }

    /// What `body` gives if `condition` holds or is none. Otherwise it does not run, and they are zeros.
    pub fn or_zeros(
        &mut self,
        condition: Option<&Value>,
        body: impl FnOnce(&mut Self) -> Vec<Value>,
    ) -> Vec<Value> {
        let Some(condition) = condition else {
            return body(self);
        };
        let then = self.block(&[], "fir.result", body);
        let results = then.ops.last().into_iter().flat_map(|it| &it.operands);
        let types = Vec::from_iter(results.map(|it| it.ty.clone()));
        let zeros = |inner: &mut Self| types.iter().map(|ty| inner.zero(ty)).collect();
        let otherwise = self.block(&[], "fir.result", zeros);
        let choice = Op::new("fir.if", [condition]).with_region(vec![then]);
        self.values(choice.with_region(vec![otherwise]), &types)
    }

    pub fn when(&mut self, condition: &Value, body: impl FnOnce(&mut Self)) {
        self.or_zeros(Some(condition), |inner| {
            body(inner);
            Vec::new()
        });
    }

    /// Runs `body` for each index below `count`.
    pub fn repeat(&mut self, count: &Value, body: &mut dyn FnMut(&mut Self, &Value)) {
        let index = [Value::new("index")];
        let block = self.block(&index, "fir.result", |inner| {
            body(inner, &index[0]);
            Vec::new()
        });
        let [first, last, step] =
            [self.index(0), self.plus(count, -1), self.index(1)].map(|it| [it]);
        let segments: [&[Value]; 5] = [&first, &last, &step, &[], &[]];
        self.push(Op::segmented("fir.do_loop", &segments).with_region(vec![block]));
    }

    /// Copies the operations of `block` for those `arguments`, and gives what its terminator has.
    pub fn inline(&mut self, block: &Block, arguments: &[&Value]) -> Vec<Value> {
        let pairs = block.arguments.iter().zip(arguments);
        let mut substitution = Substitution::from_iter(pairs.map(|(a, &b)| (a.number, b.clone())));
        let copies = block.ops.iter().map(|op| op.duplicate(&mut substitution));
        self.ops.extend(copies);
        self.ops.pop().map_or(Vec::new(), |end| end.operands)
    }

    pub fn is_present(&mut self, variable: &Value) -> Value {
        self.value(Op::new("fir.is_present", [variable]), "i1")
    }

    /// `variable` if `is_present` holds, and otherwise what flang passes for an absent argument.
    pub fn or_absent(&mut self, is_present: &Value, variable: &Value) -> Value {
        let absent = self.value(Op::new("fir.absent", []), &variable.ty);
        self.select(is_present, variable, &absent)
    }

    /// The address and the length of a character variable that carries its length.
    pub fn split_text(&mut self, text: &Value) -> [Value; 2] {
        let kind = text
            .ty
            .inside("!fir.boxchar")
            .expect("it carries its length");
        let types = [&*format!("!fir.ref<!fir.char<{kind},?>>"), "index"].map(Type::from);
        let parts = self.values(Op::new("fir.unboxchar", [text]), &types);
        std::array::from_fn(|it| parts[it].clone())
    }

    pub fn base_address(&mut self, descriptor: &Value) -> Value {
        let ty = descriptor.ty.base_address().expect("it is a descriptor");
        self.value(Op::new("fir.box_addr", [descriptor]), ty)
    }

    pub fn element_bytes(&mut self, descriptor: &Value) -> Value {
        self.value(Op::new("fir.box_elesize", [descriptor]), "index")
    }

    /// The lower bound, the extent, and the stride in bytes.
    pub fn dimension(&mut self, descriptor: &Value, number: usize) -> [Value; 3] {
        let number = self.index(number as i64);
        let types = ["index"; 3].map(Type::from);
        let values = self.values(Op::new("fir.box_dims", [descriptor, &number]), &types);
        std::array::from_fn(|it| values[it].clone())
    }

    /// A descriptor of type `ty` for contiguous elements. `shape` has each lower bound and extent.
    pub fn describe(
        &mut self,
        base: &Value,
        shape: &[Value],
        length: &[Value],
        ty: &Type,
    ) -> Value {
        let base = [self.convert(base, ty.base_address().expect("it is a descriptor's"))];
        let shape_type = format!("!fir.shapeshift<{}>", shape.len() / 2);
        let shape = (!shape.is_empty())
            .then(|| self.value(Op::new("fir.shape_shift", shape), &*shape_type));
        let segments: [&[Value]; 5] = [&base, shape.as_slice(), &[], length, &[]];
        self.value(Op::segmented("fir.embox", &segments), ty)
    }
}
