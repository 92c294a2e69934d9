//! The chart for the README.

use crate::figures::{Contender, Figures, Grid, Kernel, all};

const BARS: [(Contender, &str, &str); 3] = [
    (Contender::Upstream, "LLVM 19's runtime", "#b4b9c2"),
    (Contender::Devicertl, "devicertl", "#c8501e"),
    (Contender::Cuda, "hand-written CUDA", "#2f7d6d"),
];
const WIDTH: usize = 720;
const LEFT: usize = 140;
const TOP: usize = 84;
const LONGEST_BAR: f64 = 530.0;
const BAR_PITCH: usize = 13;
const ROW_PITCH: usize = BARS.len() * BAR_PITCH + 11;

/// An SVG of the instructions at the large size in the default build, relative to upstream's.
pub fn draw(grid: &Grid<Figures>) -> String {
    let shares = |kernel: Kernel| {
        let has_large = grid.get(kernel, Contender::Upstream)?.large.is_some();
        let instructions = |contender| {
            let figures = grid.get(kernel, contender)?;
            Some(
                if has_large {
                    figures.large?
                } else {
                    figures.small
                }
                .warp_instructions as f64,
            )
        };
        let label = format!("{kernel}{}", if has_large { "" } else { " (1 a thread)" });
        let shares = BARS
            .iter()
            .map(|bar| Some(instructions(bar.0)? / instructions(Contender::Upstream)?));
        Some((label, shares.collect::<Option<Vec<_>>>()?))
    };
    let rows: Vec<_> = all().filter_map(shares).collect();
    let largest = rows
        .iter()
        .flat_map(|(_, shares)| shares)
        .copied()
        .fold(1.0, f64::max);
    let height = TOP + rows.len() * ROW_PITCH;
    let mut svg = vec![
        format!(r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" font-family="sans-serif" font-size="12" fill="#222">"##),
        r#"<rect width="100%" height="100%" fill="white"/>"#.into(),
        r#"<text x="12" y="24" font-size="15" font-weight="bold">Instructions executed, relative to LLVM's runtime (shorter is better)</text>"#.into(),
        r#"<text x="12" y="42">Warp instructions counted on the simulator, not GPU time. clang 22 at -O3, 80 elements a thread.</text>"#.into(),
    ];
    for (index, (_, label, colour)) in BARS.iter().enumerate() {
        let x = LEFT + index * 160;
        svg.push(format!(r#"<rect x="{x}" y="57" width="12" height="12" fill="{colour}"/><text x="{}" y="67">{label}</text>"#, x + 17));
    }
    for (row, (label, shares)) in rows.iter().enumerate() {
        let top = TOP + row * ROW_PITCH;
        svg.push(format!(
            r#"<text x="{}" y="{}" text-anchor="end">{label}</text>"#,
            LEFT - 8,
            top + 23
        ));
        for (index, (share, (_, _, colour))) in shares.iter().zip(BARS).enumerate() {
            let (y, length) = (
                top + index * BAR_PITCH,
                (share / largest * LONGEST_BAR).ceil() as usize,
            );
            svg.push(format!(
                r#"<rect x="{LEFT}" y="{y}" width="{length}" height="11" fill="{colour}"/><text x="{}" y="{}" font-size="10">{share:.2}</text>"#,
                LEFT + length + 4,
                y + 9
            ));
        }
    }
    svg.join("\n") + "\n</svg>\n"
}
