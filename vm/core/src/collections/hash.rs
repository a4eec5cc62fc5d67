//! Hash's methods that take no block, and the cursor with which core Ruby walks a Hash.

use super::support::dig_on;
use super::{Description, all, descend, is_leaf};
use jacinth_runtime::{
    Args, Array, Block, Builtin, Hash, Keywords, Module, Proc, Rest, Result, Str, Unfrozen, Value, Vm, ruby_class,
};

pub(super) fn define(vm: &Vm) {
    Creation::define(vm);
    Access::define(vm);
    Whole::define(vm);
    Support::define(vm);
}

fn pair(vm: &Vm, (key, value): (Value, Value)) -> Array {
    Array::from_slice(vm, &[key, value])
}

fn is_flat(hash: Hash) -> bool {
    hash.iter().all(|(key, value)| is_leaf(key) && is_leaf(value))
}

/// An empty Hash that compares keys as `model` does.
fn empty_like(vm: &Vm, model: Hash) -> Result<Hash> {
    let hash = Hash::new(vm);
    if model.is_by_identity() { hash.compare_by_identity(vm).map(|()| hash) } else { Ok(hash) }
}

fn set_default_proc(vm: &Vm, hash: Hash, block: Proc) -> Result<()> {
    let arity = block.arity();
    if block.is_lambda() && arity != 2 && !(-3..0).contains(&arity) {
        let given = if arity < 0 { -arity - 1 } else { arity };
        return Err(vm.type_error(format!("default_proc takes two arguments (2 for {given})")));
    }
    hash.set_default(vm, block.into(), true);
    Ok(())
}

fn refuse_while_iterating(vm: &Vm, hash: Hash, message: &str) -> Result<()> {
    if hash.is_iterating() { Err(vm.runtime_error(message)) } else { Ok(()) }
}

/// Whether `whole` has every entry of `part`.
fn contains(vm: &Vm, whole: Hash, part: Hash, test: fn(&Vm, Value, Value) -> Result<bool>) -> Result<bool> {
    Ok(part.len() <= whole.len()
        && all(part.iter(), |(key, value)| whole.get(vm, key)?.map_or(Ok(false), |other| test(vm, value, other)))?)
}

fn agree(
    vm: &Vm,
    this: Hash,
    other: Value,
    name: &'static str,
    test: fn(&Vm, Value, Value) -> Result<bool>,
) -> Result<bool> {
    let Some(other) = other.as_hash() else {
        return Ok(vm.responds_to(other, "to_hash", false)? && vm.call(other, name, &[this.into()])?.is_truthy());
    };
    if this == other
        || this.len() != other.len()
        || (!this.is_empty() && this.is_by_identity() != other.is_by_identity())
    {
        return Ok(this == other);
    }
    Ok(descend(vm, name, (this.into(), other.into()), is_flat(this), || contains(vm, other, this, test))?
        .unwrap_or(true))
}

fn find_by_value(vm: &Vm, hash: Hash, wanted: Value) -> Result<Option<(Value, Value)>> {
    hash.iter().find_map(|entry| vm.equal(entry.1, wanted).map(|found| found.then_some(entry)).transpose()).transpose()
}

fn update(vm: &Vm, hash: Hash, others: &[Value], block: Block) -> Result<Hash> {
    for &other in others {
        let other: Hash = vm.coerce(other)?;
        // A table that is its own source could otherwise grow for ever under keys whose hashes have changed.
        for (key, value) in if other == hash { other.dup(vm) } else { other }.iter() {
            let former = if block.is_some() { hash.get(vm, key)? } else { None };
            let resolve = |(block, former)| vm.call_block(block, &[key, former, value]);
            hash.insert(vm, key, block.zip(former).map_or(Ok(value), resolve)?)?;
        }
    }
    Ok(hash)
}

