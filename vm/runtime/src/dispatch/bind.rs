//! Binding arguments to parameters.
//!
//! Where a call site says how many arguments there are and names its keywords, the answer is worked out once as a
//! [`Plan`], which the interpreter follows and the optimiser compiles away. Anything else, errors included, is bound
//! from the values.

use crate::bytecode::Params;
use crate::{Args, Array, Block, Code, Hash, Result, Trace, Tracer, Value, Vm};
use std::ops::Range;

/// Where one parameter's value comes from. Indices count positional arguments, then keywords' values.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Argument(usize),
    /// The parameter takes its default.
    Absent,
    Nil,
    True,
    Rest(Range<usize>),
    /// A new Hash of these keywords.
    Keywords(Vec<(Value, usize)>),
    Block,
}

/// One source for each parameter.
pub struct Plan(pub Vec<Source>);

impl Trace for Plan {
    const MUTABLE: bool = false;

    fn trace(&self, _: &mut Tracer<'_>) {}
}

/// The most parameters that are bound on the stack.
pub(crate) const STACK_PARAMS: usize = 12;

/// Shares `count` arguments out; there may be too few or too many, as for a proc.
#[inline]
fn distribute(params: &Params, count: usize, mut bind: impl FnMut(Source)) {
    let (required, optional, post) =
        (usize::from(params.required), usize::from(params.optional), usize::from(params.post));
    if params.packs && count != 1 {
        bind(if count == 0 { Source::Nil } else { Source::Rest(0..count) });
        return (0..optional).for_each(|_| bind(Source::True));
    }
    let or_nil = |index| if index < count { Source::Argument(index) } else { Source::Nil };
    let spare = count.saturating_sub(required + post);
    let given = spare.min(optional);
    (0..required).for_each(|index| bind(or_nil(index)));
    (0..optional)
        .for_each(|index| bind(if index < given { Source::Argument(required + index) } else { Source::Absent }));
    let after = required + if params.rest { spare } else { given };
    if params.rest {
        bind(Source::Rest((required + given).min(count)..after.min(count)));
    }
    (after..after + post).for_each(|index| bind(or_nil(index)));
}

fn fits(params: &Params, count: usize) -> bool {
    (params.minimum()..=params.maximum().unwrap_or(usize::MAX)).contains(&count)
}

impl Plan {
    /// For `count` positional arguments and the Symbols `keywords`. A proc's spreading of one Array is not covered.
    pub fn new(vm: &Vm, code: Code, count: usize, keywords: &[Value], strict: bool) -> Option<Plan> {
        let params = &code.body().params;
        let mut given: Vec<_> = keywords.iter().copied().zip(count..).collect();
        let as_hash = !given.is_empty() && !params.takes_keywords();
        let total = count + usize::from(as_hash);
        if (strict && !fits(params, total)) || (as_hash && (params.rest || params.packs || params.refuses_keywords)) {
            return None;
        }
        let mut sources = Vec::with_capacity(params.slots());
        distribute(params, total, |source| {
            sources.push(if as_hash && source == Source::Argument(count) {
                Source::Keywords(given.clone())
            } else {
                source
            });
        });
        for (&name, &required) in code.caches(vm).keywords.iter().zip(&params.keywords) {
            sources.push(match given.iter().position(|&(key, _)| key == name) {
                Some(position) => Source::Argument(given.remove(position).1),
                None if required => return None,
                None => Source::Absent,
            });
        }
        if params.keyword_rest {
            sources.push(Source::Keywords(given));
        } else if !given.is_empty() && !as_hash {
            return None;
        }
        sources.extend(params.block.then_some(Source::Block));
        Some(Plan(sources))
    }
}

impl Source {
    #[inline(always)]
    pub(crate) fn fetch(&self, vm: &Vm, values: &[Value], block: Block) -> Result<Value> {
        Ok(match self {
            Source::Argument(index) => values[*index],
            Source::Absent => Value::UNDEFINED,
            Source::Nil => Value::NIL,
            Source::True => Value::TRUE,
            Source::Rest(range) => Array::from_slice(vm, &values[range.clone()]).into(),
            Source::Block => block.into(),
            Source::Keywords(pairs) => {
                let hash = Hash::with_capacity(vm, pairs.len());
                pairs.iter().try_for_each(|&(key, index)| hash.insert(vm, key, values[index]))?;
                hash.into()
            }
        })
    }
}

/// Passes each parameter's value to `bind`, in order.
pub(crate) fn bind_values(
    vm: &Vm,
    code: Code,
    args: &Args<'_>,
    strict: bool,
    mut bind: impl FnMut(Value),
) -> Result<()> {
    let params = &code.body().params;
    let (mut values, mut keywords) = (args.values(), None);
    if args.keywords {
        let (positional, hash) = args.split_keywords();
        if params.refuses_keywords {
            return Err(vm.argument_error("no keywords accepted"));
        } else if params.takes_keywords() {
            (values, keywords) = (positional, hash.0);
        } else if code.ruby2_keywords.get() {
            hash.0.inspect(|hash| hash.mark_as_keywords());
        }
    }
    if let [only] = *values
        && !strict
        && params.spreads
        && let Some(array) = vm.try_array(only)?
    {
        values = array.as_slice();
    }
    let names = || code.keyword_names().iter().zip(&params.keywords);
    if strict && !fits(params, values.len()) {
        let required: Vec<_> =
            names().filter(|(_, required)| **required).map(|(name, _)| String::from_utf8_lossy(name)).collect();
        let note = match required.len() {
            _ if keywords.is_some() => String::new(),
            0 => String::new(),
            count => format!("; required keyword{}: {}", if count > 1 { "s" } else { "" }, required.join(", ")),
        };
        return Err(vm.arity_error(values.len(), params.minimum(), params.maximum().unwrap_or(usize::MAX), &note));
    }
    distribute(params, values.len(), |source| bind(source.fetch(vm, values, None).unwrap_or_default()));
    if params.takes_keywords() {
        let (known, mut missing, mut found) = (&code.caches(vm).keywords, Vec::new(), 0);
        for (&name, &required) in known.iter().zip(&params.keywords) {
            let value = keywords.map_or(Ok(None), |hash| hash.get(vm, name))?;
            missing.extend((required && value.is_none()).then_some(name));
            found += usize::from(value.is_some());
            bind(value.unwrap_or(Value::UNDEFINED));
        }
        vm.refuse_keywords("missing", &missing)?;
        let others = keywords.filter(|hash| hash.len() > found);
        if params.keyword_rest {
            let rest = others.map_or_else(|| Hash::new(vm), |hash| hash.dup(vm));
            known.iter().try_for_each(|&name| rest.remove(vm, name).map(drop))?;
            bind(rest.into());
        } else if let Some(hash) = others {
            vm.refuse_keywords(
                "unknown",
                &hash.iter().map(|(key, _)| key).filter(|key| !known.contains(key)).collect::<Vec<_>>(),
            )?;
        }
    }
    if params.block {
        bind(args.block.into());
    }
    Ok(())
}
