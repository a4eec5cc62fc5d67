//! Shell patterns, for `File.fnmatch` and `Dir.glob`.

use super::directory::resolve_path;
use super::path::{PathText, Pathname};
use crate::text::default_external;
use jacinth_runtime::{Array, Encoding, Nilable, Result, Str, Vm, ruby_class};
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

pub(super) const NO_ESCAPE: i32 = 1;
pub(super) const PATHNAME: i32 = 2;
pub(super) const DOT_MATCH: i32 = 4;
pub(super) const CASE_FOLD: i32 = 8;
pub(super) const EXT_GLOB: i32 = 16;

/// Braces may stand for no more patterns than this.
const MAX_EXPANSIONS: usize = 1 << 20;

#[derive(Clone, Copy)]
struct Matcher {
    encoding: Encoding,
    flags: i32,
}

impl Matcher {
    fn has(self, flag: i32) -> bool {
        self.flags & flag != 0
    }

    /// Takes the first character's code, or that of a stray byte.
    fn next(self, text: &mut &[u8]) -> Option<u32> {
        let (code, len) = self.encoding.decode(text).or_else(|| Some((u32::from(*text.first()?) | 1 << 31, 1)))?;
        *text = &text[len..];
        Some(code)
    }

    fn next_literal(self, pattern: &mut &[u8]) -> Option<u32> {
        if matches!(pattern, [b'\\', _, ..]) && !self.has(NO_ESCAPE) {
            *pattern = &pattern[1..];
        }
        self.next(pattern)
    }

    fn fold(self, code: u32) -> u32 {
        let character =
            char::from_u32(code).filter(|c| self.has(CASE_FOLD) && (c.is_ascii() || self.encoding.is_unicode()));
        character.and_then(|character| character.to_uppercase().next()).map_or(code, u32::from)
    }

    /// Takes a set from behind its opening bracket, and says whether it has `code`; `None` if it is never closed.
    fn take_set(self, pattern: &mut &[u8], code: u32) -> Option<bool> {
        let is_negated = matches!(pattern.first(), Some(b'!' | b'^')) && pattern.split_off_first().is_some();
        let mut is_member = false;
        while *pattern.first()? != b']' {
            let first = self.next_literal(pattern)?;
            let is_range = matches!(pattern, [b'-', last, ..] if *last != b']') && pattern.split_off_first().is_some();
            let last = if is_range { self.next_literal(pattern)? } else { first };
            is_member |=
                code == first || code == last || (self.fold(first)..=self.fold(last)).contains(&self.fold(code));
        }
        pattern.split_off_first();
        Some(is_member != is_negated)
    }

    fn matches_name(self, mut pattern: &[u8], mut name: &[u8]) -> bool {
        if !self.has(DOT_MATCH) && name.starts_with(b".") && self.next_literal(&mut { pattern }) != Some(b'.'.into()) {
            return false;
        }
        // What follows the last star, and what that star has left.
        let mut fallback = None;
        loop {
            if let [b'*', rest @ ..] = pattern {
                (pattern, fallback) = (rest, Some((rest, name)));
                continue;
            }
            let Some(code) = self.next(&mut name) else { return pattern.is_empty() };
            let is_match = match pattern {
                [b'?', ..] => pattern.split_off_first().is_some(),
                [b'[', ..] => pattern.split_off_first().and_then(|_| self.take_set(&mut pattern, code)) == Some(true),
                _ => self
                    .next_literal(&mut pattern)
                    .is_some_and(|wanted| wanted == code || self.fold(wanted) == self.fold(code)),
            };
            if !is_match {
                let Some((after_star, left)) = &mut fallback else { return false };
                self.next(left);
                (pattern, name) = (after_star, left);
            }
        }
    }

    /// The parts of a pattern between the slashes that are not in a set.
    fn steps(self, mut pattern: &[u8]) -> Vec<&[u8]> {
        let (mut steps, mut start) = (Vec::new(), pattern);
        while !pattern.is_empty() {
            let (before, mut set) = (pattern, &pattern[1..]);
            if pattern[0] == b'[' && self.take_set(&mut set, 0).is_some() {
                pattern = set;
            } else if self.next_literal(&mut pattern) == Some(b'/'.into()) {
                steps.push(&start[..start.len() - before.len()]);
                start = pattern;
            }
        }
        steps.push(start);
        steps
    }

