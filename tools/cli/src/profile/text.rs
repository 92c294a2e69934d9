//! A profile for a terminal: an overview, and a few lines on each of the costliest kernels.

use super::advice::volume;
use super::summary::{Finding, Kernel, Line, NOTICE, Summary, ratio};
use anyhow::Result;
use devicertl_toolkit::records::{Bound, Copies, Counts, SECTOR_BYTES};
use indicatif::{BinaryBytes, HumanCount};
use std::io::Write;
use std::path::Path;
use tabwriter::TabWriter;

const NAME_WIDTH: usize = 60;
const SOURCE_WIDTH: usize = 60;
/// The parts of shared memory that are named.
const SHARED_PARTS: usize = 4;

/// Describes up to `kernels` kernels, each with up to `lines` lines beside those with a finding.
pub fn render(summary: &Summary, kernels: usize, lines: usize) -> Result<String> {
    let mut table = TabWriter::new(Vec::new());
    let out = &mut table;
    writeln!(out, "\n{NOTICE}")?;
    writeln!(out, "The run copied {}.", copies(summary.copies))?;
    let shown = &summary.kernels[..kernels.min(summary.kernels.len())];
    if summary.kernels.len() > 1 {
        overview(out, summary, shown)?;
    }
    for kernel in shown {
        describe(out, kernel)?;
        list_lines(out, kernel, lines)?;
    }
    if shown.iter().any(|kernel| kernel.lines.is_empty()) {
        writeln!(
            out,
            "\nCompile with -gline-tables-only to see the costliest source lines."
        )?;
    }
    let text = String::from_utf8(table.into_inner()?)?;
    Ok(text
        .lines()
        .flat_map(|line| [line.trim_end(), "\n"])
        .collect())
}

fn overview(out: &mut impl Write, summary: &Summary, shown: &[Kernel]) -> Result<()> {
    let instructions = |kernel: &Kernel| kernel.counts.warp_instructions;
    let total = summary.kernels.iter().map(instructions).sum();
    writeln!(
        out,
        "\nestimate\tinstructions\tlaunches\tlanes\tbytes used\toccupancy\tkernel"
    )?;
    for kernel in shown {
        writeln!(
            out,
            "{}\t{}\t{}\t{}\t{}\t{}\t{}",
            kernel
                .estimated_microseconds
                .map_or("-".into(), microseconds),
            percent(instructions(kernel), total),
            HumanCount(kernel.launches),
            lanes(&kernel.counts),
            bytes_used(&kernel.counts),
            occupancy(kernel),
            title(kernel, NAME_WIDTH),
        )?;
    }
    let rest = &summary.kernels[shown.len()..];
    if !rest.is_empty() {
        let share = percent(rest.iter().map(instructions).sum(), total);
        let more = plural(rest.len() as u64, "more kernel", "more kernels");
        writeln!(out, "\t{share}\t\t\t\t\t{more}; see --kernels")?;
    }
    Ok(())
}

