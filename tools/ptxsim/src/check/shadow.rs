//! What the checker remembers of one allocation, page by page, and only where it was accessed.

use super::cell::{Cell, FEW_READERS};
use super::stripe::Stripe;

pub const PAGE_BYTES: usize = 256;
/// A longer log takes more room than cells, and longer to search.
const LONGEST_LOG: usize = 64;
/// 16 MiB of reads.
const LONGEST_BACKLOG: usize = 1 << 19;

enum Page {
    /// Accesses that cannot race with each other, oldest first.
    Log {
        stripes: Vec<Stripe>,
        has_writes: bool,
    },
    /// A power of two of cells, each as wide as the narrowest access so far.
    Cells(Box<[Cell]>),
}

impl Default for Page {
    fn default() -> Self {
        Self::Log {
            stripes: Vec::new(),
            has_writes: false,
        }
    }
}

/// The cells of a page that make up `size` bytes at `offset`.
#[inline(always)]
fn covering(cells: &mut [Cell], offset: usize, size: usize) -> &mut [Cell] {
    let (count, start) = (cells.len(), (offset % PAGE_BYTES) & !(size - 1));
    &mut cells[start * count / PAGE_BYTES..(start + size) * count / PAGE_BYTES]
}

/// Enters a stripe that is known to race with nothing before it.
fn replay(cells: &mut [Cell], stripe: &Stripe) {
    for (offset, record) in stripe.elements() {
        covering(cells, offset, stripe.size())
            .iter_mut()
            .for_each(|cell| cell.replay(record, stripe.writes()));
    }
}

/// Forgets reads of which several more of the same bytes follow, and says whether that made room.
#[cold]
fn thin(stripes: &mut Vec<Stripe>) -> bool {
    let mut kept = 0;
    for index in 0..stripes.len() {
        let stripe = stripes[index];
        if stripes[index + 1..]
            .iter()
            .filter(|later| later.rereads(&stripe))
            .nth(FEW_READERS / 2)
            .is_none()
        {
            stripes[kept] = stripe;
            kept += 1;
        }
    }
    stripes.truncate(kept);
    kept <= LONGEST_LOG * 3 / 4
}

impl Page {
    /// The same history as cells no wider than `size`.
    #[cold]
    fn refined(self, size: usize) -> Box<[Cell]> {
        match self {
            Self::Cells(cells) => {
                let parts = (PAGE_BYTES / size / cells.len()).max(1);
                cells
                    .into_iter()
                    .flat_map(|cell| std::iter::repeat_n(cell, parts))
                    .collect()
            }
            Self::Log { stripes, .. } => {
                let width = stripes.iter().map(Stripe::size).fold(size, usize::min);
                let mut cells: Box<[Cell]> = std::iter::repeat_with(Cell::default)
                    .take(PAGE_BYTES / width)
                    .collect();
                stripes.iter().for_each(|stripe| replay(&mut cells, stripe));
                cells
            }
        }
    }
}

#[derive(Default)]
pub struct Shadow {
    pages: Vec<Page>,
    /// Plain reads, with their pages, while there have been no other accesses. They cannot race
    /// yet, and entering them a page at a time spares scattered ones their cache misses.
    backlog: Vec<(usize, Stripe)>,
    has_other_accesses: bool,
}

impl Shadow {
    #[inline(always)]
    fn page(&mut self, index: usize) -> &mut Page {
        if self.pages.len() <= index {
            self.pages.resize_with(index + 1, Page::default);
        }
        &mut self.pages[index]
    }

    /// Records a stripe if it plainly races with nothing. Otherwise it must go through the cells.
    #[inline]
    pub fn log(&mut self, page: usize, stripe: Stripe) -> bool {
        if stripe.writes() {
            self.end_backlog();
        }
        if self.has_other_accesses {
            return self.log_now(page, stripe);
        }
        if self.backlog.len() == LONGEST_BACKLOG {
            self.enter_backlog();
        }
        self.backlog.push((page, stripe));
        true
    }

    #[inline(always)]
    fn end_backlog(&mut self) {
        if !self.has_other_accesses {
            self.enter_backlog();
            (self.backlog, self.has_other_accesses) = (Vec::new(), true);
        }
    }

    #[cold]
    fn enter_backlog(&mut self) {
        let mut backlog = std::mem::take(&mut self.backlog);
        backlog.sort_by_key(|&(page, _)| page);
        for (page, stripe) in backlog.drain(..) {
            if !self.log_now(page, stripe) {
                replay(self.page_of_cells(page, stripe.size()), &stripe);
            }
        }
        self.backlog = backlog;
    }

    #[inline]
    fn log_now(&mut self, page: usize, stripe: Stripe) -> bool {
        let Page::Log {
            stripes,
            has_writes,
        } = self.page(page)
        else {
            return false;
        };
        if (*has_writes || stripe.writes())
            && !stripes.iter().all(|earlier| stripe.may_follow(earlier))
        {
            return false;
        }
        stripes.pop_if(|last| stripe.supersedes(last));
        if stripes.len() == LONGEST_LOG && !thin(stripes) {
            return false;
        }
        stripes.push(stripe);
        *has_writes |= stripe.writes();
        true
    }

    /// The cells that make up exactly the `size` bytes at `offset`, which `size` divides.
    #[inline(always)]
    pub fn cells(&mut self, offset: usize, size: usize) -> &mut [Cell] {
        self.end_backlog();
        covering(self.page_of_cells(offset / PAGE_BYTES, size), offset, size)
    }

    /// A page as cells no wider than `size`.
    #[inline(always)]
    fn page_of_cells(&mut self, page: usize, size: usize) -> &mut [Cell] {
        let page = self.page(page);
        if !matches!(page, Page::Cells(cells) if cells.len() * size >= PAGE_BYTES) {
            *page = Page::Cells(std::mem::take(page).refined(size));
        }
        let Page::Cells(cells) = page else {
            unreachable!("the page was just refined")
        };
        cells
    }

    /// Each cell with its offset.
    pub fn into_cells(mut self) -> impl Iterator<Item = (usize, Cell)> {
        self.end_backlog();
        self.pages
            .into_iter()
            .enumerate()
            .flat_map(|(page, history)| {
                let cells = history.refined(PAGE_BYTES);
                let width = PAGE_BYTES / cells.len();
                cells
                    .into_iter()
                    .enumerate()
                    .map(move |(index, cell)| (page * PAGE_BYTES + index * width, cell))
            })
    }
}
