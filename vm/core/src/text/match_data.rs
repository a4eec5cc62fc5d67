//! MatchData.

use super::regexp::{self, Regexp};
use super::string::char_index;
use jacinth_regexp::Span;
use jacinth_runtime::{
    Array, Builtin, Data, Hash, Keywords, Nilable, Rest, Result, Str, Trace, Tracer, Value, Vm, ruby_class,
};
use std::ops::Range;

const INLINE: usize = 5;

/// Owns no malloc'd memory, so that a dead one costs the collector nothing.
pub(crate) struct MatchData {
    /// A Regexp, or a String that was searched for as it is.
    pattern: Value,
    /// Frozen.
    text: Str,
    len: usize,
    first: [Span; INLINE],
    /// The start and end of each later group, or two nils.
    later: Option<Array>,
}

impl Trace for MatchData {
    const NAME: &'static str = "MatchData";
    const MUTABLE: bool = false;

    fn trace(&self, tracer: &mut Tracer<'_>) {
        tracer.mark_all(&[self.pattern, self.text.into(), self.later.into()]);
    }
}

/// The range of a whole match.
#[inline]
pub(super) fn whole(spans: &[Span]) -> Range<usize> {
    spans[0].range().unwrap_or_default()
}

/// `text` as it is now, safe from later changes.
#[inline]
pub(super) fn snapshot(vm: &Vm, text: Str) -> Str {
    let copy = if text.value().is_frozen() { text } else { text.dup(vm) };
    copy.value().freeze();
    copy
}

/// The number that a group's name or index stands for, given the spans of a match; `None` is out of range.
pub(super) fn group_number(
    vm: &Vm,
    pattern: Value,
    group: Value,
    len: usize,
    is_set: impl Fn(usize) -> bool,
) -> Result<Option<usize>> {
    let Some(name) = group.as_symbol().map(|name| name.bytes(vm)).or(group.as_str().map(Str::bytes)) else {
        let index = vm.coerce::<i64>(group)?;
        let index = if index < 0 { index + len as i64 } else { index };
        return Ok(usize::try_from(index).ok().filter(|&index| index < len));
    };
    let number = Regexp::of(pattern).and_then(|regexp| regexp.group_named(name, is_set));
    number
        .map(Some)
        .ok_or_else(|| vm.index_error(format!("undefined group name reference: {}", String::from_utf8_lossy(name))))
}

impl MatchData {
    pub fn create(vm: &Vm, pattern: Value, text: Str, spans: &[Span]) -> Data<MatchData> {
        let first = std::array::from_fn(|index| spans.get(index).copied().unwrap_or(Span::UNSET));
        let ends = |span: &Span| [span.range().map(|range| range.start), span.range().map(|range| range.end)];
        let later =
            spans.get(INLINE..).map(|later| Array::collect(vm, later.iter().flat_map(ends).map(|end| vm.value(end))));
        let data = MatchData { pattern, text: snapshot(vm, text), len: spans.len(), first, later };
        Data::new(vm, vm.class(Builtin::MatchData), data)
    }

    fn range(&self, group: usize) -> Option<Range<usize>> {
        let Some(index) = group.checked_sub(INLINE) else { return self.first[group].range() };
        let end = |index| Some(self.later?.get(index)?.as_fixnum()? as usize);
        Some(end(index.checked_mul(2)?)?..end(index * 2 + 1)?)
    }

    fn group(&self, vm: &Vm, group: usize) -> Option<Str> {
        self.range(group).map(|range| self.text.substring(vm, range))
    }

    fn number(&self, vm: &Vm, group: Value) -> Result<Option<usize>> {
        group_number(vm, self.pattern, group, self.len, |group| self.range(group).is_some())
    }

    /// The text of a group that is given by its index or name.
    pub fn lookup(&self, vm: &Vm, group: Value) -> Result<Option<Str>> {
        Ok(self.number(vm, group)?.and_then(|group| self.group(vm, group)))
    }

