//! The figures of a profile, and what is worth pointing out in them. This is also the JSON.

use super::advice::Advice;
use super::names;
use super::sources::Sources;
use devicertl_toolkit::cubin::Multiprocessor;
use devicertl_toolkit::records::{
    Copies, Counts, KernelProfile, Place, Profile, Shape, WAVES_PER_COMPUTE_UNIT,
};
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::BTreeMap;

pub const NOTICE: &str =
    "These are counts from the simulator, not times. A time is an estimate for an H200.";

/// A line's accesses are scattered from this many times the sectors that they could do with.
/// Consecutive words that merely start inside a sector stay below it.
const SCATTERED: f64 = 1.5;
/// From this many extra passes for each access, a line has bank conflicts.
const CONFLICTING: f64 = 0.25;
/// From this share of its branches, a line diverges. The last warp of a loop stays below it.
const DIVERGENT: f64 = 0.2;
/// A line is not pointed out for less than this share of the kernel's sectors, passes or branches.
const NEGLIGIBLE: f64 = 0.01;

#[derive(Serialize)]
pub struct Summary {
    notice: &'static str,
    #[serde(flatten)]
    pub copies: Copies,
    /// The costliest first.
    pub kernels: Vec<Kernel>,
}

#[derive(Serialize)]
pub struct Kernel {
    pub name: String,
    pub symbol: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub launches: u64,
    /// For all launches together.
    pub estimated_microseconds: Option<f64>,
    pub advice: Option<Advice>,
    #[serde(flatten)]
    pub counts: Counts,
    /// `None` if nothing tells the runtime's code from the user's.
    pub runtime_instructions: Option<u64>,
    #[serde(flatten)]
    pub copies: Copies,
    #[serde(flatten)]
    pub shape: Shape,
    pub max_warps_per_sm: u32,
    /// The costliest first. Empty without line tables.
    pub lines: Vec<Line>,
}

#[derive(Default, Serialize)]
pub struct Line {
    pub file: String,
    pub line: u32,
    pub text: Option<String>,
    #[serde(flatten)]
    pub counts: Counts,
    pub runtime_instructions: u64,
    pub findings: Vec<Finding>,
    /// The part of `counts` that the user's own code makes, which is all that they can change.
    #[serde(skip)]
    pub own: Counts,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Finding {
    StridedAccess,
    BankConflict,
    DivergentBranch,
}

/// `part` as a fraction of `whole`, and 0 of nothing.
pub fn ratio(part: u64, whole: u64) -> f64 {
    part as f64 / whole.max(1) as f64
}

impl Summary {
    pub fn of(profile: Profile) -> Self {
        let mut places = profile.kernels.values().flat_map(|kernel| &kernel.places);
        let mut reader = Reader {
            has_marks: places.any(|(place, _)| place.is_inlined_library),
            sources: Sources::default(),
        };
        let kernels = profile.kernels.into_values();
        let mut kernels: Vec<_> = kernels.map(|kernel| reader.kernel(kernel)).collect();
        kernels.sort_by_key(|kernel| {
            let nanoseconds = kernel.estimated_microseconds.map(|it| (it * 1000.0) as u64);
            Reverse((nanoseconds, kernel.counts.warp_instructions))
        });
        Self {
            notice: NOTICE,
            copies: profile.copies,
            kernels,
        }
    }
}

struct Reader {
    /// Whether the line tables mark the runtime's inlined code.
    has_marks: bool,
    sources: Sources,
}

impl Reader {
    /// Without marks, inlined runtime code has the line of the directive that it serves.
    fn is_runtime(&mut self, place: &Place) -> bool {
        match &place.source {
            _ if place.is_inlined_library => true,
            Some((file, line)) => !self.has_marks && self.sources.is_directive(file, *line),
            None => names::is_runtime_function(&place.function),
        }
    }