    fn matches_path(self, pattern: &[u8], path: &[u8]) -> bool {
        if !self.has(PATHNAME) {
            return self.matches_name(pattern, path);
        }
        let (steps, names) = (self.steps(pattern), path.split(|&byte| byte == b'/').collect::<Vec<_>>());
        let (mut step, mut name, mut fallback) = (0, 0, None);
        while step < steps.len() || name < names.len() {
            if step + 1 < steps.len() && steps[step] == b"**" {
                step += 1;
                fallback = Some((step, name));
            } else if steps.get(step).zip(names.get(name)).is_some_and(|(step, name)| self.matches_name(step, name)) {
                (step, name) = (step + 1, name + 1);
            } else {
                let may_skip =
                    |&(_, name): &(usize, usize)| name + 1 < names.len() && self.matches_name(b"*", names[name]);
                let Some(former) = fallback.filter(may_skip) else { return false };
                (step, name) = (former.0, former.1 + 1);
                fallback = Some((step, name));
            }
        }
        true
    }

    /// The patterns that the braces stand for, in order.
    fn expand(self, vm: &Vm, pattern: &[u8]) -> Result<Vec<Vec<u8>>> {
        let (mut done, mut pending) = (Vec::new(), vec![pattern.to_vec()]);
        while let Some(pattern) = pending.pop() {
            let (mut cuts, mut depth, mut rest) = (Vec::new(), 0, &pattern[..]);
            while !rest.is_empty() && (depth > 0 || cuts.is_empty()) {
                let (at, mark) = (pattern.len() - rest.len(), rest[0]);
                depth += usize::from(mark == b'{');
                cuts.extend((depth == 1 && matches!(mark, b'{' | b',' | b'}')).then_some(at));
                depth -= usize::from(mark == b'}' && depth > 0);
                self.next_literal(&mut rest);
            }
            match (cuts.first(), depth) {
                (None, _) => done.push(pattern),
                (Some(&open), 0) => {
                    let choice = |pair: &[usize]| [&pattern[..open], &pattern[pair[0] + 1..pair[1]], rest].concat();
                    pending.extend(cuts.windows(2).rev().map(choice));
                }
                // A brace that is never closed matches nothing.
                _ => {}
            }
            if done.len() + pending.len() > MAX_EXPANSIONS {
                return Err(vm.argument_error(format!("the braces stand for more than {MAX_EXPANSIONS} patterns")));
            }
        }
        Ok(done)
    }
}

enum Step {
    Literal(Vec<u8>),
    Pattern(Vec<u8>),
    /// `**/`
    Recursive,
}

/// A search for all the patterns that have the same directories in front of their first wildcard.
struct Search {
    matcher: Matcher,
    /// What relative paths start from.
    base: PathBuf,
    is_sorted: bool,
    found: Vec<Vec<u8>>,
}

/// The steps that a pattern has left.
type Position<'a> = &'a [Step];

impl Search {
    fn compile(&self, pattern: &[u8]) -> Vec<Step> {
        let (parts, mut steps) = (self.matcher.steps(pattern), Vec::new());
        for (index, &part) in parts.iter().enumerate() {
            let (mut rest, mut literal, is_last) = (part, Vec::new(), index + 1 == parts.len());
            while !matches!(rest, [] | [b'*' | b'?' | b'[', ..]) {
                let before = rest;
                self.matcher.next_literal(&mut rest);
                let taken = &before[..before.len() - rest.len()];
                literal.extend(taken.strip_prefix(b"\\").filter(|_| taken.len() > 1).unwrap_or(taken));
            }
            match steps.last() {
                Some(Step::Recursive) if !is_last && matches!(part, b"" | b"**") => {}
                _ if !is_last && part == b"**" => steps.push(Step::Recursive),
                _ => steps.push(if rest.is_empty() { Step::Literal(literal) } else { Step::Pattern(part.into()) }),
            }
        }
        steps
    }

    fn real(&self, path: &[u8]) -> PathBuf {
        self.base.join(OsStr::from_bytes(path))
    }

