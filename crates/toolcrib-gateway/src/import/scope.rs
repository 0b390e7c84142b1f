//! Whom a server is for: an app in all projects, or in one. Each scope has its own toolset.

use std::path::PathBuf;

use toolcrib_engine::digest;
use toolcrib_policy::Toolset;

use super::App;
use super::names::slug;

const TOOLSET: &str = "imported";

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Scope {
    /// `None` for a file that several apps could have written.
    pub app: Option<App>,
    /// The [real path](super::real_path) of the project's folder.
    pub project: Option<PathBuf>,
}

impl Scope {
    pub fn new(app: App, project: Option<PathBuf>) -> Self {
        Self { app: Some(app), project }
    }

    /// `cursor`, or `cursor@shop-1a2b3c4d`: the digest keeps folders of one name apart. Toolsets
    /// and connections are stored under it, so it must not change.
    pub fn name(&self) -> String {
        let app = self.app.map_or("", App::id);
        let Some(project) = &self.project else { return app.to_owned() };
        let folder = slug(&project.file_name().unwrap_or_default().to_string_lossy());
        format!("{app}@{folder}-{:.8}", digest(&[&project.to_string_lossy()]))
    }

    /// The name of the toolset that has its servers.
    pub fn toolset(&self) -> String {
        self.app.map_or_else(|| TOOLSET.to_owned(), |_| format!("{TOOLSET}-{}", self.name()))
    }

    /// The app whose servers the toolset `name` has, for one project or for all.
    pub(crate) fn app_of_toolset(name: &str) -> Option<App> {
        App::of_client(name.to_lowercase().strip_prefix(TOOLSET)?.strip_prefix('-')?)
    }

    /// The folder that the description of a project's toolset ends in. The digest in the toolset's
    /// name confirms it, however the rest is worded.
    pub(super) fn project_of_toolset(app: App, toolset: &Toolset) -> Option<PathBuf> {
        let text = toolset.description.as_deref()?;
        let endings = text.match_indices(' ').filter_map(|(at, _)| text.get(at + 1..));
        endings.map(PathBuf::from).find(|folder| {
            Self::new(app, Some(folder.clone())).toolset().eq_ignore_ascii_case(&toolset.name)
        })
    }

    pub fn description(&self) -> String {
        let origin = self.app.map_or("other apps", App::title);
        let project = self.project.as_ref().map(|path| format!(" for {}", path.display()));
        format!("The servers imported from {origin}{}", project.unwrap_or_default())
    }

    /// The same app, in all projects.
    #[must_use]
    pub fn user_wide(&self) -> Self {
        Self { app: self.app, project: None }
    }
}
