//! Loop constructs. Each wraps the next, and the innermost an `omp.loop_nest`.

use crate::mlir::{Builder, Op, Value};

pub const LOOP_WRAPPERS: [&str; 3] = ["omp.distribute", "omp.wsloop", "omp.simd"];

impl Op {
    /// This construct and those that it wraps, and last the nest.
    pub fn loop_chain(&self) -> impl Iterator<Item = &Op> {
        std::iter::successors(Some(self), |op| {
            op.is_any(&LOOP_WRAPPERS).then(|| &op.entry().ops[0])
        })
    }

    /// The construct of that `name` in its chain.
    pub fn wrapper(&self, name: &str) -> Option<&Op> {
        self.loop_chain().find(|op| op.is(name))
    }

    pub fn wrapper_mut(&mut self, name: &str) -> Option<&mut Op> {
        match self.is(name) {
            true => Some(self),
            false if self.is_any(&LOOP_WRAPPERS) => self.entry_mut().ops[0].wrapper_mut(name),
            false => None,
        }
    }

    pub fn for_all_wrappers(&mut self, mut change: impl FnMut(&mut Op)) {
        for name in LOOP_WRAPPERS {
            self.wrapper_mut(name).map(&mut change);
        }
    }

    pub fn nest(&self) -> &Op {
        self.loop_chain().last().expect("the chain starts here")
    }

    pub fn nest_mut(&mut self) -> &mut Op {
        let name = self.nest().name.clone();
        self.wrapper_mut(&name).expect("it is in the chain")
    }

    /// The first value, the last and the step of each loop of a nest, outermost first.
    pub fn loop_bounds(&self) -> Vec<[Value; 3]> {
        let depth = self.operands.len() / 3;
        let bounds =
            |level: usize| [0, 1, 2].map(|part| self.operands[part * depth + level].clone());
        (0..depth).map(bounds).collect()
    }

    pub fn set_loop_bounds(&mut self, bounds: &[[Value; 3]]) {
        let part = |part: usize| bounds.iter().map(move |each| each[part].clone());
        self.operands = (0..3).flat_map(part).collect();
        (self.properties).set("collapse_num_loops", format!("{} : i64", bounds.len()));
    }
}

/// The iterations of a nest, numbered from 0 in the order of a serial run.
pub struct Iterations {
    /// The first value, the step and the number of trips of each loop.
    loops: Vec<[Value; 3]>,
    pub count: Value,
}

impl Iterations {
    pub fn of(builder: &mut Builder, nest: &Op) -> Self {
        let (mut loops, mut count) = (Vec::new(), builder.index(1));
        for bounds in nest.loop_bounds() {
            let [first, last, step] = bounds.map(|it| builder.convert(&it, "index"));
            let distance = builder.subtract(&last, &first);
            let distance = builder.add(&distance, &step);
            let trips = builder.binary("divsi", &distance, &step);
            let trips = builder.at_least(&trips, 0);
            count = builder.multiply(&count, &trips);
            loops.push([first, step, trips]);
        }
        Self { loops, count }
    }

    /// The values that the loops' `variables` have in the iteration of that `number`.
    pub fn values(&self, builder: &mut Builder, number: &Value, variables: &[Value]) -> Vec<Value> {
        let (mut rest, mut values) = (number.clone(), Vec::new());
        for (level, [first, step, trips]) in self.loops.iter().enumerate().rev() {
            let mut trip = rest.clone();
            if level > 0 {
                trip = builder.binary("remui", &rest, trips);
                rest = builder.binary("divui", &rest, trips);
            }
            let distance = builder.multiply(&trip, step);
            let value = builder.add(first, &distance);
            values.insert(0, builder.convert(&value, &variables[level].ty));
        }
        values
    }

    /// The number of the iteration in which the loops' variables have those `values`.
    pub fn number(&self, builder: &mut Builder, values: &[Value]) -> Value {
        let mut number = builder.index(0);
        for ([first, step, trips], value) in self.loops.iter().zip(values) {
            let value = builder.convert(value, "index");
            let distance = builder.subtract(&value, first);
            let trip = builder.binary("divsi", &distance, step);
            let before = builder.multiply(&number, trips);
            number = builder.add(&before, &trip);
        }
        number
    }
}
