//! The coordinator: the only writer of the journal and the branch.
