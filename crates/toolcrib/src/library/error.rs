/// Any error, as tools and module loaders return them. `?` and `.into()` make one.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Why a server could not be created or started. Its message names the cause.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
#[non_exhaustive]
pub struct Error(pub(super) String);

impl From<toolcrib_engine::Problem> for Error {
    fn from(problem: toolcrib_engine::Problem) -> Self {
        Self(problem.to_string())
    }
}