    fn kernel(&mut self, profile: KernelProfile) -> Kernel {
        let (mut counts, mut runtime_instructions) = (Counts::default(), 0);
        let mut lines = BTreeMap::<_, Line>::new();
        for (place, own) in &profile.places {
            let is_runtime = self.is_runtime(place);
            let in_runtime = if is_runtime { own.warp_instructions } else { 0 };
            counts += *own;
            runtime_instructions += in_runtime;
            if let Some((file, number)) = &place.source {
                let line = lines.entry((file, *number)).or_insert_with(|| Line {
                    file: file.clone(),
                    line: *number,
                    text: self.sources.line(file, *number).map(str::to_owned),
                    ..Line::default()
                });
                line.counts += *own;
                line.runtime_instructions += in_runtime;
                if !is_runtime {
                    line.own += *own;
                }
            }
        }
        let mut lines: Vec<_> = lines.into_values().collect();
        lines.sort_by_key(|line| Reverse(line.counts.warp_instructions));
        for line in &mut lines {
            line.findings = findings(&line.own, &counts);
        }

        let (name, line) = names::kernel(&profile.name);
        let at_line = lines.iter().filter(|it| Some(it.line) == line);
        let directive = at_line.max_by_key(|it| self.sources.is_directive(&it.file, it.line));
        let home = directive.or(lines.first());
        let can_tell = self.has_marks || lines.iter().any(|line| line.text.is_some());
        let mut shape = profile.shape;
        shape.shared_variables = purposes(&shape);
        Kernel {
            name,
            symbol: profile.name,
            file: home.map(|it| it.file.clone()),
            line,
            launches: profile.launches,
            estimated_microseconds: profile.estimated_microseconds,
            advice: Advice::of(&shape, &counts),
            counts,
            runtime_instructions: (can_tell && line.is_some()).then_some(runtime_instructions),
            copies: profile.copies,
            max_warps_per_sm: match shape.chip {
                Some(_) => WAVES_PER_COMPUTE_UNIT,
                None => Multiprocessor::of(shape.sm).warps,
            },
            shape,
            lines,
        }
    }
}

fn findings(line: &Counts, kernel: &Counts) -> Vec<Finding> {
    let wasted_sectors = line.global_sectors - line.least_global_sectors;
    let passes = kernel.shared_accesses + kernel.bank_conflicts;
    let candidates = [
        (
            Finding::StridedAccess,
            ratio(line.global_sectors, line.least_global_sectors) >= SCATTERED,
            ratio(wasted_sectors, kernel.global_sectors),
        ),
        (
            Finding::BankConflict,
            ratio(line.bank_conflicts, line.shared_accesses) >= CONFLICTING,
            ratio(line.bank_conflicts, passes),
        ),
        (
            Finding::DivergentBranch,
            ratio(line.divergent_branches, line.branches) >= DIVERGENT,
            ratio(line.divergent_branches, kernel.branches),
        ),
    ];
    let found = candidates.into_iter();
    found
        .filter(|&(_, holds, weight)| holds && weight >= NEGLIGIBLE)
        .map(|(finding, ..)| finding)
        .collect()
}

/// What the static shared bytes are for, the largest part first.
fn purposes(shape: &Shape) -> Vec<(String, u64)> {
    // An AMD code object does not list the variables in LDS.
    if shape.chip.is_some() {
        return Vec::new();
    }
    let mut parts = BTreeMap::<_, u64>::new();
    for (symbol, bytes) in &shape.shared_variables {
        *parts.entry(names::shared_variable(symbol)).or_default() += bytes;
    }
    let rest = u64::from(shape.shared_bytes).saturating_sub(parts.values().sum());
    parts.insert("the system and padding".into(), rest);
    let mut parts: Vec<_> = parts.into_iter().filter(|&(_, bytes)| bytes > 0).collect();
    parts.sort_by_key(|&(_, bytes)| Reverse(bytes));
    parts
}
