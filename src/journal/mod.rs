//! Append-only, versioned JSON lines. State is a fold over them; the TSV is a view.
