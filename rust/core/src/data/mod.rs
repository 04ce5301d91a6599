//! The user's table, its ranks, and the rows that one tree is grown on.

mod sample;
mod table;
mod targets;

pub use sample::{Row, Sample};
pub use table::{Base, Column, Kind, MISSING_CODE, SparseRows, Table, UNSEEN_CODE};
pub use targets::Targets;