    fn existing_range(&self, vm: &Vm, group: Value) -> Result<Option<Range<usize>>> {
        match self.number(vm, group)?.filter(|_| group.as_fixnum().is_none_or(|index| index >= 0)) {
            Some(number) => Ok(self.range(number)),
            None => Err(vm.index_error(format!("index {} out of matches", vm.inspect(group)?))),
        }
    }

    fn names<'a>(&self, vm: &'a Vm) -> impl Iterator<Item = (Str, &'a [usize])> + use<'a> {
        Regexp::of(self.pattern).into_iter().flat_map(|regexp| regexp.names(vm))
    }

    fn groups_from(&self, vm: &Vm, first: usize) -> Array {
        Array::collect(vm, (first..self.len).map(|group| self.group(vm, group)))
    }
}

/// What `$1`, `` $` ``, `$'` and `$+` read.
pub(super) fn part(vm: &Vm, data: Value, which: Value) -> Result<Value> {
    let Some(data) = data.as_data::<MatchData>() else { return Ok(Value::NIL) };
    let text = match which.as_symbol().map(|name| name.bytes(vm)) {
        Some(b"`") => Some(Methods::pre_match(vm, data)),
        Some(b"'") => Some(Methods::post_match(vm, data)),
        Some(b"+") => (1..data.len).rev().find_map(|group| data.group(vm, group)),
        _ => data.lookup(vm, which)?,
    };
    Ok(text.into())
}

type This = Data<MatchData>;

#[ruby_class("MatchData")]
impl Methods {
    #[method("[]")]
    fn at(vm: &Vm, this: This, group: Value, count: Option<Value>) -> Result<Value> {
        match count.and_then(Value::non_nil) {
            Some(count) => vm.call(this.groups_from(vm, 0), "[]", &[group, count]),
            None if group.as_range(vm).is_some() => vm.call(this.groups_from(vm, 0), "[]", &[group]),
            None => this.lookup(vm, group).map(Value::from),
        }
    }

    #[method]
    fn values_at(vm: &Vm, this: This, groups: Rest<'_>) -> Result<Array> {
        let values = Array::new(vm);
        for &group in groups {
            match group.as_range(vm) {
                Some(_) => values.extend(
                    vm,
                    vm.coerce::<Array>(vm.call(this.groups_from(vm, 0), "values_at", &[group])?)?.as_slice(),
                ),
                None => values.push(vm, this.lookup(vm, group)?),
            }
        }
        Ok(values)
    }

    #[method]
    fn to_a(vm: &Vm, this: This) -> Array {
        this.groups_from(vm, 0)
    }

    #[method(alias = "deconstruct")]
    fn captures(vm: &Vm, this: This) -> Array {
        this.groups_from(vm, 1)
    }

    #[method]
    fn named_captures(vm: &Vm, this: This, keywords: Keywords) -> Result<Hash> {
        let ([symbolize], table) = (keywords.only(vm, ["symbolize_names"])?, Hash::new(vm));
        for (name, _) in this.names(vm) {
            let key = if symbolize.is_some_and(Value::is_truthy) { name.to_symbol(vm).into() } else { name.value() };
            table.insert(vm, key, this.lookup(vm, key)?)?;
        }
        Ok(table)
    }

    #[method]
    fn deconstruct_keys(vm: &Vm, this: This, keys: Value) -> Result<Hash> {
        let keys = Nilable(
            keys.non_nil().map(|keys| keys.as_array().ok_or_else(|| vm.wrong_type(keys, "Array"))).transpose()?,
        );
        let (names, table) = (Array::collect(vm, this.names(vm).map(|(name, _)| name.to_symbol(vm))), Hash::new(vm));
        let keys = keys.0.unwrap_or(names);
        for key in keys.iter().filter(|_| keys.len() <= names.len()) {
            key.as_symbol().ok_or_else(|| vm.wrong_type(key, "Symbol"))?;
            if !names.as_slice().contains(&key) {
                break;
            }
            table.insert(vm, key, this.lookup(vm, key)?)?;
        }
        Ok(table)
    }

    #[method]
    fn names(vm: &Vm, this: This) -> Array {
        Array::collect(vm, this.names(vm).map(|(name, _)| name))
    }

