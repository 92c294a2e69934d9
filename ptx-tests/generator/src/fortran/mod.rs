//! Kernels in Fortran. Each is a module whose procedure `work` has a few target regions on three arrays.
//!
//! A region writes one array, in each iteration its own element, and reads the others anywhere. The cells
//! get a checksum of all the storage of each array, gaps too, and the scalars that the regions give.

mod arrays;
mod constructs;
mod statements;

use crate::dice::Dice;
use arrays::Array;

pub const HELPERS: &str = include_str!("../../assets/helpers.f90");
pub const CELLS: usize = 2 * ARRAYS;
const ARRAYS: usize = 3;

const LOCALS: &str =
    "integer :: i, j, k, t, base, last, total, most, counts(4), own(3), table(3), row(2)
real(8) :: weight
complex(8) :: phase
character(5) :: word
type(pair) :: both, start
";

const INITIAL_VALUES: &str =
    "last = 0; total = 0; most = 0; counts = 0; weight = 0; table = [2, 7, 5] + z
base = 11 + z; phase = (1, 3); word = 'hello'; start = pair(6, 1)
";

pub fn kernel(number: usize, dice: &Dice<'_>) -> String {
    let (rows, columns) = (dice.pick(&[5, 1, 33, 70]), dice.pick(&[2, 1, 5]));
    let arrays = Vec::from_iter((0..ARRAYS).map(|it| Array::new(it, &dice.part("array", it))));
    let all = |part: fn(&Array) -> String| String::from_iter(arrays.iter().map(part));
    let regions = (0..3).map(|it| (it, dice.part("region", it)));
    let regions = regions.filter(|(it, dice)| *it == 0 || dice.is_present(50));
    let regions = String::from_iter(regions.map(|(_, dice)| constructs::region(&dice, &arrays)));
    let mapped = Vec::from_iter(arrays.iter().map(Array::name)).join(", ");
    let work = match dice.below(4) {
        0 => regions,
        1 => format!("!$omp target data map({mapped})\n{regions}!$omp end target data\n"),
        2 => format!(
            "!$omp target enter data map(to: {mapped})\n{regions}!$omp target exit data map(from: {mapped})\n"
        ),
        _ => format!(
            "!$omp target enter data map(alloc: {mapped})\n!$omp target update to({mapped})\n{regions}\
             !$omp target update from({mapped})\n!$omp target exit data map(release: {mapped})\n"
        ),
    };
    format!(
        "\nmodule kernel{number}_data\nuse helpers\nimplicit none\n{}contains\n\
         subroutine work(o, z, n, m{}, spare)\ninteger :: o(:), z, n, m\ninteger, optional :: spare(:)\n{}{LOCALS}\
         {INITIAL_VALUES}{work}o(4:6) = [total + 7 * most, last + int(weight), dot_product(counts, [1, 3, 5, 7])]\n\
         end subroutine\n\n\
         subroutine kernel(o, z) bind(c, name='kernel{number}')\ninteger :: o({CELLS}), n, m, i\ninteger, value :: z\n{}\
         n = {rows} + z; m = {columns} + z\n{}call work(o, z, n, m{}{})\n{}end subroutine\nend module\n",
        all(Array::in_module),
        all(Array::parameter),
        all(Array::in_callee),
        all(Array::in_caller),
        all(Array::set_up),
        all(Array::argument),
        dice.maybe(50, ", [(i, i = 1, 4)]"),
        all(Array::checksum),
    )
}
