//! Which registers still matter at each instruction.

use crate::{Body, Operand, Pc, Reg};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RegSet(Vec<u64>);

impl RegSet {
    pub fn contains(&self, reg: Reg) -> bool {
        self.0[usize::from(reg / 64)] & 1 << (reg % 64) != 0
    }

    fn set(&mut self, reg: Reg, live: bool) {
        let word = &mut self.0[usize::from(reg / 64)];
        *word = *word & !(1 << (reg % 64)) | u64::from(live) << (reg % 64);
    }

    fn add_all(&mut self, other: &RegSet) {
        self.0.iter_mut().zip(&other.0).for_each(|(mine, theirs)| *mine |= theirs);
    }
}

/// The registers that may be read later, by the code or by a handler, on entry to each instruction.
pub struct Liveness(Vec<RegSet>);

impl Liveness {
    pub fn of(body: &Body) -> Liveness {
        let empty = RegSet(vec![0; usize::from(body.registers).div_ceil(64)]);
        let mut sets = vec![empty.clone(); body.code.len() + 1];
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for pc in (0..body.code.len() as Pc).rev() {
                let falls_through = body.code[pc as usize].falls_through();
                let mut live = if falls_through { sets[pc as usize + 1].clone() } else { empty.clone() };
                body.operands(pc, |operand| match operand {
                    Operand::Write(reg) => live.set(reg, false),
                    Operand::Target(target) => live.add_all(&sets[target as usize]),
                    _ => {}
                });
                body.operands(pc, |operand| {
                    if let Operand::Read(reg) = operand {
                        live.set(reg, true);
                    }
                });
                for handler in body.handlers_at(pc) {
                    let was_live = live.contains(handler.dst);
                    live.add_all(&sets[handler.target as usize]);
                    live.set(handler.dst, was_live);
                }
                if live != sets[pc as usize] {
                    sets[pc as usize] = live;
                    changed = true;
                }
            }
        }
        Liveness(sets)
    }

    pub fn before(&self, pc: Pc) -> &RegSet {
        &self.0[pc as usize]
    }
}