    #[method(alias = "length")]
    fn size(this: This) -> usize {
        this.len
    }

    #[method]
    fn to_s(vm: &Vm, this: This) -> Option<Str> {
        this.group(vm, 0)
    }

    #[method]
    fn pre_match(vm: &Vm, this: This) -> Str {
        this.text.substring(vm, 0..whole(&this.first).start)
    }

    #[method]
    fn post_match(vm: &Vm, this: This) -> Str {
        this.text.substring(vm, whole(&this.first).end..this.text.len())
    }

    #[method]
    fn string(this: This) -> Str {
        this.text
    }

    #[method]
    fn regexp(vm: &Vm, this: This) -> Result<Value> {
        this.pattern
            .as_str()
            .map_or(Ok(this.pattern), |text| Regexp::new(vm, regexp::escape(vm, text), 0).map(Regexp::value))
    }

    #[method]
    fn begin(vm: &Vm, this: This, group: Value) -> Result<Option<usize>> {
        Ok(this.existing_range(vm, group)?.map(|range| char_index(this.text, range.start)))
    }

    #[method]
    fn end(vm: &Vm, this: This, group: Value) -> Result<Option<usize>> {
        Ok(this.existing_range(vm, group)?.map(|range| char_index(this.text, range.end)))
    }

    #[method]
    fn offset(vm: &Vm, this: This, group: Value) -> Result<Array> {
        Ok(Array::collect(vm, [Self::begin(vm, this, group)?, Self::end(vm, this, group)?].map(|end| vm.value(end))))
    }

    #[method]
    fn bytebegin(vm: &Vm, this: This, group: Value) -> Result<Option<usize>> {
        Ok(this.existing_range(vm, group)?.map(|range| range.start))
    }

    #[method]
    fn byteend(vm: &Vm, this: This, group: Value) -> Result<Option<usize>> {
        Ok(this.existing_range(vm, group)?.map(|range| range.end))
    }

    #[method]
    fn byteoffset(vm: &Vm, this: This, group: Value) -> Result<Array> {
        Ok(Array::collect(
            vm,
            [Self::bytebegin(vm, this, group)?, Self::byteend(vm, this, group)?].map(|end| vm.value(end)),
        ))
    }

    #[method]
    fn r#match(vm: &Vm, this: This, group: Value) -> Result<Option<Str>> {
        Ok(this.existing_range(vm, group)?.map(|range| this.text.substring(vm, range)))
    }

    #[method]
    fn match_length(vm: &Vm, this: This, group: Value) -> Result<Option<usize>> {
        Ok(Self::r#match(vm, this, group)?.map(super::string::char_count))
    }

    #[method("==", alias = "eql?")]
    fn equal(vm: &Vm, this: This, other: Value) -> Result<bool> {
        let Some(other) = other.as_data::<MatchData>() else { return Ok(false) };
        let is_alike =
            this.text.equals(other.text) && (0..this.len).all(|group| this.range(group) == other.range(group));
        Ok(is_alike && vm.equal(Self::regexp(vm, this)?, Self::regexp(vm, other)?)?)
    }

    #[method]
    fn hash(vm: &Vm, this: This) -> u64 {
        (vm.hash_bytes(this.text.bytes()) ^ vm.hash_word(whole(&this.first).end as u64)) >> 2
    }

    #[method]
    fn dup(vm: &Vm, this: This) -> This {
        Data::new(vm, vm.class(Builtin::MatchData), MatchData { ..*this })
    }

    #[method]
    fn inspect(vm: &Vm, this: This) -> Result<String> {
        let mut out = String::from("#<MatchData");
        for group in 0..this.len {
            let name =
                this.names(vm).find(|(_, groups)| groups.contains(&group)).map(|(name, _)| name.text().into_owned());
            let label = if group == 0 { String::new() } else { name.unwrap_or(group.to_string()) + ":" };
            out += &format!(" {label}{}", vm.inspect(this.group(vm, group).into())?);
        }
        Ok(out + ">")
    }
}
