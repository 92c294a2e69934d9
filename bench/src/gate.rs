//! The check that nothing has got worse than its record.

use crate::figures::{Figures, Grid, SIZE_NAMES};

/// Each of our figures in `now` that is worse than in `record`, or cannot be compared with it.
pub fn problems(now: &Grid<Figures>, record: &Grid<Figures>) -> Vec<String> {
    let mut problems = Vec::new();
    for (kernel, contender, figures) in now.iter().filter(|(_, it, _)| it.is_ours()) {
        let found = match record.get(kernel, contender) {
            Some(recorded) => compare(figures, recorded),
            None => vec!["nothing is recorded".into()],
        };
        let named = found
            .iter()
            .map(|it| format!("{kernel} with {contender}: {it}"));
        problems.extend(named);
    }
    problems
}

fn compare(now: &Figures, recorded: &Figures) -> Vec<String> {
    if now.fingerprint != recorded.fingerprint {
        return vec!["the record is for other sources".into()];
    }
    if now.ptxas != recorded.ptxas {
        let (now, recorded) = (&now.ptxas, &recorded.ptxas);
        return vec![format!("the record is for ptxas {recorded}, not {now}")];
    }
    let mut problems = Vec::new();
    let mut at_most = |name: &str, now: u64, before: u64| {
        if now > before {
            problems.push(format!("{name} rose from {before} to {now}"));
        }
    };
    for (size, size_name) in SIZE_NAMES.into_iter().enumerate() {
        let [now, before] = [now, recorded].map(|it| it.counts[size].unwrap_or_default().named());
        for ((name, now), (_, before)) in now.into_iter().zip(before) {
            at_most(&format!("{name} at {size_name}"), now, before);
        }
    }
    let [short, short_before] = [now, recorded].map(|it| it.short_instructions.unwrap_or_default());
    at_most("instructions in a short loop", short, short_before);
    let [now_used, used_before] = [now, recorded].map(|it| {
        [
            ("registers", it.resources.registers),
            ("shared bytes", it.resources.shared_bytes),
            ("stack bytes", it.resources.stack_bytes),
            ("local accesses", it.machine_code.local_accesses),
            ("generic accesses", it.machine_code.generic_accesses),
        ]
    });
    for ((name, now), (_, before)) in now_used.into_iter().zip(used_before) {
        at_most(name, now, before);
    }
    if now.resources.occupancy_behind(&recorded.resources) > 1.0 {
        let [now, before] = [now, recorded].map(|it| it.resources.blocks_per_sm);
        problems.push(format!("blocks an SM fell from {before} to {now}"));
    }
    let [now, before] = [now, recorded].map(|it| it.machine_code.loads_in_flight);
    if now < before {
        problems.push(format!("loads in flight fell from {before} to {now}"));
    }
    problems
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::figures::{Contender, Counts};

    fn grid(change: fn(&mut Figures)) -> Grid<Figures> {
        let mut figures = Figures {
            counts: [Some(Counts::default()); 2],
            ..Figures::default()
        };
        figures.resources.threads = 128;
        figures.resources.blocks_per_sm = 16;
        change(&mut figures);
        let mut grid = Grid::default();
        grid.insert("triad", Contender::Plain, figures);
        grid
    }

    #[test]
    fn the_gate_names_what_is_worse_or_cannot_be_compared() {
        let record = grid(|_| ());
        assert!(problems(&record, &record).is_empty());
        let finds = |change, text: &str| {
            let found = problems(&grid(change), &record);
            assert_eq!(found, [format!("triad with plain: {text}")]);
        };
        finds(
            |it| it.counts[1].as_mut().unwrap().fences = 1,
            "fences at many iterations rose from 0 to 1",
        );
        finds(
            |it| it.short_instructions = Some(1),
            "instructions in a short loop rose from 0 to 1",
        );
        finds(
            |it| it.resources.registers = 1,
            "registers rose from 0 to 1",
        );
        finds(
            |it| it.resources.blocks_per_sm = 4,
            "blocks an SM fell from 16 to 4",
        );
        finds(
            |it| it.ptxas = "14".into(),
            "the record is for ptxas , not 14",
        );
        finds(
            |it| it.fingerprint = "new".into(),
            "the record is for other sources",
        );
        assert_eq!(problems(&record, &Grid::default()).len(), 1);
    }
}
