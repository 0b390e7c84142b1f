//! The conditions under which a rule could allow calls like a recorded one.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::Path;

use toolcrib_json::{Json, Kind};
use toolcrib_policy::guard::Finding;
use toolcrib_policy::{Effect, names_code, names_recipient};
use url::Url;

use super::Replayed;
use crate::folder::{holds_settings, is_narrow};
use crate::{Location, argument_names};

/// A longer value is the content of a call, and not what it is about.
const MAX_COMPARED_BYTES: usize = 80;
const MAX_COMPARED_ARGUMENTS: usize = 6;

/// What an argument is, if a rule must not leave it open.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Code,
    Path,
    Host,
    Recipient,
}

/// How much of the disk around a path is allowed.
#[derive(Clone, Copy)]
enum Extent {
    Project,
    TopFolder,
    OwnFolder,
}

impl Replayed {
    /// Conditions that bound every path, host and recipient that the tool can take, from the narrowest
    /// to the widest. An empty one always holds. There are none for code.
    pub fn bounds(&self) -> Vec<String> {
        let Self { tool, arguments, findings, .. } = self;
        let sent = arguments.object().unwrap_or_default();
        let mut names = BTreeSet::from_iter(argument_names(&tool.unshaped));
        names.extend(sent.iter().map(|(name, _)| name.into_owned()));
        let roles: Vec<_> =
            names.iter().filter_map(|name| Some((name, self.role(name)?))).collect();
        let takes =
            |wanted| roles.iter().any(|(name, role)| *role == wanted && sent.get(name).is_some());
        let has_nested_role = sent.iter().any(|(_, value)| {
            value.scalars().any(|scalar| scalar.is_key() && self.role(&scalar.text()).is_some())
        });
        if tool.settings.location == Location::InProcess
            || tool.id().is_stand_in()
            || tool.facts.effect == Effect::Execute
            || self.effect() == Effect::Execute
            || tool.is_given_code(arguments)
            || has_nested_role
            || (tool.is_destructive() && !takes(Role::Recipient) && !takes(Role::Path))
            || (findings.iter().any(Finding::yields_to_rules) && !takes(Role::Host))
        {
            return Vec::new();
        }

        let within = |extent| -> Option<String> {
            let bound = |(name, role): &(&String, Role)| match sent.get(name) {
                Some(value) => self.bound(&member(name), *role, value, extent),
                None => Some(absence(name)),
            };
            Some(roles.iter().map(bound).collect::<Option<Vec<_>>>()?.join(" && "))
        };
        let extents = [Extent::OwnFolder, Extent::TopFolder, Extent::Project];
        let mut all: Vec<_> = extents.into_iter().filter_map(within).collect();
        all.dedup();
        all
    }

    /// A comparison for each other argument that says what the call is about, such as a repository.
    pub fn equalities(&self) -> Vec<String> {
        let sent = self.arguments.object().unwrap_or_default();
        let is_short = |value: &Json| {
            value.kind() == Kind::String && value.as_str().len() <= MAX_COMPARED_BYTES
        };
        let compared = sent.iter().filter(|(name, value)| {
            is_short(value)
                && self.role(name).is_none()
                && !self.tool.labels().is_text(name)
                && !self.tool.shape.fixes(name)
        });
        let equality = |(name, value): (Cow<'_, str>, &Json)| {
            format!("{} == {}", member(&name), literal(&value.text().unwrap_or_default()))
        };
        compared.take(MAX_COMPARED_ARGUMENTS).map(equality).collect()
    }

    fn role(&self, name: &str) -> Option<Role> {
        let tool = &self.tool;
        let lists = |names: &[String]| names.iter().any(|known| known.eq_ignore_ascii_case(name));
        let profile = tool.settings.profile.as_deref();
        let is_path = match (&tool.settings.location, profile) {
            (Location::Files, _) => name == "path",
            (Location::Local(_), Some(profile)) => lists(&profile.paths),
            (Location::Local(_), None) => tool.labels().is_path(name),
            _ => false,
        };
        let roles = [
            (
                names_code(name) || profile.is_some_and(|profile| lists(&profile.scripts)),
                Role::Code,
            ),
            (is_path, Role::Path),
            (names_recipient(name), Role::Recipient),
            (tool.is_open_world && tool.labels().is_host(name), Role::Host),
        ];
        roles.into_iter().find(|(applies, _)| *applies).map(|(_, role)| role)
    }

    /// `None` if no condition can bound such a value.
    fn bound(&self, member: &str, role: Role, value: &Json, extent: Extent) -> Option<String> {
        let items = value.items();
        let texts: Vec<String> =
            if items.is_some() { value.to().ok()? } else { vec![value.to().ok()?] };
        let one = if items.is_some() { "item" } else { member };
        let test = match role {
            Role::Code => return None,
            Role::Path => {
                let folder = self.folder_around(texts.first()?, extent)?;
                format!("within({one}, {folder}) && !is_protected({one})")
            }
            Role::Host => {
                let url = Url::parse(texts.first()?).ok().filter(|url| url.origin().is_tuple())?;
                let origin = url.origin().ascii_serialization();
                format!("({one} + \"/\").startsWith({})", literal(&format!("{origin}/")))
            }
            Role::Recipient => {
                let known: BTreeSet<_> = texts.iter().map(|text| literal(text)).collect();
                format!("{one} in [{}]", Vec::from_iter(known).join(", "))
            }
        };
        Some(if items.is_some() { format!("{member}.all(item, {test})") } else { test })
    }

    /// As a condition spells it.
    fn folder_around(&self, path: &str, extent: Extent) -> Option<String> {
        let path = Path::new(path);
        let session =
            self.client.folder.as_deref().map(Path::new).filter(|folder| path.starts_with(folder));
        let project = session.or(path.is_relative().then_some(Path::new("")));
        let folder = match extent {
            Extent::Project if session.is_some() => return Some("folder".to_owned()),
            Extent::Project => project?,
            Extent::TopFolder => path
                .ancestors()
                .skip(1)
                .find(|above| project.is_some() && above.parent() == project)?,
            Extent::OwnFolder if path.is_absolute() && path.is_dir() => path,
            Extent::OwnFolder => path
                .parent()
                .filter(|own| project.is_none_or(|project| own.starts_with(project)))?,
        };
        let is_plain = folder.iter().all(|name| name != ".." && name != "~");
        let text = Some(folder.to_str()?).filter(|text| !text.is_empty()).unwrap_or(".");
        (is_plain && (folder.is_relative() || (is_narrow(folder) && !holds_settings(folder))))
            .then(|| literal(text))
    }
}

fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !["in", "true", "false", "null"].contains(&name)
}

fn member(name: &str) -> String {
    if is_identifier(name) { format!("args.{name}") } else { format!("args[{}]", literal(name)) }
}

fn absence(name: &str) -> String {
    if is_identifier(name) {
        format!("!has(args.{name})")
    } else {
        format!("!({} in args)", literal(name))
    }
}

/// CEL reads JSON's escapes.
fn literal(text: &str) -> String {
    Json::string(text).to_string()
}
