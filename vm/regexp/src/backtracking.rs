//! A safe face for Oniguruma.

use crate::{Direction, EXTENDED, Error, IGNORE_CASE, MULTILINE, Search, Span, Spans, Want, translate};
use jacinth_text::{Encoding, Family, Scheme};
use onig_sys as onig;
use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::Once;

const MISMATCH: c_int = -1;
const RETRY_LIMITS: [c_int; 2] = [-17, -18];
/// How often a first attempt may backtrack; each later attempt may do so twice as often.
const FIRST_BUDGET: u64 = 10_000_000;

pub(crate) struct Backtracking {
    program: onig::OnigRegex,
    /// Reused by every search.
    region: *mut onig::OnigRegion,
}

type Names = Vec<(Box<[u8]>, Vec<usize>)>;

fn table_for(encoding: Encoding) -> Option<onig::OnigEncoding> {
    let mut tables = [
        &raw mut onig::OnigEncodingASCII,
        &raw mut onig::OnigEncodingUTF8,
        &raw mut onig::OnigEncodingISO_8859_1,
        &raw mut onig::OnigEncodingEUC_JP,
        &raw mut onig::OnigEncodingSJIS,
        &raw mut onig::OnigEncodingGB18030,
    ];
    static READY: Once = Once::new();
    // SAFETY: these are the library's own tables, and nothing uses the library before this has returned.
    READY.call_once(|| unsafe {
        onig::onig_initialize(tables.as_mut_ptr(), tables.len() as c_int);
        onig::onig_set_retry_limit_in_search(FIRST_BUDGET);
    });
    let index = match encoding.scheme() {
        _ if encoding == Encoding::ISO_8859_1 => 2,
        Scheme::Ascii | Scheme::SingleByte => 0,
        Scheme::Utf8 => 1,
        Scheme::Multibyte(Family::EucJp | Family::Euc) => 3,
        Scheme::Multibyte(Family::ShiftJis) => 4,
        Scheme::Multibyte(Family::Big5 | Family::Cp949 | Family::Gbk | Family::Gb18030) => 5,
        _ => return None,
    };
    Some(tables[index])
}

fn error(code: c_int, info: &onig::OnigErrorInfo) -> Error {
    let mut buffer = [0; onig::ONIG_MAX_ERROR_MESSAGE_LEN as usize];
    // SAFETY: the buffer has the size that the library asks for, and `info` points into a pattern that is still there.
    let len = unsafe { onig::onig_error_code_to_str(buffer.as_mut_ptr(), code, std::ptr::from_ref(info)) };
    Error::Invalid(String::from_utf8_lossy(&buffer[..len as usize]).into_owned())
}

const NO_INFO: onig::OnigErrorInfo = onig::OnigErrorInfo { enc: null_mut(), par: null_mut(), par_end: null_mut() };

impl Backtracking {
    pub fn new(source: &[u8], options: u32, encoding: Encoding) -> Result<Backtracking, Error> {
        let unsupported = || Error::Invalid(format!("regexps in {} are not supported", encoding.name()));
        let table = table_for(encoding).ok_or_else(unsupported)?;
        let pattern = translate::for_backtracking(source, options, encoding)?;
        let (mut program, mut info, pattern) = (null_mut(), NO_INFO, pattern.as_ptr_range());
        // Ruby's three options have the same bits in Oniguruma.
        let options = options & (IGNORE_CASE | EXTENDED | MULTILINE);
        let syntax = &raw mut onig::OnigSyntaxRuby;
        // SAFETY: the pattern is whole characters of the table's encoding, and the other pointers are valid.
        match unsafe { onig::onig_new(&mut program, pattern.start, pattern.end, options, table, syntax, &mut info) } {
            // SAFETY: the call has no conditions.
            0 => Ok(Backtracking { program, region: unsafe { onig::onig_region_new() } }),
            code => Err(error(code, &info)),
        }
    }

    pub fn groups(&self) -> usize {
        // SAFETY: the program lives as long as `self`.
        unsafe { onig::onig_number_of_captures(self.program) as usize }
    }

    pub fn names(&self) -> Names {
        unsafe extern "C" fn add(
            start: *const u8,
            end: *const u8,
            count: c_int,
            groups: *mut c_int,
            _: onig::OnigRegex,
            names: *mut c_void,
        ) -> c_int {
            // SAFETY: the library passes one name with its groups, and the pointer that it was given below.
            unsafe {
                let name = std::slice::from_raw_parts(start, end.offset_from_unsigned(start));
                let groups = std::slice::from_raw_parts(groups, count as usize);
                (*names.cast::<Names>()).push((name.into(), groups.iter().map(|&group| group as usize).collect()));
            }
            0
        }
        let mut names = Names::new();
        // SAFETY: the program is alive, and `add` expects this type.
        unsafe { onig::onig_foreach_name(self.program, Some(add), (&raw mut names).cast()) };
        names.sort_by_key(|(_, groups)| groups[0]);
        names
    }

    pub fn search(&self, text: &[u8], search: Search, spans: &mut Spans) -> Result<bool, Error> {
        if c_int::try_from(text.len()).is_err() {
            return Err(Error::Invalid("this pattern cannot search 2 GiB or more".into()));
        }
        // Oniguruma takes a null pointer for no position, and an empty slice's may be anything.
        let text = if text.is_empty() { &b" "[..0] } else { text };
        let (all, from) = (text.as_ptr_range(), text[search.from..].as_ptr());
        let region = if search.want == Want::Nothing { null_mut() } else { self.region };

        let is_anchored = search.direction == Direction::Anchored;
        // SAFETY: the program and region are alive, and all positions are boundaries in text that is valid.
        let code = unsafe {
            match search.attempt {
                0 if is_anchored => onig::onig_match(self.program, all.start, all.end, from, region, 0),
                0 => onig::onig_search(self.program, all.start, all.end, from, all.end, region, 0),
                attempt => {
                    let limits = onig::onig_new_match_param();
                    onig::onig_set_retry_limit_in_match_of_match_param(limits, FIRST_BUDGET << attempt.min(38));
                    onig::onig_set_retry_limit_in_search_of_match_param(limits, FIRST_BUDGET << attempt.min(38));
                    let code = if is_anchored {
                        onig::onig_match_with_param(self.program, all.start, all.end, from, region, 0, limits)
                    } else {
                        onig::onig_search_with_param(self.program, all.start, all.end, from, all.end, region, 0, limits)
                    };
                    onig::onig_free_match_param(limits);
                    code
                }
            }
        };
        match code {
            MISMATCH => return Ok(false),
            _ if RETRY_LIMITS.contains(&code) => return Err(Error::Stalled),
            ..0 => return Err(error(code, &NO_INFO)),
            _ => spans.clear(),
        }
        // SAFETY: after a match, a region holds `num_regs` starts and as many ends. Unset ones are -1.
        if let Some(region) = unsafe { region.as_ref() } {
            // SAFETY: as above.
            let span = |index| unsafe { Span(*region.beg.add(index) as u32, *region.end.add(index) as u32) };
            spans.extend((0..region.num_regs as usize).map(span));
        }
        Ok(true)
    }
}

impl Drop for Backtracking {
    fn drop(&mut self) {
        // SAFETY: both are owned by `self` alone.
        unsafe {
            onig::onig_region_free(self.region, 1);
            onig::onig_free(self.program);
        }
    }
}
