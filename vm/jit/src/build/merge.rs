//! Forking and joining control flow.

use super::Builder;
use super::state::{Edge, Fact, Slot, State};
use crate::ir::{End, Op, Rep, Val};
use jacinth_runtime::Value;

impl Builder<'_> {
    /// Goes on where `condition` holds, and gives the edge on which it does not.
    pub(super) fn fork(&mut self, condition: Val, other_is_cold: bool) -> Option<Edge> {
        match self.bits(condition) {
            _ if !self.is_live => None,
            Some(0) => self.detach(),
            Some(_) => None,
            None => {
                let is_cold = self.graph.blocks[self.block.index()].is_cold;
                let (then, otherwise) = (self.new_block(is_cold), self.new_block(is_cold || other_is_cold));
                self.end(End::Branch(condition, then, otherwise));
                (self.block, self.is_live) = (then, true);
                Some(Edge { block: otherwise, state: self.state.clone() })
            }
        }
    }

    /// Sets the current block aside as one that gives `result`.
    pub(super) fn deliver(&mut self, result: Val) -> Option<Edge> {
        self.state.result = Some(result);
        self.detach()
    }

    pub(super) fn take_result(&mut self) -> Val {
        let result = self.state.get(Slot::Result).filter(|_| self.is_live);
        self.state.result = None;
        result.unwrap_or_else(|| self.value(Value::NIL))
    }

    /// Joins edges that each give a result.
    pub(super) fn join(&mut self, edges: impl IntoIterator<Item = Edge>) -> Val {
        self.merge(edges.into_iter().collect());
        self.take_result()
    }

    /// `then` where `condition` holds, else `otherwise`, which seldom runs.
    pub(super) fn either(
        &mut self,
        condition: Val,
        then: impl FnOnce(&mut Self) -> Val,
        otherwise: impl FnOnce(&mut Self) -> Val,
    ) -> Val {
        let other = self.fork(condition, true);
        let result = then(self);
        let first = self.deliver(result);
        let second = other.and_then(|edge| {
            self.enter(edge);
            let result = otherwise(self);
            self.deliver(result)
        });
        self.join(first.into_iter().chain(second))
    }

    /// Runs `action` at the end of an edge.
    pub(super) fn on_edge<T>(&mut self, edge: &mut Edge, action: impl FnOnce(&mut Self) -> T) -> T {
        let (block, is_live) =
            (std::mem::replace(&mut self.block, edge.block), std::mem::replace(&mut self.is_live, true));
        std::mem::swap(&mut self.state, &mut edge.state);
        let result = action(self);
        std::mem::swap(&mut self.state, &mut edge.state);
        (edge.block, self.block, self.is_live) = (self.block, block, is_live);
        result
    }

    /// Allocates the virtual objects on which the edges disagree, until they agree on all the rest.
    fn reconcile(&mut self, edges: &mut [Edge]) {
        while edges.iter().any(|edge| !edge.state.objects.is_empty()) {
            let agree = |slot: Slot| {
                let layout = |edge: &Edge| {
                    let val = edge.state.get(slot)?;
                    Some(edge.state.object(val).map(|object| (val, object.template, object.fields.len())))
                };
                edges.iter().any(|edge| layout(edge).is_none())
                    || edges.iter().all(|edge| layout(edge) == layout(&edges[0]))
            };
            let Some(slot) = edges[0].state.slots().into_iter().find(|&slot| !agree(slot)) else { return };
            for edge in edges.iter_mut() {
                self.on_edge(edge, |this| this.state.get(slot).map(|val| this.materialize(val)));
            }
        }
    }

    /// Goes on from all of `edges` at once.
    pub(super) fn merge(&mut self, mut edges: Vec<Edge>) {
        if edges.len() <= 1 {
            self.is_live = false;
            return edges.into_iter().for_each(|edge| self.enter(edge));
        }
        edges.iter_mut().for_each(|edge| edge.state.sweep());
        self.reconcile(&mut edges);
        let block = self.new_block(edges.iter().all(|edge| self.graph.blocks[edge.block.index()].is_cold));
        let mut merged = edges[0].state.clone();
        edges[1..].iter().for_each(|edge| keep_common(&mut merged, &edge.state));
        let mut phis: Vec<(Vec<Val>, Val)> = Vec::new();
        for slot in edges[0].state.slots() {
            let vals: Option<Vec<_>> = edges.iter().map(|edge| edge.state.get(slot)).collect();
            let val = vals.map(|vals| {
                if vals.iter().all(|&val| val == vals[0]) {
                    return vals[0];
                }
                phis.iter().find(|(known, _)| *known == vals).map(|&(_, phi)| phi).unwrap_or_else(|| {
                    let phi = self.phi(&mut edges, &vals, &mut merged);
                    phis.push((vals, phi));
                    phi
                })
            });
            merged.set(slot, val);
        }
        for (index, edge) in edges.iter_mut().enumerate() {
            self.on_edge(edge, |this| {
                let args = phis.iter().map(|(vals, phi)| this.represent(vals[index], this.graph[*phi].rep)).collect();
                this.end(End::Jump(block, args));
            });
        }
        self.graph.blocks[block.index()].params = phis.into_iter().map(|(_, phi)| phi).collect();
        self.enter(Edge { block, state: merged });
    }

    fn phi(&mut self, edges: &mut [Edge], vals: &[Val], merged: &mut State) -> Val {
        let describe =
            |this: &mut Self, val| (this.natural_rep(val), this.fact(val), this.range_of(val), this.graph[val].rep);
        let inputs: Vec<_> =
            edges.iter_mut().zip(vals).map(|(edge, &val)| self.on_edge(edge, |this| describe(this, val))).collect();
        let rep = if inputs.iter().all(|input| input.0 == inputs[0].0) { inputs[0].0 } else { Rep::Tagged };
        let phi = self.node(Op::Param, rep, &[]);
        if rep == Rep::Int {
            self.notes[phi.index()].range =
                inputs.iter().fold(inputs[0].2, |(low, high), input| (low.min(input.2.0), high.max(input.2.1)));
        } else if rep == Rep::Tagged {
            merged.set_fact(
                phi,
                Fact { unboxed: None, ..inputs.iter().fold(inputs[0].1, |fact, input| fact.common(input.1)) },
            );
        }
        phi
    }
}

fn keep_common(merged: &mut State, other: &State) {
    merged.facts.retain_mut(|(val, fact)| other.fact(*val).map(|theirs| *fact = fact.common(theirs)).is_some());
    merged.memory.retain(|known| other.memory.contains(known));
    merged.allocated.retain(|&(object, real)| other.resolve(object) == real);
    merged.objects.retain(|(val, _)| other.object(*val).is_some());
    merged.exit = merged.exit.filter(|&exit| other.exit == Some(exit));
}