    /// Visits the directory `prefix`, which is empty or ends in a slash. `is_first` holds until one has been listed.
    fn visit(&mut self, prefix: &[u8], positions: &[Position<'_>], is_first: bool) {
        let past_recursion = |steps: &Position<'_>| matches!(steps[0], Step::Recursive) as usize;
        let heads: Vec<Position<'_>> = positions.iter().map(|steps| &steps[past_recursion(steps)..]).collect();
        let is_recursive = positions.iter().any(|steps| past_recursion(steps) == 1);
        let lists = is_recursive || heads.iter().any(|steps| matches!(steps[0], Step::Pattern(_)));
        let mut entries = Vec::new();
        for steps in &heads {
            if let Step::Literal(name) = &steps[0]
                && (!lists || matches!(&name[..], b"" | b"." | b".."))
                && !entries.iter().any(|(known, _)| known == name)
            {
                entries.push((name.clone(), None));
            }
        }
        let (literals, may_be_dot) = (entries.len(), is_first && (!is_recursive || self.matcher.has(DOT_MATCH)));
        if let Some(listing) = lists.then(|| fs::read_dir(self.real(prefix)).ok()).flatten() {
            entries.extend((may_be_dot && entries.iter().all(|entry| entry.0 != b".")).then(|| (b".".into(), None)));
            entries.extend(listing.flatten().map(|entry| (entry.file_name().into_vec(), entry.file_type().ok())));
            if self.is_sorted {
                entries[literals..].sort_unstable_by(|left, right| left.0.cmp(&right.0));
            }
        }
        for (name, kind) in entries {
            let is_match = |steps: &&Position<'_>| match &steps[0] {
                Step::Literal(literal) => *literal == name,
                Step::Pattern(pattern) => {
                    (kind.is_some() || (may_be_dot && name == b".")) && self.matcher.matches_name(pattern, &name)
                }
                Step::Recursive => false,
            };
            let matched: Vec<_> = heads.iter().filter(is_match).map(|steps| &steps[1..]).collect();
            let descends = kind.is_some_and(|kind| kind.is_dir()) && self.matcher.matches_name(b"*", &name);
            let recursing = positions.iter().filter(|steps| descends && past_recursion(steps) == 1);
            let mut next: Vec<_> = recursing.chain(matched.iter().filter(|steps| !steps.is_empty())).copied().collect();
            next.sort_by_key(|steps| steps.as_ptr());
            next.dedup_by_key(|steps| steps.as_ptr());
            let path = || [prefix, &name].concat();
            let count = matched.iter().filter(|steps| steps.is_empty()).count();
            if count > 0 && (kind.is_some() || fs::symlink_metadata(self.real(&path())).is_ok()) {
                self.found.extend(std::iter::repeat_n(path(), count));
            }
            if !next.is_empty() && !kind.is_some_and(|kind| kind.is_file()) {
                self.visit(&[prefix, &name, b"/"].concat(), &next, is_first && !lists);
            }
        }
    }
}

#[ruby_class("File")]
impl Matching {
    #[method(singleton, alias = "fnmatch?")]
    fn fnmatch(vm: &Vm, pattern: Str, path: PathText, flags: Option<i64>) -> Result<bool> {
        let Some(encoding) = pattern.common_encoding(path.0) else { return Ok(false) };
        let matcher = Matcher { encoding, flags: flags.unwrap_or(0) as i32 };
        if !matcher.has(EXT_GLOB) {
            return Ok(matcher.matches_path(pattern.bytes(), path.0.bytes()));
        }
        Ok(matcher.expand(vm, pattern.bytes())?.iter().any(|pattern| matcher.matches_path(pattern, path.0.bytes())))
    }
}

#[ruby_class("Primitive")]
impl Primitives {
    #[method(hidden)]
    fn glob(vm: &Vm, pattern: PathText, flags: i64, base: Nilable<Pathname>, is_sorted: bool) -> Result<Array> {
        let encoding = Some(pattern.0.encoding()).filter(|&given| given != Encoding::US_ASCII);
        let matcher = Matcher { encoding: encoding.unwrap_or(default_external(vm)), flags: flags as i32 & !CASE_FOLD };
        let base = base.0.map(|base| base.real).filter(|base| !base.as_os_str().is_empty());
        let (has_base, base) = (base.is_some(), base.unwrap_or_else(|| resolve_path(vm, ".".as_ref())));
        let mut search = Search { matcher, base, is_sorted, found: Vec::new() };
        let expanded = matcher.expand(vm, pattern.0.bytes())?;
        let patterns: Vec<_> = expanded.iter().filter(|one| !one.is_empty()).map(|one| search.compile(one)).collect();
        vm.blocking(|| {
            // Patterns that begin with the same wildcards share one walk, and so their matches come in one order.
            let stem = |steps: &'_ [Step]| -> Option<Vec<Vec<u8>>> {
                let recursion = steps.iter().position(|step| matches!(step, Step::Recursive))?;
                let text = |step: &Step| {
                    if let Step::Literal(text) | Step::Pattern(text) = step { text.clone() } else { Vec::new() }
                };
                Some(steps[..recursion].iter().map(text).collect())
            };
            for group in patterns.chunk_by(|left, right| stem(left).is_some() && stem(left) == stem(right)) {
                search.visit(b"", &group.iter().map(Vec::as_slice).collect::<Vec<_>>(), true);
            }
        });
        // `**/` matches the place where the search starts, which has a name only if it was given one.
        let named = search.found.iter().filter(|path| has_base || !path.is_empty());
        Ok(Array::collect(
            vm,
            named.map(|path| Str::from_bytes(vm, if path.is_empty() { b"/" } else { path }, matcher.encoding)),
        ))
    }
}
