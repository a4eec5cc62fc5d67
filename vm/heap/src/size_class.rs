//! The sizes in which small cells come.

pub(crate) const GRANULE: usize = 16;
pub(crate) const CLASSES: usize = SIZES.len();
/// Anything larger takes whole blocks.
pub const MAX_SMALL: usize = 16384;

const SIZES: [u16; 31] = [
    16, 32, 48, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384, 448, 512, 640, 768, 1024, 1296, 1632, 2048, 2720,
    3264, 4096, 4672, 5456, 6544, 8192, 10912, 16384,
];

static BY_GRANULES: [u8; MAX_SMALL / GRANULE + 1] = {
    let (mut table, mut granules, mut class) = ([0; _], 0, 0);
    while granules < table.len() {
        if granules * GRANULE > SIZES[class] as usize {
            class += 1;
        }
        table[granules] = class as u8;
        granules += 1;
    }
    table
};

/// `2^32 / size`, rounded up: exact for dividing offsets inside a block.
static RECIPROCALS: [u32; CLASSES] = {
    let (mut table, mut class) = ([0; _], 0);
    while class < CLASSES {
        table[class] = (1u64 << 32).div_ceil(SIZES[class] as u64) as u32;
        class += 1;
    }
    table
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SizeClass(u8);

impl SizeClass {
    /// The smallest class that holds `size` bytes, which is at most [`MAX_SMALL`].
    #[inline]
    pub fn of(size: usize) -> SizeClass {
        let granules = size.div_ceil(GRANULE);
        SizeClass(if granules <= 8 { granules.saturating_sub(1) as u8 } else { BY_GRANULES[granules] })
    }

    pub(crate) fn all() -> impl Iterator<Item = SizeClass> {
        (0..CLASSES as u8).map(SizeClass)
    }

    #[inline]
    pub fn size(self) -> usize {
        SIZES[self.index()].into()
    }

    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0.into()
    }

    /// The offset in a block of the cell around `offset`.
    #[inline]
    pub(crate) fn cell_start(self, offset: usize) -> usize {
        ((offset * RECIPROCALS[self.index()] as usize) >> 32) * self.size()
    }
}

#[test]
fn every_offset_finds_its_cell() {
    for size in SIZES.map(usize::from) {
        assert_eq!(size % GRANULE, 0);
        let class = SizeClass::of(size);
        assert_eq!((class.size(), SizeClass::of(size - 1)), (size, class));
        (0..crate::BLOCK_SIZE).for_each(|offset| assert_eq!(class.cell_start(offset), offset / size * size));
    }
}