fn describe(out: &mut impl Write, kernel: &Kernel) -> Result<()> {
    let Kernel { counts, shape, .. } = kernel;
    let blocks = volume(shape.grid);
    let launches = match kernel.launches {
        1 => "1 launch of".into(),
        count => format!("{} launches, the longest of", HumanCount(count)),
    };
    let (arch, width, unit) = match &shape.chip {
        Some(chip) => (chip.clone(), 64, "compute unit"),
        None => (format!("sm_{}", shape.sm), 32, "multiprocessor"),
    };
    writeln!(
        out,
        "\n{}: {launches} {} of {} on {arch}",
        title(kernel, 2 * NAME_WIDTH),
        plural(blocks, "block", "blocks"),
        plural(volume(shape.block), "thread", "threads"),
    )?;
    let mut row = |name, text: String| writeln!(out, "  {name}\t{text}");

    if let Some((time, bound)) = kernel.estimated_microseconds.zip(shape.bound) {
        row(
            "estimate",
            format!("{}, bound by {}", microseconds(time), bound_name(bound)),
        )?;
    }
    if let Some([finding, rewrite]) = kernel.advice.map(|it| it.text()) {
        row("", format!("^ {finding}"))?;
        row("", format!("  {rewrite}"))?;
    }
    let runtime = kernel
        .runtime_instructions
        .map_or(String::new(), |runtime| {
            format!(
                ", {} in the runtime",
                percent(runtime, counts.warp_instructions)
            )
        });
    row(
        "instructions",
        format!(
            "{}{runtime}; {} of {width} lanes active",
            HumanCount(counts.warp_instructions),
            lanes(counts)
        ),
    )?;
    let waits = [
        plural(counts.barriers, "barrier", "barriers"),
        match counts.atomics {
            0 => "0 atomics".into(),
            all => format!(
                "{} ({} global)",
                plural(all, "atomic", "atomics"),
                HumanCount(counts.global_atomics)
            ),
        },
        plural(counts.heap_calls, "heap call", "heap calls"),
    ];
    row("among them", waits.join(", "))?;
    row(
        "global memory",
        format!(
            "{} moved in {} for {} used",
            BinaryBytes(counts.global_sectors * SECTOR_BYTES),
            plural(counts.global_sectors, "sector", "sectors"),
            BinaryBytes(counts.global_bytes_used),
        ),
    )?;
    row("shared memory", shared_bytes(kernel))?;
    if counts.shared_accesses > 0 {
        let conflicts = plural(counts.bank_conflicts, "bank conflict", "bank conflicts");
        let accesses = plural(counts.shared_accesses, "access", "accesses");
        row("", format!("{conflicts} in {accesses}"))?;
    }
    row(
        "registers",
        match (shape.registers, shape.spill_bytes) {
            (Some(registers), Some(spills)) => format!(
                "{registers}; {} bytes of stack, with {} spilled or saved",
                HumanCount(shape.stack_bytes),
                HumanCount(spills)
            ),
            (Some(registers), None) => {
                format!(
                    "{registers}; {} bytes of stack",
                    HumanCount(shape.stack_bytes)
                )
            }
            (None, _) => "not known, since the module is PTX text".into(),
        },
    )?;
    let limit = match shape.warps_per_sm == kernel.max_warps_per_sm {
        true => String::new(),
        false => format!(", limited by {}", shape.occupancy_limit),
    };
    let resident = plural(shape.blocks_per_sm.into(), "block", "blocks");
    row(
        "occupancy",
        format!("{}: {resident} on a {unit}{limit}", occupancy(kernel)),
    )?;
    let calls = [
        plural(kernel.copies.allocations, "allocation", "allocations"),
        plural(kernel.copies.copies_in, "copy in", "copies in"),
        plural(kernel.copies.copies_out, "copy out", "copies out"),
    ];
    row("copies", copies(kernel.copies))?;
    Ok(row("driver calls", calls.join(", "))?)
}

fn microseconds(time: f64) -> String {
    match time < 10.0 {
        true => format!("{time:.1} µs"),
        false => format!("{} µs", HumanCount(time.round() as u64)),
    }
}

fn bound_name(bound: Bound) -> &'static str {
    match bound {
        Bound::Launch => "its launch",
        Bound::Instructions => "instructions",
        Bound::Cache => "the sectors that its accesses touch",
        Bound::Memory => "memory bandwidth",
        Bound::Atomics => "contended atomics",
        Bound::Latency => "latency",
        Bound::Heap => "heap calls",
    }
}

