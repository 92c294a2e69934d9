//! The call graph that `nvlink` leaves in `.nv.callgraph`, with each function's frame.

use std::collections::HashMap;

/// Functions go by the index of their symbol, since those of different units may share a name.
type Symbol = u32;

#[derive(Clone, Debug, Default)]
pub struct CallGraph {
    /// Each function's name, and the bytes of its frame.
    pub functions: HashMap<Symbol, (String, u32)>,
    callees: HashMap<Symbol, Vec<Symbol>>,
    /// The functions whose address is taken.
    pub pointer_targets: Vec<Symbol>,
    pub calls_pointers: bool,
}

/// What a kernel's calls take of the stack.
#[derive(Clone, Debug, Default)]
pub struct Calls<'a> {
    /// The frame of each function that it can reach, by name: the local variables, and the
    /// registers that are saved or spilled.
    pub frames: HashMap<&'a str, u32>,
    /// Whether a function may come to call itself.
    pub recurses: bool,
    /// The most that one round of such a cycle takes.
    pub cycle_bytes: u32,
    /// The frames of a longest chain of calls, with each cycle cut once.
    pub deepest_bytes: u32,
}

/// How far the search is with a function.
enum Visit {
    Open { above: u32 },
    Done { depth: u32 },
}

impl CallGraph {
    /// The section is lists of pairs, each list after a pair of 0 and a negative number.
    pub fn read_edges(&mut self, section: &[u8]) {
        const CALLS: i32 = -1;
        const ADDRESSES_TAKEN: i32 = -2;
        const INDIRECT_CALLS: i32 = -3;
        let (mut list, mut of_prototype) = (0, HashMap::<_, Vec<_>>::new());
        for &[function, other] in section.as_chunks().0.as_chunks().0 {
            let [function, other] = [function, other].map(u32::from_le_bytes);
            match list {
                _ if function == 0 => list = other as i32,
                CALLS => self.callees.entry(function).or_default().push(other),
                ADDRESSES_TAKEN => {
                    self.pointer_targets.push(function);
                    of_prototype.entry(other).or_default().push(function);
                }
                INDIRECT_CALLS => {
                    self.calls_pointers = true;
                    let targets = of_prototype.get(&other).into_iter().flatten();
                    self.callees.entry(function).or_default().extend(targets);
                }
                _ => {}
            }
        }
    }

    pub fn calls_of(&self, kernel: &str) -> Calls<'_> {
        let mut calls = Calls::default();
        if let Some((&root, _)) = self.functions.iter().find(|(_, it)| it.0 == kernel) {
            calls.deepest_bytes = self.depth(root, 0, &mut HashMap::new(), &mut calls);
        }
        calls
    }

    /// The deepest chain from `function` on, which is called with `above` bytes in use.
    fn depth<'a>(
        &'a self,
        function: Symbol,
        above: u32,
        visits: &mut HashMap<Symbol, Visit>,
        calls: &mut Calls<'a>,
    ) -> u32 {
        match visits.get(&function) {
            Some(&Visit::Done { depth }) => return depth,
            Some(&Visit::Open { above: before }) => {
                (calls.recurses, calls.cycle_bytes) = (true, calls.cycle_bytes.max(above - before));
                return 0;
            }
            None => {}
        }
        // The driver's own functions have no frame here.
        let Some((name, frame)) = self.functions.get(&function) else {
            return 0;
        };
        let largest = calls.frames.entry(name).or_default();
        *largest = (*largest).max(*frame);
        visits.insert(function, Visit::Open { above });
        let above = above.saturating_add(*frame);
        let callees = self.callees.get(&function).into_iter().flatten();
        let below = callees.map(|&callee| self.depth(callee, above, visits, calls));
        let depth = frame.saturating_add(below.max().unwrap_or(0));
        visits.insert(function, Visit::Done { depth });
        depth
    }
}
