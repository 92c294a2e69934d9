//! The cells of one allocation. They exist only where it was accessed, and each covers as many
//! bytes as the narrowest access near it.

use super::cell::Cell;

const PAGE_BYTES: usize = 256;

/// Empty, or a power of two of cells.
#[derive(Default)]
struct Page(Box<[Cell]>);

impl Page {
    /// Splits each cell so that none is wider than `size`.
    #[cold]
    fn refine(&mut self, size: usize) {
        let count = PAGE_BYTES / size;
        self.0 = match count.checked_div(self.0.len()) {
            Some(parts) => self
                .0
                .iter()
                .flat_map(|cell| std::iter::repeat_n(cell, parts))
                .cloned()
                .collect(),
            None => std::iter::repeat_with(Cell::default).take(count).collect(),
        };
    }
}

#[derive(Default)]
pub struct Shadow {
    pages: Vec<Page>,
}

impl Shadow {
    /// The cells that make up exactly the `size` bytes at `offset`. Both are powers of two.
    #[inline(always)]
    pub fn cells(&mut self, offset: usize, size: usize) -> &mut [Cell] {
        if self.pages.len() <= offset / PAGE_BYTES {
            self.pages
                .resize_with(offset / PAGE_BYTES + 1, Page::default);
        }
        let page = &mut self.pages[offset / PAGE_BYTES];
        if page.0.len() * size < PAGE_BYTES {
            page.refine(size);
        }
        let (count, start) = (page.0.len(), offset % PAGE_BYTES & !(size - 1));
        &mut page.0[start * count / PAGE_BYTES..(start + size) * count / PAGE_BYTES]
    }

    /// Each cell with its offset.
    pub fn into_cells(self) -> impl Iterator<Item = (usize, Cell)> {
        self.pages
            .into_iter()
            .enumerate()
            .flat_map(|(page, Page(cells))| {
                let count = cells.len();
                cells.into_iter().enumerate().map(move |(index, cell)| {
                    (page * PAGE_BYTES + index * PAGE_BYTES / count, cell)
                })
            })
    }
}
