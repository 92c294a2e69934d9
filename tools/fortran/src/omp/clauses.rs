//! Which operands and arguments of a construct belong to which clause.

use anyhow::{Result, ensure};

use crate::mlir::{Module, Op, Value};

/// Those up to `UseDevicePointer` give the region an argument for each operand, in this order. `Map` does
/// so only on `target`.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Clause {
    HasDeviceAddress,
    HostValue,
    InReduction,
    Map,
    Private,
    Reduction,
    UseDeviceAddress,
    UseDevicePointer,
    Chunk,
    Depend,
    Device,
    If,
    Linear,
    LinearStep,
    Other,
}

use Clause::{
    Chunk, Depend, Device, HasDeviceAddress, HostValue, If, InReduction, Linear, LinearStep, Map,
    Other, Private, Reduction, UseDeviceAddress, UseDevicePointer,
};

const STANDALONE: &[&[Clause]] = &[
    &[Depend, Device, If, Map],
    &[Depend, Other, Device, If, Map, Other],
];

/// The groups of operands of each construct in flang 22 and, if they differ, in flang 23.
#[rustfmt::skip]
const FORMS: [(&str, &[&[Clause]]); 13] = [
    ("omp.target", &[
        &[Other, Other, Depend, Device, HasDeviceAddress, HostValue, If, InReduction, Other, Map, Private, Other],
        &[Other, Other, Depend, Other, Device, Other, HasDeviceAddress, HostValue, If, InReduction, Other, Map, Other, Private, Other],
    ]),
    ("omp.target_data", &[
        &[Device, If, Map, UseDeviceAddress, UseDevicePointer],
        &[Device, If, Map, Other, UseDeviceAddress, UseDevicePointer],
    ]),
    ("omp.target_enter_data", STANDALONE),
    ("omp.target_exit_data", STANDALONE),
    ("omp.target_update", STANDALONE),
    ("omp.task", &[
        &[Other, Other, Depend, Other, If, InReduction, Other, Private, Other],
        &[Other, Other, Other, Other, Depend, Other, Other, If, InReduction, Other, Private, Other],
    ]),
    ("omp.taskwait", &[&[], &[Depend, Other]]),
    ("omp.teams", &[
        &[Other, Other, If, Other, Other, Private, Reduction, Other],
        &[Other, Other, Other, If, Other, Other, Private, Reduction, Other],
    ]),
    ("omp.parallel", &[&[Other, Other, If, Other, Private, Reduction]]),
    ("omp.distribute", &[&[Other, Other, Chunk, Private]]),
    ("omp.wsloop", &[&[Other, Other, Linear, LinearStep, Private, Reduction, Chunk]]),
    ("omp.sections", &[&[Other, Other, Private, Reduction]]),
    ("omp.simd", &[&[Other, If, Linear, LinearStep, Other, Private, Reduction]]),
];

fn forms(name: &str) -> &'static [&'static [Clause]] {
    let found = FORMS.iter().find(|(each, _)| *each == name);
    found.map_or(&[], |(_, forms)| forms)
}

/// Fails if a construct has a form that the passes would misread.
pub fn check_forms(module: &Module) -> Result<()> {
    for op in module.op.all().filter(|op| !forms(&op.name).is_empty()) {
        ensure!(
            forms(&op.name)
                .iter()
                .any(|form| form.len() == op.segments().len()),
            "{}: this flang writes `{}` in a form that devicertl does not know",
            module.position(op),
            op.name
        );
    }
    Ok(())
}

impl Op {
    /// A construct with no clauses, in the form of flang 22 or of a later one.
    pub fn construct(name: &str, is_after_22: bool) -> Self {
        let forms = forms(name);
        let form = forms[if is_after_22 { forms.len() - 1 } else { 0 }];
        match form.len() {
            0 => Self::new(name, []),
            groups => Self::segmented(name, &vec![&[][..]; groups]),
        }
    }

    /// An `omp.wsloop` with its `private`, `reduction` and `nowait`, and no region.
    pub fn as_loop(&self) -> Self {
        let mut workshare = Self::construct("omp.wsloop", false);
        for clause in [Private, Reduction] {
            workshare.set_clause(clause, self.clause(clause));
        }
        for name in [
            "private_syms",
            "reduction_syms",
            "reduction_byref",
            "nowait",
        ] {
            self.get(name)
                .inspect(|value| workshare.properties.set(name, value));
        }
        workshare
    }

    fn form(&self) -> &'static [Clause] {
        let mut forms = forms(&self.name).iter().copied();
        let found = forms.find(|form| form.len() == self.segments().len());
        found.unwrap_or_default()
    }

    /// The operands of `clause`. There are none if this is no construct that can have it.
    pub fn clause(&self, clause: Clause) -> &[Value] {
        let index = self.form().iter().position(|&each| each == clause);
        index.map_or(&[], |index| self.segments()[index])
    }

    fn argument_range(&self, clause: Clause) -> std::ops::Range<usize> {
        let gives_arguments = |each: Clause| each != Map || self.is(super::TARGET);
        let earlier = self
            .form()
            .iter()
            .filter(|&&each| each < clause && gives_arguments(each));
        let start = earlier.map(|&each| self.clause(each).len()).sum();
        start..start + self.clause(clause).len()
    }

    /// The region's arguments for the operands of `clause`.
    pub fn arguments(&self, clause: Clause) -> &[Value] {
        match self.clause(clause).is_empty() {
            true => &[],
            false => &self.entry().arguments[self.argument_range(clause)],
        }
    }

    /// For a clause that gives the region no arguments.
    pub fn set_clause(&mut self, clause: Clause, operands: &[Value]) {
        let index = self.form().iter().position(|&each| each == clause);
        self.set_segment(index.expect("the construct has the clause"), operands);
    }

    pub fn set_arguments(&mut self, clause: Clause, operands: &[Value], arguments: &[Value]) {
        let range = self.argument_range(clause);
        (self.entry_mut().arguments).splice(range, arguments.iter().cloned());
        self.set_clause(clause, operands);
    }
}
