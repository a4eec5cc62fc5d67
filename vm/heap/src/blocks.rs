//! What each block of the heap is used for.

use crate::{SizeClass, Space};

pub(crate) const BLOCK_SIZE: usize = 32 << 10;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Usage {
    Free,
    Small {
        space: Space,
        class: SizeClass,
    },
    /// The first block of a cell that takes `count`.
    Large {
        space: Space,
        count: u32,
    },
    Tail {
        head: u32,
    },
}

impl Usage {
    pub fn space(self) -> Option<Space> {
        match self {
            Usage::Small { space, .. } | Usage::Large { space, .. } => Some(space),
            Usage::Free | Usage::Tail { .. } => None,
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Block {
    pub usage: Usage,
    /// The offset up to which free cells were handed out since the last collection.
    pub frontier: u32,
    pub live_bytes: usize,
}

const FREE: Block = Block { usage: Usage::Free, frontier: 0, live_bytes: 0 };

pub(crate) struct Blocks {
    table: Vec<Block>,
    capacity: usize,
    /// No block below this is free.
    first_free: usize,
    /// Where the search for several blocks in a row goes on, so that small holes are passed over once per collection.
    first_gap: usize,
}

impl Blocks {
    pub fn new(capacity: usize) -> Blocks {
        Blocks { table: Vec::new(), capacity, first_free: 0, first_gap: 0 }
    }

    pub fn len(&self) -> u32 {
        self.table.len() as u32
    }

    pub fn get_mut(&mut self, index: u32) -> &mut Block {
        &mut self.table[index as usize]
    }

    /// The block at which the cells that cover block `index` start.
    #[inline]
    pub fn head(&self, index: usize) -> Option<(u32, &Block)> {
        match self.table.get(index)? {
            Block { usage: Usage::Tail { head }, .. } => Some((*head, &self.table[*head as usize])),
            block => Some((index as u32, block)),
        }
    }

    /// Takes `count` free blocks in a row, as low as possible so that the memory in use stays compact.
    pub fn take(&mut self, count: usize, usage: Usage) -> Option<u32> {
        let mut start = if count == 1 { self.first_free } else { self.first_gap.max(self.first_free) };
        let mut index = start;
        while index < self.table.len() && index - start < count {
            index += 1;
            if self.table[index - 1].usage != Usage::Free {
                start = index;
            }
        }
        let end = start.checked_add(count).filter(|&end| end <= self.capacity)?;
        if end > self.table.len() {
            self.table.resize(end, FREE);
        }
        self.table[start..end].fill(Block { usage: Usage::Tail { head: start as u32 }, ..FREE });
        self.table[start].usage = usage;
        *(if count == 1 { &mut self.first_free } else { &mut self.first_gap }) = end;
        Some(start as u32)
    }

    pub fn release(&mut self, index: u32, count: usize) {
        self.table[index as usize..][..count].fill(FREE);
        self.first_free = self.first_free.min(index as usize);
        self.first_gap = 0;
    }
}