#[ruby_class("Hash")]
impl Creation {
    #[method("[]", singleton)]
    fn of(vm: &Vm, this: Module, items: Rest<'_>) -> Result<Hash> {
        let hash = Hash::with_class(vm, this);
        if let [only] = *items {
            if let Some(source) = vm.try_hash(only)? {
                return update(vm, hash, &[source.into()], None);
            } else if let Some(pairs) = vm.try_array(only)? {
                for item in pairs.iter() {
                    let refusal =
                        || vm.argument_error(format!("wrong element type {} (expected array)", vm.describe_type(item)));
                    let pair = vm.try_array(item)?.ok_or_else(refusal)?;
                    if !(1..=2).contains(&pair.len()) {
                        return Err(vm.argument_error(format!("invalid number of elements ({} for 1..2)", pair.len())));
                    }
                    hash.insert(vm, pair.at(0), pair.at(1))?;
                }
                return Ok(hash);
            }
        }
        if !items.len().is_multiple_of(2) {
            return Err(vm.argument_error("odd number of arguments for Hash"));
        }
        items.as_chunks().0.iter().try_for_each(|&[key, value]| hash.insert(vm, key, value)).map(|()| hash)
    }

    #[method(singleton)]
    fn try_convert(vm: &Vm, value: Value) -> Result<Option<Hash>> {
        vm.try_hash(value)
    }

    #[method("ruby2_keywords_hash?", singleton)]
    fn is_keywords(vm: &Vm, hash: Value) -> Result<bool> {
        Ok(hash.as_hash().ok_or_else(|| vm.wrong_type(hash, "Hash"))?.is_keywords())
    }

    #[method(singleton)]
    fn ruby2_keywords_hash(vm: &Vm, hash: Value) -> Result<Hash> {
        Creation::is_keywords(vm, hash)?;
        vm.coerce(vm.call(hash, "dup", &[])?).inspect(|copy: &Hash| copy.mark_as_keywords())
    }

    #[method(private)]
    fn initialize(
        vm: &Vm,
        this: Unfrozen<Hash>,
        default: Option<Value>,
        keywords: Keywords,
        block: Block,
    ) -> Result<Hash> {
        keywords.only(vm, ["capacity"])?;
        match block {
            Some(block) => {
                vm.check_arity(default.is_some().into(), 0, 0).and_then(|()| set_default_proc(vm, *this, block))?
            }
            None => this.set_default(vm, default.into(), false),
        }
        Ok(*this)
    }

    #[method(private)]
    fn initialize_copy(vm: &Vm, this: Unfrozen<Hash>, other: Hash) -> Result<Hash> {
        Creation::replace(vm, this, other)
    }

    #[method]
    fn replace(vm: &Vm, this: Unfrozen<Hash>, other: Hash) -> Result<Hash> {
        if *this != other {
            refuse_while_iterating(vm, *this, "can't replace hash during iteration")?;
            this.replace_entries(vm, other);
            this.set_default(vm, other.default(), other.default_is_proc());
        }
        Ok(*this)
    }
}

#[ruby_class("Hash")]
impl Access {
    #[method("[]", intrinsic = HashAt)]
    fn at(vm: &Vm, this: Hash, key: Value) -> Result<Value> {
        if let Some(value) = this.get(vm, key)? {
            return Ok(value);
        }
        match vm.find_method(vm.class_of(this), "default").filter(|method| !method.is_builtin()) {
            Some(own) => vm.invoke(own, this.into(), &Args::new(&[key])),
            None => Access::default(vm, this, Some(key)),
        }
    }

    #[method("[]=", alias = "store", intrinsic = HashStore)]
    fn store(vm: &Vm, this: Unfrozen<Hash>, key: Value, value: Value) -> Result<Value> {
        this.insert(vm, key, value).map(|()| value)
    }

    #[method]
    fn default(vm: &Vm, this: Hash, key: Option<Value>) -> Result<Value> {
        match (this.default().as_proc().filter(|_| this.default_is_proc()), key) {
            (Some(block), Some(key)) => vm.call_block(block, &[this.into(), key]),
            (Some(_), None) => Ok(Value::NIL),
            (None, _) => Ok(this.default()),
        }
    }

