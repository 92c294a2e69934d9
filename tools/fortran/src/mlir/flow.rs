//! Loops made of branches. A body with a `goto` or an `exit` has several blocks, which no structured loop takes.

use super::{Block, Builder, Comparison, Op, Value};

pub struct Flow {
    blocks: Vec<Block>,
    /// The operations of the last block.
    pub builder: Builder,
}

impl Flow {
    pub fn new(builder: Builder, arguments: Vec<Value>) -> Self {
        let blocks = vec![Block::new(arguments, Vec::new())];
        Self { blocks, builder }
    }

    /// Ends the last block with `terminator`, and goes on in `next`.
    fn end(&mut self, terminator: Op, next: Block) {
        self.builder.push(terminator);
        self.blocks.last_mut().expect("it starts with one").ops =
            std::mem::take(&mut self.builder.ops);
        self.blocks.push(next);
    }

    pub fn finish(mut self) -> Vec<Block> {
        self.end(Op::new("omp.yield", []), Block::new(Vec::new(), Vec::new()));
        self.blocks.pop();
        self.blocks
    }

    /// Runs the `body` of a construct once, with those `values` for its arguments.
    pub fn run(&mut self, mut body: Vec<Block>, values: &[Value]) {
        let after = Block::new(Vec::new(), Vec::new());
        for end in body
            .iter_mut()
            .filter_map(|block| block.ops.last_mut())
            .filter(|op| op.is_any(&["omp.yield", "omp.terminator"]))
        {
            (end.name, end.successors) = ("cf.br".into(), vec![after.label.clone()]);
        }
        let first = body.remove(0);
        self.end(jump(&first, values), first);
        self.blocks.extend(body.into_iter().chain([after]));
    }

    pub fn run_if(&mut self, condition: &Value, body: Vec<Block>, values: &[Value]) {
        let [then, after] = [(); 2].map(|()| Block::new(Vec::new(), Vec::new()));
        self.branch(condition.clone(), then, &after);
        self.run(body, values);
        self.end(jump(&after, &[]), after);
    }

    /// Goes on in `then`, which runs if `condition` holds.
    fn branch(&mut self, condition: Value, then: Block, otherwise: &Block) {
        let mut branch = Op::segmented("cf.cond_br", &[&[condition], &[], &[]]);
        branch.successors = vec![then.label.clone(), otherwise.label.clone()];
        self.end(branch, then);
    }

    /// `body` gives the next `state`.
    pub fn repeat_while(
        &mut self,
        state: &[Value],
        holds: impl FnOnce(&mut Builder, &[Value]) -> Value,
        body: &mut dyn FnMut(&mut Self, &[Value]) -> Vec<Value>,
    ) {
        let head = Block::new(
            state.iter().map(|it| Value::new(&it.ty)).collect(),
            Vec::new(),
        );
        let [turn, after] = [(); 2].map(|()| Block::new(Vec::new(), Vec::new()));
        self.end(jump(&head, state), head.clone());
        let condition = holds(&mut self.builder, &head.arguments);
        self.branch(condition, turn, &after);
        let next = body(self, &head.arguments);
        self.end(jump(&head, &next), after);
    }

    /// Runs `body` for each `step`-th number of the range.
    pub fn count(
        &mut self,
        [start, end]: [&Value; 2],
        step: &Value,
        body: &mut dyn FnMut(&mut Self, &Value),
    ) {
        let is_inside = |builder: &mut Builder, state: &[Value]| {
            builder.compare(&state[0], Comparison::Less, end)
        };
        self.repeat_while(
            std::slice::from_ref(start),
            is_inside,
            &mut |flow, state| {
                body(flow, &state[0]);
                vec![flow.builder.add(&state[0], step)]
            },
        );
    }

    /// Runs `body` for the chunks of the range that fall to one `worker`, if all take one in turn.
    pub fn chunks(
        &mut self,
        [start, end]: [&Value; 2],
        size: &Value,
        [worker, workers]: [&Value; 2],
        body: &mut dyn FnMut(&mut Self, [&Value; 2]),
    ) {
        let (skipped, round) = (
            self.builder.multiply(worker, size),
            self.builder.multiply(workers, size),
        );
        let first = self.builder.add(start, &skipped);
        self.count([&first, end], &round, &mut |flow, start| {
            let full = flow.builder.add(start, size);
            let end = flow.builder.binary("minsi", &full, end);
            body(flow, [start, &end]);
        });
    }
}

fn jump(target: &Block, arguments: &[Value]) -> Op {
    let mut op = Op::new("cf.br", arguments);
    op.successors.push(target.label.clone());
    op
}
