//! MT19937, the Mersenne Twister of Matsumoto and Nishimura. Marshal stores its state, which libraries keep private.

#[derive(Clone, PartialEq)]
pub(super) struct Twister {
    pub words: [u32; Twister::LEN],
    pub next: usize,
}

impl Twister {
    pub const LEN: usize = 624;

    pub fn new(seed: u32) -> Twister {
        let mut words = [seed; Twister::LEN];
        for index in 1..Twister::LEN {
            words[index] =
                (words[index - 1] ^ words[index - 1] >> 30).wrapping_mul(1_812_433_253).wrapping_add(index as u32);
        }
        Twister { words, next: Twister::LEN }
    }

    pub fn with_key(key: &[u32]) -> Twister {
        let (mut twister, mut index) = (Twister::new(19_650_218), 1);
        let mut stir = |factor: u32, addend: &dyn Fn(usize) -> u32| {
            let words = &mut twister.words;
            words[index] = (words[index] ^ (words[index - 1] ^ words[index - 1] >> 30).wrapping_mul(factor))
                .wrapping_add(addend(index));
            index += 1;
            if index == Twister::LEN {
                (words[0], index) = (words[Twister::LEN - 1], 1);
            }
        };
        for (position, word) in key.iter().enumerate().cycle().take(key.len().max(Twister::LEN)) {
            stir(1_664_525, &|_| word.wrapping_add(position as u32));
        }
        (1..Twister::LEN).for_each(|_| stir(1_566_083_941, &|index| (index as u32).wrapping_neg()));
        twister.words[0] = 1 << 31;
        twister
    }

    #[cold]
    fn turn(&mut self) {
        const REACH: usize = 397;
        let twist = |own: u32, following: u32| {
            (own & 1 << 31 | following & !(1 << 31)) >> 1 ^ (following & 1).wrapping_neg() & 0x9908_b0df
        };
        let words = &mut self.words;
        // Three stretches, so that no index wraps within a loop.
        for index in 0..Twister::LEN - REACH {
            words[index] = words[index + REACH] ^ twist(words[index], words[index + 1]);
        }
        for index in Twister::LEN - REACH..Twister::LEN - 1 {
            words[index] = words[index + REACH - Twister::LEN] ^ twist(words[index], words[index + 1]);
        }
        words[Twister::LEN - 1] = words[REACH - 1] ^ twist(words[Twister::LEN - 1], words[0]);
        self.next = 0;
    }

    #[inline]
    pub fn next_u32(&mut self) -> u32 {
        if self.next >= Twister::LEN {
            self.turn();
        }
        let mut word = self.words[self.next];
        self.next += 1;
        word ^= word >> 11;
        word ^= word << 7 & 0x9d2c_5680;
        word ^= word << 15 & 0xefc6_0000;
        word ^ word >> 18
    }
}
