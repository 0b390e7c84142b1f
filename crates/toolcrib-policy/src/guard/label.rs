//! What an argument's name, or its format in the tool's schema, says about its value.

use std::collections::HashMap;
use std::sync::LazyLock;

use toolcrib_json::Json;

const PATHS: &str = "path paths pathname file files filename filenames filepath filepaths dir dirs \
    dirname dirpath directory directories folder folders cwd workdir root roots repo repository \
    source sources src destination dest dst target targets location glob globs pathspec rev \
    revision revisions ref commit object attachment attachments workspace";
const URLS: &str = "url urls uri uris href baseurl";
const HOSTS: &str = "host hosts hostname hostnames";
const ADDRESSES: &str = "domain domains endpoint endpoints link links site sites website origin \
    server servers address addresses addr ip proxy webhook remote";
const PROSE: &str = "q query queries search term terms keyword keywords pattern patterns regex \
    message messages msg prompt question answer description comment \
    comments note notes title subject summary thought observation observations reason \
    instruction instructions code script sql expression string str";
const CONTENTS: &str = "text content contents body html markdown";
/// Slashes are usual in these, which name no file.
const NAMES: &str = "branch branches tag tags label labels";
/// These start the names of exclusion filters. A tool does not touch what they list.
const FILTERS: [&str; 6] = ["exclude", "excluded", "excludes", "ignore", "ignored", "blocked"];

static BY_WORD: LazyLock<HashMap<&str, Label>> = LazyLock::new(|| {
    let lists = [
        (PROSE, Label::Prose),
        (CONTENTS, Label::Content),
        (NAMES, Label::Ignored),
        (PATHS, Label::Path),
        (URLS, Label::Url),
        (HOSTS, Label::Host),
        (ADDRESSES, Label::Address),
        ("port ports", Label::Port),
    ];
    lists
        .into_iter()
        .flat_map(|(words, label)| words.split(' ').map(move |word| (word, label)))
        .collect()
});

/// What a value probably is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Label {
    /// A path, even if it is a bare name.
    Path,
    /// A place on a network or a disk.
    Url,
    /// A host, even if it has no dot.
    Host,
    /// A host, if it looks like one.
    Address,
    Port,
    /// Text for people, or code.
    Prose,
    /// Prose that may be a file's whole contents.
    Content,
    /// Names neither a file nor a host.
    Ignored,
    Unknown,
}

impl Label {
    /// Goes by the last word of `name`, which may be in snake, kebab or camel case.
    pub(crate) fn of(name: &str) -> Self {
        let is =
            |word: &str, any: &[&str]| any.iter().any(|other| other.eq_ignore_ascii_case(word));
        let mut words = words(name);
        let last = words.next_back().unwrap_or_default();
        let first = words.next().unwrap_or(last);
        let narrows_search =
            is(first, &["include", "included", "allowed"]) && is(last, &["domains"]);
        if is(first, &FILTERS) || narrows_search {
            return Self::Ignored;
        }
        // `file_name`, `hostName`
        let last =
            if is(last, &["name", "names"]) { words.next_back().unwrap_or(first) } else { last };
        match BY_WORD.get(last.to_ascii_lowercase().as_str()).copied().unwrap_or(Self::Unknown) {
            // The two sides of an edit.
            Self::Prose | Self::Content if is(first, &["old", "new"]) => Self::Ignored,
            label => label,
        }
    }

    /// Whether even a bare word under it can be a file or a host.
    pub(super) fn names_place(self) -> bool {
        self == Self::Path || self.names_host()
    }

    /// Whether a host under it needs no scheme.
    pub(super) fn names_host(self) -> bool {
        matches!(self, Self::Url | Self::Host | Self::Address)
    }

    pub(super) fn is_prose(self) -> bool {
        matches!(self, Self::Prose | Self::Content | Self::Ignored)
    }

    fn of_format(format: &str) -> Option<Self> {
        match format {
            "uri" | "url" | "iri" | "uri-reference" | "iri-reference" => Some(Self::Url),
            "hostname" | "idn-hostname" | "ipv4" | "ipv6" | "ipvanyaddress" => Some(Self::Host),
            "path" | "file-path" | "directory-path" => Some(Self::Path),
            _ => None,
        }
    }
}

/// Split at punctuation, at digits, and where a capital follows a small letter.
pub(crate) fn words(name: &str) -> impl DoubleEndedIterator<Item = &str> {
    let is_one_word = |a: &u8, b: &u8| {
        a.is_ascii_alphabetic() == b.is_ascii_alphabetic()
            && !(a.is_ascii_lowercase() && b.is_ascii_uppercase())
    };
    let words = name.as_bytes().chunk_by(is_one_word);
    words.filter(|word| word.first().is_some_and(u8::is_ascii_alphabetic)).flat_map(str::from_utf8)
}

/// The labels of the arguments that one tool's schema names, worked out once.
#[derive(Debug, Default)]
pub struct Labels(HashMap<String, Label>);

impl Labels {
    /// Whether the argument `name` is a file or a folder.
    pub fn is_path(&self, name: &str) -> bool {
        self.get(name) == Label::Path
    }

    /// Whether it is text for people, or a file's contents.
    pub fn is_text(&self, name: &str) -> bool {
        let is_edit = words(name).next().is_some_and(|first| ["old", "new"].contains(&first));
        is_edit || matches!(self.get(name), Label::Prose | Label::Content)
    }

    /// Whether it is a URL or a host.
    pub fn is_host(&self, name: &str) -> bool {
        self.get(name).names_host()
    }

    /// Reads an input schema. Its depth was already bounded when the tool was listed.
    pub fn of(schema: &Json) -> Self {
        let mut labels = HashMap::new();
        let mut pending = vec![(String::new(), schema.clone())];
        while let Some((name, schema)) = pending.pop() {
            let items = schema.items().unwrap_or_default();
            pending.extend(items.into_iter().map(|item| (name.clone(), item)));
            for (key, value) in schema.object().unwrap_or_default().iter() {
                match &*key {
                    "format" => {
                        let label = value.text().and_then(|format| Label::of_format(&format));
                        labels.extend(label.map(|label| (name.clone(), label)));
                    }
                    "properties" => {
                        for (name, schema) in value.object().unwrap_or_default().iter() {
                            labels.entry(name.to_string()).or_insert_with(|| Label::of(&name));
                            pending.push((name.into_owned(), schema.clone()));
                        }
                    }
                    "items" | "prefixItems" | "anyOf" | "oneOf" | "allOf" => {
                        pending.push((name.clone(), value.clone()));
                    }
                    _ => pending.push((String::new(), value.clone())),
                }
            }
        }
        labels.remove("");
        Self(labels)
    }

    pub(super) fn get(&self, name: &str) -> Label {
        self.0.get(name).copied().unwrap_or_else(|| Label::of(name))
    }
}
