//! The steps that the matcher runs, and their compilation.

use super::syntax::{Anchor, Greed, Node};
use super::{Bytes, Set};

const MAX_STEPS: usize = 4000;

pub(super) enum Step {
    Byte(u8),
    One(usize),
    Run {
        set: usize,
        min: usize,
        max: usize,
        is_possessive: bool,
    },
    /// Takes as few characters as let the rest match.
    LazyRun(usize),
    Anchor(Anchor),
    /// Notes the position in a slot: two for each group.
    Save(usize),
    /// Tries the first step, and then the second.
    Fork(usize, usize),
    Jump(usize),
    /// The steps that follow, up to their `Done`, are matched by themselves; then it goes on at `next`.
    Nested {
        next: usize,
        is_negated: bool,
        advances: bool,
    },
    /// Goes back by so many characters.
    Back(usize),
    Reference(usize),
    Done,
}

/// `None` for a pattern that is too large, or whose meaning is particular to Oniguruma.
pub(super) fn compile(root: &Node, sets: &mut Vec<Set>) -> Option<Vec<Step>> {
    let mut compiler = Compiler { steps: Vec::new(), sets };
    compiler.node(root)?;
    compiler.steps.push(Step::Done);
    Some(compiler.steps)
}

struct Compiler<'a> {
    steps: Vec<Step>,
    sets: &'a mut Vec<Set>,
}

impl Compiler<'_> {
    /// Adds a step that is filled in later, and gives its index.
    fn reserve(&mut self) -> usize {
        self.steps.push(Step::Done);
        self.steps.len() - 1
    }

    fn choice(&mut self, choices: &[Node], each: fn(&mut Self, &Node) -> Option<()>) -> Option<()> {
        let ((last, others), mut exits) = (choices.split_last()?, Vec::new());
        for choice in others {
            let fork = self.reserve();
            each(self, choice)?;
            exits.push(self.reserve());
            self.steps[fork] = Step::Fork(fork + 1, self.steps.len());
        }
        each(self, last)?;
        exits.into_iter().for_each(|exit| self.steps[exit] = Step::Jump(self.steps.len()));
        Some(())
    }

    fn behind(&mut self, body: &Node) -> Option<()> {
        if let Node::Choice(choices) = body {
            return self.choice(choices, Self::behind);
        }
        self.steps.push(Step::Back(body.width()?));
        self.node(body)
    }

    fn nested(&mut self, is_negated: bool, advances: bool, body: impl FnOnce(&mut Self) -> Option<()>) -> Option<()> {
        let start = self.reserve();
        body(self)?;
        self.steps.push(Step::Done);
        self.steps[start] = Step::Nested { next: self.steps.len(), is_negated, advances };
        Some(())
    }

    fn node(&mut self, node: &Node) -> Option<()> {
        match *node {
            _ if self.steps.len() > MAX_STEPS => return None,
            Node::Literal(character) => self.steps.extend(character.encode_utf8(&mut [0; 4]).bytes().map(Step::Byte)),
            Node::Set(set) => self.steps.push(Step::One(set)),
            Node::Anchor(anchor) => self.steps.push(Step::Anchor(anchor)),
            Node::Reference(group) => self.steps.push(Step::Reference(group)),
            Node::Sequence(ref parts) => parts.iter().try_for_each(|part| self.node(part))?,
            Node::Choice(ref choices) => self.choice(choices, Self::node)?,
            Node::Group(group, ref body) => {
                self.steps.push(Step::Save(2 * group));
                self.node(body)?;
                self.steps.push(Step::Save(2 * group + 1));
            }
            Node::Atomic(ref body) => self.nested(false, true, |compiler| compiler.node(body))?,
            Node::Around { ref body, is_behind, is_negated } => {
                self.nested(
                    is_negated,
                    false,
                    |compiler| if is_behind { compiler.behind(body) } else { compiler.node(body) },
                )?;
            }
            Node::Repeat { ref body, min, max, greed } => self.repeat(body, min, max, greed)?,
        }
        Some(())
    }

    fn repeat(&mut self, body: &Node, min: usize, max: Option<usize>, greed: Greed) -> Option<()> {
        let set = match *body {
            Node::Set(set) => Some(set),
            Node::Literal(character) if character.is_ascii() => {
                self.sets.push(Set::of_byte(character as u8));
                Some(self.sets.len() - 1)
            }
            // Engines differ on when to leave a loop whose body has matched nothing, and Oniguruma merges loops.
            _ if (body.may_be_empty() && max != Some(1)) || matches!(body, Node::Repeat { .. }) => return None,
            _ => None,
        };
        match (set, greed, max) {
            (Some(set), Greed::Greedy | Greed::Possessive, _) => {
                self.steps.push(Step::Run {
                    set,
                    min,
                    max: max.unwrap_or(usize::MAX),
                    is_possessive: greed == Greed::Possessive,
                });
            }
            (_, Greed::Possessive, _) => {
                self.nested(false, true, |compiler| compiler.repeat(body, min, max, Greed::Greedy))?
            }
            (Some(set), _, None) => {
                (0..min).try_for_each(|_| self.node(body))?;
                self.steps.push(Step::LazyRun(set));
            }
            _ => {
                (0..min).try_for_each(|_| self.node(body))?;
                let mut forks = Vec::new();
                for _ in 0..max.map_or(1, |max| max - min) {
                    forks.push(self.reserve());
                    self.node(body)?;
                }
                self.steps.extend(max.is_none().then(|| Step::Jump(forks[0])));
                let end = self.steps.len();
                for fork in forks {
                    self.steps[fork] =
                        if greed == Greed::Greedy { Step::Fork(fork + 1, end) } else { Step::Fork(end, fork + 1) };
                }
            }
        }
        Some(())
    }
}

/// For each step, the bytes at which a match can go on from there. The end of the text always may.
pub(super) fn outlooks(steps: &[Step], sets: &[Set]) -> Vec<Bytes> {
    let mut outlooks = vec![Bytes::NONE; steps.len()];
    // Only a loop refers backwards, and its body is never empty, so this settles within a few rounds.
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for index in (0..steps.len()).rev() {
            let outlook = match steps[index] {
                Step::Byte(byte) => Bytes::NONE.with(byte),
                Step::One(set) | Step::Run { set, min: 1.., .. } => sets[set].leads,
                Step::Run { set, .. } | Step::LazyRun(set) => sets[set].leads.union(outlooks[index + 1]),
                Step::Anchor(Anchor::End) => Bytes::NONE,
                Step::Anchor(Anchor::LooseEnd | Anchor::LineEnd) => Bytes::NONE.with(b'\n'),
                Step::Anchor(_) | Step::Save(_) | Step::Nested { advances: true, .. } => outlooks[index + 1],
                Step::Fork(first, second) => outlooks[first].union(outlooks[second]),
                Step::Nested { next, is_negated: false, .. } => outlooks[next].intersection(outlooks[index + 1]),
                Step::Jump(next) | Step::Nested { next, .. } => outlooks[next],
                Step::Back(_) | Step::Reference(_) | Step::Done => Bytes::ALL,
            };
            has_changed |= std::mem::replace(&mut outlooks[index], outlook) != outlook;
        }
    }
    outlooks
}
