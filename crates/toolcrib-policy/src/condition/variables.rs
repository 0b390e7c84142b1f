//! A call, as a condition sees it.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use cel::common::types::{
    CelBool, CelDouble, CelInt, CelList, CelMap, CelMapKey, CelNull, CelString, CelUInt,
};
use cel::common::value::{CowVal, Val};
use cel::context::VariableResolver;
use toolcrib_json::{Json, Kind, Object};

use super::budget::{spend, spend_on_text};
use crate::Call;

/// Converting arguments recurses; requests are refused above the same depth.
const MAX_ARGUMENT_DEPTH: usize = 128;
/// These also bound the memory that the converted arguments take.
const STEPS_PER_VALUE: usize = 16;
const STEPS_PER_MAP: usize = 48;

pub(crate) struct Variables<'a> {
    args: Box<dyn Val>,
    tool: CelString<'a>,
    client: CelString<'a>,
    subject: CelString<'a>,
    folder: Option<CelString<'a>>,
    has_folder: CelBool,
}

impl<'a> Variables<'a> {
    /// Has only the arguments that `is_read` picks. Fails if those cannot be converted safely.
    pub(crate) fn of(call: &Call<'a>, is_read: impl Fn(&str) -> bool) -> Result<Self, String> {
        // For this and the other passes that every condition makes over all of them.
        spend_on_text(8 * call.arguments.as_str().len())?;
        let args = match call.arguments.object() {
            Some(members) if has_case_duplicates(&members) => {
                return Err("the names of two arguments differ only in case".to_owned());
            }
            Some(members) => {
                map(members.iter().filter(|(name, _)| is_read(name)), MAX_ARGUMENT_DEPTH - 1)?
            }
            None => value(call.arguments, MAX_ARGUMENT_DEPTH)?,
        };
        Ok(Self {
            args,
            tool: call.tool.id.as_str().into(),
            client: (&*call.client.name).into(),
            subject: call.client.subject.as_deref().unwrap_or_default().into(),
            folder: call.client.folder.as_deref().map(Into::into),
            has_folder: call.client.folder.is_some().into(),
        })
    }
}

impl VariableResolver for Variables<'_> {
    fn resolve<'b>(&'b self, name: &str) -> Option<CowVal<'b, 'b>> {
        Some(CowVal::Borrowed(match name {
            "args" => &*self.args,
            "tool" => &self.tool,
            "client" => &self.client,
            "subject" => &self.subject,
            "folder" => self.folder.as_ref()?,
            "has_folder" => &self.has_folder,
            _ => return None,
        }))
    }
}

/// Go's JSON reader, for one, takes `Path` for `path`, and the last of the two wins.
fn has_case_duplicates(members: &Object) -> bool {
    let mut names = HashSet::new();
    members.iter().nth(1).is_some()
        && !members.iter().all(|(name, _)| names.insert(name.to_uppercase().to_lowercase()))
}

fn value(json: &Json, depth: usize) -> Result<Box<dyn Val>, String> {
    let depth = depth.checked_sub(1).ok_or("the arguments are nested too deeply")?;
    let text = json.as_str();
    spend(STEPS_PER_VALUE)?;
    Ok(match json.kind() {
        Kind::Null => Box::new(CelNull),
        Kind::Boolean => Box::new(CelBool::from(text == "true")),
        Kind::Number => match (text.parse::<i64>(), text.parse::<u64>()) {
            (Ok(number), _) => Box::new(CelInt::from(number)),
            (_, Ok(number)) => Box::new(CelUInt::from(number)),
            _ => Box::new(CelDouble::from(text.parse::<f64>().map_err(|error| error.to_string())?)),
        },
        Kind::String => {
            let text = json.text().ok_or("an argument is not Unicode text")?;
            Box::new(CelString::from(text.into_owned()))
        }
        Kind::Array => {
            let items = json.items().unwrap_or_default();
            let items = items.iter().map(|item| value(item, depth));
            Box::new(CelList::from(items.collect::<Result<Vec<_>, _>>()?))
        }
        Kind::Object => map(json.object().unwrap_or_default().iter(), depth)?,
    })
}

fn map<'m>(
    members: impl Iterator<Item = (Cow<'m, str>, &'m Json)>,
    depth: usize,
) -> Result<Box<dyn Val>, String> {
    spend(STEPS_PER_MAP)?;
    let members =
        members.map(|(key, member)| Ok((CelMapKey::from(key.into_owned()), value(member, depth)?)));
    Ok(Box::new(CelMap::from(members.collect::<Result<HashMap<_, _>, String>>()?)))
}