    #[method("default=")]
    fn set_default(vm: &Vm, this: Unfrozen<Hash>, default: Value) -> Value {
        this.set_default(vm, default, false);
        default
    }

    #[method]
    fn default_proc(this: Hash) -> Option<Value> {
        this.default_is_proc().then(|| this.default())
    }

    #[method("default_proc=")]
    fn set_default_proc(vm: &Vm, this: Unfrozen<Hash>, value: Value) -> Result<Value> {
        if value.is_nil() {
            return Ok(Access::set_default(vm, this, value));
        }
        let refusal =
            || vm.type_error(format!("wrong default_proc type {} (expected Proc/nil)", vm.class_name_of(value)));
        let block = vm.try_convert(value, "Proc", "to_proc", Value::as_proc)?.ok_or_else(refusal)?;
        set_default_proc(vm, *this, block).map(|()| value)
    }

    #[method]
    fn dig(vm: &Vm, this: Hash, key: Value, keys: Rest<'_>) -> Result<Value> {
        dig_on(vm, Access::at(vm, this, key)?, keys)
    }

    #[method]
    fn values_at(vm: &Vm, this: Hash, keys: Rest<'_>) -> Result<Array> {
        Array::try_collect(vm, keys.iter().map(|&key| Access::at(vm, this, key)))
    }

    #[method("key?", alias = "has_key?", alias = "include?", alias = "member?", intrinsic = HashHasKey)]
    fn has_key(vm: &Vm, this: Hash, key: Value) -> Result<bool> {
        Ok(this.get(vm, key)?.is_some())
    }

    #[method("value?", alias = "has_value?")]
    fn has_value(vm: &Vm, this: Hash, value: Value) -> Result<bool> {
        Ok(find_by_value(vm, this, value)?.is_some())
    }

    #[method]
    fn key(vm: &Vm, this: Hash, value: Value) -> Result<Option<Value>> {
        Ok(find_by_value(vm, this, value)?.map(|(key, _)| key))
    }

    #[method]
    fn assoc(vm: &Vm, this: Hash, key: Value) -> Result<Option<Array>> {
        let equal =
            this.iter().filter_map(|entry| vm.equal(key, entry.0).map(|found| found.then_some(entry)).transpose());
        let found = match this.get_entry(vm, key)? {
            None => equal.into_iter().next().transpose()?,
            found => found,
        };
        Ok(found.map(|entry| pair(vm, entry)))
    }

    #[method]
    fn rassoc(vm: &Vm, this: Hash, value: Value) -> Result<Option<Array>> {
        Ok(find_by_value(vm, this, value)?.map(|entry| pair(vm, entry)))
    }

    #[method]
    fn delete(vm: &Vm, this: Unfrozen<Hash>, key: Value, block: Block) -> Result<Value> {
        this.remove(vm, key)?.map_or_else(|| block.map_or(Ok(Value::NIL), |block| vm.call_block(block, &[key])), Ok)
    }

    #[method]
    fn shift(vm: &Vm, this: Unfrozen<Hash>) -> Option<Array> {
        let position = this.next_position(0)?;
        let entry = pair(vm, this.entry_at(position)?);
        this.remove_at(position).map(|_| entry)
    }

    #[method]
    fn clear(this: Unfrozen<Hash>) -> Hash {
        this.clear();
        *this
    }

    #[method(alias = "length", alias = "__size", intrinsic = HashSize)]
    fn size(this: Hash) -> usize {
        this.len()
    }

    #[method("empty?", intrinsic = HashEmpty)]
    fn is_empty(this: Hash) -> bool {
        this.is_empty()
    }
}

#[ruby_class("Hash")]
impl Whole {
    #[method]
    fn keys(vm: &Vm, this: Hash) -> Array {
        let keys = Array::with_capacity(vm, this.len());
        this.iter().for_each(|(key, _)| keys.push(vm, key));
        keys
    }

    #[method]
    fn values(vm: &Vm, this: Hash) -> Array {
        let values = Array::with_capacity(vm, this.len());
        this.iter().for_each(|(_, value)| values.push(vm, value));
        values
    }

