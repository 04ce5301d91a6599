//! Everything that can go wrong, in words meant for the user.

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Invalid(String),
    /// The caller knows the column's name, so `problem` reads on from it.
    #[error("column {column} {problem}")]
    Column { column: usize, problem: &'static str },
    #[error("not enough memory: {bytes} more bytes were needed")]
    OutOfMemory { bytes: usize },
    #[error("interrupted")]
    Interrupted,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::Invalid(message.into())
    }

    pub fn infinite(column: usize) -> Self {
        let problem = "contains infinity; replace it with a finite number, or NaN for missing";
        Self::Column { column, problem }
    }
}