fn shared_bytes(kernel: &Kernel) -> String {
    let shape = &kernel.shape;
    let mut parts = shape.shared_variables.clone();
    if parts.len() > SHARED_PARTS {
        let others = parts
            .drain(SHARED_PARTS - 1..)
            .map(|(_, bytes)| bytes)
            .sum();
        parts.push(("other things".into(), others));
    }
    if shape.dynamic_shared_bytes > 0 {
        parts.push(("dynamic memory".into(), shape.dynamic_shared_bytes.into()));
    }
    let total = HumanCount(u64::from(shape.shared_bytes) + u64::from(shape.dynamic_shared_bytes));
    let parts = parts.iter().map(|(purpose, bytes)| {
        format!("{} for {}", HumanCount(*bytes), clip(purpose, NAME_WIDTH))
    });
    match parts.collect::<Vec<_>>().join(", ") {
        parts if parts.is_empty() => "none".into(),
        parts => format!("{total} bytes: {parts}"),
    }
}

fn list_lines(out: &mut impl Write, kernel: &Kernel, most: usize) -> Result<()> {
    let lines = kernel.lines.iter().enumerate();
    let mut lines = lines
        .filter(|(rank, line)| *rank < most || !line.findings.is_empty())
        .peekable();
    if lines.peek().is_some() {
        writeln!(out, "\n  line\tinstructions\tlanes\tsource")?;
    }
    for (_, line) in lines {
        let position = position(&line.file, line.line);
        writeln!(
            out,
            "  {position}\t{}\t{}\t{}",
            percent(
                line.counts.warp_instructions,
                kernel.counts.warp_instructions
            ),
            lanes(&line.counts),
            clip(line.text.as_deref().unwrap_or_default(), SOURCE_WIDTH),
        )?;
        for &finding in &line.findings {
            writeln!(out, "  {position}\t\t\t^ {}", explain(finding, line))?;
        }
    }
    Ok(())
}

fn explain(finding: Finding, line: &Line) -> String {
    let own = &line.own;
    match finding {
        Finding::StridedAccess => format!(
            "strided access: {:.1} sectors where {:.1} would do",
            ratio(own.global_sectors, own.global_accesses),
            ratio(own.least_global_sectors, own.global_accesses),
        ),
        Finding::BankConflict => format!(
            "bank conflict: {:.1} extra passes for each access",
            ratio(own.bank_conflicts, own.shared_accesses)
        ),
        Finding::DivergentBranch => format!(
            "divergent branch: the lanes part {} of the time",
            percent(own.divergent_branches, own.branches)
        ),
    }
}

fn title(kernel: &Kernel, width: usize) -> String {
    let name = clip(&kernel.name, width);
    match (&kernel.file, kernel.line) {
        (Some(file), Some(line)) => format!("{name} at {}", position(file, line)),
        (None, Some(line)) => format!("{name} at line {line}"),
        (_, None) => name,
    }
}

fn position(file: &str, line: u32) -> String {
    let name = Path::new(file).file_name().unwrap_or_default();
    format!(
        "{}:{line}",
        name.to_string_lossy().replace(char::is_control, "?")
    )
}

fn copies(copies: Copies) -> String {
    let [to, from] = [copies.bytes_to_device, copies.bytes_from_device].map(BinaryBytes);
    format!("{to} to the device and {from} back")
}

fn lanes(counts: &Counts) -> String {
    format!(
        "{:.1}",
        ratio(counts.thread_instructions, counts.warp_instructions)
    )
}

fn bytes_used(counts: &Counts) -> String {
    match counts.global_sectors {
        0 => "-".into(),
        sectors => percent(counts.global_bytes_used, sectors * SECTOR_BYTES),
    }
}

fn occupancy(kernel: &Kernel) -> String {
    percent(
        kernel.shape.warps_per_sm.into(),
        kernel.max_warps_per_sm.into(),
    )
}

fn percent(part: u64, whole: u64) -> String {
    format!("{:.0}%", 100.0 * ratio(part, whole))
}

fn plural(count: u64, one: &str, many: &str) -> String {
    format!(
        "{} {}",
        HumanCount(count),
        if count == 1 { one } else { many }
    )
}

fn clip(text: &str, width: usize) -> String {
    match text.char_indices().nth(width) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}