    #[method]
    fn to_a(vm: &Vm, this: Hash) -> Array {
        let pairs = Array::with_capacity(vm, this.len());
        this.iter().for_each(|entry| pairs.push(vm, pair(vm, entry)));
        pairs
    }

    #[method(intrinsic = Itself)]
    fn to_hash(this: Value) -> Value {
        this
    }

    #[method]
    fn deconstruct_keys(this: Value, _keys: Value) -> Value {
        this
    }

    #[method]
    fn to_proc(vm: &Vm, this: Hash) -> Proc {
        Proc::from_fn(vm, this.into(), 1, true, |vm, this, args| {
            vm.check_arity(args.len, 1, 1)?;
            Access::at(vm, vm.coerce(this)?, args.values()[0])
        })
    }

    #[method]
    fn invert(vm: &Vm, this: Hash) -> Result<Hash> {
        let inverse = Hash::with_capacity(vm, this.len());
        this.iter().try_for_each(|(key, value)| inverse.insert(vm, value, key)).map(|()| inverse)
    }

    #[method]
    fn merge(vm: &Vm, this: Hash, others: Rest<'_>, block: Block) -> Result<Hash> {
        let copy = this.dup(vm);
        copy.set_default(vm, this.default(), this.default_is_proc());
        if !this.value().is_exactly(Builtin::Hash) {
            vm.set_class(copy.into(), vm.real_class_of(this));
            vm.copy_ivars(this.into(), copy.into());
        }
        update(vm, copy, others, block)
    }

    #[method(alias = "merge!")]
    fn update(vm: &Vm, this: Unfrozen<Hash>, others: Rest<'_>, block: Block) -> Result<Hash> {
        update(vm, *this, others, block)
    }

    #[method]
    fn slice(vm: &Vm, this: Hash, keys: Rest<'_>) -> Result<Hash> {
        let part = empty_like(vm, this)?;
        keys.iter().try_for_each(|&key| this.get(vm, key)?.map_or(Ok(()), |value| part.insert(vm, key, value)))?;
        Ok(part)
    }

    #[method]
    fn except(vm: &Vm, this: Hash, keys: Rest<'_>) -> Result<Hash> {
        let rest = this.dup(vm);
        keys.iter().try_for_each(|&key| rest.remove(vm, key).map(drop)).map(|()| rest)
    }

    #[method]
    fn rehash(vm: &Vm, this: Unfrozen<Hash>) -> Result<Hash> {
        refuse_while_iterating(vm, *this, "rehash during iteration")?;
        this.rehash(vm).map(|()| *this)
    }

    #[method]
    fn compare_by_identity(vm: &Vm, this: Hash) -> Result<Hash> {
        if !this.is_by_identity() {
            vm.check_frozen(this)?;
            refuse_while_iterating(vm, this, "compare_by_identity during iteration")?;
            this.compare_by_identity(vm)?;
        }
        Ok(this)
    }

    #[method("compare_by_identity?")]
    fn is_by_identity(this: Hash) -> bool {
        this.is_by_identity()
    }

    #[method("==")]
    fn equals(vm: &Vm, this: Hash, other: Value) -> Result<bool> {
        agree(vm, this, other, "==", Vm::equal)
    }

    #[method("eql?")]
    fn is_eql(vm: &Vm, this: Hash, other: Value) -> Result<bool> {
        agree(vm, this, other, "eql?", Vm::eql)
    }

    #[method("<=")]
    fn is_subset(vm: &Vm, this: Hash, other: Hash) -> Result<bool> {
        contains(vm, other, this, Vm::equal)
    }

    #[method("<")]
    fn is_proper_subset(vm: &Vm, this: Hash, other: Hash) -> Result<bool> {
        Ok(this.len() < other.len() && contains(vm, other, this, Vm::equal)?)
    }

    #[method(">=")]
    fn is_superset(vm: &Vm, this: Hash, other: Hash) -> Result<bool> {
        Whole::is_subset(vm, other, this)
    }

