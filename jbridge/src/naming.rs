//! The names by which Ruby knows Java's members and packages.

/// How strong a name's claim is, where two members want it; the least wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Claim {
    Exact,
    Field,
    Spelling,
    Getter,
    Predicate,
    Courtesy,
}

const OPERATORS: [(&str, &str); 18] = [
    ("$plus", "+"),
    ("$minus", "-"),
    ("$colon", ":"),
    ("$div", "/"),
    ("$eq", "="),
    ("$less", "<"),
    ("$greater", ">"),
    ("$bslash", "\\"),
    ("$hash", "#"),
    ("$times", "*"),
    ("$bang", "!"),
    ("$at", "@"),
    ("$percent", "%"),
    ("$up", "^"),
    ("$amp", "&"),
    ("$tilde", "~"),
    ("$qmark", "?"),
    ("$bar", "|"),
];

/// With `overlapping`, a letter that ends one word may also start the next, as in `set_x_axis`.
fn split_words(name: &str, overlapping: bool) -> String {
    let letters: Vec<char> = name.chars().collect();
    let is = |at: usize, test: fn(&char) -> bool| letters.get(at).is_some_and(test);
    let (mut words, mut resume) = (String::with_capacity(name.len() + 4), 0);
    for (at, letter) in letters.iter().enumerate() {
        words.extend(letter.to_lowercase());
        if at >= resume && letter.is_ascii_alphanumeric() && is(at + 1, char::is_ascii_uppercase) {
            let ends_word = !letter.is_ascii_uppercase();
            if ends_word || is(at + 2, char::is_ascii_lowercase) {
                words.push('_');
                resume = if overlapping { 0 } else { at + 3 - usize::from(ends_word) };
            }
        }
    }
    words
}

pub fn snake_case(name: &str) -> String {
    split_words(name, false)
}

fn property<'a>(name: &'a str, prefix: &str) -> Option<&'a str> {
    name.strip_prefix(prefix)
        .filter(|rest| rest.starts_with(|first: char| first.is_uppercase() || first.is_ascii_digit()))
}

fn lower_first(name: &str) -> String {
    name.chars().take(1).flat_map(char::to_lowercase).chain(name.chars().skip(1)).collect()
}

/// Every Ruby name of a method, in the order in which a Ruby implementation of it is looked for.
pub fn method_names(name: &str, arity: usize, is_boolean: bool) -> Vec<(String, Claim)> {
    let mut names = vec![(name.to_string(), Claim::Exact)];
    let spellings = [(snake_case(name), false), (split_words(name, true), true)];
    for (snake, is_natural) in spellings.iter().take(if spellings[0].0 == spellings[1].0 { 1 } else { 2 }) {
        let mut add = |name: String, claim| names.push((name, if *is_natural { Claim::Courtesy } else { claim }));
        add(snake.clone(), Claim::Spelling);
        for (prefix, applies, suffix, claim) in [
            ("get", arity == 0, "", Claim::Getter),
            ("set", arity == 1, "=", Claim::Spelling),
            ("is", is_boolean, "", Claim::Predicate),
        ] {
            let Some(rest) = property(name, prefix) else { continue };
            let bare = snake[prefix.len()..].trim_start_matches('_');
            if is_boolean {
                add(format!("{bare}?"), Claim::Spelling);
            }
            if applies {
                add(lower_first(rest) + suffix, claim);
                add(format!("{bare}{suffix}"), claim);
            }
        }
        if is_boolean {
            add(format!("{snake}?"), Claim::Spelling);
        }
    }
    match (name, arity) {
        ("apply", _) => names.push(("[]".into(), Claim::Courtesy)),
        ("update", 2) => names.push(("[]=".into(), Claim::Courtesy)),
        _ if name.starts_with('$') => {
            let operator = OPERATORS.iter().fold(name.to_string(), |name, (code, sign)| name.replace(code, sign));
            names.push((operator, Claim::Spelling));
        }
        _ => {}
    }
    names
}

/// Whether Ruby keeps this name for itself, on classes or on instances.
pub fn is_reserved(name: &str, is_static: bool) -> bool {
    matches!(name, "__id__" | "__send__" | "instance_of?" | "singleton_method_added")
        || if is_static { name == "new" } else { matches!(name, "class" | "initialize" | "equal?") }
}

/// `Java::JavaUtil::Map::Entry` for `java.util.Map$Entry`.
pub fn class_name(binary_name: &str) -> String {
    let (package, class) = binary_name.rsplit_once('.').unwrap_or(("default", binary_name));
    let capitalise =
        |part: &str| part.chars().take(1).flat_map(char::to_uppercase).chain(part.chars().skip(1)).collect::<String>();
    format!("Java::{}::{}", package.split('.').map(capitalise).collect::<String>(), class.replace('$', "::"))
}

/// `java.util.zip` for `JavaUtilZip`.
pub fn package_name(constant: &str) -> String {
    let mut name = String::new();
    for (before, letter) in std::iter::once('.').chain(constant.chars()).zip(constant.chars()) {
        if letter.is_uppercase() && (before.is_lowercase() || before.is_ascii_digit() || before == '_') {
            name.push('.');
        }
        name.extend(letter.to_lowercase());
    }
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(name: &str, arity: usize, is_boolean: bool) -> String {
        let mut names: Vec<_> = method_names(name, arity, is_boolean).into_iter().map(|(name, _)| name).collect();
        names.dedup();
        names.join(" ")
    }

    #[test]
    fn words_split_without_overlap() {
        let names = ["toUTF8String", "setXAxis", "getURLs", "getURLAsString", "size"].map(snake_case);
        assert_eq!(names, ["to_utf8_string", "set_xaxis", "get_ur_ls", "get_url_asstring", "size"]);
    }

    #[test]
    fn beans_have_property_names() {
        assert_eq!(names("getURL", 0, false), "getURL get_url uRL url");
        assert_eq!(names("getValue", 1, false), "getValue get_value");
        assert_eq!(names("isEmpty", 0, true), "isEmpty is_empty empty? empty is_empty?");
        assert_eq!(names("settle", 1, false), "settle");
        assert_eq!(names("setXAxis", 1, false), "setXAxis set_xaxis xAxis= xaxis= set_x_axis xAxis= x_axis=");
    }

    #[test]
    fn packages_and_constants_correspond() {
        assert_eq!(class_name("java.util.Map$Entry"), "Java::JavaUtil::Map::Entry");
        assert_eq!(package_name("OrgW3cDom"), "org.w3c.dom");
    }
}
