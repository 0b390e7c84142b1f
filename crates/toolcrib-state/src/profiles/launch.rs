//! Finds the package, image or URL in a source's command. An option that it does not know may choose
//! other code, so it then finds none.

use toolcrib_engine::parse_url;
use toolcrib_policy::Profile;

use crate::config::SourceSpec;

/// A launcher's options that leave the package as it is.
struct Options {
    switches: &'static str,
    with_value: &'static str,
}

const NODE: Options = Options {
    switches: "-y --yes -q --quiet --silent --bun --prefer-online --prefer-offline --no-install --no-warnings --",
    with_value: "",
};
const PYTHON: Options = Options {
    switches: "-q --quiet --isolated --no-cache --offline --refresh --native-tls -u --",
    with_value: "-p --python --with --directory --env-file",
};
const CONTAINER: Options = Options {
    switches: "-i -t -it --interactive --rm --init --read-only",
    with_value: "-e --env --env-file -v --volume --mount --name --network --net --pull -w --workdir -u \
        --user -p --publish --platform --add-host --cap-drop --security-opt -m --memory --ipc --shm-size --cpus -l --label",
};

pub(super) enum Origin {
    Npm(String),
    Pypi(String),
    Module(String),
    Program(String),
    Image(String),
    Url(String),
}

impl Origin {
    pub(super) fn of(source: &SourceSpec) -> Option<Self> {
        if let Some(url) = &source.url {
            return Some(Self::Url(url.clone()));
        }
        let args: Vec<_> = source.args.iter().map(String::as_str).collect();
        Self::of_command(source.command.as_ref()?, &args)
    }

    fn of_command(command: &str, args: &[&str]) -> Option<Self> {
        let program = file_name(command).to_ascii_lowercase();
        let program = program.trim_end_matches(".exe").trim_end_matches(".cmd");
        match (program, args) {
            ("env", [variable, args @ ..]) if variable.contains('=') => {
                Self::of_command(command, args)
            }
            ("cmd", ["/c" | "/C", command, args @ ..])
            | ("env", [command, args @ ..])
            | ("pnpm", ["exec", command, args @ ..]) => Self::of_command(command, args),
            ("pnpm", ["--silent", args @ ..]) | ("uv", ["--directory", _, args @ ..]) => {
                Self::of_command(command, args)
            }
            ("uv", ["run", args @ ..]) => {
                let (command, args) = PYTHON.skip(args)?.split_first()?;
                Self::of_command(command, args)
            }
            ("npx" | "bunx" | "pnpx", args)
            | ("pnpm" | "yarn", ["dlx", args @ ..])
            | ("npm", ["exec", args @ ..])
            | ("bun", ["x", args @ ..]) => match NODE.skip(args)? {
                [package, url, ..] if npm_name(package)? == "mcp-remote" => {
                    Some(Self::Url((*url).to_owned()))
                }
                [package, ..] => Some(Self::Npm(npm_name(package)?.to_owned())),
                [] => None,
            },
            ("uvx", args) | ("uv", ["tool", "run", args @ ..]) | ("pipx", ["run", args @ ..]) => {
                match PYTHON.skip(args)? {
                    // Another package can install a program of the same name.
                    ["--from" | "--spec", package, program, ..] => {
                        pypi_name(package).filter(|name| name == program).map(Self::Pypi)
                    }
                    rest => pypi_name(rest.first()?).map(Self::Pypi),
                }
            }
            ("docker" | "podman", ["run", args @ ..]) => {
                Some(Self::Image(image_name(CONTAINER.skip(args)?.first()?)))
            }
            ("node" | "bun", args) => {
                let script = NODE.skip(args)?.first()?.replace('\\', "/");
                let mut names = script.rsplit_once("node_modules/")?.1.split('/');
                match (names.next()?, names.next()?, names.any(|name| name == "..")) {
                    (.., true) | (_, "..", _) => None,
                    (".bin", program, _) => Some(Self::Program(program.to_owned())),
                    (scope, name, _) if scope.starts_with('@') => {
                        Some(Self::Npm(format!("{scope}/{name}")))
                    }
                    (name, ..) => Some(Self::Npm(name.to_owned())),
                }
            }
            _ if program.starts_with("python") || program == "py" => match PYTHON.skip(args)? {
                ["-m", module, ..] => Some(Self::Module((*module).to_owned())),
                _ => None,
            },
            _ => Some(Self::Program(program.to_owned())),
        }
    }

    pub(super) fn is_in(&self, profile: &Profile) -> bool {
        match self {
            Self::Npm(name) => profile.npm.contains(name),
            Self::Pypi(name) => profile.pypi.contains(name),
            Self::Module(name) => profile.modules.contains(name),
            Self::Program(name) => profile.programs.contains(name),
            Self::Image(name) => profile.images.contains(name),
            Self::Url(url) => profile.urls.iter().any(|known| is_at(url, known) == Some(true)),
        }
    }
}

impl Options {
    /// The words from the first one that is none of these options.
    fn skip<'a, 'w>(&self, mut words: &'a [&'w str]) -> Option<&'a [&'w str]> {
        let is_in = |list: &str, word: &str| list.split_whitespace().any(|known| known == word);
        loop {
            let word = *words.first()?;
            let is_joined =
                word.split_once('=').is_some_and(|(name, _)| is_in(self.with_value, name));
            words = match (is_joined || is_in(self.switches, word), is_in(self.with_value, word)) {
                (true, _) => words.get(1..)?,
                (_, true) => words.get(2..)?,
                _ => return Some(words),
            };
        }
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// What follows the `@` can also be an alias, a path or a URL.
fn is_version(text: &str) -> bool {
    !text.starts_with('.')
        && !text.contains(".tgz")
        && !text.contains(".tar")
        && text.chars().all(|c| c.is_ascii_alphanumeric() || ".-+^~<>=!*,".contains(c))
}

fn npm_name(package: &str) -> Option<&str> {
    match package.rsplit_once('@').filter(|(name, _)| !name.is_empty()) {
        Some((name, version)) => is_version(version).then_some(name),
        None => Some(package),
    }
}

fn pypi_name(package: &str) -> Option<String> {
    let (name, version) =
        package.split_at(package.find(['@', '=', '<', '>', '~']).unwrap_or(package.len()));
    is_version(version.trim_start_matches('@')).then(|| name.to_ascii_lowercase().replace('_', "-"))
}

fn image_name(image: &str) -> String {
    let image = image.split('@').next().unwrap_or(image);
    let untagged = image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
    untagged.map_or(image, |(name, _)| name).trim_start_matches("docker.io/").to_owned()
}

/// Whether `url` is `known`, or lies below it.
fn is_at(url: &str, known: &str) -> Option<bool> {
    let (url, known) = (parse_url(url.split('?').next()?).ok()?, parse_url(known).ok()?);
    let below = url.path().strip_prefix(known.path())?;
    Some(
        (url.scheme(), url.authority()) == (known.scheme(), known.authority())
            && (below.is_empty() || below.starts_with('/'))
            && !below.contains(".."),
    )
}
