//! Detects example values copied from a README, such as `<your-token>`.

use toolcrib_state::config::SourceSpec;

/// Matched after each run of punctuation is replaced by one space.
const PHRASES: [&str; 7] =
    [" your ", " path to ", " changeme ", " change me ", " replace me ", " placeholder ", " xxxx"];

/// The names of the fields that hold a placeholder. Never their values, which may be real after
/// all.
pub(super) fn fields_in(spec: &SourceSpec) -> Vec<String> {
    let places =
        [("the command", &spec.command), ("the folder", &spec.cwd), ("the URL", &spec.url)];
    let single =
        places.into_iter().filter_map(|(name, value)| Some((name.into(), value.as_ref()?)));
    let args = spec.args.iter().zip(1..).map(|(arg, number)| (format!("argument {number}"), arg));
    let named = spec.env.iter().chain(&spec.headers).map(|(name, value)| (name.clone(), value));
    let all = single.chain(args).chain(named);
    all.filter(|(_, value)| is_placeholder(value)).map(|(name, _)| name).collect()
}

fn is_placeholder(value: &str) -> bool {
    let is_words = |text: &str| {
        text.starts_with(char::is_alphabetic)
            && text.chars().all(|c| c.is_alphanumeric() || " _-".contains(c))
    };
    let mut bracketed = value.split('<').skip(1).filter_map(|rest| rest.split_once('>'));
    let words = value.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let spaced = format!(" {} ", words.collect::<Vec<_>>().join(" ").to_lowercase());
    // A reference's name is no value.
    !value.contains("${")
        && (bracketed.any(|(inside, _)| is_words(inside))
            || value.ends_with("...")
            || PHRASES.iter().any(|phrase| spaced.contains(phrase)))
}
