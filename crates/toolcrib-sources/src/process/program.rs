//! What is started for a stdio source.

use std::path::PathBuf;

use toolcrib_engine::{path_with_folder, with_folder};

use super::Confinement;

/// References are expanded in it, so it has no `Debug`.
#[derive(Clone, Default, Hash)]
pub struct Program {
    /// Looked up on `PATH`.
    pub command: PathBuf,
    pub args: Vec<String>,
    /// Its variables, beside the inherited ones.
    pub env: Vec<(String, String)>,
    pub cwd: Option<PathBuf>,
    /// Made when it starts, and its working folder if it has no `cwd`.
    pub own_folder: Option<PathBuf>,
    pub confinement: Option<Confinement>,
}

impl Program {
    /// As it is started for a session in `folder`.
    pub(crate) fn in_folder(&self, folder: &str) -> Self {
        let mut program = self.clone();
        let Self { command, args, env, cwd, confinement, .. } = &mut program;
        for text in args.iter_mut().chain(env.iter_mut().map(|(_, value)| value)) {
            *text = with_folder(text, folder);
        }
        let confined =
            confinement.iter_mut().flat_map(|paths| paths.read.iter_mut().chain(&mut paths.write));
        for path in confined.chain(cwd.as_mut()).chain([command]) {
            *path = path_with_folder(path, folder);
        }
        cwd.get_or_insert_with(|| folder.into());
        program
    }
}
