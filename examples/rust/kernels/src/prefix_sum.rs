//! An inclusive prefix sum in two launches of the same size. Each block has one run of the input.

use devicertl::{Slot, Team, kernel, thread, work};

kernel! {
    /// Sets `totals[b]` to the sum of block `b`'s run.
    ///
    /// # Safety
    /// The grid is one-dimensional, and nothing else uses `totals` during the launch.
    pub unsafe fn run_totals(input: &[u64], totals: &[Slot<u64>]) {
        let share = work::team_stride(work::team_share(0..input.len())).map(|i| input[i]).sum();
        // SAFETY: every thread reduces, and one thread of each block writes that block's total.
        unsafe {
            if let Some(total) = Team::new().reduce(share, u64::wrapping_add) {
                totals[thread::block_idx_x() as usize].write(total);
            }
        }
    }
}

kernel! {
    /// Sets `output[i]` to the sum of `input[..=i]`, given the result of [`run_totals`].
    ///
    /// # Safety
    /// The grid is one-dimensional, and nothing else uses `output` during the launch.
    pub unsafe fn prefix_sum(input: &[u64], totals: &[u64], output: &[Slot<u64>]) {
        // SAFETY: the loop below has the same bounds for the whole block.
        let team = unsafe { Team::new() };
        let earlier = work::team_stride(0..thread::block_idx_x() as usize).map(|block| totals[block]);
        let mut carry = team.all_reduce(earlier.sum(), u64::wrapping_add);

        let run = work::team_share(0..input.len());
        for tile in run.clone().step_by(team.size() as usize) {
            let index = Some(tile + team.rank() as usize).filter(|index| run.contains(index));
            let sum = carry + team.inclusive_scan(index.map_or(0, |i| input[i]), u64::wrapping_add);
            if let Some(i) = index {
                // SAFETY: each index goes to one thread.
                unsafe { output[i].write(sum) };
            }
            carry = team.broadcast(sum, team.size() - 1);
        }
    }
}
