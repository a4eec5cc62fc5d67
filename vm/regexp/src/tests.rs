use super::*;

fn subject(text: &str) -> Subject<'_> {
    Subject { bytes: text.as_bytes(), encoding: Encoding::UTF_8, is_ascii: text.is_ascii() }
}

fn search(attempt: u32) -> Search {
    Search { from: 0, direction: Direction::Forward, want: Want::Groups, attempt }
}

/// A second attempt goes to the matcher and then to the linear engine, where that is possible.
fn spans(regexp: &Regexp, text: &str, attempt: u32) -> Option<Spans> {
    let mut spans = Spans::new();
    regexp.search(subject(text), search(attempt), &mut spans).unwrap().then_some(spans)
}

fn find<'a>(source: &str, text: &'a str) -> Option<&'a str> {
    let regexp = Regexp::new(source.as_bytes(), 0, Encoding::UTF_8).unwrap();
    assert_eq!(spans(&regexp, text, 0), spans(&regexp, text, 1), "{source}");
    Some(&text[spans(&regexp, text, 0)?[0].range()?])
}

#[test]
fn shorthands_are_ascii_unless_told_otherwise() {
    assert_eq!(find(r"\w+", "café"), Some("caf"));
    assert_eq!(find(r"(?u)\w+", "café"), Some("café"));
    assert_eq!(find(r"[[:alpha:]]+", "café"), Some("café"));
    assert_eq!(find(r"(?a)[[:alpha:]]+", "café"), Some("caf"));
    assert_eq!(find(r"\d", "٣"), None);
    assert_eq!(find(r"[\w-]+", "a-b c"), Some("a-b"));
    assert_eq!(find(r"[\w-.]+", "a-b.c d"), Some("a-b.c"));
    assert_eq!(find(r"\u{61 e9}", "aé"), Some("aé"));
}

#[test]
fn an_assertion_may_be_repeated() {
    assert_eq!(find(r"a(?:\s|$)+", "a  b"), Some("a  "));
    assert_eq!(find(r"(?:^|a)+b", "aab"), Some("aab"));
    assert_eq!(find(r"(?x) a \b ? b", "ab"), Some("ab"));
    assert_eq!(find(r"(?i)(?:A|(?=b)){2}", "ab"), Some("a"));
    assert_eq!(find("(?=a)*ab", "cab"), Some("ab"));
    assert_eq!(find("^?b", "ab"), Some("b"));
}

#[test]
fn no_line_starts_behind_the_last_newline() {
    assert_eq!(find("^$", "a\n"), None);
    assert_eq!(find("^$", "a\n\n"), Some(""));
}

#[test]
fn a_stalled_search_ends_in_the_linear_engine() {
    let (regexp, text) = (Regexp::new(b"^(a|aa)+$", 0, Encoding::UTF_8).unwrap(), "a".repeat(60) + "!");
    assert_eq!(regexp.search(subject(&text), search(0), &mut Spans::new()), Err(Error::Stalled));
    assert_eq!(spans(&regexp, &text, 1), None);
}

#[test]
fn the_engines_agree_on_generated_patterns() {
    let parts: Vec<_> = r"a b A é . \w \W \s \d \b ^ $ \A \z \Z [a-c] [^a] [\w-] [^\s\d] [a-] [[:upper:]] (a|ab) (b*) (?i:a) (?<n>.) (?m:.) (?:a|(b)) (?:\s|$) (?:^|a) (?=a) (?!\w) (?<=a|é.) (?<!b) (?>a*) (?=(.)) \1 \k<n> \B \G \p{Alpha} [é-ü] (a|b+) *+ ?? {2,}? | * + ? *? +? {2} {1,2} {,2}".split(' ').collect();
    let letters = ["a", "b", "A", "é", " ", "\n", "1", "-"];
    let mut state = 7u64;
    let mut below = |limit: usize| {
        state = state * 48_271 % 2_147_483_647;
        state as usize % limit
    };
    let mut compared = 0;
    for _ in 0..6000 {
        let source: String = (0..1 + below(7)).map(|_| parts[below(parts.len())]).collect();
        let Ok(regexp) = Regexp::new(source.as_bytes(), u32::from(below(4) == 0), Encoding::UTF_8) else { continue };
        compared += usize::from(regexp.matcher(subject("")).is_some());
        for _ in 0..8 {
            let text: String = (0..below(7)).map(|_| letters[below(letters.len())]).collect();
            // A long lead takes the search beyond the matcher's budget.
            let text = "1".repeat([0, 0, 0, 300][below(4)]) + &text;
            let mut expected = Spans::new();
            let Ok(found) = regexp.primary.search(text.as_bytes(), search(0), &mut expected) else { break };
            assert_eq!(found.then_some(expected), spans(&regexp, &text, 1), "/{source}/ on {text:?}");
        }
    }
    assert!(compared > 2000, "{compared}");
}