    #[method(">")]
    fn is_proper_superset(vm: &Vm, this: Hash, other: Hash) -> Result<bool> {
        Whole::is_proper_subset(vm, other, this)
    }

    #[method]
    fn hash(vm: &Vm, this: Hash) -> Result<i64> {
        let add = |sum: i64, (key, value)| Ok(sum.wrapping_add(super::hash_sequence(vm, 0, [key, value].into_iter())?));
        let hash = descend(vm, "hash", (this.into(), Value::NIL), is_flat(this), || this.iter().try_fold(1, add))?;
        Ok(vm.hash_word(hash.unwrap_or(0) as u64) as i64 >> 1)
    }

    #[method(alias = "to_s")]
    fn inspect(vm: &Vm, this: Hash) -> Result<Str> {
        let out = Description::new(vm, "{");
        let describe = |(key, value): (Value, Value)| {
            match key.as_symbol() {
                Some(name) if crate::text::is_plain_key(vm, name) => out.text(&name.text(vm)),
                Some(name) => out.value(name.to_str(vm).into())?,
                None => out.value(key)?,
            }
            out.text(if key.as_symbol().is_some() { ": " } else { " => " });
            out.value(value)
        };
        let shown =
            descend(vm, "inspect", (this.into(), Value::NIL), is_flat(this), || out.list(this.iter(), describe))?;
        Ok(out.end(if shown.is_some() { "}" } else { "...}" }))
    }
}

/// A cursor is an entry's position plus one; zero stands before the first.
#[ruby_class("Primitive")]
impl Support {
    /// Gives `Primitive` itself where the key is absent.
    #[method]
    fn hash_get(vm: &Vm, this: Value, hash: Hash, key: Value) -> Result<Value> {
        Ok(hash.get(vm, key)?.unwrap_or(this))
    }

    /// Says whether this is the outermost iteration, which alone may end the state.
    #[method]
    fn hash_enter(hash: Hash) -> bool {
        !hash.set_iterating(true)
    }

    #[method]
    fn hash_leave(hash: Hash) {
        hash.set_iterating(false);
    }

    #[method]
    fn hash_next(hash: Hash, cursor: i64) -> Option<usize> {
        hash.next_position(cursor as usize).map(|position| position + 1)
    }

    /// Gives `Primitive` itself where there is no entry.
    #[method]
    fn hash_key(this: Value, hash: Hash, cursor: i64) -> Value {
        hash.entry_at(cursor as usize - 1).map_or(this, |(key, _)| key)
    }

    /// Adds one to a key's count.
    #[method]
    fn hash_tally(vm: &Vm, hash: Unfrozen<Hash>, key: Value) -> Result<()> {
        let Some(position) = hash.position_of(vm, key)? else { return hash.insert(vm, key, 1) };
        let count = hash.entry_at(position).map_or(Value::NIL, |(_, count)| count);
        let next = match count.as_fixnum() {
            Some(count) => vm.integer(count + 1),
            None if count.as_integer().is_some() => vm.call(count, "succ", &[])?,
            None => return Err(vm.wrong_type(count, "Integer")),
        };
        hash.set_value_at(vm, position, next);
        Ok(())
    }

    #[method]
    fn hash_value(hash: Hash, cursor: i64) -> Option<Value> {
        Some(hash.entry_at(cursor as usize - 1)?.1)
    }

    #[method]
    fn hash_store_at(vm: &Vm, hash: Unfrozen<Hash>, cursor: i64, value: Value) {
        hash.set_value_at(vm, cursor as usize - 1, value);
    }

    #[method]
    fn hash_delete_at(hash: Unfrozen<Hash>, cursor: i64) {
        hash.remove_at(cursor as usize - 1);
    }

    /// A plain Hash with the same entries, and no default.
    #[method]
    fn hash_copy(vm: &Vm, hash: Hash) -> Hash {
        hash.dup(vm)
    }

    #[method]
    fn hash_like(vm: &Vm, model: Hash) -> Result<Hash> {
        empty_like(vm, model)
    }
}
